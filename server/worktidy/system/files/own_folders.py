"""Provides worktidy's own folders: those in the user's home, and temporary ones."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import platformdirs

from worktidy.system import threads
from worktidy.system.files import fs, moved_folders, process_files

_PREFIX = "worktidy-"
_LOCK = "worktidy.lock"
_MARK = b"This folder is of no use once this file is unlocked.\n"


@contextlib.contextmanager
def temporary(parent: str | None = None) -> Iterator[Path]:
    """Make a temporary folder. Abandoned ones beside it are moved into it, and deleted with it."""
    own_prefix = f"{_PREFIX}{os.getpid()}-"
    with (
        tempfile.TemporaryDirectory(prefix=own_prefix, dir=parent, ignore_cleanup_errors=True) as name,
        contextlib.ExitStack() as stack,
    ):
        path = Path(name)
        with contextlib.suppress(OSError):  # without the mark, no other process ever deletes it
            stack.callback(os.close, descriptor := process_files.lock(path / _LOCK))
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
    is_marked = (
        fs.is_folder(path) and fs.is_owned_by_user(path) and lock.is_file() and lock.read_bytes() == _MARK
    )
    return is_marked and not process_files.is_locked(lock)


def in_home(kind: Literal["config", "cache", "data", "state", "log"]) -> Path:
    found: Path = getattr(platformdirs, f"user_{kind}_path")("worktidy", appauthor=False)
    return found


@threads.shared
def everywhere(kind: Literal["config", "state"]) -> list[Path]:
    """Return this run's folder, and then those that runs with another environment use."""
    usual = Path(os.path.expanduser("~/.config" if kind == "config" else "~/.local/state"))
    bases = moved_folders.places(f"XDG_{kind.upper()}_HOME", usual)
    return list(dict.fromkeys([in_home(kind), *(base / "worktidy" for base in bases)]))
