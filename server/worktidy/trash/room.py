"""Makes room on a full disk for a journal or a pack, by dropping early what the pack would drop anyway."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from worktidy.core.files import FileKind, SortedFile
from worktidy.git import stores
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.system import fs, space, storage
from worktidy.trash.packs.sameness import ChangedMeanwhile, require_same

MARGIN = 256 * 1024  # for a journal, a pin and a few folders


class Room:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self.dropped: dict[str, list[SortedFile]] = {}  # by item
        self.freed = 0

    def is_short(self, needed: int = 0) -> bool:
        return space.available(self._repository.git_dir) < needed + MARGIN

    def make(self, identity: str, tree: Path, files: Iterable[SortedFile], needed: int = 0) -> None:
        """Tools' output goes first, since what git holds may have to be written back."""
        if not self.is_short(needed) or not fs.is_folder(tree):
            return
        if os.lstat(tree).st_dev != os.lstat(self._repository.git_dir).st_dev:
            return
        droppable = [
            file
            for file in files
            if file.kind is FileKind.RECREATABLE and stat.S_ISREG(file.status.st_mode) and not file.module
        ]
        for file in sorted(droppable, key=lambda file: (file.blob is not None, -file.status.st_size)):
            if not self.is_short(needed):
                return
            with contextlib.suppress(OSError, ChangedMeanwhile):
                if file.status.st_nlink == 1:
                    require_same(os.fspath(tree / file.name), file.status)
                    os.unlink(tree / file.name)
                    self.dropped.setdefault(identity, []).append(file)
                    self.freed += fs.allocated(file.status)

    def without_dropped(self, identity: str, files: Iterable[SortedFile]) -> list[SortedFile]:
        gone = {file.name for file in self.dropped.get(identity, ())}
        return [file for file in files if file.name not in gone]

    def give_back(self, identity: str, tree: Path) -> str | None:
        """For an item that was not packed after all. Returns a note on what could not be written back."""
        dropped = self.dropped.pop(identity, [])
        held = [file for file in dropped if file.blob]
        missing = len(dropped)
        git = stores.view(self._repository, stores.own(self._repository))
        with contextlib.suppress(OSError, GitError):
            found = stores.contents(git, (file.blob or "" for file in held)) if held else ()
            for file, pieces in zip(held, found, strict=True):
                with _whole_or_gone(tree / file.name) as target:
                    target.writelines(pieces or ())
                storage.set_mode_and_time(
                    os.fspath(tree / file.name), file.status.st_mode, file.status.st_mtime_ns
                )
                self.freed -= fs.allocated(file.status)
                missing -= 1
        return (
            f"to make room, {missing:,} of its files that can be made again were dropped" if missing else None
        )


@contextlib.contextmanager
def _whole_or_gone(path: Path) -> Iterator[BinaryIO]:
    target = storage.create_private(path)
    try:
        with target:
            yield target
    except BaseException:
        path.unlink()
        raise
