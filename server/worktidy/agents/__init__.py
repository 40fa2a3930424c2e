"""Reads what each agent tool has recorded, and plans its own actions. Nothing here writes or runs git.

The rest of worktidy uses this module and `tool`, and knows no tool by name.
"""

import contextlib
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from worktidy.agents import apps, claude_code, claude_pilot, copilot, gsd_ralph, orc, ralph, treehouse
from worktidy.agents.claude_pilot import closing, starting
from worktidy.agents.gsd_ralph.actions import PhaseRegistry
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.sessions import RepositoryIndex
from worktidy.agents.tool import AgentTool, Holder
from worktidy.core.errors import DamagedFile
from worktidy.core.facts import Facts
from worktidy.core.model import (
    Checkout,
    Claim,
    Conversation,
    Litter,
    Owner,
    Problem,
    Records,
    RepositoryLayout,
    Unit,
    UnitStatus,
)
from worktidy.system.files import fs, moved_folders, path_identity
from worktidy.system.files.textfile import Document, check_size

log = logging.getLogger(__name__)

TOOLS = (
    gsd_ralph.TOOL,
    claude_pilot.TOOL,
    orc.TOOL,
    ralph.TOOL,
    claude_code.TOOL,
    copilot.TOOL,
    treehouse.TOOL,
    *(app.tool() for app in apps.APPS),
)

COMMON_LITTER = Litter(untracked=tuple(pattern for tool in TOOLS for pattern in tool.litter.untracked))
WATCHED = tuple(glob for tool in TOOLS for glob in tool.watched)

# The actions that only one tool has
registry = PhaseRegistry
assignment_named = closing.plan_named
assignment_owned_by = closing.plan_owned_by
startable_plans = starting.pending


def named(name: str) -> AgentTool:
    """Return the tool of this name. An unknown name gives a tool that owns nothing."""
    return next((tool for tool in TOOLS if tool.name == name), AgentTool(name, lambda found, layout: None))


def with_noun(noun: str) -> AgentTool:
    """Return the tool whose units commands call by this word, such as "phase"."""
    return next(tool for tool in TOOLS if tool.noun == noun)


def lock_holder(reason: str) -> Holder | None:
    """Return the process that an agent's git lock names, or None for a lock that was made by hand."""
    return next(filter(None, (tool.lock_holder(reason) for tool in TOOLS)), None)


def read_all(layout: RepositoryLayout) -> Records:
    """Read every tool's records. A tool that fails becomes a problem, and does not stop the others."""
    found = RecordsBuilder()
    layout = replace(layout, branches=layout.branches.union(layout.renamed))
    for tool in TOOLS:
        for records in moved_folders.in_every_place(partial(_read, tool, layout)):
            found.add(records)
    _follow_links_to_worktrees(found, layout)
    for index, claim in enumerate(found.claims):
        branch = claim.branch and layout.branch_as_listed(claim.branch)
        found.claims[index] = replace(claim, branch=layout.renamed.get(branch or "", branch))
    found.claims.sort(key=lambda claim: _precedence(found.units[claim.owner]))
    return found.build()


def _read(tool: AgentTool, layout: RepositoryLayout) -> Records:
    found = RecordsBuilder()
    try:
        tool.read(found, layout)
        return found.build()
    except DamagedFile as error:
        return Records(problems=(Problem.from_error(error),), sources=(error.path,))
    except Exception as error:
        log.debug("Reading %s failed", tool.name, exc_info=True)
        return Records(problems=(Problem(layout.root, f"{tool.name}'s records cannot be read: {error!r}"),))


def with_left_branches(records: Records, left: Iterable[tuple[Owner, Sequence[str]]]) -> Records:
    """Give each branch that a removed worktree left behind the owner which that worktree had.

    `left` pairs an owner with the names that the branch has had, beginning with today's.
    """
    found = RecordsBuilder()
    found.add(records)
    claimed = {claim.branch for claim in records.claims}
    for owner, names in left:
        units = (named(owner.tool).unit_for_branch(owner.unit, name) for name in names)
        if names[0] not in claimed and (unit := next(filter(None, units), None)):
            claimed.add(names[0])
            found.units.setdefault(owner, unit)
            found.claims.append(Claim(owner, None, names[0]))
    return found.build()


def _precedence(unit: Unit) -> tuple[bool, int]:
    """Rank the claims to one item: a record comes before a location, and then the most cautious stage."""
    cautious_first = (UnitStatus.UNFINISHED, UnitStatus.FAILED, UnitStatus.FINISHED, UnitStatus.SILENT)
    return unit.by_location, cautious_first.index(unit.stage)


def _follow_links_to_worktrees(found: RecordsBuilder, layout: RepositoryLayout) -> None:
    """Where a claim names a worktree through a symlink or a mount, give it the path that git knows."""
    known = {checkout.path for checkout in layout.checkouts}
    linked = path_identity.by_name(checkout.path for checkout in layout.checkouts if checkout.entry)
    for index, claim in enumerate(found.claims):
        path = claim.worktree
        if (
            path
            and path not in known
            and (meant := path_identity.find_same(path_identity.real(path), linked))
        ):
            found.claims[index] = replace(claim, worktree=meant)


def last_conversation(root: Path, item: Facts) -> Conversation | None:
    """Return the latest session of any tool in a linked worktree. It reads transcripts, unlike a scan."""
    if not (item.path and item.entry) or item.path == root:
        return None
    checkout = Checkout(item.path, item.branch, item.entry)
    layout = RepositoryLayout(root, (checkout,))

    def read(tool: AgentTool) -> Conversation | None:
        with contextlib.suppress(DamagedFile):  # read_all reports it
            return tool.conversation(RepositoryIndex(layout, RecordsBuilder()))
        return None

    found = (each for tool in TOOLS for each in moved_folders.in_every_place(partial(read, tool)))
    return max(filter(None, found), key=lambda each: each.time, default=None)


def worktree_folders(root: Path) -> list[Path]:
    """Return the folders whose direct children may be agents' worktrees."""
    folders: list[Path] = []
    for tool in TOOLS:
        with contextlib.suppress(DamagedFile, OSError):  # read_all reports it
            folders += _in_every_place(partial(tool.worktree_folders, root))
    return list(dict.fromkeys(folders))


def home_worktree_folders() -> list[Path]:
    """Return the folders outside any repository in which apps keep worktrees, even missing ones."""
    return list(_tools_by_home_folder())


def tool_at(path: Path) -> str | None:
    """Return the name of the tool whose folder of worktrees, outside any repository, holds this path."""
    path = path_identity.real(path)
    folders = _tools_by_home_folder().items()
    around = [(len(folder.parts), name) for folder, name in folders if fs.is_inside(path, folder)]
    return max(around)[1] if around else None


def _tools_by_home_folder() -> dict[Path, str]:
    return {
        path_identity.real(folder): tool.name
        for tool in TOOLS
        for folder in _in_every_place(tool.home_folders)
    }


def _in_every_place(folders: Callable[[], Iterable[Path]]) -> list[Path]:
    return [folder for found in moved_folders.in_every_place(lambda: list(folders())) for folder in found]


def claims_in(path: Path, text: str, root: Path) -> Records | None:
    """Read a record from an editor's unsaved text. Return None if the file is no tool's record."""
    document = Document(path, text.removeprefix("\ufeff"))
    try:
        check_size(len(text), path)
        return next((found for tool in TOOLS if (found := tool.claims_in(document, root))), None)
    except DamagedFile as error:
        return Records(problems=(Problem.from_error(error),))
