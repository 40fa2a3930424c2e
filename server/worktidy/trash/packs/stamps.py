"""Remembers how a tree's files were when they were classified, to tell whether any has changed since."""

import contextlib
import marshal
import operator
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from worktidy.core.errors import WorktidyError
from worktidy.core.facts import ClassifiedFile
from worktidy.system.files import fs, storage
from worktidy.system.files.disk_space import SpaceCounter, Usage, usage_of

Stamp = tuple[int, ...]  # any change to a file changes it
_stamp_of = operator.attrgetter(
    "st_mode", "st_mtime_ns", "st_size", "st_ino", "st_ctime_ns", "st_nlink", "st_dev"
)


class ChangedMeanwhile(WorktidyError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} changed while it was being saved")


def require_same(path: str, then: os.stat_result) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        if _is_same(_stamp_of(then), _stamp_of(storage.lstat(path))):
            return
    raise ChangedMeanwhile(path)


def _is_same(then: Stamp, now: Stamp) -> bool:
    if then == now:
        return True
    mode, mtime, size, inode, _, links, _ = then
    mode_now, mtime_now, size_now, inode_now, _, links_now, _ = now
    if mode != mode_now or inode not in (inode_now, 0):  # a folder's listing on Windows gives none
        return False
    if (mtime, size) != (mtime_now, size_now):
        return stat.S_ISDIR(mode)
    # The ctime shows an edit whose time was put back. But it also moves when another hard link comes or goes.
    return not (stat.S_ISREG(mode) and links == links_now == 1)


class Stamps:
    """The stamp and the size on disk of all in a tree, which may be a single file, or missing."""

    def __init__(self, tree: Path) -> None:
        self.folders: dict[str, Stamp] = {}
        self._tree = tree
        self._top = storage.lstat(tree) if os.path.lexists(tree) else None
        self._batches: list[bytes] = []  # of names, stamps and sizes, which take far less memory as bytes
        self._files = self._size = 0
        self._has_hard_links = False
        if self._top and fs.is_folder_status(self._top):
            self.folders[""] = _stamp_of(self._top)

    def add(self, files: Iterable[ClassifiedFile]) -> None:
        statuses = {file.name: file.status for file in files if file.name}
        stamps = list(map(_stamp_of, statuses.values()))
        sizes = list(map(fs.allocated_bytes, statuses.values()))
        self._batches.append(marshal.dumps((list(statuses), stamps, sizes), 2))
        self._files += len(sizes)
        self._size += sum(sizes)
        for name, status in statuses.items():
            if stat.S_ISDIR(status.st_mode) and fs.is_folder_status(status):
                self.folders[name] = _stamp_of(status)
            elif status.st_nlink > 1:
                self._has_hard_links = True

    def count_in(self, counter: SpaceCounter) -> int:
        """Add the tree to a counter, and return what deleting it as well would free."""
        freed = counter.add([usage_of(self._top)] if self._top else [])
        # A file with one name may have had a second in a tree that was counted, and is deleted by now.
        if self._has_hard_links or counter.shared:
            return freed + counter.add(self._usage())
        counter.files += self._files
        return freed + self._size

    def _usage(self) -> Iterator[Usage]:
        for _, stamps, sizes in map(marshal.loads, self._batches):
            for (mode, _, _, inode, _, links, device), size in zip(stamps, sizes, strict=True):
                yield device, inode, 1 if stat.S_ISDIR(mode) else links, size

    def is_unchanged(self, dropped_early: Collection[str] = ()) -> bool:
        """Return whether nothing in the tree is new, missing, changed or unreadable, but for those named."""
        if not self._top:
            return not os.path.lexists(self._tree)
        try:
            require_same(os.fspath(self._tree), self._top)
            # If each known name is still there afterwards, and they are as many as these, none is new.
            paths = (fs.long_path(os.path.join(self._tree, folder)) for folder in self.folders)
            listed = sum(len(os.listdir(path)) for path in paths)
            return not self.folders or listed == self._count_unchanged(set(dropped_early))
        except (ChangedMeanwhile, OSError):
            return False

    def _count_unchanged(self, left_out: set[str]) -> int:
        """Return how many files were looked at. Raise if one of them has changed, or is missing."""
        count = 0
        with storage.opened(os.fspath(self._tree)) as (folder, start):
            for names, stamps, _ in map(marshal.loads, self._batches):
                for name, then in zip(names, stamps, strict=True):
                    if name not in left_out:
                        now = _stamp_of(storage.lstat(start + name.replace("/", os.sep), folder))
                        if now != then and not _is_same(then, now):
                            raise ChangedMeanwhile(name)
                        count += 1
        return count
