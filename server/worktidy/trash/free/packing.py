"""Frees an item's space: classify its files, write a pack, read that back, record it, then erase.

Saving the record's `packs` decides, under the lock and only if no file has changed. Before that the item is
as it was. After it only garbage remains, which the next `slim` or expiry clears. Deleting without force is
packing, and then the state `deleted`.
"""

import contextlib
import errno
import functools
import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.hints import Note
from worktidy.core.model import Item
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import DroppedFolder
from worktidy.scan.usage import editor_windows
from worktidy.system import processes
from worktidy.system.files import disk_space, folder_users, fs, storage
from worktidy.system.processes import workers
from worktidy.trash.free.file_work import FileWork, Source
from worktidy.trash.free.recheck import work_in
from worktidy.trash.free.tasks import WORTH_EXPLAINING, Freeing, Stays, Task
from worktidy.trash.store import garbage, moves, object_packs
from worktidy.trash.store.journal import Operation, Packed, Record, State

_AMPLE_ROOM = 64 * 2**20
OnWork = Callable[[tuple[Reason, ...]], None]


class Packing:
    """The steps of packing one item, whether it is in the trash or still in its place."""

    def __init__(self, task: Task, sources: Sequence[Source], links: Sequence[Path] = ()) -> None:
        """Classify its files."""
        self._task, self._source = task, sources[0]
        self._store, self._low_disk = task.freeing.store, task.freeing.low_disk
        self._files = functools.cache(lambda: list(sources[0].files()))  # only a full disk needs them here
        task.begin_step("Checking")
        early = self._low_disk.dropped.get(task.item.id, [])
        self.survey = task.worker.call(FileWork.classify, sources, early, links)
        self.work_files = [posixpath.join(self._source.under, name) for name in self.survey.work]
        self.work = work_in(self.work_files)

    def estimate(self) -> None:
        """Count what the other steps would free."""
        self._task.freed -= self._task.worker.call(FileWork.likely_size_of_packs)
        self.finish([])

    def make_room(self, needed: int, operation: Operation | None = None) -> None:
        """On a full disk, drop files early. If the item is in the trash, its `operation` notes which."""
        if self._low_disk.is_short(needed):
            files = self._files()
            # No undo may come between the drop and the note of it.
            with self._task.freeing.locked() if operation else contextlib.nullcontext():
                self._low_disk.free_at_least(self._task.item.id, self._source.tree, files, needed)
                if operation:
                    self._low_disk.note_borrowed(operation.id)

    @contextlib.contextmanager
    def drafts(self, record: Record) -> Iterator[None]:
        """Write the record's packs as drafts, for the block to `claim`."""
        task, store = self._task, self._store
        packs = [*map(store.pack_of, record.parts), store.dependencies_pack_of(record)]
        *of_parts, of_dependencies = drafts = [fs.temporary_name_for(pack) for pack in packs]
        store.make_private(store.packs)
        try:
            task.begin_step("Saving", self.survey.saved_bytes)
            # It has a pack of dependencies already if an undo has unpacked it.
            extra = None if record.dependencies else of_dependencies
            self._checksums, self._dependencies = task.worker.call(FileWork.write, of_parts, extra)
            self._drafts = dict(zip(drafts if self._dependencies else of_parts, packs, strict=False))
            yield
        except BaseException:
            garbage.discard(*drafts)
            raise

    def is_unchanged(self) -> bool:
        early = [file.name for file in self._low_disk.dropped.get(self._task.item.id, ())]
        return self._task.worker.call(FileWork.is_unchanged, early)

    def claim(self, operation: Operation, record: Record) -> None:
        """Give the drafts their names, and save a journal that counts on them. The caller holds the lock."""
        for part, checksum in zip(record.parts, self._checksums, strict=True):
            place = part.files.places.index(moves.place_of(part.files)) if part.files else 0
            record.packs.append(Packed(checksum, place, self.survey.outputs))
        record.dependencies = record.dependencies or self._dependencies
        try:
            for draft, pack in self._drafts.items():
                folder_users.retry_while_open(partial(draft.replace, pack), draft)
            storage.sync(self._store.packs)
            self._store.save(operation)
        except OSError:
            garbage.discard(*self._drafts.values())
            raise
        self._task.freed -= disk_space.freed_by_deleting(self._drafts.values())

    def finish(self, aside: Sequence[Path]) -> None:
        """Note what was found and what holds back the space, and erase the folders that were set `aside`."""
        task, item, survey = self._task, self._task.item, self.survey
        if self.work and not item.work:
            found = self.work[0].message
            task.notes.append(Note(f"work turned up in {item.name}, so it never expires: {found}"))
        if survey.saved_bytes >= WORTH_EXPLAINING:
            size = wording.size(survey.saved_bytes)
            largest = wording.short_list([name or item.name for name in survey.largest])
            task.notes.append(Note(f"{size} of {item.name} cannot be made again, so it is saved: {largest}"))
        task.thrown_away += [f"{item.name}/{name}" for name in survey.dropped]
        task.dropped += _dropped_from(item, survey.outputs)
        task.erase(aside, is_classified=True)


def add_task(freeing: Freeing, operation: Operation, record: Record, work: Callable[[Task], object]) -> Task:
    """Add a task for a trashed item. If an undo restores it meanwhile, it is kept and has not failed."""

    def unless_restored(task: Task) -> None:
        try:
            work(task)
        except (WorktidyError, OSError):
            with contextlib.nullcontext() if freeing.dry_run else freeing.locked():
                now = freeing.store.find(operation.id).record(record.id)
            if now.state is State.RESTORED and record.state is State.TRASHED:
                raise Stays(Reason(Why.CHANGED, "it was restored meanwhile")) from None
            raise

    place = moves.place_of(record.parts[0].files) if record.parts else None
    return freeing.add(record.item.shown(), unless_restored, place if place and fs.is_folder(place) else None)


def pack(operation: Operation, record: Record, task: Task, on_work: OnWork = lambda work: None) -> None:
    """Pack a trashed item and erase its folders.

    Work that turns up is recorded, and then never expires. `on_work` gets it first, and may raise.
    """
    freeing, store = task.freeing, task.freeing.store
    if not _is_in_the_trash(record, freeing):
        return
    sources = [freeing.recheck.in_trash(record, p, store.object_pack_of(operation)) for p in record.parts]
    packing = Packing(task, sources, record.link_folders)
    if packing.work:
        on_work(packing.work)
    if freeing.dry_run:
        packing.estimate()
        return
    with contextlib.ExitStack() as stack:
        stack.callback(freeing.low_disk.dropped.pop, record.id, None)
        save_objects(freeing, operation, [record], partial(packing.make_room, operation=operation))
        is_tight = freeing.low_disk.is_short(packing.survey.room * workers.MOST)
        with freeing.writing if is_tight else contextlib.nullcontext():  # or all would count on the same room
            packing.make_room(packing.survey.room, operation)
            stack.enter_context(packing.drafts(record))
        with freeing.locked():
            now = store.find(operation.id)
            current = now.record(record.id)
            if current.state is not State.TRASHED or current.packs or not packing.is_unchanged():
                raise Stays(Reason(Why.CHANGED, "it changed while it was being saved"))
            if packing.work and not current.item.work:
                current.mark_as_work(packing.work)
            packing.claim(now, current)
            aside = garbage.rename_for_deletion(store.places_of(now, current))
    record.packs, record.dependencies = current.packs, current.dependencies
    packing.finish(aside)


def _is_in_the_trash(record: Record, freeing: Freeing) -> bool:
    """Return whether there is anything to pack. Raise Stays if some of it is missing or in use."""
    places = [moves.place_of(move) for move in record.all_moves]
    if not record.parts or not (any(places) or any(map(os.path.lexists, record.link_folders))):
        return False
    if not all(places):
        raise Stays(Reason(Why.OUT_OF_REACH, "a part of it is missing from the trash; is a disk unmounted?"))
    inside = freeing.processes_in([place for place in places if place and fs.is_folder(place)])
    users = set(editor_windows.own_window.without_helpers(inside))
    if users and (users := users - processes.callers()):
        user = folder_users.describe(min(users))
        raise Stays(Reason(Why.LIVE_PROCESS, f"{user} still uses it in the trash"))
    return True


def save_objects(
    freeing: Freeing,
    operation: Operation,
    records: Sequence[Record],
    make_room: Callable[[int], None] = lambda needed: None,
) -> None:
    """Verify the object pack, and add what the target has dropped since: a pack counts on both."""
    store, folder = freeing.store, freeing.store.object_pack_of(operation)

    def require_room(needed: int) -> None:
        if freeing.low_disk.is_short(needed + _AMPLE_ROOM):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def save(wanted: Sequence[Record], find_room: Callable[[int], None]) -> None:
        find_room(0)
        store.make_private(store.packs)
        freeing.freed += disk_space.freed_by_deleting([folder])
        try:
            objects = {oid for record in wanted for oid in record.objects}
            object_packs.save(store.repository, folder, objects, freeing.recheck.boundary, find_room)
        finally:
            freeing.freed -= disk_space.freed_by_deleting([folder])

    if freeing.dry_run or not any(record.objects for record in records):
        return
    with freeing.writing:
        if operation.id in freeing.with_saved_objects:
            return
        try:
            save(operation.trashed, require_room)  # all cost no more than one
            freeing.with_saved_objects.add(operation.id)
        except (WorktidyError, OSError):
            save(records, make_room)


def dropped_of(record: Record) -> list[DroppedFolder]:
    """Return the tools' folders that packing dropped from an item."""
    return _dropped_from(record.item.shown(), [each for packed in record.packs for each in packed.dropped])


def _dropped_from(item: Item, outputs: Sequence[tuple[str, str | None]]) -> list[DroppedFolder]:
    if (path := item.path) is None:
        return []
    if item.has(Why.REBUILDABLE):  # the item is the tool's folder itself, named after its worktree
        return [DroppedFolder(item.name.removesuffix(f"/{name}"), name, path, how) for name, how in outputs]
    return [DroppedFolder(item.name, name, path / name, how) for name, how in outputs]
