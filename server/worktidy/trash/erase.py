"""Deletes for good. It never follows a link, and never enters another file system."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable
from pathlib import Path

from worktidy.system import fs, sharing, spelling, storage, traits


def erase(path: Path, on_progress: Callable[[], None]) -> None:
    Eraser(on_progress).erase(path)


class Eraser:
    """It measures in the walk that deletes, so `freed` is true after a failure too."""

    def __init__(self, on_progress: Callable[[], None]) -> None:
        self._on_progress = on_progress
        self.freed = 0

    def erase(self, path: Path) -> None:
        if fs.is_folder(path) and (mount := storage.mount_inside(spelling.real(path))):
            raise OSError(errno.EBUSY, "Another file system is mounted inside it", mount)
        try:
            self._entry(fs.unlimited(path), None)
        except RecursionError:
            raise OSError(errno.ELOOP, "It is nested too deeply to delete", os.fspath(path)) from None

    def _entry(self, name: str, parent: int | None) -> None:
        try:
            status = os.lstat(name, dir_fd=parent)
            if fs.is_folder_status(status):
                self._empty(name, parent, status)
                sharing.patiently(lambda: os.rmdir(name, dir_fd=parent), name)
                self.freed += fs.allocated(status)
                self._on_progress()
                return
            storage.allow_deleting(name, status)
            sharing.patiently(lambda: os.unlink(name, dir_fd=parent), name)
        except FileNotFoundError:  # another process may be deleting it too
            return
        if status.st_nlink <= 1:
            self.freed += fs.allocated(status)

    def _empty(self, name: str, parent: int | None, status: os.stat_result) -> None:
        if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:  # some caches are read-only
            with contextlib.suppress(PermissionError):  # another user's may be writable all the same
                os.chmod(name, status.st_mode | stat.S_IRWXU, dir_fd=parent)
        # Through a folder's descriptor, a link that takes the folder's place cannot lead anywhere else.
        if not traits.HAS_FOLDER_DESCRIPTORS:
            for member in os.listdir(name):
                self._entry(os.path.join(name, member), None)
            return
        folder = os.open(name, storage.FOLDER_ITSELF, dir_fd=parent)
        try:
            for member in os.listdir(folder):
                self._entry(member, folder)
        finally:
            os.close(folder)
