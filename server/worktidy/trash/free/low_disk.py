"""Makes room on a full disk for a journal or a pack, by dropping early what the pack would drop anyway.

Tracked files that it drops are noted as borrowed. After a kill they may be missing: `git restore` has them.
"""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from worktidy.core import wording
from worktidy.core.facts import ClassifiedFile, FileKind
from worktidy.core.hints import Note
from worktidy.core.model import Item
from worktidy.git.objects import stores
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.system.files import disk_space, fs, storage
from worktidy.trash.packs.stamps import ChangedMeanwhile, require_same
from worktidy.trash.store import atomic_writes, moves
from worktidy.trash.store.journal import Borrowed, WorktreeRecord
from worktidy.trash.store.trash_folder import Store

MARGIN = 256 * 1024  # for a journal and a few folders


class LowDisk:
    """The files that one command has dropped early, to make room."""

    def __init__(self, store: Store) -> None:
        self._store, self._repository = store, store.repository
        self.notes: list[Note] = []
        self.dropped: dict[str, list[ClassifiedFile]] = {}  # by item
        self.freed = 0

    def is_short(self, needed: int = 0) -> bool:
        return disk_space.available(self._repository.git_dir) < needed + MARGIN

    def free_at_least(
        self, identity: str, tree: Path, files: Iterable[ClassifiedFile], needed: int = 0
    ) -> None:
        """Delete re-creatable files of an item until `needed` bytes are free."""
        if not self.is_short(needed) or not fs.is_folder(tree):
            return
        if os.lstat(tree).st_dev != os.lstat(self._repository.git_dir).st_dev:
            return
        droppable = [
            file
            for file in files
            if file.kind is FileKind.RECREATABLE and stat.S_ISREG(file.status.st_mode) and not file.module
        ]
        # Tools' output goes first, since what git holds may have to be written back.
        for file in sorted(droppable, key=lambda file: (file.blob is not None, -file.status.st_size)):
            if not self.is_short(needed):
                return
            with contextlib.suppress(OSError, ChangedMeanwhile):
                if file.status.st_nlink == 1:
                    require_same(os.fspath(tree / file.name), file.status)
                    storage.allow_deleting(os.fspath(tree / file.name), file.status)
                    os.unlink(tree / file.name)
                    self.dropped.setdefault(identity, []).append(file)
                    self.freed += fs.allocated_bytes(file.status)

    def _borrowed(self, identity: str) -> list[Borrowed]:
        files = self.dropped.get(identity, ())
        return [Borrowed(f.name, f.blob, f.status.st_mode, f.status.st_mtime_ns) for f in files if f.blob]

    def note_borrowed(self, number: str) -> None:
        """Record in a journal the tracked files that were dropped. If even that fails, write them back."""
        with self._store.locked():
            operation = self._store.find(number)
            lenders = [r for r in operation.trashed if isinstance(r, WorktreeRecord) and self._borrowed(r.id)]
            for record in lenders:
                record.borrowed = list(dict.fromkeys([*record.borrowed, *self._borrowed(record.id)]))
            try:
                self._store.save(operation)
            except OSError:
                for record in lenders:
                    if tree := moves.place_of(record.parts[0].files):
                        self.give_back(record.item.shown(), tree)

    def give_back(self, item: Item, tree: Path) -> None:
        """Write back the files of an item that stays after all, and add a note on those that are gone."""
        with contextlib.suppress(OSError, GitError):
            write_back(self._repository, tree, self._borrowed(item.id))
        dropped = self.dropped.pop(item.id, [])
        missing = [file for file in dropped if not os.path.lexists(tree / file.name)]
        self.freed -= sum(fs.allocated_bytes(f.status) for f in dropped if os.path.lexists(tree / f.name))
        said = f"{wording.count(len(missing), 'file')} that can be made again had to go"
        if tracked := [file.name for file in missing if file.blob]:
            said = f"{wording.short_list(tracked)} had to go; `git restore` writes them again"
        if missing:
            self.notes.append(Note(f"in {item.name}, to make room, {said}"))


def write_back(repository: Repository, tree: Path, files: Iterable[Borrowed]) -> list[str]:
    """Write the missing files from git. Return those whose content git no longer has."""
    lost: list[str] = []
    if not (missing := [file for file in files if not os.path.lexists(tree / file.name)]):
        return lost
    git = stores.git_for_store(repository, repository.objects)
    with contextlib.closing(stores.contents(git, (file.blob for file in missing))) as found:
        for file, pieces in zip(missing, found, strict=True):
            if pieces is None:
                lost.append(file.name)
                continue
            with atomic_writes.becoming(tree / file.name) as draft:
                with storage.create_private(draft) as target:
                    target.writelines(pieces)
                storage.set_mode_and_time(os.fspath(draft), file.mode, file.mtime_ns)
    return lost
