"""Reads what each harness has recorded. Nothing here writes a file or runs git."""

import contextlib
import logging
from dataclasses import replace
from pathlib import Path

from worktidy.agents import claude_code, claude_pilot, codex, copilot, cursor, gsd_ralph, orc, ralph
from worktidy.agents.claude_code import lock_holder
from worktidy.agents.paths import real
from worktidy.agents.tool import RecordsBuilder
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Layout, Litter, Problem, Records, Stage, Unit
from worktidy.system.textfile import Document, check_size

__all__ = ["COMMON_LITTER", "claims_in", "lock_holder", "read_all", "worktree_folders"]

_TOOLS = (
    gsd_ralph.TOOL,
    claude_pilot.TOOL,
    orc.TOOL,
    ralph.TOOL,
    claude_code.TOOL,
    codex.TOOL,
    cursor.TOOL,
    copilot.TOOL,
)

COMMON_LITTER = Litter(
    untracked=(
        ".claude/settings.local.json",
        ".claude/scheduled_tasks.lock",
        ".DS_Store",
        "*/.DS_Store",
        "Thumbs.db",
        "*/Thumbs.db",
    )
)


def read_all(layout: Layout) -> Records:
    """Every harness's records. One that fails is a problem, and does not stop the others."""
    found = RecordsBuilder()
    for tool in _TOOLS:
        try:
            found.add(tool.read(layout))
        except DamagedFile as error:
            found.problems.append(Problem.of(error))
            found.sources.append(error.path)
        except Exception as error:
            logging.getLogger(__name__).debug("Reading %s failed", tool.name, exc_info=True)
            found.problems.append(Problem(layout.root, f"{tool.name}'s records cannot be read: {error!r}"))
    _follow_links_to_worktrees(found, layout)
    found.claims.sort(key=lambda claim: _precedence(found.units[claim.owner]))
    return found.records()


def _precedence(unit: Unit) -> tuple[bool, int]:
    """Of several claims to one item the first counts: a record before a location, then the most cautious."""
    return unit.by_location, (Stage.UNFINISHED, Stage.FAILED, Stage.FINISHED, Stage.SILENT).index(unit.stage)


def _follow_links_to_worktrees(found: RecordsBuilder, layout: Layout) -> None:
    """A record may name a worktree by a symlink to it. A link to anything else leads nowhere."""
    known = {checkout.path for checkout in layout.checkouts}
    linked = {checkout.path for checkout in layout.checkouts if checkout.entry}
    for index, claim in enumerate(found.claims):
        if claim.worktree and claim.worktree not in known and (target := real(claim.worktree)) in linked:
            found.claims[index] = replace(claim, worktree=target)


def worktree_folders(root: Path) -> list[Path]:
    """The folders whose direct children may be agents' worktrees."""
    folders: list[Path] = []
    for tool in _TOOLS:
        with contextlib.suppress(DamagedFile, OSError):  # read_all reports it
            folders += tool.worktree_folders(root)
    return list(dict.fromkeys(folders))


def claims_in(path: Path, text: str, root: Path) -> Records:
    """What the unsaved text of a registry or plan claims, anchored in that text."""
    document = Document(path, text.removeprefix("\ufeff"))
    found = RecordsBuilder()
    try:
        check_size(len(text), path)
        for tool in _TOOLS:
            found.add(tool.claims_in(document, root))
    except DamagedFile as error:
        found.problems.append(Problem.of(error))
    return found.records()
