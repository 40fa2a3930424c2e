"""Frees a trashed item's space: sort, pack, read back, write it down, and only then erase.

Saving the record's `packs` decides, under the lock and only if no file has changed. Before that the item is
as it was. After it only garbage remains, which the next `slim` or expiry clears. Deleting without force is
packing, and then the state `deleted`.
"""

import contextlib
import errno
import hashlib
import itertools
import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import DamagedFile, WorktidyError
from worktidy.core.facts import ClassifiedFile, FileKind
from worktidy.core.hints import Note
from worktidy.core.model import Control, Item, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import DiskOutcome, DroppedFolder
from worktidy.scan.usage import editor_windows
from worktidy.system import processes
from worktidy.system.files import disk_space, folder_users, fs
from worktidy.trash import packs
from worktidy.trash.free import recheck
from worktidy.trash.free.low_disk import LowDisk
from worktidy.trash.free.recheck import TrashRecheck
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
    """One run of freeing space, and its tally. The caller holds `Store.freeing`, unless it only estimates."""

    store: Store
    look: TrashRecheck
    room: LowDisk
    control: Control = field(default_factory=Control)
    total: int = 0
    removed: list[Item] = field(default_factory=list)
    kept: list[Item] = field(default_factory=list)
    failed: list[Item] = field(default_factory=list)
    dropped: list[DroppedFolder] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    freed: int = 0
    _thrown_away: list[str] = field(default_factory=list)
    _copied: set[tuple[str, str]] = field(default_factory=set)  # operations and items
    _meter: disk_space.SpaceCounter = field(default_factory=disk_space.SpaceCounter)

    def attempt(self, item: Item, work: Callable[[], object]) -> int | None:
        """What it freed, or None once it is listed as kept or failed."""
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

    def attempt_on(self, operation: Operation, record: Record, work: Callable[[], object]) -> int | None:
        """Like `attempt`. An undo may take the item away under its hands, and that is no failure."""

        def unless_restored() -> None:
            try:
                work()
            except (WorktidyError, OSError):
                with self.store.locked(Control()):
                    if self.store.find(operation.id).record(record.id).state is State.RESTORED:
                        raise Stays(Reason(Why.CHANGED, "it was restored meanwhile")) from None
                raise

        return self.attempt(record.item.shown(), unless_restored)

    def outcome(self, held: int, *, dry_run: bool = False) -> DiskOutcome:
        freed = max(self.freed + self.room.freed, 0)
        if freed and disk_space.may_share_blocks(self.store.repository.git_dir):
            self.notes.append(
                Note("this file system lets copies share their blocks, so the disk may get back less")
            )
        if self._meter.shared >= _WORTH_EXPLAINING:
            self.notes.append(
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
            dry_run=dry_run,
            cancelled=self.control.cancelled(),
            notes=(*self.notes, *notes_on_thrown_away(self._thrown_away)),
            dropped=tuple(self.dropped),
        )

    def estimate(
        self, item: Item, files: Sequence[ClassifiedFile], tree: Path, entry: Path | None = None
    ) -> None:
        """Count what packing these files of `tree`, and git's `entry`, would free."""
        taken = self._meter.add(file.status for file in files) + disk_space.freed_by_deleting(
            filter(None, [entry])
        )
        self.freed += taken - packs.estimate_size(tree, files, entry)
        self._explain(item, files)
        lost = (f for f in files if f.kind is FileKind.RECREATABLE and not stat.S_ISDIR(f.status.st_mode))
        outputs = {file.output for file in lost if file.output and not file.blob}
        self.dropped += dropped_from(item, sorted({each.folder: each.remake for each in outputs}.items()))

    def estimate_trashed(self, record: Record, by_part: list[list[ClassifiedFile]]) -> None:
        """Count what `pack` would free."""
        for part, files in zip(record.parts, by_part, strict=False):
            self.estimate(record.item.shown(), files, self._tree_of(part), moves.place_of(part.entry))

    def estimate_whole(self, places: Sequence[Path]) -> None:
        self.freed += self._meter.add_paths(places)

    def classify_files(self, record: Record) -> list[list[ClassifiedFile]]:
        """By part. There are none if nothing of it is in the trash."""
        places = [moves.place_of(move) for part in record.parts for move in part.moves]
        if not any(places):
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
            raise Stays(
                Reason(Why.LIVE_PROCESS, f"{processes.describe(min(users))} still uses it in the trash")
            )
        return [list(self.look.sorted_files(record, part)) for part in record.parts]

    def pack(self, operation: Operation, record: Record, by_part: list[list[ClassifiedFile]]) -> None:
        """`by_part` is from `sort`. Work that it shows is written down, so that the item never expires."""
        if not by_part:
            return
        trees = [self._tree_of(part) for part in record.parts]
        shown, had_dependencies = record.item.shown(), record.dependencies
        make_room = partial(self._make_room, operation, record, trees[0], by_part[0])
        try:
            if (operation.id, record.id) not in self._copied:
                self.save_objects(operation, [record], make_room)
            make_room(room_for_pack(by_part[0], moves.place_of(record.parts[0].entry)))
            self.begin_writing()
            rest = by_part[0]
            if not had_dependencies:  # or an undo has unpacked it, and its dependencies are in their pack
                pack = self.store.dependencies_pack_of(record)
                record.dependencies, rest = self.write_dependencies(shown, pack, trees[0], rest)
            parts = zip(record.parts, trees, [rest, *by_part[1:]], strict=True)
            packed = [self._write(record, *each) for each in parts]
            with self.store.locked(Control()):
                now = self.store.find(operation.id)
                current = now.record(record.id)
                present = (self.room.without_dropped(record.id, files) for files in by_part)
                if current.state is not State.TRASHED or not all(map(packs.unchanged, trees, present)):
                    raise Stays(Reason(Why.CHANGED, "it changed while it was being packed"))
                current.packs = record.packs = packed
                current.dependencies = record.dependencies
                if work := () if current.item.work else recheck.work_among(itertools.chain(*by_part)):
                    mark_as_work(current, work)
                self.store.save(now)
                self._meter.add_paths(record.link_folders)  # these links go too, and hold nothing back
                aside = garbage.rename_for_deletion(self.store.places_of(now, current))
        except (WorktidyError, OSError):
            if not had_dependencies:
                garbage.discard(self.store.dependencies_pack_of(record))
            record.packs, record.dependencies = [], had_dependencies
            for part in record.parts:
                garbage.discard(self.store.pack_of(part))
            raise
        finally:
            self.room.dropped.pop(record.id, None)
        written = self.store.packs_of(record) if had_dependencies else self.store.all_packs_of(record)
        self.finish(shown, record, by_part[0], written, aside)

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
        if self.room.is_short(needed):
            with self.store.locked(Control()):  # so that no undo comes between the drop and the note of it
                self.room.free_at_least(record.id, tree, files, needed)
                self.note_borrowed(operation.id)

    def note_borrowed(self, identity: str) -> None:
        """If there is no room even for the note, the files are written back."""
        with self.store.locked(Control()):
            operation = self.store.find(identity)
            worktrees = [each for each in operation.trashed if isinstance(each, WorktreeRecord)]
            for record in worktrees:
                record.borrowed = list(dict.fromkeys([*record.borrowed, *self.room.borrowed(record.id)]))
            try:
                self.store.save(operation)
            except OSError:
                for record in worktrees:
                    if (tree := moves.place_of(record.parts[0].files)) and self.room.borrowed(record.id):
                        self.give_back(record.item.shown(), tree)

    def give_back(self, item: Item, tree: Path) -> None:
        """What was dropped to make room for an item that is not packed after all."""
        if note := self.room.give_back(item.id, tree):
            self.notes.append(Note(f"in {item.name}, {note}"))

    def save_objects(
        self, operation: Operation, records: Sequence[Record], make_room: Callable[[int], None] | None = None
    ) -> None:
        """Verify the object pack, and add what the target has dropped since: a pack counts on both."""
        if objects := {oid for record in records for oid in record.objects}:
            copy = self.store.copy_of(operation)
            if make_room:
                make_room(0)
            self.store.make_private(self.store.packs)
            self.freed += disk_space.freed_by_deleting([copy])
            try:
                object_packs.save(self.store.repository, copy, objects, self.look.boundary, make_room)
            finally:
                self.freed -= disk_space.freed_by_deleting([copy])

    def save_objects_of_all(self, coming: Sequence[tuple[Operation, Record]]) -> None:
        """One copy takes no longer than each would. If it fails, or room is short, each makes its own."""

        def require_room(needed: int) -> None:
            if self.room.is_short(needed + _AMPLE_ROOM):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        for _, group in itertools.groupby(coming, key=lambda each: each[0].id):
            operations, records = zip(*group, strict=True)
            with contextlib.suppress(WorktidyError, OSError):
                if len(records) > 1 and not self.control.cancelled():
                    self._report("Copying git's objects")
                    self.save_objects(operations[0], records, require_room)
                    self._copied |= {(operations[0].id, record.id) for record in records}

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
        everything = [*self.room.without_dropped(item.id, files), *self.room.dropped.get(item.id, ())]
        summary = packs.write(pack, tree, everything, entry, partial(self._report_packing, item))
        return Packed(summary.sha256, 0, tuple((each["folder"], each["remake"]) for each in summary.outputs))

    def _report_packing(self, item: Item) -> None:
        self._check_for_stop()
        self._report(f"Packing {item.name}")

    def erase(self, name: str, places: Sequence[Path]) -> None:
        freed, failure = garbage.collect(places, lambda: self._report(f"Deleting {name}"))
        self.freed += freed
        if failure:
            raise failure

    def _write(self, record: Record, part: Part, tree: Path, files: list[ClassifiedFile]) -> Packed:
        entry = moves.place_of(part.entry)
        packed = self.write_pack(record.item.shown(), self.store.pack_of(part), tree, files, entry)
        return replace(packed, place=part.files.places.index(tree) if part.files else 0)

    def _explain(self, item: Item, files: Sequence[ClassifiedFile]) -> None:
        """Note the work that turned up in an item, and what holds back its space."""
        if not item.work and (work := recheck.work_among(files)):
            self.notes.append(Note(f"work turned up in {item.name}, so it never expires: {work[0].message}"))
        saved = sorted(
            (f for f in files if f.kind is not FileKind.RECREATABLE), key=lambda f: -f.status.st_size
        )
        if (size := sum(file.status.st_size for file in saved)) >= _WORTH_EXPLAINING:
            largest = wording.short_list([file.name or item.name for file in saved])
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
    """At most, since it is compressed."""
    saved = sum(fs.allocated_bytes(file.status) for file in files if file.kind is not FileKind.RECREATABLE)
    return saved + (disk_space.freed_by_deleting([entry]) if entry else 0) + 100 * len(files)


def notes_on_thrown_away(names: Sequence[str]) -> list[Note]:
    """They lie in no tool's folder, so no command that makes things again stands for them."""
    return [Note(f"not kept, as output of a tool: {wording.short_list(names)}")] if names else []


def mark_as_work(record: Record, work: tuple[Reason, ...]) -> None:
    record.item = replace(record.item, verdict=Verdict.HAS_WORK, reasons=work, work=work)


def dropped_of(record: Record) -> list[DroppedFolder]:
    return dropped_from(record.item.shown(), [each for packed in record.packs for each in packed.dropped])


def dropped_from(item: Item, outputs: Sequence[tuple[str, str | None]]) -> list[DroppedFolder]:
    if item.path is None:
        return []
    if item.has(Why.REBUILDABLE):  # a folder that was slimmed by itself, and is named after its worktree
        return [
            DroppedFolder(item.name.removesuffix(f"/{name}"), name, item.path, remake)
            for name, remake in outputs
        ]
    return [DroppedFolder(item.name, name, item.path / name, remake) for name, remake in outputs]


def require_sound_packs(store: Store, record: Record) -> None:
    for path, packed in zip(store.packs_of(record), record.packs, strict=True):
        try:
            with path.open("rb") as file:
                is_sound = hashlib.file_digest(file, "sha256").hexdigest() == packed.sha256
        except OSError as error:
            raise DamagedFile(path, f"this pack cannot be read ({error.strerror})") from None
        if not is_sound:
            raise DamagedFile(path, "this pack is damaged; `tar -xzf` may still get some files out of it")
