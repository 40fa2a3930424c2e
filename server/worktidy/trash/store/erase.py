"""Deletes for good. It never follows a link, and never enters another file system."""

import contextlib
import errno
import os
import stat
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from worktidy.system import traits
from worktidy.system.files import folder_users, fs, path_identity, storage
from worktidy.system.threads import PoolTask

_FOLDERS_HANDED_OVER = 6  # at a time
_ENTRIES_ALONE = 1000  # fewer are gone before threads would pay
_SLOW_ENTRY = 30e-6  # seconds; where deleting is quicker, threads only fight over the interpreter


def erase(path: Path) -> None:
    Eraser().erase(path)


class Eraser:
    """Deletes files and folders, and counts the bytes as it goes, so `freed` is true after a failure too."""

    def __init__(self, on_progress: Callable[[], None] = lambda: None) -> None:
        self._on_progress = on_progress
        self._free_threads = threading.Semaphore(_FOLDERS_HANDED_OVER)
        self._is_interrupted = False
        self._lock = threading.Lock()
        self._began = time.perf_counter()
        self._is_slow = False
        self._entries = self._bytes = 0
        self._links: dict[tuple[int, int], tuple[int, int, int]] = {}  # names it had, names deleted, size

    @property
    def freed(self) -> int:
        # Threads may delete a file's last two names at once, and neither sees that its own is the last.
        return self._bytes + sum(size for had, deleted, size in self._links.values() if deleted >= had)

    def erase(self, path: Path) -> None:
        if fs.is_folder(path) and (mount := storage.mount_inside(path_identity.real(path))):
            raise OSError(errno.EBUSY, "Another file system is mounted inside it", mount)
        try:
            self._delete([fs.long_path(path)], None)
        except RecursionError:
            raise OSError(errno.ELOOP, "It is nested too deeply to delete", os.fspath(path)) from None

    def _delete(self, names: Iterable[str], parent: int | None) -> None:
        gone: list[os.stat_result] = []
        handed_over: dict[PoolTask[None], tuple[str, os.stat_result]] = {}
        try:
            for name in names:
                if self._is_interrupted:
                    raise InterruptedError(errno.EINTR, "Deleting was stopped")
                try:
                    status = os.lstat(name, dir_fd=parent)
                    if fs.is_folder_status(status):
                        folder = _opened(name, parent, status)
                        if self._threads_pay() and self._free_threads.acquire(blocking=False):
                            handed_over[PoolTask(partial(self._empty_in_thread, name, folder))] = name, status
                            continue
                        self._empty(name, folder)
                        _delete_folder(name, parent)
                    else:
                        _delete_file(name, parent, status)
                    gone.append(status)
                except FileNotFoundError:  # another process may be deleting it too
                    continue
            for emptying, (name, status) in handed_over.items():
                with contextlib.suppress(FileNotFoundError):
                    emptying.result()
                    _delete_folder(name, parent)
                    gone.append(status)
        except KeyboardInterrupt:
            self._is_interrupted = True
            raise
        finally:
            for emptying in handed_over:
                emptying.run_if_unstarted()  # which closes its descriptor
                emptying.wait()
            self._count(gone)

    def _threads_pay(self) -> bool:
        if not self._is_slow and self._entries > _ENTRIES_ALONE:
            self._is_slow = time.perf_counter() - self._began > self._entries * _SLOW_ENTRY
        return self._is_slow

    def _empty_in_thread(self, name: str, folder: int | None) -> None:
        """Empty a folder in another thread, which owns its descriptor."""
        try:
            self._empty(name, folder)
        finally:
            self._free_threads.release()

    def _empty(self, name: str, folder: int | None) -> None:
        if folder is None:
            self._delete([os.path.join(name, member) for member in os.listdir(name)], None)
        else:
            try:
                self._delete(os.listdir(folder), folder)
            finally:
                os.close(folder)
        self._on_progress()

    def _count(self, gone: list[os.stat_result]) -> None:
        with self._lock:
            self._entries += len(gone)
            for status in gone:
                if status.st_nlink <= 1 or stat.S_ISDIR(status.st_mode):
                    self._bytes += fs.allocated_bytes(status)
                else:
                    inode = status.st_dev, status.st_ino
                    had, deleted, _ = self._links.get(inode, (0, 0, 0))
                    self._links[inode] = max(had, status.st_nlink), deleted + 1, fs.allocated_bytes(status)


def _opened(name: str, parent: int | None, status: os.stat_result) -> int | None:
    """Open a folder, so that a link that takes its place cannot lead the deletion anywhere else."""
    if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:  # some caches are read-only
        with contextlib.suppress(PermissionError):  # another user's may be writable all the same
            os.chmod(name, status.st_mode | stat.S_IRWXU, dir_fd=parent)
    return os.open(name, storage.FOLDER_ITSELF, dir_fd=parent) if traits.HAS_FOLDER_DESCRIPTORS else None


def _delete_folder(name: str, parent: int | None) -> None:
    folder_users.retry_while_open(partial(os.rmdir, name, dir_fd=parent), name)


def _delete_file(name: str, parent: int | None, status: os.stat_result) -> None:
    try:
        os.unlink(name, dir_fd=parent)
    except PermissionError as error:
        if not getattr(error, "winerror", None):
            raise
        storage.allow_deleting(name, status)
        folder_users.retry_while_open(partial(os.unlink, name, dir_fd=parent), name)
