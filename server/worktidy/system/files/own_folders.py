"""Provides worktidy's own folders, and what in them counts only while the process that made it lives.

A lock shows that. The system frees it however the process ends, and no later process can inherit it with a
pid. It also shows from a sandbox that hides other processes.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import platformdirs

from worktidy.system import threads
from worktidy.system.files import fs, moved_folders

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

_PREFIX = "worktidy-"
_LOCK_SUFFIX = ".lock"
_LOCK = "worktidy.lock"
_MARK = b"This folder is of no use once this file is unlocked.\n"


def in_home(kind: Literal["config", "cache", "data", "state", "log"]) -> Path:
    found: Path = getattr(platformdirs, f"user_{kind}_path")("worktidy", appauthor=False)
    return found


@threads.shared
def everywhere(kind: Literal["config", "state"]) -> list[Path]:
    """Return this run's folder, and then those that runs with another environment use."""
    usual = Path(os.path.expanduser("~/.config" if kind == "config" else "~/.local/state"))
    bases = moved_folders.places(f"XDG_{kind.upper()}_HOME", usual)
    return list(dict.fromkeys([in_home(kind), *(base / "worktidy" for base in bases)]))


@contextlib.contextmanager
def temporary(parent: str | None = None) -> Iterator[Path]:
    """Make a temporary folder. Abandoned ones beside it are moved into it, and deleted with it."""
    import tempfile

    own_prefix = f"{_PREFIX}{os.getpid()}-"
    with (
        tempfile.TemporaryDirectory(prefix=own_prefix, dir=parent, ignore_cleanup_errors=True) as name,
        contextlib.ExitStack() as stack,
    ):
        path = Path(name)
        with contextlib.suppress(OSError):  # without the mark, no other process ever deletes it
            stack.callback(os.close, descriptor := _lock(path / _LOCK))
            os.write(descriptor, _MARK)
        for other in fs.children(path.parent):
            # Where locks belong to a process, as on NFS, testing our own lock would release it.
            if other.name.startswith(_PREFIX) and not other.name.startswith(own_prefix):
                with contextlib.suppress(OSError):
                    if _is_abandoned(Path(other)):
                        os.rename(other, path / other.name)
        yield path


def _is_abandoned(path: Path) -> bool:
    """Return whether this is a temporary folder of ours whose process has ended."""
    # The mark is written only once the lock is held.
    lock = path / _LOCK
    is_ours = fs.is_folder(path) and fs.is_owned_by_user(path)
    return is_ours and lock.is_file() and lock.read_bytes() == _MARK and not is_locked(lock)


class ProcessFile:
    """A file of this process, which other processes ignore once this one has ended."""

    def __init__(self, folder: Path, suffix: str) -> None:
        self.path = folder / f"{os.getpid()}-{os.urandom(4).hex()}{suffix}"
        self._lock: int | None = None
        self._content: bytes | None = None

    def write(self, content: bytes) -> None:
        """Write the file and hold its lock. Do nothing if the file already has this content."""
        lock_file = self.path.with_suffix(_LOCK_SUFFIX)
        if self._lock is None or not lock_file.exists():
            self.release()
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            # A file is written only once its lock is held, so a free lock means that its writer is gone.
            for other in self.path.parent.glob(f"*{self.path.suffix}"):
                if not is_held(other):
                    delete(other)
            self._lock = _lock(lock_file)
        if content != self._content or not self.path.exists():
            fs.write_atomically(self.path, content, durable=False)
            self._content = content

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None
            delete(self.path)


def is_held(file: Path) -> bool:
    """Return whether the writer of another process's `ProcessFile` still runs."""
    return is_locked(file.with_suffix(_LOCK_SUFFIX))


def delete(file: Path) -> None:
    """Delete a process's file and its lock, as far as they exist."""
    for path in (file, file.with_suffix(_LOCK_SUFFIX)):
        with contextlib.suppress(OSError):
            path.unlink()


def _lock(path: Path) -> int:
    """Lock a file exclusively and return its descriptor. Closing that releases the lock."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
    try:
        _acquire(descriptor, exclusive=True)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def is_locked(path: Path) -> bool:
    """Return False only if the lock file is missing or can be locked. No file is created."""
    try:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    try:
        _acquire(descriptor, exclusive=False)
    except OSError:
        return True
    finally:
        os.close(descriptor)
    return False


def _acquire(descriptor: int, *, exclusive: bool) -> None:
    if sys.platform == "win32":
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        if not exclusive:  # Windows has no shared kind here, and may be slow to free it on a close
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
    else:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
