"""Reads what each harness has recorded. Nothing here writes a file or runs git."""

import contextlib
import logging
from dataclasses import replace
from pathlib import Path

from worktidy.errors import DamagedFile
from worktidy.harnesses import claude_code, claude_pilot, codex, copilot, cursor, gsd_ralph, orc, ralph
from worktidy.harnesses.claude_code import lock_holder
from worktidy.harnesses.harness import Findings
from worktidy.harnesses.paths import real
from worktidy.model import Litter, Problem, Records, Scene, Stage, Unit
from worktidy.textfile import Document, check_size

__all__ = ["COMMON_LITTER", "claims_in", "lock_holder", "read_all", "worktree_folders"]

_HARNESSES = (
    gsd_ralph.HARNESS,
    claude_pilot.HARNESS,
    orc.HARNESS,
    ralph.HARNESS,
    claude_code.HARNESS,
    codex.HARNESS,
    cursor.HARNESS,
    copilot.HARNESS,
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


def read_all(scene: Scene) -> Records:
    """Every harness's records. One that fails is a problem, and does not stop the others."""
    found = Findings()
    for harness in _HARNESSES:
        try:
            found.add(harness.read(scene))
        except DamagedFile as error:
            found.problems.append(Problem.of(error))
            found.sources.append(error.path)
        except Exception as error:
            logging.getLogger(__name__).debug("Reading %s failed", harness.name, exc_info=True)
            found.problems.append(Problem(scene.root, f"{harness.name}'s records cannot be read: {error!r}"))
    _follow_links_to_worktrees(found, scene)
    found.claims.sort(key=lambda claim: _precedence(found.units[claim.owner]))
    return found.records()


def _precedence(unit: Unit) -> tuple[bool, int]:
    """Of several claims to one item the first counts: a record before a location, then the most cautious."""
    return unit.by_location, (Stage.UNFINISHED, Stage.FAILED, Stage.FINISHED, Stage.SILENT).index(unit.stage)


def _follow_links_to_worktrees(found: Findings, scene: Scene) -> None:
    """A record may name a worktree by a symlink to it. A link to anything else leads nowhere."""
    known = {checkout.path for checkout in scene.checkouts}
    linked = {checkout.path for checkout in scene.checkouts if checkout.entry}
    for index, claim in enumerate(found.claims):
        if claim.worktree and claim.worktree not in known and (target := real(claim.worktree)) in linked:
            found.claims[index] = replace(claim, worktree=target)


def worktree_folders(root: Path) -> list[Path]:
    """The folders whose direct children may be agents' worktrees."""
    folders: list[Path] = []
    for harness in _HARNESSES:
        with contextlib.suppress(DamagedFile, OSError):  # read_all reports it
            folders += harness.worktree_folders(root)
    return list(dict.fromkeys(folders))


def claims_in(path: Path, text: str, root: Path) -> Records:
    """What the unsaved text of a registry or plan claims, anchored in that text."""
    document = Document(path, text.removeprefix("\ufeff"))
    found = Findings()
    try:
        check_size(len(text), path)
        for harness in _HARNESSES:
            found.add(harness.claims_in(document, root))
    except DamagedFile as error:
        found.problems.append(Problem.of(error))
    return found.records()
