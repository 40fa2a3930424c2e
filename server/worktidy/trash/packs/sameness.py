"""Tells whether files are still as they were sorted."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from worktidy.core.errors import WorktidyError
from worktidy.core.files import ClassifiedFile
from worktidy.scan.files.tool_lookup import folders_of
from worktidy.system.files import fs, storage


class ChangedMeanwhile(WorktidyError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} changed while it was being packed")


def require_same(path: str, then: os.stat_result) -> None:
    try:
        now = storage.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        raise ChangedMeanwhile(path) from None
    if not _is_same(then, now):
        raise ChangedMeanwhile(path)


def _is_same(then: os.stat_result, now: os.stat_result) -> bool:
    mode = then.st_mode
    if mode != now.st_mode or then.st_ino not in (now.st_ino, 0):  # a folder's listing on Windows gives none
        return False
    if then.st_size != now.st_size or then.st_mtime_ns != now.st_mtime_ns:
        return stat.S_ISDIR(mode)
    # This shows an edit whose time was put back. But it also moves when another hard link comes or goes.
    return then.st_ctime_ns == now.st_ctime_ns or not (
        stat.S_ISREG(mode) and then.st_nlink == now.st_nlink == 1
    )


def unchanged(tree: Path, files: Iterable[ClassifiedFile]) -> bool:
    """Whether nothing is new, missing or changed. What cannot be looked at counts as changed."""
    unseen = {file.name: file.status for file in files}
    try:
        if not fs.is_folder(tree):
            is_same = (_is_same(then, storage.lstat(tree)) for then in unseen.values())
            return all(is_same) if unseen else not os.path.lexists(tree)
        unsorted = folders_of(unseen) | ({".git"} if has_pointer(tree) else set())
        for name, now in statuses_under(tree):
            then = unseen.pop(name, None)
            if not (_is_same(then, now) if then else name in unsorted):
                return False
    except OSError:
        return False
    return not unseen


def has_pointer(tree: Path) -> bool:
    """A worktree's `.git` file is always saved, whether or not it was sorted."""
    return os.path.lexists(tree / ".git") and not fs.is_folder(tree / ".git")


def statuses_under(top: Path) -> Iterator[tuple[str, os.stat_result]]:
    """By name, parents first. Unlike `fs.walk`, it raises at a folder that cannot be listed."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        folder = os.path.join(fs.long_path(os.path.join(top, prefix)), "")
        for member in os.listdir(folder):
            status = storage.lstat(folder + member)
            yield prefix + member, status
            if fs.is_folder_status(status):
                pending.append(f"{prefix}{member}/")
