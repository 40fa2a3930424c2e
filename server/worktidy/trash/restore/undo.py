"""Undoes an operation, and deals with those that were interrupted."""

import contextlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.hints import Note, UndoHint
from worktidy.core.model import Control, Kind
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import UndoOutcome
from worktidy.git import config_files
from worktidy.system import processes
from worktidy.trash import transactions
from worktidy.trash.restore.operation import Restore
from worktidy.trash.store import atomic_writes, damage, garbage, pin_migration
from worktidy.trash.store.journal import MoveRecord, Operation, Record, State
from worktidy.trash.store.trash_folder import Action, Pending, Store

_SECONDS_FOR_ORPHANED_GIT = 60


def undo(
    store: Store,
    identity: str | None,
    control: Control,
    only: Collection[str] = (),
    *,
    dry_run: bool = False,
    move_aside: bool = False,
) -> UndoOutcome:
    """Restore an operation, or the items with the ids in `only`. Outside a dry run, hold the lock."""
    damaged = {each.id: each for each in damage.find(store)}
    if identity in damaged:
        note = damaged[identity].note
        raise BadInput(note.text, *note.hints)
    operation = store.find(identity) if identity is not None else _last(store, damaged)
    if isinstance(operation, Note):
        return UndoOutcome(notes=(operation,), dry_run=dry_run)
    operation.only = list(only)
    deleted = [
        replace(record.item.shown(), reasons=(_deletion_reason(store, operation, record),))
        for record in operation.records
        if record.state is State.DELETED and not isinstance(record, MoveRecord)
    ]
    if not operation.trashed and deleted:
        return UndoOutcome(operation=operation.id, failed=tuple(deleted), notes=_still_restorable(store))
    if not operation.trashed:
        return UndoOutcome(notes=(Note(f"operation {operation.id} has been undone already"),))
    if dry_run:
        outcome = Restore(store, operation, control, move_aside=move_aside).preview()
    else:
        pending = store.begin_undo(operation)
        outcome = Restore(store, operation, control, move_aside=move_aside).run(pending)
        _finish(store, operation, pending)
    is_stuck = bool(outcome.kept or outcome.failed) and not (outcome.restored or outcome.cancelled)
    if identity is None and is_stuck:  # the next undo would stop here too
        outcome = replace(outcome, notes=(*outcome.notes, *_cleanup_before(store, operation)))
    back = {item.branch for item in outcome.restored}  # a worktree makes its branch again
    names = dict.fromkeys(i.name for i in deleted if i.kind is not Kind.BRANCH or i.branch not in back)
    lost = f"no longer restorable: {wording.short_list(list(names))}"
    return replace(outcome, notes=(*outcome.notes, Note(lost))) if names and not only else outcome


def _deletion_reason(store: Store, operation: Operation, record: Record) -> Reason:
    saved = {"files": record.has_saved_files, "commits": store.has_commits_of(operation, record)}
    if left := " and ".join(noun for noun, is_saved in saved.items() if is_saved):
        return Reason(Why.DELETED, f"it can no longer be restored, but the trash still has its saved {left}")
    return Reason(Why.DELETED, "it was deleted for good")


def recover(store: Store, discard: transactions.Discard) -> UndoOutcome | None:
    """Migrate an earlier release's pins, and roll back or finish each command that was interrupted.

    A damaged journal holds up nothing else.
    """
    pin_migration.migrate(store)
    outcome = None
    for pending in store.pending():
        try:
            done = _recover(store, pending, discard)
        except DamagedFile:
            continue  # every scan reports it
        outcome = replace(done, notes=(*outcome.notes, *done.notes)) if outcome else done
    return outcome


def _recover(store: Store, pending: Pending, discard: transactions.Discard) -> UndoOutcome:
    processes.wait_for_children_of(pending.pid, _SECONDS_FOR_ORPHANED_GIT)
    if pending.action in (Action.START, Action.CLOSE):
        return UndoOutcome(notes=(Note(transactions.recover(store, pending, discard)),))
    with contextlib.suppress(OSError):
        atomic_writes.release_gits_lock(config_files.config_file(store.repository))
    operation = store.read(pending.path)
    outcome = Restore(store, operation, Control(), pending).run(pending.path)
    if pending.action is Action.UNDO:
        note = f"finished the interrupted undo of operation {operation.id}"
    else:
        operation.records = operation.trashed
        note = f'rolled back the interrupted "{operation.title}"'
    _finish(store, operation, pending.path)
    return replace(outcome, notes=(Note(note), *outcome.notes))


def _last(store: Store, damaged: Mapping[str, damage.Damage]) -> Operation | Note:
    """Return the user's last operation that has something to restore, or why there is none."""
    automatic = deleted = slim = None
    # Passing over a damaged operation would restore an older one than the user means.
    numbers = {*store.ids(), *(each.id for each in damaged.values() if each.id.isdigit() and not each.error)}
    for identity in sorted(numbers, key=int, reverse=True):
        if identity in damaged:
            notes = (damaged[identity].note, *_still_restorable(store))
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


def _still_restorable(store: Store) -> tuple[Note, ...]:
    others = [each for each in store.operations() if each.trashed]
    return tuple(
        Note(f'"{each.title}" is still in the trash', (UndoHint(each.id, effect="can still restore it"),))
        for each in others[:1]
    )


def _cleanup_before(store: Store, operation: Operation) -> list[Note]:
    earlier = (each for each in store.operations() if int(each.id) < int(operation.id))
    return [
        Note(f'the cleanup before it is "{each.title}"', (UndoHint(each.id, effect="restores that one"),))
        for each in earlier
        if each.trashed and not (each.automatic or each.is_slim)
    ][:1]


def _finish(store: Store, operation: Operation, pending: Path) -> None:
    if all(record.state is State.RESTORED for record in operation.records):
        garbage.discard(store.object_pack_of(operation))
    store.finish(operation, pending)
