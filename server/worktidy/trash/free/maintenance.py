"""Says how long the trash keeps things, and erases what it no longer needs or a command left behind."""

import contextlib
import time
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from worktidy.core.errors import DamagedFile, WorktidyError
from worktidy.core.hints import CommandHint, Note
from worktidy.system.files import disk_space, fs
from worktidy.trash.free.tasks import Ending, Freeing, Task
from worktidy.trash.store import atomic_writes, damage, garbage, moves, object_packs
from worktidy.trash.store.journal import BranchRecord, Operation, Record, State, WorktreeRecord
from worktidy.trash.store.trash_folder import Store

_SET_ASIDE_BY_VERSION_1 = "slimmed"
_DAY = 86400
_INCIDENTAL_DAYS = 90
_ENTRY_DAYS = 90  # the folder may only have been moved, and its entry is all that ties it to git


def expiry_times(operation: Operation, trash_days: float) -> dict[str, float]:
    """Return, by id, when each trashed item expires. Those that never do are left out."""
    records = operation.trashed
    held = {record.ref for record in records if isinstance(record, WorktreeRecord) and record.item.work}
    times = {}
    for record in records:
        if record.item.work or record.archived or (isinstance(record, BranchRecord) and record.ref in held):
            continue
        is_bare_entry = isinstance(record, WorktreeRecord) and not record.moves
        times[record.id] = operation.time + max(_ENTRY_DAYS if is_bare_entry else 0, trash_days) * _DAY
    return times


def incidentals_end(operation: Operation) -> float:
    """Return until when the saved files and commits of a deleted item stay."""
    return operation.time + _INCIDENTAL_DAYS * _DAY


def trash_size(store: Store) -> int:
    """Return what the disk would get back if all of the trash went."""
    operations = store.operations()
    places = [
        place for each in operations for record in each.records for place in store.places_of(each, record)
    ]
    aside = (place for places in garbage.by_record(store, operations).values() for place in places)
    unclaimed = (path for each in damage.find(store) for path in each.paths)
    folders = (store.packs, store.folder / "files")
    own_size = sum(fs.allocated_bytes(folder.stat()) for folder in folders if folder.exists())
    return disk_space.freed_by_deleting([*folders, *places, *aside, *unclaimed]) - own_size


def is_needed(store: Store) -> bool:
    operations = store.operations()
    return bool(
        store.interrupted_freeing()
        or garbage.by_record(store, operations)
        or atomic_writes.left_in(store.packs)
        or fs.children(store.folder / _SET_ASIDE_BY_VERSION_1)
        or any(_left_over(store, each) or _with_outdated_packs(each) for each in operations)
        or _unneeded(store, operations)
        or object_packs.find_pins(store)
    )


def run(freeing: Freeing, *, expire: bool) -> None:
    """Erase what no journal needs any more. What cannot be erased is listed as failed."""
    store = freeing.store
    if freeing.dry_run:
        _erase_garbage(freeing, store.operations())
        return
    with store.locked():
        operations = store.operations()
        for operation in operations:
            with contextlib.suppress(OSError):
                _mark_for_erasing(freeing, operation, expire=expire)
        unneeded = _unneeded(store, operations, expire=expire)
    _erase_garbage(freeing, operations)
    old = (Path(child.path) for child in fs.children(store.folder / _SET_ASIDE_BY_VERSION_1))
    freeing.discard([*unneeded, *old])
    if expire:
        with contextlib.suppress(WorktidyError, OSError):
            _delete_spent_journals(store, operations)


def _erase_garbage(freeing: Freeing, operations: Sequence[Operation]) -> None:
    failed, removed = ({item.id for item in freeing.items(each)} for each in (Ending.FAILED, Ending.REMOVED))
    by_id = {operation.id: operation for operation in operations}
    for (number, identity), places in garbage.by_record(freeing.store, operations).items():
        if identity not in failed:
            item = by_id[number].record(identity).item.shown()
            task = freeing.add(item, partial(Task.erase, places=places))
            freeing.run()
            if identity in removed and task.ending is Ending.REMOVED:
                task.ending = Ending.UNLISTED
            removed.add(identity)


def _delete_spent_journals(store: Store, operations: Sequence[Operation]) -> None:
    """Delete each old journal of which nothing is left. No lock is needed, since such a one never changes."""
    remaining = {number for number, _ in garbage.by_record(store, operations)}
    for operation in operations[1:]:  # the newest stays, so that its number is not given out again
        # The record of what was restored keeps it from being removed automatically again.
        is_spent = all(r.state is State.DELETED and not r.has_saved_files for r in operation.records)
        if is_spent and _is_old(operation) and operation.id not in remaining:
            store.journal_of(operation.id).unlink(missing_ok=True)


def _mark_for_erasing(freeing: Freeing, operation: Operation, *, expire: bool) -> None:
    """Mark an operation's left-over folders, and its outdated packs, for erasing."""
    store = freeing.store
    for record in _with_sound_packs(freeing, _left_over(store, operation)):
        garbage.rename_for_deletion(store.places_of(operation, record))
    if expire and (outdated := _with_sound_packs(freeing, _with_outdated_packs(operation))):
        for record in outdated:
            record.packs, record.dependencies = [], None
        store.save(operation)


def _with_sound_packs(freeing: Freeing, records: Iterable[Record]) -> list[Record]:
    """Return the records whose packs are undamaged, and add a note on each of the others."""
    sound = []
    for record in records:
        try:
            freeing.store.require_sound_packs(record)
            sound.append(record)
        except DamagedFile as error:
            empty = CommandHint(("trash", "empty", "--force"), effect="does that")
            freeing.notes.append(Note(f"{error}. It stays until the whole trash is emptied", (empty,)))
    return sound


def _left_over(store: Store, operation: Operation) -> list[Record]:
    """Return the deleted and the packed items whose folders are still in the trash."""
    ended = (
        r for r in operation.records if r.state is State.DELETED or (r.state is State.TRASHED and r.packs)
    )
    return [record for record in ended if store.places_of(operation, record)]


def _with_outdated_packs(operation: Operation) -> list[Record]:
    """Return the restored and the deleted items whose saved files have had their 90 days."""
    ended = (r for r in operation.records if r.state is not State.TRASHED and _is_old(operation))
    return [record for record in ended if record.has_saved_files and not record.has_edited_dependencies]


def _is_old(operation: Operation) -> bool:
    return time.time() >= incidentals_end(operation)


def _unneeded(store: Store, operations: Iterable[Operation], *, expire: bool = True) -> list[Path]:
    """Return the packs that a journal names, and says that it has no more use for."""
    present = {Path(child.path) for child in fs.children(store.packs)}
    found: list[Path] = []
    for operation in operations:
        for record in (record for record in operation.records if not record.packs):
            # Packing was killed before it could be written down, so the files must all still be there.
            if record.state is not State.TRASHED or all(map(moves.place_of, record.all_moves)):
                found += map(store.pack_of, record.parts)
                if record.parts and not record.dependencies:
                    found.append(store.dependencies_pack_of(record))
        has_deleted = any(record.state is State.DELETED for record in operation.records)
        if not operation.trashed and (not has_deleted or (expire and _is_old(operation))):
            found.append(store.object_pack_of(operation))
    return [path for path in found if path in present]
