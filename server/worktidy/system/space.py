"""How much space the disk gets back when files are deleted."""

import contextlib
import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from worktidy.system import fs

_COPY_ON_WRITE = {"apfs", "bcachefs", "btrfs", "refs", "xfs", "zfs"}


def freeable(statuses: Iterable[os.stat_result]) -> int:
    """Give each name once. A file counts only when all of its hard links are among them."""
    total = 0
    links_seen: dict[tuple[int, int], int] = {}
    for status in statuses:
        if status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode):
            inode = status.st_dev, status.st_ino
            if (seen := links_seen.pop(inode, 0) + 1) < status.st_nlink:
                links_seen[inode] = seen
                continue
        total += fs.allocated(status)
    return total


def of_paths(paths: Iterable[Path]) -> int:
    """For these files and folders together. They may overlap, or be missing."""
    given = {fs.canonical(path) for path in paths}
    return freeable(_statuses(path for path in given if given.isdisjoint(path.parents)))


def _statuses(tops: Iterable[Path]) -> Iterator[os.stat_result]:
    for top in tops:
        for member in itertools.chain([top], fs.walk(top) if fs.is_folder(top) else ()):
            with contextlib.suppress(OSError):
                yield os.lstat(member)


def may_share_blocks(path: Path) -> bool:
    """Whether files there can be clones of each other, which makes every figure an upper bound."""
    import psutil

    real = os.path.realpath(path)
    # Of two mounts at one place, the later hides the earlier.
    mounts = {
        m.mountpoint: m.fstype for m in psutil.disk_partitions(all=True) if fs.inside(real, m.mountpoint)
    }
    return bool(mounts) and mounts[max(mounts, key=len)].lower() in _COPY_ON_WRITE
