"""Replaces files in one step, and clears the drafts that a killed process left. The caller holds the lock."""

import contextlib
import errno
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from worktidy.system.files import folder_users, fs, storage


def write(path: Path, content: bytes) -> None:
    """Replace a file, unless it has this content."""
    clear(path.parent)
    if not path.is_file() or path.read_bytes() != content:
        fs.write_atomically(path, content)


@contextlib.contextmanager
def becoming(path: Path) -> Iterator[Path]:
    """Yield the name of a draft, which takes the place of `path` unless the block raises."""
    clear(path.parent)
    draft = fs.temporary_name_for(path)
    try:
        yield draft
        folder_users.retry_while_open(lambda: draft.replace(path), path)
    finally:
        draft.unlink(missing_ok=True)


def rewrite_under_gits_lock(path: Path, change: Callable[[bytes], bytes]) -> None:
    """Change a file of git's, holding its `.lock` file as git would."""
    # The lock is a hard link to the draft, so one that a kill left can be told from git's own.
    release_gits_lock(path)
    before, draft, lock = path.read_bytes(), fs.temporary_name_for(path), Path(f"{path}.lock")
    try:
        with storage.create_private(draft) as file:
            file.write(change(before))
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


def release_gits_lock(path: Path) -> None:
    """Delete the lock and the drafts that a killed `rewrite_under_gits_lock` left."""
    lock = Path(f"{path}.lock")
    if lock.exists() and any(map(lock.samefile, left_in(path.parent))):
        lock.unlink()
    clear(path.parent)


def left_in(folder: Path) -> list[str]:
    """Return the drafts in a folder."""
    return [child.path for child in fs.children(folder) if fs.is_temporary_name(child.name)]


def clear(folder: Path) -> None:
    for draft in left_in(folder):
        with contextlib.suppress(OSError):
            os.unlink(draft)
