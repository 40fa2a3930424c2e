"""Puts back what a cleanup took, in one repository or in all that it changed."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, replace
from functools import partial
from pathlib import Path

from worktidy.app import discovery, state_files, strays
from worktidy.app.commands.browse_trash import best_match, find_trashed, trashed_as
from worktidy.app.discovery import SearchScope
from worktidy.app.flow import Batch, FlowState, Job, Request
from worktidy.app.project import Project, recovery_notes
from worktidy.core import wording
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.hints import Note, UndoHint
from worktidy.core.model import Control, Kind, Problem
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import UndoOutcome
from worktidy.core.value import Value
from worktidy.trash.free import packing
from worktidy.trash.restore.operation import Restore
from worktidy.trash.store import damage, journal
from worktidy.trash.store.journal import BranchRecord, Operation, Record, State, WorktreeRecord
from worktidy.trash.store.trash_folder import Store

_NO_BATCH = (
    "there is no cleanup of many repositories to undo; a plain undo restores one repository's last cleanup"
)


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
            note = Note("a command is under way or was interrupted, and comes first")
            return UndoOutcome(dry_run=True, notes=(note,))
        return replace(self._undo(project.store, Control()), dry_run=True)

    def batch_in(self, scope: SearchScope, control: Control) -> Batch:
        """Return the undos for the newest batch that changed something within the scope."""
        scope.refuse_operation(self.operation)
        scope.check()
        for operations in state_files.logged_batches():
            within = {r: name for r, name in operations.items() if r == strays.root() or scope.covers(r)}
            parts, problems = _read_parts(within, scope)
            if parts or problems:
                return Batch(_undos(self, parts), problems)
        return Batch({}, notes=(Note(_NO_BATCH),))

    def _run(self, project: Project, control: Control) -> UndoOutcome:
        if not project.store.folder.exists():
            return self._undo(project.store, control)
        with project.locked(control) as recovered:
            project.store.forget_interrupted_freeing()
            if recovered and not self.only and self.operation in (None, recovered.operation):
                return recovered
            outcome = _with_what_was_slimmed(project.store, self._undo(project.store, control))
        return replace(outcome, notes=(*recovery_notes(recovered), *outcome.notes))

    def _undo(self, store: Store, control: Control) -> UndoOutcome:
        identity, only = self._named_items(store)
        damaged = {each.id: each.note for each in damage.find(store)}
        if identity in damaged:
            raise BadInput(damaged[identity].text, *damaged[identity].hints)
        operation = _last(store, damaged) if identity is None else store.find(identity)
        if isinstance(operation, Note):
            return UndoOutcome(notes=(operation,))
        deleted = [
            replace(record.item.shown(), reasons=_deletion_reasons(store, operation, record))
            for record in operation.records
            if record.state is State.DELETED and not isinstance(record, journal.MoveRecord)
        ]
        if not operation.trashed and deleted:
            return UndoOutcome(operation=operation.id, failed=tuple(deleted), notes=_still_restorable(store))
        if not operation.trashed:
            return UndoOutcome(notes=(Note(f"operation {operation.id} has been undone already"),))
        restore = Restore(store, replace(operation, only=only), control)
        outcome = (restore.preview if self.dry_run else restore.run)(move_aside=self.move_aside)
        notes = list(outcome.notes)
        is_stuck = bool(outcome.kept or outcome.failed) and not (outcome.restored or outcome.cancelled)
        if identity is None and is_stuck:  # the next undo would stop here too
            by_user = (each for each in store.operations() if not (each.automatic or each.is_slim))
            if before := next((o for o in by_user if o.trashed and int(o.id) < int(operation.id)), None):
                hint = UndoHint(before.id, effect="restores that one")
                notes.append(Note(f'the cleanup before it is "{before.title}"', (hint,)))
        back = {item.branch for item in outcome.restored}  # a worktree makes its branch again
        lost = dict.fromkeys(i.name for i in deleted if i.kind is not Kind.BRANCH or i.branch not in back)
        if lost and not only:
            notes.append(Note(f"no longer restorable: {wording.short_list(list(lost))}"))
        return replace(outcome, notes=tuple(notes))

    def _named_items(self, store: Store) -> tuple[str | None, list[str]]:
        """Return the operation that is meant, if one is, and the ids of the items that `only` names."""
        identity, ids = self.operation, []
        for name in self.only:
            try:
                found = find_trashed(store, name, self.cwd, identity, restorable=True)
            except BadInput as error:
                raise BadInput(f"nothing was restored: {error}") from None
            operation, records = best_match(found)
            identity, trashed = operation.id, operation.trashed
            # A worktree brings its branch, and the folders that tools kept for it.
            paths = {record.item.path for record in records}
            records += [r for r in trashed if isinstance(r, journal.ToolFolderRecord) and r.worktree in paths]
            refs = {record.ref for record in records if isinstance(record, WorktreeRecord)}
            records += [r for r in trashed if isinstance(r, BranchRecord) and r.ref in refs]
            ids += [record.id for record in records]
        return identity, ids


def _last(store: Store, damaged: Mapping[str, Note]) -> Operation | Note:
    """Return the user's last operation that has something to restore, or why there is none."""
    automatic = deleted = slim = None
    # Passing over a damaged operation would restore an older one than the user means.
    pending = {each.id for each in store.pending()}
    numbers = {*store.ids(), *(number for number in damaged.keys() - pending if number.isdigit())}
    for identity in sorted(numbers, key=int, reverse=True):
        if identity in damaged:
            notes = (damaged[identity], *_still_restorable(store))
            hints = (hint for note in notes for hint in note.hints)
            raise BadInput("; ".join(note.text for note in notes), *hints)
        operation = store.find(identity)
        if operation.is_slim:  # it took nothing that the user would miss first
            slim = slim or (operation if operation.trashed else None)
        elif operation.automatic:
            automatic = automatic or (operation if operation.trashed else None)
        elif operation.trashed:
            return operation
        elif all(record.state is State.DELETED for record in operation.records):
            deleted = deleted or operation
    if automatic and not (slim or deleted):
        restore = UndoHint(automatic.id, effect="restores it")
        return Note("nothing of yours to undo, but there is an automatic cleanup", (restore,))
    return slim or deleted or Note("nothing to undo")


def _deletion_reasons(store: Store, operation: Operation, record: Record) -> tuple[Reason, ...]:
    saved = {"files": record.has_saved_files, "commits": store.has_commits_of(operation, record)}
    left = [f"the trash still has its saved {noun}" for noun, is_saved in saved.items() if is_saved]
    clauses = ["it can no longer be restored", *left] if left else ["it was deleted for good"]
    return tuple(Reason(Why.DELETED, clause) for clause in clauses)


def _still_restorable(store: Store) -> tuple[Note, ...]:
    if newest := next((each for each in store.operations() if each.trashed), None):
        hint = UndoHint(newest.id, effect="can still restore it")
        return (Note(f'"{newest.title}" is still in the trash', (hint,)),)
    return ()


def _with_what_was_slimmed(store: Store, outcome: UndoOutcome) -> UndoOutcome:
    """Add the folders that an earlier `slim` dropped from the restored worktrees."""
    trees = {item.path for item in outcome.restored if item.kind is Kind.WORKTREE}
    slimmed = (r for each in store.operations() if each.is_slim for r in each.records) if trees else ()
    folders = (each for record in slimmed for each in packing.dropped_of(record))
    missing = {f.path: f for f in folders if trees & {*f.path.parents} and not os.path.lexists(f.path)}
    for dropped in outcome.dropped:
        missing.pop(dropped.path, None)
    return replace(outcome, dropped=(*outcome.dropped, *missing.values()))


# A cleanup of many repositories


class _Part(Value):
    """What a batch did in one repository."""

    project: Project
    operation: str
    records: Sequence[Record] = ()  # those within the scope; none if it was killed and left no journal
    is_whole: bool = True  # or else only those records are to be restored

    def has(self, name: str, cwd: Path) -> bool:
        within = {record.id for record in self.records}
        return any(record.id in within for record in trashed_as(self.project, name, cwd, self.operation))

    @property
    def trashed(self) -> list[str]:
        return [record.id for record in self.records if record.state is State.TRASHED]

    def undo(self, request: Undo) -> Request:
        if not self.records:
            note = Note("the last cleanup was interrupted, and nothing of it is in the trash")
            return _NothingToUndo(UndoOutcome(dry_run=request.dry_run, notes=(note,)))
        if not (self.is_whole or self.trashed):
            return _NothingToUndo(UndoOutcome(dry_run=request.dry_run))
        return replace(request, operation=self.operation, only=() if self.is_whole else self.trashed)


class _NothingToUndo(Request):
    outcome: UndoOutcome

    def begin(self, project: Project) -> UndoOutcome:
        return self.outcome


def of_last_cleanup(request: Undo, projects: Sequence[Project]) -> Batch:
    """Return the undo for the user's newest cleanup in any of the projects, or else for the first project.

    If that was a cleanup of many repositories, it covers all of those, among the projects or not.
    """
    cleanups = (
        (operation, project)
        for project in projects
        for operation in project.store.operations()
        if operation.trashed and not (operation.automatic or operation.is_slim)
    )
    last, project = max(cleanups, key=lambda each: each[0].time, default=(None, projects[0]))
    with contextlib.suppress(DamagedFile):  # each repository's own undo needs no log
        for operations in state_files.logged_batches():
            if last and len(operations) > 1 and operations.get(project.root, "").startswith(last.name):
                parts, problems = _read_parts(operations, SearchScope())
                return Batch(_undos(request, [part for part in parts if part.trashed]), problems)
    return Batch.of_one(project, request)


def _read_parts(names: Mapping[Path, str], scope: SearchScope) -> tuple[list[_Part], tuple[Problem, ...]]:
    found = [
        discovery.or_problem(root, partial(_read_part, root, name, scope)) for root, name in names.items()
    ]
    problems = tuple(each for each in found if isinstance(each, Problem))
    return [each for each in found if isinstance(each, _Part)], problems


def _read_part(root: Path, logged_name: str, scope: SearchScope) -> _Part | None:
    """Read the logged operation. Return None if it took only strays from outside the scope."""
    if not os.path.lexists(root):
        raise BadInput("it was moved or deleted; run a plain undo wherever it is now")
    project, name = discovery.open_project(root), logged_name.removesuffix(state_files.BEGUN)
    store, number = project.store, name.partition("-")[0]
    pending = next((each.path for each in store.pending() if each.id == number), None)
    file = pending or store.journal_of(number)
    if not file.exists() or (operation := store.read(file)).name != name:
        if logged_name.endswith(state_files.BEGUN):
            return _Part(project, number)
        raise BadInput("its trash no longer has its part of the cleanup")
    # Strays share one trash, wherever they lay. What was interrupted is rolled back whole.
    records = [each for each in operation.records if not project.of_strays or scope.covers(each.item.path)]
    is_whole = pending is not None or not (project.of_strays and scope.under)
    return _Part(project, number, records, is_whole=is_whole) if records else None


def _undos(request: Undo, parts: Sequence[_Part]) -> dict[Path, Request]:
    if not request.only:
        return {part.project.root: part.undo(request) for part in parts}
    requests: dict[Path, Request] = {}
    for name in request.only:
        if not (holders := [part for part in parts if part.has(name, request.cwd)]):
            raise BadInput(
                f"nothing was restored: {name} is not among what the last cleanup left in the trash"
            )
        discovery.require_one_repository(name, [part.project.root for part in holders])
        [part] = holders
        only = [each for each in request.only if part.has(each, request.cwd)]
        requests[part.project.root] = replace(request, operation=part.operation, only=only)
    return requests
