"""Puts back what a cleanup took."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from functools import partial
from pathlib import Path

from worktidy.app.flow import FlowState, Job, Request
from worktidy.app.project import Project, recovery_notes
from worktidy.core.errors import BadInput
from worktidy.core.hints import Note
from worktidy.core.model import Control, Kind
from worktidy.core.results import UndoOutcome
from worktidy.trash import lookup
from worktidy.trash.free import packing
from worktidy.trash.restore.undo import undo
from worktidy.trash.store.journal import BranchRecord, Record, ToolFolderRecord, WorktreeRecord


class Undo(Request):
    operation: str | None = None  # by default the user's last, or the last that holds the first of `only`
    only: Sequence[str] = ()
    cwd: Path = Path()
    _: KW_ONLY
    dry_run: bool = False
    move_aside: bool = False  # rename what stands in a worktree's place, unless that is a checkout

    def begin(self, project: Project) -> FlowState:
        if not self.dry_run:
            return Job("Undo", partial(self._run, project))
        if project.store.pending():
            return UndoOutcome(
                dry_run=True, notes=(Note("a command is under way or was interrupted, and comes first"),)
            )
        return replace(self._undo(project, Control()), dry_run=True)

    def _run(self, project: Project, control: Control) -> UndoOutcome:
        if not project.store.folder.exists():
            return self._undo(project, control)
        with project.locked(control) as recovered:
            project.store.forget_interrupted_freeing()
            if recovered and not self.only and self.operation in (None, recovered.operation):
                return recovered
            outcome = self._undo(project, control)
        return replace(outcome, notes=(*recovery_notes(recovered), *outcome.notes))

    def _undo(self, project: Project, control: Control) -> UndoOutcome:
        identity, ids = self.operation, []
        for name in self.only:
            try:
                found = lookup.find(project.store, name, self.cwd, identity, restorable=True)
            except BadInput as error:
                raise BadInput(f"nothing was restored: {error}") from None
            operation, records = lookup.best_match(found)
            identity = operation.id
            # A worktree brings its branch, and the folders that tools kept for it.
            paths = {record.item.path for record in records}
            records += [
                r for r in operation.trashed if isinstance(r, ToolFolderRecord) and r.worktree in paths
            ]
            refs = {record.ref for record in records if isinstance(record, WorktreeRecord)}
            records += [r for r in operation.trashed if isinstance(r, BranchRecord) and r.ref in refs]
            ids += [record.id for record in records]
        outcome = undo(
            project.store, identity, control, ids, dry_run=self.dry_run, move_aside=self.move_aside
        )
        return outcome if self.dry_run else _with_what_was_slimmed(project, outcome)


def trashed_as(
    project: Project, name: str, cwd: Path, operation: str | None = None, *, restorable: bool = False
) -> list[Record]:
    """Return the records in the trash that a name fits, or [] if it fits none."""
    try:
        return [
            record for _, record in lookup.find(project.store, name, cwd, operation, restorable=restorable)
        ]
    except BadInput:
        return []


def _with_what_was_slimmed(project: Project, outcome: UndoOutcome) -> UndoOutcome:
    """Add the folders that an earlier `slim` dropped from the restored worktrees."""
    trees = {item.path for item in outcome.restored if item.kind is Kind.WORKTREE}
    slims = (each for each in project.store.operations() if each.is_slim) if trees else ()
    missing = {
        dropped.path: dropped
        for operation in slims
        for record in operation.records
        for dropped in packing.dropped_of(record)
        if not trees.isdisjoint(dropped.path.parents) and not os.path.lexists(dropped.path)
    }
    for dropped in outcome.dropped:
        missing.pop(dropped.path, None)
    return replace(outcome, dropped=(*outcome.dropped, *missing.values()))
