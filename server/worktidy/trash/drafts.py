"""Replaces files in one step, and clears the drafts that a killed process left. The caller holds the lock."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from worktidy.system import fs, sharing, storage


def write(path: Path, content: bytes, *, is_cleared: bool = False) -> None:
    """A file that has this content already is left alone."""
    if not is_cleared:
        clear(path.parent)
    if not path.is_file() or path.read_bytes() != content:
        fs.write_atomically(path, content)


@contextlib.contextmanager
def becoming(path: Path) -> Iterator[Path]:
    """The name of a draft, which takes the place of `path` unless the block raises."""
    clear(path.parent)
    draft = fs.draft_of(path)
    try:
        yield draft
        sharing.patiently(lambda: draft.replace(path), path)
    finally:
        draft.unlink(missing_ok=True)


def append_under_gits_lock(path: Path, more: bytes) -> None:
    """The lock is a second name of the draft, so one that a kill left can be told from git's own."""
    lock = path.with_name(f"{path.name}.lock")
    if lock.exists() and any(map(lock.samefile, left_in(path.parent))):
        lock.unlink()
    before = path.read_bytes()
    draft = fs.draft_of(path)
    clear(path.parent)
    try:
        with storage.create_private(draft) as file:
            file.write(before + more)
        shutil.copymode(path, draft)
        storage.sync(draft)
        os.link(draft, lock)
        try:
            if path.read_bytes() != before:
                raise OSError(errno.EBUSY, "It was changed meanwhile", os.fspath(path))
            lock.replace(path)
        except BaseException:
            lock.unlink(missing_ok=True)
            raise
    finally:
        draft.unlink(missing_ok=True)


def left_in(folder: Path) -> list[str]:
    return [child.path for child in fs.children(folder) if fs.is_draft(child.name)]


def clear(folder: Path) -> None:
    for draft in left_in(folder):
        with contextlib.suppress(OSError):
            os.unlink(draft)
