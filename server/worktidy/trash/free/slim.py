"""Frees the space of tools' output in worktrees that stay in place. The rest of it is packed first."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.facts import ClassifiedFile, item_id
from worktidy.core.model import Item, Kind, Verdict
from worktidy.core.plan import Plan, TrashWorktree
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.git.checkouts import index
from worktidy.git.runner import Git
from worktidy.scan.files import shapes
from worktidy.scan.usage.in_use import UsageCheck
from worktidy.system.files import fs, storage
from worktidy.trash import packs
from worktidy.trash.free import packing, recheck
from worktidy.trash.free.packing import Packer, Stays
from worktidy.trash.remove import recording
from worktidy.trash.store import garbage, moves
from worktidy.trash.store.journal import FilesRecord, Operation, Packed, RecordedItem

CHANGED = Reason(Why.CHANGED, "it or its worktree changed after the preview")


class OutputFolder(Value):
    """A tool's folder in a worktree that stays."""

    worktree: TrashWorktree
    name: str
    spare_caller: bool  # the calling shell does not make the worktree in-use

    @property
    def path(self) -> Path:
        return self.worktree.path / self.name

    @property
    def item(self) -> Item:
        name, owner = f"{self.worktree.item.name}/{self.name}", self.worktree.item.owner
        why = (Reason(Why.REBUILDABLE, "a tool wrote it, and can write it again"),)
        return Item(
            item_id(Kind.FOLDER, self.path), Kind.FOLDER, name, Verdict.SAFE, why, self.path, owner=owner
        )

    @property
    def is_reached_directly(self) -> bool:
        return fs.is_folder(self.path) and Path(os.path.realpath(self.path)) == self.path


def output_folders(plan: Plan) -> list[OutputFolder]:
    """Return the tools' folders in the worktrees that a plan would take."""
    worktrees = (step for step in plan.steps if isinstance(step, TrashWorktree))
    spare_caller = plan.selection.spare_caller
    folders = (
        OutputFolder(step, name, spare_caller) for step in worktrees for name in step.facts.rebuildable
    )
    return [folder for folder in folders if folder.is_reached_directly]


class Slimming:
    """Slims folders one by one. What it saves from them becomes one operation."""

    def __init__(self, packer: Packer) -> None:
        self._packer = packer
        self._store = packer.store
        self._operation: Operation | None = None

    def _classify(self, folder: OutputFolder) -> list[ClassifiedFile]:
        """Return a folder's files, or raise Stays if it may not go."""
        worktree = folder.worktree
        if not folder.is_reached_directly:
            raise Stays(CHANGED)
        if clauses := [each.clause for each in worktree.facts.dependents]:
            raise Stays(Reason(Why.NEEDED, wording.short_list(clauses)))
        if tracked := index.tracked(Git.for_git_dir(worktree.entry, worktree.path), folder.name):
            raise Stays(Reason(Why.TRACKED_BY_GIT, f"git tracks {wording.short_list(tracked)}"))
        files = self._packer.recheck.files_in_place(worktree, folder.name)
        # A program may need a key, a database or a repository where it is. Other work goes to the trash.
        needed = (f for f in files if shapes.is_precious(f.name) or f.name.endswith(("/.git", "/HEAD")))
        if work := recheck.work_among(needed):
            raise Stays(*work)
        return files

    def make_room(self, folder: OutputFolder) -> None:
        """On a full disk, drop enough of a folder for the trash and its lock to be made."""
        with contextlib.suppress(WorktidyError, OSError):
            if self._packer.low_disk.is_short():
                self._packer.low_disk.free_at_least(
                    folder.item.id, folder.path, _relative_to(folder, self._classify(folder))
                )

    def slim(self, folder: OutputFolder) -> None:
        packer, item = self._packer, folder.item
        if packer.dry_run:
            packer.estimate(item, self._classify(folder), folder.worktree.path)
            return
        try:
            named = self._classify(folder)
            files = _relative_to(folder, named)
            packer.low_disk.free_at_least(item.id, folder.path, files, packing.room_for_pack(files))
            operation = self._begin()
            move = recording.to_trash(
                self._store, folder.path, f"{operation.name}-{os.urandom(4).hex()}", may_hide=False
            )
            record = FilesRecord(item=RecordedItem.of(item), moves=[move])
            if work := recheck.work_among(named):
                record.mark_as_work(work)
            packer.begin_writing()
            # They stay drafts until a journal claims them.
            draft, second_draft = (
                fs.temporary_name_for(self._store.packs / name) for name in ("files", "dependencies")
            )
            record.dependencies, rest = packer.write_dependencies(item, second_draft, folder.path, files)
            packed = packer.write_pack(item, draft, folder.path, rest, None)
            present = packer.low_disk.without_dropped(item.id, files)
            aside = self._take(folder, present, record, packed, (draft, second_draft))
        except (WorktidyError, OSError):  # `maintenance` clears the drafts
            packer.give_back(item, folder.path)
            raise
        packer.finish(item, record, named, self._store.all_packs_of(record), aside)

    def _begin(self) -> Operation:
        if self._operation is None:
            with self._store.locked():
                operation = replace(self._store.new_operation("Slim"), is_slim=True)
                self._store.save(operation)
            self._operation = operation
        return self._operation

    def _take(
        self,
        folder: OutputFolder,
        files: Sequence[ClassifiedFile],
        record: FilesRecord,
        packed: Packed,
        drafts: Sequence[Path],
    ) -> list[Path]:
        """Move a packed folder to the trash, record its packs, and return what is to be erased."""
        # It counts as packed only once it has left, so that after a kill it is in one place or the other.
        store, tree, [move] = self._store, folder.worktree.path, record.moves
        with store.locked():
            users, _ = UsageCheck([tree], {}, spare_caller=folder.spare_caller).in_checkout(tree, None)
            if users or not folder.is_reached_directly or not packs.unchanged(folder.path, files):
                raise Stays(CHANGED)
            before = store.find(self._begin().id)
            dependencies, record.dependencies = record.dependencies, None
            operation = replace(before, records=[*before.records, record])
            worktrees = dict.fromkeys(each.item.name.partition("/")[0] for each in operation.records)
            operation.title = f"Free space in {wording.short_list(list(worktrees))}"
            store.save(operation)
            try:
                place = moves.take(move)
                record.packs = [replace(packed, place=move.places.index(place))]
                record.dependencies = dependencies
                for draft, pack in zip(drafts, store.all_packs_of(record), strict=False):
                    moves.rename(draft, pack)
                storage.sync(store.packs)
                store.save(operation)
            except OSError:
                moves.put_back(move)
                for pack in store.all_packs_of(record):
                    garbage.discard(pack)
                store.save(before)
                raise
            return garbage.rename_for_deletion([place])


def _relative_to(folder: OutputFolder, files: Sequence[ClassifiedFile]) -> list[ClassifiedFile]:
    """Return a folder's members, named from that folder. `files` begin with the folder itself."""
    return [replace(file, name=file.name[len(folder.name) + 1 :]) for file in files[1:]]
