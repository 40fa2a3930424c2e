"""Deletes for good. It never follows a link, and never enters another file system."""

import contextlib
import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable
from pathlib import Path

from worktidy.system import fs

_LEVELS_REPORTED = 2


def erase(path: Path, on_progress: Callable[[], None]) -> None:
    if fs.is_folder(path):
        _open_up(path)
    _erase(os.fspath(path), on_progress, _LEVELS_REPORTED)


def _open_up(top: Path) -> None:
    """Make every folder writable, as some caches are not, and refuse a mount before anything goes."""
    device = os.lstat(top).st_dev
    mounts = _mount_points()
    pending = [os.fspath(top)]
    while pending:
        folder = pending.pop()
        with contextlib.suppress(FileNotFoundError):
            found = os.lstat(folder)
            if folder in mounts or (not mounts and found.st_dev != device):
                raise OSError(errno.EBUSY, "Another file system is mounted inside it", folder)
            if found.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(folder, found.st_mode | stat.S_IRWXU)
        pending += [
            c.path for c in fs.children(folder) if c.is_dir(follow_symlinks=False) and fs.is_folder(c.path)
        ]


def _mount_points() -> set[str]:
    """A bind mount has the same device number as its surroundings, so ask the system."""
    import psutil

    return {partition.mountpoint for partition in psutil.disk_partitions(all=True)}


def _erase(path: str, on_progress: Callable[[], None], levels: int) -> None:
    with contextlib.suppress(FileNotFoundError):  # another process may be deleting it too
        if not fs.is_folder(path):
            _unlink(path)
        elif levels:
            for child in fs.children(path):
                _erase(child.path, on_progress, levels - 1)
            os.rmdir(path)
        else:
            try:
                shutil.rmtree(path, onerror=_retry)
            except RecursionError:
                raise OSError(errno.ELOOP, "It is nested too deeply to delete", path) from None
        on_progress()


def _retry(function: object, path: str, info: tuple[type[BaseException], BaseException, object]) -> None:
    if isinstance(info[1], PermissionError) and function is os.unlink:
        _unlink(path)
    elif not isinstance(info[1], FileNotFoundError):
        raise info[1]


def _unlink(path: str) -> None:
    if sys.platform == "win32" and not os.path.islink(path):
        os.chmod(path, stat.S_IWRITE)  # Windows will not delete a read-only file
    os.unlink(path)
