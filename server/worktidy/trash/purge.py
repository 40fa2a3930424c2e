"""Deletes trashed items for good. The lock is held only to mark them, so no command waits for a delete."""

import contextlib
import errno
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Control, Item, Kind
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import DiskOutcome
from worktidy.git.runner import GitError
from worktidy.system import fs
from worktidy.trash import erase, moves, pins
from worktidy.trash.journal import (
    Operation,
    Record,
    RecordedItem,
    State,
)
from worktidy.trash.store import Store

_DAY = 86400
_ENTRY_DAYS = 90  # the folder may only have been moved, and its entry is all that ties it to git
_HISTORY_DAYS = 90
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def size_of(records: Iterable[Record]) -> int:
    return fs.disk_size(place for record in records for place in record.trash_places)


def held(store: Store) -> int:
    return size_of(record for operation in store.operations()[0] for record in operation.trashed)


def expired(operation: Operation, trash_days: float) -> list[Record]:
    def is_due(item: RecordedItem) -> bool:
        is_bare_entry = item.gone and item.kind is Kind.WORKTREE
        days = max(_ENTRY_DAYS, trash_days) if is_bare_entry else trash_days
        return not item.work and time.time() - operation.time >= days * _DAY

    return [record for record in operation.trashed if is_due(record.item)]


def half_deleted(store: Store, operation: Operation) -> list[Record]:
    """Those whose delete failed, or was interrupted."""
    return [r for r in operation.records if r.state is State.DELETED and store.places_of(operation, r)]


def has_remains(store: Store, operations: Iterable[Operation]) -> bool:
    return bool(fs.children(store.slimmed)) or any(half_deleted(store, each) for each in operations)


def delete(store: Store, doomed: Mapping[str, Sequence[Item]], control: Control) -> DiskOutcome:
    """`doomed` holds the items to delete, by operation."""
    removed: list[Item] = []
    failed: list[Item] = []
    total = sum(map(len, doomed.values()))
    for identity, items in doomed.items():
        # A folder is condemned only when its turn comes, so that stopping leaves the others whole.
        slow = [[item] for item in items if item.kind in (Kind.WORKTREE, Kind.FOLDER)]
        quick = [item for item in items if item.kind in (Kind.BRANCH, Kind.STATE)]
        for group in filter(None, (*slow, quick)):
            if control.cancelled():
                break
            try:
                places = _condemn(store, identity, {item.id for item in group}, control)
            except OSError as error:
                failed += [_failed(item, error) for item in group]
                continue
            for item in (item for item in group if item.id in places):
                report = partial(control.progress, f"Deleting {item.name}", len(removed) + len(failed), total)
                try:
                    _erase(places[item.id], report)
                    removed.append(item)
                except OSError as error:
                    failed.append(_failed(item, error))
        if items:
            with store.locked(Control()), contextlib.suppress(DamagedFile):
                pins.narrow(store.repository.git, store.read(store.journal_of(identity)))
    freed = sum(item.size or 0 for item in removed)
    return DiskOutcome(
        removed=tuple(removed),
        failed=tuple(failed),
        freed=freed,
        held=held(store),
        cancelled=control.cancelled(),
    )


def hold(store: Store, identity: str, items: Iterable[Item]) -> None:
    """Record that these have turned out to hold work, so that they never expire."""
    by_id = {item.id: RecordedItem.of(item) for item in items}
    with store.locked(Control()), contextlib.suppress(DamagedFile):
        operation = store.read(store.journal_of(identity))
        for record in operation.trashed:
            record.item = by_id.get(record.item.id, record.item)
        store.save(operation)


def sweep(store: Store) -> None:
    """Finish deletes that were interrupted, and forget old operations of which nothing is left."""
    remains = [Path(child.path) for child in fs.children(store.slimmed)]
    operations = store.operations()[0]
    remains += [p for each in operations for r in half_deleted(store, each) for p in store.places_of(each, r)]
    for place in remains:
        with contextlib.suppress(OSError):
            _erase([place], lambda: None)
    # An operation never returns to the trash once it has left, so none of this needs the lock.
    with contextlib.suppress(GitError, OSError):
        pins.release(store.repository.git, operations)
        for operation in operations[1:]:  # the newest stays, so that its number is not given out again
            is_old = time.time() - operation.time > _HISTORY_DAYS * _DAY
            # The record of what was restored keeps it from being removed automatically again.
            is_void = all(record.state is State.DELETED for record in operation.records)
            if is_old and is_void and not half_deleted(store, operation):
                store.journal_of(operation.id).unlink(missing_ok=True)


def _condemn(store: Store, identity: str, ids: Collection[str], control: Control) -> dict[str, list[Path]]:
    """Mark these items as deleted, unless they were restored in the meantime. Returns their places."""
    with store.locked(control):
        if not store.journal_of(identity).exists():
            return {}
        operation = store.read(store.journal_of(identity))
        records = [r for r in operation.records if r.item.id in ids and r.state is not State.RESTORED]
        places = {record.item.id: store.places_of(operation, record) for record in records}
        for record in records:
            record.state = State.DELETED
            if store.is_anothers(operation, record):  # forget the places that only the original may empty
                record.moves = [replace(move, places=move.places[:1]) for move in record.moves]
        try:
            store.save(operation)
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            for each in places.values():  # on a full disk, room has to be made first
                _erase(each, lambda: None)
            store.save(operation)
        return places


def _erase(places: Iterable[Path], on_progress: Callable[[], None]) -> None:
    for place in places:
        erase.erase(place, on_progress)
        moves.tidy(place)


def _failed(item: Item, error: OSError) -> Item:
    return replace(item, reasons=(Reason(Why.FAILED, wording.cause(error)),))
