"""Deletes trashed items for good. The lock is held only to mark them, so no command waits for a delete."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from worktidy import fs, wording
from worktidy.errors import DamagedFile
from worktidy.git.runner import GitError
from worktidy.model import Control, DiskOutcome, Item, Kind, Reason
from worktidy.trash import erase, moves, pins
from worktidy.trash.journal import Operation, Record, State
from worktidy.trash.store import Store

_DAY = 86400
_ENTRY_DAYS = 90  # the folder may only have been moved, and its entry is all that ties it to git
_HISTORY_DAYS = 90


def size_of(records: Iterable[Record]) -> int:
    return fs.disk_size(place for record in records for place in record.trash_places)


def held(store: Store) -> int:
    return size_of(record for operation in store.operations()[0] for record in operation.trashed)


def expired(store: Store, operation: Operation, trash_days: float) -> list[Record]:
    def is_due(item: Item) -> bool:
        is_bare_entry = item.gone and item.kind is Kind.WORKTREE
        days = max(_ENTRY_DAYS, trash_days) if is_bare_entry else trash_days
        return not item.work and time.time() - operation.time >= days * _DAY

    return [r for r in operation.trashed if is_due(r.item) and not store.is_anothers(operation, r)]


def delete(store: Store, doomed: Mapping[str, Collection[Item]], control: Control) -> DiskOutcome:
    """`doomed` holds the items to delete, by operation."""
    removed: list[Item] = []
    failed: list[Item] = []
    total = sum(map(len, doomed.values()))
    for identity, items in doomed.items():
        by_id = {item.id: item for item in items}
        # One operation at a time, so that stopping leaves the others whole.
        if control.cancelled():
            break
        for record in _condemn(store, identity, by_id.keys(), control):
            item = by_id[record.item.id]
            report = partial(control.progress, f"Deleting {item.name}", len(removed) + len(failed), total)
            try:
                _erase(record, report)
                removed.append(item)
            except OSError as error:
                failed.append(replace(item, reasons=(Reason("failed", wording.cause(error)),)))
    freed = sum(item.size or 0 for item in removed)
    return DiskOutcome(tuple(removed), (), tuple(failed), freed, held(store), cancelled=control.cancelled())


def hold(store: Store, identity: str, items: Iterable[Item]) -> None:
    """Record that these have turned out to hold work, so that they never expire."""
    by_id = {item.id: item for item in items}
    with store.locked(Control()), contextlib.suppress(DamagedFile):
        operation = store.read(store.journal_of(identity))
        for record in operation.trashed:
            record.item = by_id.get(record.item.id, record.item)
        store.save(operation)


def sweep(store: Store) -> None:
    """Finish deletes that were interrupted, and forget old operations that hold nothing any more."""
    for leftover in fs.children(store.folder / "slimmed"):
        with contextlib.suppress(OSError):
            erase.erase(Path(leftover.path), lambda: None)
    for age, operation in enumerate(store.operations()[0]):
        with contextlib.suppress(OSError):
            for record in operation.records:
                if record.state is State.DELETED and not store.is_anothers(operation, record):
                    _erase(record, lambda: None)
            # The newest stays, so that its number is not given out again.
            if age and not operation.trashed and time.time() - operation.time > _HISTORY_DAYS * _DAY:
                store.journal_of(operation.id).unlink()


def _condemn(store: Store, identity: str, ids: Collection[str], control: Control) -> list[Record]:
    with store.locked(control):
        if not store.journal_of(identity).exists():
            return []
        operation = store.read(store.journal_of(identity))
        records = [record for record in operation.trashed if record.item.id in ids]
        for record in records:
            record.state = State.DELETED
        try:
            store.save(operation)
        except OSError:  # on a full disk, room has to be made first
            for record in records:
                _erase(record, lambda: None)
            store.save(operation)
        with contextlib.suppress(GitError):  # the old pin holds more than is needed, which is harmless
            pins.update(store.repository.git, operation)
        return records


def _erase(record: Record, on_progress: Callable[[], None]) -> None:
    for place in record.trash_places:
        erase.erase(place, on_progress)
        moves.tidy(place)
