"""How much space files take, and how much of it the disk gets back when they are deleted."""

import contextlib
import itertools
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from worktidy.system.files import fs

_COPY_ON_WRITE = {"apfs", "bcachefs", "btrfs", "refs", "xfs", "zfs"}

Usage = tuple[int, int, int, int]  # a file's device, inode, number of names, and bytes on the disk


def usage_of(status: os.stat_result) -> Usage:
    names = 1 if stat.S_ISDIR(status.st_mode) else status.st_nlink
    return status.st_dev, status.st_ino, names, fs.allocated_bytes(status)


class SpaceCounter:
    """Counts the bytes that deleting files would free.

    Add each path only once. A file counts when all of its hard links have been added.
    """

    def __init__(self) -> None:
        self.files = 0
        self._links_left: dict[tuple[int, int], tuple[int, int]] = {}  # by inode: how many, and its size

    @property
    def shared(self) -> int:
        """Return the bytes of the added files that a hard link elsewhere still holds."""
        return sum(size for _, size in self._links_left.values())

    def add(self, files: Iterable[Usage]) -> int:
        """Return what deleting these as well would free."""
        total = 0
        for device, inode, names, size in files:
            self.files += 1
            links, _ = self._links_left.pop((device, inode), (names, size))
            if links > 1:
                self._links_left[device, inode] = links - 1, size
            else:
                total += size
        return total

    def add_paths(self, paths: Iterable[Path]) -> int:
        """Return what deleting these paths as well would free. They may overlap or be missing."""
        given = {fs.canonical(path) for path in paths}
        return self.add(usage_under(path for path in given if given.isdisjoint(path.parents)))


def freed_by_deleting(paths: Iterable[Path]) -> int:
    """Return the bytes that deleting these paths would free."""
    return SpaceCounter().add_paths(paths)


def taken_by(paths: Iterable[Path]) -> int:
    """Return the bytes that the paths take up, freeable or not. A hard-linked file counts once."""
    counter = SpaceCounter()
    return counter.add(usage_under(paths)) + counter.shared


def available(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def usage_under(tops: Iterable[Path]) -> Iterator[Usage]:
    for top in map(fs.long_path, tops):
        below = (each.path for each in fs.walk(top)) if fs.is_folder(top) else ()
        for member in itertools.chain([top], below):
            with contextlib.suppress(OSError):
                yield usage_of(os.lstat(member))


def may_share_blocks(path: Path) -> bool:
    """Return whether the file system can clone files, which makes every size an upper bound."""
    import psutil

    real = os.path.realpath(path)
    # Of two mounts at one place, the later hides the earlier.
    mounts = {
        m.mountpoint: m.fstype for m in psutil.disk_partitions(all=True) if fs.is_inside(real, m.mountpoint)
    }
    return bool(mounts) and mounts[max(mounts, key=len)].lower() in _COPY_ON_WRITE
