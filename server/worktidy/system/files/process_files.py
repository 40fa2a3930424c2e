"""Files that count only for as long as the process that wrote them lives.

Each has a lock beside it. The system frees that however the process ends, and no later process can inherit it
with a pid. It also shows from a sandbox that hides other processes.
"""

import contextlib
import os
import sys
from pathlib import Path

from worktidy.system.files import fs

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

_LOCK_SUFFIX = ".lock"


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
            _delete_abandoned(self.path.parent, self.path.suffix)
            self._lock = lock(lock_file)
        if content != self._content or not self.path.exists():
            fs.write_atomically(self.path, content, durable=False)
            self._content = content

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None
            delete(self.path)


def list_others(folder: Path, suffix: str, own: ProcessFile | None) -> list[Path]:
    """Return the files in `folder` that other running processes hold."""
    # Where locks belong to a process, as on NFS, testing our own lock would release it.
    files = (Path(entry.path) for entry in fs.children(folder) if entry.name.endswith(suffix))
    return sorted(file for file in files if not (own and file == own.path) and _is_held(file))


def _is_held(file: Path) -> bool:
    return is_locked(file.with_suffix(_LOCK_SUFFIX))


def lock(path: Path) -> int:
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


def _delete_abandoned(folder: Path, suffix: str) -> None:
    """Delete the files of processes that have ended."""
    # A file is written only once its lock is held, so a free lock means that its writer is gone.
    for file in folder.glob(f"*{suffix}"):
        if not _is_held(file):
            delete(file)


def delete(file: Path) -> None:
    """Delete a process's file and its lock, as far as they exist."""
    for path in (file, file.with_suffix(_LOCK_SUFFIX)):
        with contextlib.suppress(OSError):
            path.unlink()
