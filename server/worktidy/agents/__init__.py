"""Reads what each agent tool has recorded, and plans its own actions. Nothing here writes or runs git.

The rest of worktidy uses this module and `tool`, and knows no tool by name.
"""

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from worktidy.agents import claude_pilot, gsd_ralph, orc, ralph
from worktidy.agents.apps import assistants, claude_code, codex, managers
from worktidy.agents.tool import AgentTool, Holder, Reading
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
from worktidy.system.files import moved_folders, path_identity, textfile

T = TypeVar("T")
log = logging.getLogger(__name__)

TOOLS = (
    *(module.TOOL for module in (gsd_ralph, claude_pilot, orc, ralph, claude_code, codex)),
    *assistants.TOOLS,
    *managers.TOOLS,
)

COMMON_LITTER = Litter(untracked=tuple(pattern for tool in TOOLS for pattern in tool.litter))
WATCHED = tuple(glob for tool in TOOLS for glob in tool.watched)

# The actions that only one tool has
registry = gsd_ralph.PhaseRegistry
entry_drop = gsd_ralph.entry_drop
assignment_named = claude_pilot.plan_named
assignment_owned_by = claude_pilot.plan_owned_by
startable_plans = claude_pilot.pending


def named(name: str) -> AgentTool:
    """Return the tool of this name. An unknown name gives a tool that owns nothing."""
    return next((tool for tool in TOOLS if tool.name == name), AgentTool(name, lambda reading: None))


def with_noun(noun: str) -> AgentTool:
    """Return the tool whose units commands call by this word, such as "phase"."""
    return next(tool for tool in TOOLS if tool.noun == noun)


def lock_holder(reason: str) -> Holder | None:
    """Return the process that an agent's git lock names, or None for a lock that was made by hand."""
    return next(filter(None, (tool.lock_holder(reason) for tool in TOOLS)), None)


def read_all(layout: RepositoryLayout) -> Records:
    """Read every tool's records. A tool that fails becomes a problem, and does not stop the others."""
    layout = replace(layout, branches=layout.branches.union(layout.renamed))
    merged = Reading(layout)
    for tool in TOOLS:
        for records in moved_folders.in_every_place(partial(_read, tool, layout)):
            merged.add(records)
    claims = _spelled_as_in_git(merged.claims, layout)
    merged.claims = sorted(claims, key=lambda claim: _precedence(merged.units[claim.owner]))
    return merged.records()


def _read(tool: AgentTool, layout: RepositoryLayout) -> Records:
    reading = Reading(layout)
    try:
        tool.read(reading)
        return reading.records()
    except DamagedFile as error:
        return Records(problems=(Problem.from_error(error),), sources=(error.path,))
    except Exception as error:
        log.debug("Reading %s failed", tool.name, exc_info=True)
        return Records(problems=(Problem(layout.root, f"{tool.name}'s records cannot be read: {error!r}"),))


def _spelled_as_in_git(claims: Iterable[Claim], layout: RepositoryLayout) -> Iterator[Claim]:
    """Give each claim git's path and today's branch name, in place of a symlink, a mount or a former name."""
    known = {checkout.path for checkout in layout.checkouts}
    linked = path_identity.by_name(checkout.path for checkout in layout.checkouts if checkout.entry)
    for claim in claims:
        path, branch = claim.worktree, claim.branch and layout.branch_as_listed(claim.branch)
        if path and path not in known:
            path = path_identity.find_same(path_identity.real(path), linked) or path
        yield replace(claim, worktree=path, branch=layout.renamed.get(branch or "", branch))


def _precedence(unit: Unit) -> tuple[bool, int]:
    """Rank the claims to one item: a record comes before a location, and then the most cautious stage."""
    cautious_first = (UnitStatus.UNFINISHED, UnitStatus.FAILED, UnitStatus.FINISHED, UnitStatus.SILENT)
    return unit.by_location, cautious_first.index(unit.stage)


def with_left_branches(records: Records, left: Iterable[tuple[Owner, Sequence[str]]]) -> Records:
    """Give each branch that a removed worktree left behind the owner which that worktree had.

    `left` pairs an owner with the names that the branch has had, beginning with today's.
    """
    units, claims = {unit.owner: unit for unit in records.units}, list(records.claims)
    claimed = {claim.branch for claim in claims}
    for owner, names in left:
        makers = (named(owner.tool).unit_for_branch(owner.unit, name) for name in names)
        if names[0] not in claimed and (unit := next(filter(None, makers), None)):
            claimed.add(names[0])
            units.setdefault(owner, unit)
            claims.append(Claim(owner, None, names[0]))
    return replace(records, units=tuple(units.values()), claims=tuple(claims))


def claims_in(path: Path, text: str, root: Path) -> Records | None:
    """Read a record from an editor's unsaved text. Return None if the file is no tool's record."""
    document = textfile.Document(path, text.removeprefix("\ufeff"))
    try:
        textfile.check_size(len(text), path)
        return next((found for tool in TOOLS if (found := tool.claims_in(document, root))), None)
    except DamagedFile as error:
        return Records(problems=(Problem.from_error(error),))


def last_conversation(root: Path, item: Facts) -> Conversation | None:
    """Return the latest session of any tool in a linked worktree. It reads transcripts, unlike a scan."""
    if not (item.path and item.entry) or item.path == root:
        return None
    checkout = Checkout(item.path, item.branch, item.entry)
    reading = Reading(RepositoryLayout(root, (checkout,)))
    found = _ask_every_tool(lambda tool: islice(tool.conversations(reading, checkout.path), 1))
    return max(found, key=lambda each: each.time, default=None)


def worktree_folders(root: Path) -> list[Path]:
    """Return the folders whose direct children may be agents' worktrees."""
    return list(dict.fromkeys(_ask_every_tool(lambda tool: tool.worktree_folders(root))))


def home_worktree_folders() -> dict[Path, str]:
    """Map each folder outside any repository in which an app keeps worktrees, even if missing, to the app."""
    found = _ask_every_tool(lambda tool: ((folder, tool.name) for folder in tool.home_folders()))
    return {path_identity.real(folder): name for folder, name in found}


def tool_at(path: Path) -> str | None:
    """Return the name of the tool whose folder of worktrees, outside any repository, holds this path."""
    path, folders = path_identity.real(path), home_worktree_folders()
    return next((folders[each] for each in (path, *path.parents) if each in folders), None)


def _ask_every_tool(question: Callable[[AgentTool], Iterable[T]]) -> Iterator[T]:
    """Yield the tools' answers, for every place that their folders may have been moved to."""

    def ask(tool: AgentTool) -> list[T]:
        with contextlib.suppress(DamagedFile, OSError):  # read_all reports it
            return list(question(tool))
        return []

    for tool in TOOLS:
        yield from chain.from_iterable(moved_folders.in_every_place(partial(ask, tool)))
