"""Tells whether files are still as they were sorted."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from worktidy.core.errors import WorktidyError
from worktidy.core.files import SortedFile
from worktidy.system import fs, storage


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


def unchanged(tree: Path, files: Iterable[SortedFile]) -> bool:
    """Whether nothing is new, missing or changed. What cannot be looked at counts as changed."""
    is_folder = fs.is_folder(tree)
    known: set[str] = set()
    prefix = os.path.join(tree, "")
    try:
        for file in files:
            require_same(prefix + file.name if is_folder else os.fspath(tree), file.status)
            name = file.name
            while name not in known:
                known.add(name)
                name = name.rpartition("/")[0]
        if not is_folder:
            return bool(known) or not os.path.lexists(tree)
        if has_pointer(tree):
            known.add(".git")
        return all(name in known for name in names_under(tree))
    except (ChangedMeanwhile, OSError):
        return False


def has_pointer(tree: Path) -> bool:
    """A worktree's `.git` file is always saved, whether or not it was sorted."""
    return os.path.lexists(tree / ".git") and not fs.is_folder(tree / ".git")


def names_under(top: Path) -> Iterator[str]:
    """Parents first. Unlike `fs.walk`, it raises at a folder that cannot be listed."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(fs.unlimited(os.path.join(top, prefix))) as children:
            for child in children:
                yield prefix + child.name
                if child.is_dir(follow_symlinks=False) and fs.is_folder(child.path):
                    pending.append(f"{prefix}{child.name}/")
