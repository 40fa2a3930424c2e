"""Frees a trashed item's space: classify its files, write a pack, read that back, record it, then erase.

Saving the record's `packs` decides, under the lock and only if no file has changed. Before that the item is
as it was. After it only garbage remains, which the next `slim` or expiry clears. Deleting without force is
packing, and then the state `deleted`.
"""

import contextlib
import errno
import itertools
import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.facts import ClassifiedFile, FileKind
from worktidy.core.hints import Note
from worktidy.core.model import Control, Item, Kind, Verdict
from worktidy.core.plan import Step
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import DiskOutcome, DroppedFolder
from worktidy.scan.usage import editor_windows
from worktidy.system import processes
from worktidy.system.files import disk_space, folder_users, fs
from worktidy.system.processes import naming
from worktidy.trash import packs
from worktidy.trash.free.low_disk import LowDisk
from worktidy.trash.free.recheck import TrashRecheck, work_among
from worktidy.trash.store import atomic_writes, garbage, moves, object_packs
from worktidy.trash.store.journal import (
    Operation,
    Packed,
    Part,
    Record,
    SavedDependencies,
    State,
    WorktreeRecord,
)
from worktidy.trash.store.trash_folder import Store

_AMPLE_ROOM = 64 * 2**20
_WORTH_EXPLAINING = 10**6  # bytes
_NAMES_NOTED = 20
_VERDICTS = {
    **dict.fromkeys((Why.UNTRACKED_FILES, Why.NESTED_REPOSITORY, Why.TRACKED_BY_GIT), Verdict.HAS_WORK),
    **dict.fromkeys((Why.LIVE_PROCESS, Why.NEEDED), Verdict.IN_USE),
    Why.CHANGED: Verdict.ACTIVE,
}


class Stays(WorktidyError):
    """The item stays as it is, and that is no failure."""

    def __init__(self, *reasons: Reason) -> None:
        super().__init__(reasons[0].message)
        self.reasons = reasons
        self.verdict = _VERDICTS.get(reasons[0].code)


@dataclass
class Packer:
    """Packs and erases, and counts the result. Unless it is a dry run, the caller holds the freeing lock."""

    store: Store
    recheck: TrashRecheck
    low_disk: LowDisk
    control: Control = field(default_factory=Control)
    dry_run: bool = False  # count the same, and change nothing
    total: int = 0
    removed: list[Item] = field(default_factory=list)
    kept: list[Item] = field(default_factory=list)
    failed: list[Item] = field(default_factory=list)
    dropped: list[DroppedFolder] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    freed: int = 0
    _thrown_away: list[str] = field(default_factory=list)
    _with_saved_objects: set[tuple[str, str]] = field(default_factory=set)  # operations and items
    _meter: disk_space.SpaceCounter = field(default_factory=disk_space.SpaceCounter)

    def attempt(self, item: Item, work: Callable[[], object]) -> int | None:
        """Do the work and return what it freed. If it raises, list the item as kept or failed instead."""
        before = self.freed
        try:
            self._check_for_stop()
            work()
        except Stays as reason:
            self.kept.append(replace(item, verdict=reason.verdict or item.verdict, reasons=reason.reasons))
        except (WorktidyError, OSError) as error:
            self.failed.append(replace(item, reasons=(Reason(Why.FAILED, wording.cause(error)),)))
        else:
            return max(self.freed - before, 0)
        return None

    def count(self, item: Item, work: Callable[[], object]) -> None:
        """Attempt the work, and list the item as removed if it succeeds."""
        if (freed := self.attempt(item, work)) is not None:
            self.removed.append(replace(item, size=freed))

    def attempt_on(self, operation: Operation, record: Record, work: Callable[[], object]) -> int | None:
        """Attempt work on a trashed item. If an undo restores it meanwhile, it is kept and has not failed."""

        def unless_restored() -> None:
            try:
                work()
            except (WorktidyError, OSError):
                with contextlib.nullcontext() if self.dry_run else self.store.locked():
                    if self.store.find(operation.id).record(record.id).state is State.RESTORED:
                        raise Stays(Reason(Why.CHANGED, "it was restored meanwhile")) from None
                raise

        return self.attempt(record.item.shown(), unless_restored)

    def outcome(self, held: int) -> DiskOutcome:
        notes = list(self.notes)
        freed = max(self.freed + self.low_disk.freed, 0)
        if freed and disk_space.may_share_blocks(self.store.repository.git_dir):
            notes.append(
                Note("this file system lets copies share their blocks, so the disk may get back less")
            )
        if self._meter.shared >= _WORTH_EXPLAINING:
            notes.append(
                Note(
                    f"{wording.size(self._meter.shared)} is not freed, since it is shared with files "
                    "elsewhere, such as a package manager's cache"
                )
            )
        return DiskOutcome(
            removed=tuple(self.removed),
            kept=tuple(self.kept),
            failed=tuple(self.failed),
            freed=freed,
            held=max(held, 0),
            dry_run=self.dry_run,
            cancelled=self.control.cancelled(),
            notes=(*notes, *notes_on_thrown_away(self._thrown_away)),
            dropped=tuple(self.dropped),
        )

    def estimate(
        self, item: Item, files: Sequence[ClassifiedFile], tree: Path, entry: Path | None = None
    ) -> None:
        """Count what packing these files of `tree`, and git's `entry`, would free."""
        taken = self._meter.add(file.status for file in files) + _size_of_entry(entry)
        self.freed += taken - packs.estimate_size(tree, files, entry)
        self._explain(item, files)
        lost = (f for f in files if f.kind is FileKind.RECREATABLE and not stat.S_ISDIR(f.status.st_mode))
        outputs = {file.output for file in lost if file.output and not file.blob}
        self.dropped += _dropped_from(item, sorted({each.folder: each.remake for each in outputs}.items()))

    def estimate_removal(self, steps: Sequence[Step]) -> None:
        """Count what packing would free once a cleanup has moved these items to the trash."""

        def estimate(step: Step, tree: Path) -> None:
            self.estimate(step.item, self.recheck.files_in_place(step), tree, step.facts.entry)

        for step in steps:
            if step.facts.kind in (Kind.WORKTREE, Kind.FOLDER) and step.facts.path and not step.facts.gone:
                self.count(step.item, partial(estimate, step, step.facts.path))
        self.freed -= self.size_of_object_pack(steps)

    def size_of_object_pack(self, steps: Sequence[Step]) -> int:
        """Estimate the size of the object pack, which a cleanup writes before it moves anything."""
        tips = {step.facts.tip for step in steps if step.facts.tip}
        with contextlib.suppress(WorktidyError):
            return object_packs.size(self.store.repository, tips, self.recheck.boundary) if tips else 0
        return 0

    def classify_files(self, record: Record) -> list[list[ClassifiedFile]]:
        """Return one list of classified files per part, or [] if no part is in the trash."""
        places = [moves.place_of(move) for part in record.parts for move in part.moves]
        if not any(places) and not any(map(os.path.lexists, record.link_folders)):
            return []
        if not all(places):
            raise Stays(
                Reason(Why.OUT_OF_REACH, "a part of it is missing from the trash; is a disk unmounted?")
            )
        inside = folder_users.processes_in([place for place in places if place and fs.is_folder(place)])
        users = set(
            editor_windows.own_window.without_helpers(pid for pids in inside.values() for pid in pids)
        )
        if users and (users := users - processes.callers()):
            raise Stays(Reason(Why.LIVE_PROCESS, f"{naming.describe(min(users))} still uses it in the trash"))
        return [list(self.recheck.files_in_trash(record, part)) for part in record.parts]

    def pack(
        self,
        operation: Operation,
        record: Record,
        on_work: Callable[[tuple[Reason, ...]], None] | None = None,
    ) -> None:
        """Pack a trashed item and erase its folders.

        Work that turns up is recorded, and then never expires. `on_work` gets it first, and may raise.
        """
        if not (by_part := self.classify_files(record)):
            return
        work = work_among(itertools.chain(*by_part))
        if work and on_work:
            on_work(work)
        item, trees = record.item.shown(), [self._tree_of(part) for part in record.parts]
        linked = self._meter.add_paths(record.link_folders)
        if self.dry_run:
            self.freed += linked
            for part, tree, files in zip(record.parts, trees, by_part, strict=True):
                self.estimate(item, files, tree, moves.place_of(part.entry))
            return
        had_dependencies = record.dependencies
        try:
            record.packs = self._write_packs(operation, record, trees, by_part)
            with self.store.locked():
                now = self.store.find(operation.id)
                current = now.record(record.id)
                present = (self.low_disk.without_dropped(record.id, files) for files in by_part)
                if current.state is not State.TRASHED or not all(map(packs.unchanged, trees, present)):
                    raise Stays(Reason(Why.CHANGED, "it changed while it was being saved"))
                current.packs, current.dependencies = record.packs, record.dependencies
                if work and not current.item.work:
                    current.mark_as_work(work)
                self.store.save(now)
                aside = garbage.rename_for_deletion(self.store.places_of(now, current))
        except (WorktidyError, OSError):
            if not had_dependencies:
                garbage.discard(self.store.dependencies_pack_of(record))
            record.packs, record.dependencies = [], had_dependencies
            for part in record.parts:
                garbage.discard(self.store.pack_of(part))
            raise
        finally:
            self.low_disk.dropped.pop(record.id, None)
        written = self.store.packs_of(record) if had_dependencies else self.store.all_packs_of(record)
        self.finish(item, record, by_part[0], written, aside)

    def _write_packs(
        self, operation: Operation, record: Record, trees: list[Path], by_part: list[list[ClassifiedFile]]
    ) -> list[Packed]:
        """Save a record's commits, its dependencies and each of its parts."""
        item, first = record.item.shown(), by_part[0]
        make_room = partial(self._make_room, operation, record, trees[0], first)
        if (operation.id, record.id) not in self._with_saved_objects:
            self.save_objects(operation, [record], make_room)
        make_room(room_for_pack(first, moves.place_of(record.parts[0].entry)))
        self.begin_writing()
        if not record.dependencies:  # or an undo has unpacked it, and its dependencies are in their pack
            pack = self.store.dependencies_pack_of(record)
            record.dependencies, first = self.write_dependencies(item, pack, trees[0], first)
        written = []
        for part, tree, files in zip(record.parts, trees, [first, *by_part[1:]], strict=True):
            packed = self.write_pack(item, self.store.pack_of(part), tree, files, moves.place_of(part.entry))
            written.append(replace(packed, place=part.files.places.index(tree) if part.files else 0))
        return written

    def finish(
        self,
        item: Item,
        record: Record,
        files: Sequence[ClassifiedFile],
        written: list[Path],
        aside: list[Path],
    ) -> None:
        """Count the packs that were `written` for an item, and erase its folders, which were set `aside`."""
        self.freed -= disk_space.freed_by_deleting(written)
        self.dropped += dropped_of(record)
        self._meter.add(file.status for file in files)
        self._explain(item, files)
        self.erase(item.name, aside)

    def _tree_of(self, part: Part) -> Path:
        return moves.place_of(part.files) or self.store.packs / "none"

    def _make_room(
        self, operation: Operation, record: Record, tree: Path, files: Sequence[ClassifiedFile], needed: int
    ) -> None:
        if self.low_disk.is_short(needed):
            with self.store.locked():  # so that no undo comes between the drop and the note of it
                self.low_disk.free_at_least(record.id, tree, files, needed)
                self.note_borrowed(operation.id)

    def note_borrowed(self, identity: str) -> None:
        """Record the tracked files that were dropped to make room. If even that fails, write them back."""
        with self.store.locked():
            operation = self.store.find(identity)
            worktrees = [each for each in operation.trashed if isinstance(each, WorktreeRecord)]
            for record in worktrees:
                record.borrowed = list(dict.fromkeys([*record.borrowed, *self.low_disk.borrowed(record.id)]))
            try:
                self.store.save(operation)
            except OSError:
                for record in worktrees:
                    if (tree := moves.place_of(record.parts[0].files)) and self.low_disk.borrowed(record.id):
                        self.give_back(record.item.shown(), tree)

    def give_back(self, item: Item, tree: Path) -> None:
        """Write back what was dropped to make room, for an item that is not packed after all."""
        if note := self.low_disk.give_back(item.id, tree):
            self.notes.append(Note(f"in {item.name}, {note}"))

    def save_objects(
        self, operation: Operation, records: Sequence[Record], make_room: Callable[[int], None] | None = None
    ) -> None:
        """Verify the object pack, and add what the target has dropped since: a pack counts on both."""
        if not self.dry_run and (objects := {oid for record in records for oid in record.objects}):
            copy = self.store.object_pack_of(operation)
            if make_room:
                make_room(0)
            self.store.make_private(self.store.packs)
            self.freed += disk_space.freed_by_deleting([copy])
            try:
                object_packs.save(self.store.repository, copy, objects, self.recheck.boundary, make_room)
            finally:
                self.freed -= disk_space.freed_by_deleting([copy])

    def save_objects_of_all(self, operation: Operation, records: Sequence[Record]) -> None:
        """Save many records' objects at the cost of one. If that fails, `pack` saves them one by one."""

        def require_room(needed: int) -> None:
            if self.low_disk.is_short(needed + _AMPLE_ROOM):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        if len(records) > 1 and not self.control.cancelled():
            with contextlib.suppress(WorktidyError, OSError):
                self._report("Copying git's objects")
                self.save_objects(operation, records, require_room)
                self._with_saved_objects |= {(operation.id, record.id) for record in records}

    def begin_writing(self) -> None:
        """Make the folder for packs, and clear the drafts that a killed command left there."""
        self.store.make_private(self.store.packs)
        atomic_writes.clear(self.store.packs)

    def write_dependencies(
        self, item: Item, pack: Path, tree: Path, files: list[ClassifiedFile]
    ) -> tuple[SavedDependencies | None, list[ClassifiedFile]]:
        """Pack what is saved from folders of dependencies that lose files. Also return all other files."""
        dropped = (f for f in files if f.kind is FileKind.RECREATABLE and not stat.S_ISDIR(f.status.st_mode))
        incomplete = {file.dependencies for file in dropped} - {""}
        saved = [f for f in files if f.dependencies in incomplete and f.kind is not FileKind.RECREATABLE]
        if not saved:
            return None, files
        packs.write(pack, tree, saved, None, partial(self._report_packing, item))
        folders = dict.fromkeys(file.dependencies for file in saved)
        work = [file.name for file in saved if file.kind is FileKind.WORK]
        rest = [f for f in files if f.dependencies not in incomplete or f.kind is FileKind.RECREATABLE]
        return SavedDependencies(tuple(folders), tuple(work[:_NAMES_NOTED])), rest

    def write_pack(
        self, item: Item, pack: Path, tree: Path, files: list[ClassifiedFile], entry: Path | None
    ) -> Packed:
        """Write an item's pack. The result's `place` is left at 0."""
        everything = [*self.low_disk.without_dropped(item.id, files), *self.low_disk.dropped.get(item.id, ())]
        summary = packs.write(pack, tree, everything, entry, partial(self._report_packing, item))
        return Packed(summary.sha256, 0, tuple((each["folder"], each["remake"]) for each in summary.outputs))

    def _report_packing(self, item: Item) -> None:
        self._check_for_stop()
        self._report(f"Saving the files of {item.name}")

    def erase(self, name: str, places: Sequence[Path]) -> None:
        if self.dry_run:
            self.freed += self._meter.add_paths(places)
            return
        freed, failure = garbage.collect(places, lambda: self._report(f"Deleting {name}"))
        self.freed += freed
        if failure:
            raise failure

    def _explain(self, item: Item, files: Sequence[ClassifiedFile]) -> None:
        """Note the work that turned up in an item, and what holds back its space."""
        if not item.work and (work := work_among(files)):
            self.notes.append(Note(f"work turned up in {item.name}, so it never expires: {work[0].message}"))
        saved = sorted(
            (f for f in files if f.kind is not FileKind.RECREATABLE), key=lambda f: -f.status.st_size
        )
        if (size := sum(file.status.st_size for file in saved)) >= _WORTH_EXPLAINING:
            own = (f for f in saved if f.name != ".git" and not stat.S_ISDIR(f.status.st_mode))
            largest = wording.short_list(list(dict.fromkeys(f.dependencies or f.name for f in own)))
            self.notes.append(
                Note(f"{wording.size(size)} of {item.name} cannot be made again, so it is saved: {largest}")
            )
        gone = (f for f in files if f.kind is FileKind.RECREATABLE and not (f.blob or f.output))
        self._thrown_away += [f"{item.name}/{f.name}" for f in gone if stat.S_ISREG(f.status.st_mode)]

    def _report(self, message: str) -> None:
        self.control.progress(message, len(self.removed) + len(self.kept) + len(self.failed), self.total)

    def _check_for_stop(self) -> None:
        if self.control.cancelled():
            raise Stays(Reason(Why.CANCELLED, "freeing space was stopped before it was done"))


def room_for_pack(files: Sequence[ClassifiedFile], entry: Path | None = None) -> int:
    """Return the most room that a pack of these files can take."""
    saved = sum(fs.allocated_bytes(file.status) for file in files if file.kind is not FileKind.RECREATABLE)
    return saved + _size_of_entry(entry) + 100 * len(files)


def _size_of_entry(entry: Path | None) -> int:
    return disk_space.freed_by_deleting([entry]) if entry else 0


def notes_on_thrown_away(names: Sequence[str]) -> list[Note]:
    """Name the dropped files that lay in no tool's folder, since no other message covers them."""
    return [Note(f"not kept, as output of a tool: {wording.short_list(names)}")] if names else []


def dropped_of(record: Record) -> list[DroppedFolder]:
    """Return the tools' folders that packing dropped from an item."""
    return _dropped_from(record.item.shown(), [each for packed in record.packs for each in packed.dropped])


def _dropped_from(item: Item, outputs: Sequence[tuple[str, str | None]]) -> list[DroppedFolder]:
    if item.path is None:
        return []
    if item.has(Why.REBUILDABLE):  # the item is the tool's folder itself, named after its worktree
        return [
            DroppedFolder(item.name.removesuffix(f"/{name}"), name, item.path, remake)
            for name, remake in outputs
        ]
    return [DroppedFolder(item.name, name, item.path / name, remake) for name, remake in outputs]
