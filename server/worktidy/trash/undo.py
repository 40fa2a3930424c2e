"""Undoes an operation, and rolls back one that was interrupted. The caller holds the lock."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.hints import Hint, UndoHint
from worktidy.core.model import Control, Item, Kind, UndoOutcome
from worktidy.core.reasons import Reason, Why
from worktidy.git import objects, worktrees
from worktidy.system import fs, processes, shell
from worktidy.trash import moves, pins, registry_edits
from worktidy.trash.journal import Operation, Record, State
from worktidy.trash.restore_branches import Branches, Clash
from worktidy.trash.restore_files import restore_files, restore_worktree
from worktidy.trash.store import Pending, Store

_SECONDS_FOR_ORPHANED_GIT = 60


def undo(store: Store, identity: str | None, control: Control) -> UndoOutcome:
    operation = find(store, identity) if identity is not None else _last(store)
    if isinstance(operation, str):
        return UndoOutcome(notes=(operation,))
    deleted = [record.item for record in operation.records if record.state is State.DELETED]
    lost = f"deleted for good before: {wording.listing(list(dict.fromkeys(i.name for i in deleted)))}"
    if not operation.trashed and deleted:
        failed = (replace(i, reasons=(Reason(Why.DELETED, "it was deleted for good"),)) for i in deleted)
        others = [each for each in store.operations()[0] if each.trashed]
        notes = (f'`worktidy undo {each.id}` can still restore "{each.title}"' for each in others[:1])
        return UndoOutcome(operation.id, failed=tuple(failed), notes=tuple(notes))
    if not operation.trashed:
        return UndoOutcome(notes=(f"operation {operation.id} has been undone already",))
    pending = store.begin_undo(operation)
    outcome = _Restore(store, operation, control, None).everything()
    _finish(store, operation, pending)
    return replace(outcome, notes=(*outcome.notes, lost)) if deleted else outcome


def recover(store: Store) -> UndoOutcome | None:
    """Put back what an interrupted cleanup took, or finish an interrupted undo."""
    outcome = None
    for pending in store.pending():
        processes.wait_for_children_of(pending.pid, _SECONDS_FOR_ORPHANED_GIT)
        operation = store.read(pending.path)
        outcome = _Restore(store, operation, Control(), pending).everything()
        if pending.is_undo:
            _finish(store, operation, pending.path)
            note = f"finished the interrupted undo of operation {operation.id}"
        else:
            operation.records = operation.trashed
            _finish(store, operation, pending.path)
            note = f'rolled back the interrupted "{operation.title}"'
        outcome = replace(outcome, notes=(note, *outcome.notes))
    return outcome


def find(store: Store, identity: str) -> Operation:
    if identity not in store.ids():
        raise BadInput(f"there is no operation {identity}; `worktidy trash list` shows them all")
    return store.read(store.journal_of(identity))


def _last(store: Store) -> Operation | str:
    """The user's last operation that has something to restore, or why there is none."""
    automatic = None
    for operation in (store.read(store.journal_of(identity)) for identity in store.ids()):
        if operation.automatic:
            automatic = automatic or (operation if operation.trashed else None)
        elif operation.trashed or all(record.state is State.DELETED for record in operation.records):
            return operation
    if automatic:
        return f"nothing of yours to undo; `worktidy undo {automatic.id}` restores the last automatic cleanup"
    return "nothing to undo"


def _finish(store: Store, operation: Operation, pending: Path) -> None:
    pins.narrow(store.repository.git, operation)
    store.finish(operation, pending)


def _loss_note(record: Record) -> str:
    said = f"git has pruned objects of {record.item.name}, because its pin under refs/worktidy/ was deleted"
    if not record.entry:
        return said
    git = shell.command("git", "-C", record.item.path)
    repair = f"{git} read-tree HEAD && {git} reflog expire --stale-fix --expire=never HEAD"
    where = moves.place_of(record.moves[0]) if record.moves else None
    return f"{said}; its files are in {where}" if where else f"{said}; to mend its index and reflog: {repair}"


class _Restore:
    def __init__(self, store: Store, operation: Operation, control: Control, crash: Pending | None) -> None:
        self._store = store
        self._operation = operation
        self._control = control
        self._recovering = crash is not None
        self._rolling_back = crash is not None and not crash.is_undo
        self._kept: dict[str, Item] = {}
        self._failed: dict[str, Item] = {}
        self._cancelled = False

    def everything(self) -> UndoOutcome:
        repository = self._store.repository
        records = self._operation.trashed
        for record in records:
            if self._store.is_anothers(self._operation, record):
                said = f"it belongs to {self._operation.git_dir}, of which this repository is a copy"
                self._stop(record, Clash(said))
        pinned = {name for record in records for name in record.objects}
        lost = pinned - objects.identify(repository.git, pinned).keys()
        harmed = [r for r in records if lost.intersection(r.objects) and self._may_have_left(r)]
        branches = Branches(repository, lost)
        of_branches = [record for record in records if record.item.kind is Kind.BRANCH]
        errors = branches.restore(of_branches, recovering=self._recovering)
        for record in (record for record in of_branches if record.item.id in errors):
            self._stop(record, errors[record.item.id])
        main, linked = worktrees.list_worktrees(repository)
        others = [each for each in self._store.operations()[0] if each.id != self._operation.id]
        elsewhere = [(each.id, record) for each in others for record in each.trashed if record.moves]
        # In reverse, so that an outer worktree is back before those that were inside it.
        for record in self._turns(
            [record for record in reversed(records) if record.item.kind is not Kind.BRANCH]
        ):
            try:
                self._require_parent(record, elsewhere)
                if record.entry:
                    required = None if self._rolling_back else branches
                    restore_worktree(record, required, [main, *linked], recovering=self._recovering)
                else:
                    restore_files(record, recovering=self._recovering)
            except (Clash, WorktidyError, OSError) as error:
                self._stop(record, error)
        self._restore_entries([record for record in records if self._is_back(record)])
        restored = [record for record in records if self._is_back(record)]
        for record in restored:
            record.state = State.RESTORED
        return UndoOutcome(
            self._operation.id,
            tuple(record.item for record in restored),
            tuple(self._kept.values()),
            tuple(self._failed.values()),
            tuple(map(_loss_note, harmed)),
            self._cancelled,
        )

    def _may_have_left(self, record: Record) -> bool:
        return not self._rolling_back or any(map(moves.place_of, record.all_moves))

    def _turns(self, records: Sequence[Record]) -> Iterator[Record]:
        for done, record in enumerate(filter(self._is_back, records)):
            self._cancelled = self._cancelled or self._control.cancelled()
            if self._cancelled:
                reason = Reason(Why.CANCELLED, "the undo was stopped before its turn")
                self._kept[record.item.id] = replace(record.item, reasons=(reason,), hint=self._again)
            else:
                self._control.progress(f"Restoring {record.item.name}", done, len(records))
                yield record

    def _require_parent(self, record: Record, elsewhere: Sequence[tuple[str, Record]]) -> None:
        """Making the missing parents would put a folder in the way of a worktree that is still trashed."""
        stuck = self._kept.keys() | self._failed.keys()
        here = [(self._operation.id, each) for each in self._operation.trashed if each.item.id in stuck]
        for move in record.moves:
            for identity, outer in (*here, *elsewhere):
                path = outer.item.path
                if outer.moves and path and fs.inside(move.origin.parent, path) and not path.exists():
                    raise Clash(f"it was inside {path}, which is in the trash", UndoHint(identity))

    def _restore_entries(self, records: Sequence[Record]) -> None:
        try:
            if entries := [entry for record in records for entry in record.entries]:
                registry_edits.put_back(self._store.repository, self._operation, entries)
        except (WorktidyError, OSError) as error:
            for record in (record for record in records if record.entries):
                self._stop(
                    record, WorktidyError(f"its registry entry could not be put back: {wording.cause(error)}")
                )

    def _is_back(self, record: Record) -> bool:
        return record.item.id not in self._kept and record.item.id not in self._failed

    def _stop(self, record: Record, error: Exception) -> None:
        if isinstance(error, Clash):
            first = error.obstacle.hint
            way_on = UndoHint(self._operation.id, None if first == self._again else first)
            self._kept[record.item.id] = replace(record.item, reasons=(error.obstacle.reason,), hint=way_on)
        else:
            reason = Reason(Why.FAILED, wording.cause(error))
            self._failed[record.item.id] = replace(record.item, reasons=(reason,), hint=self._again)

    @property
    def _again(self) -> Hint:
        return UndoHint(self._operation.id)
