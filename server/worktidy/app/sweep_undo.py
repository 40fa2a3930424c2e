"""Undoes the last sweep that came within a reach: the part of it that did, and nothing else."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from worktidy.app import known, several, strays
from worktidy.app.flow import Stage
from worktidy.app.machine import Opener, Reach
from worktidy.app.named_strays import trashed_as
from worktidy.app.project import Project
from worktidy.app.undo import Undo
from worktidy.core import wording
from worktidy.core.errors import BadInput
from worktidy.core.model import Problem
from worktidy.core.results import UndoOutcome
from worktidy.trash.journal import Record, State

_Part = tuple[Project, str, list[Record]]  # with its operation's number, and the records within reach


def begin(request: Undo, reach: Reach, open: Opener) -> Stage:
    for sweep in known.sweeps():
        roots = (root for root in sweep if root == strays.root() or reach.covers(root))
        found = {
            root: several.guarded(root, partial(_part, root, sweep[root], reach, open)) for root in roots
        }
        problems = {root: each for root, each in found.items() if isinstance(each, Problem)}
        parts = [each for each in found.values() if isinstance(each, tuple)]
        if parts or problems:
            for name in request.only:
                _require_one(name, [each[0].root for each in parts if _has(each, name, request.cwd)])
            parts = [
                p for p in parts if not request.only or any(_has(p, n, request.cwd) for n in request.only)
            ]
            stages = {
                p[0].root: several.guarded(p[0].root, partial(_begin_in, p, request, reach)) for p in parts
            }
            return several.joined({**stages, **problems})
    return several.joined(
        {}, ["there is no sweep to undo; a plain undo restores one repository's last cleanup"]
    )


def _part(root: Path, name: str, reach: Reach, open: Opener) -> _Part | None:
    if not os.path.lexists(root):
        raise BadInput("it was moved or deleted; run a plain undo wherever it is now")
    project, identity = open(root), name.partition("-")[0]
    store = project.store
    interrupted = (each.path for each in store.pending() if each.id == identity)
    journal = next(interrupted, store.journal_of(identity))
    if not journal.exists() or (operation := store.read(journal)).name != name:
        raise BadInput("its trash no longer has its part of the sweep")
    records = operation.records
    if root == strays.root():  # they share one trash, wherever they lay
        records = [record for record in records if record.item.path and reach.covers(record.item.path)]
    return (project, identity, records) if records else None


def _has(part: _Part, name: str, cwd: Path) -> bool:
    project, identity, records = part
    within = {record.id for record in records}
    return any(record.id in within for record in trashed_as(project, name, cwd, identity))


def _require_one(name: str, roots: list[Path]) -> None:
    if not roots:
        raise BadInput(f"nothing was restored: {name} is not among what the last sweep left in the trash")
    if len(roots) > 1:
        places = wording.listing(list(map(str, roots)))
        raise BadInput(f"{name} could mean an item of more than one repository ({places}): give its old path")


def _begin_in(part: _Part, request: Undo, reach: Reach) -> Stage:
    project, identity, records = part
    only = [name for name in request.only if _has(part, name, request.cwd)]
    if reach.under and project.root == strays.root() and not only:
        only = [record.id for record in records if record.state is State.TRASHED]
        if not only:
            return UndoOutcome(dry_run=request.dry_run)
    return replace(request, operation=identity, only=only).begin(project)
