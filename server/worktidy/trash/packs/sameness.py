"""Tells whether files are still as they were sorted."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from worktidy.core.errors import WorktidyError
from worktidy.core.files import SortedFile
from worktidy.system import fs


class ChangedMeanwhile(WorktidyError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} changed while it was being packed")


def require_same(path: str, then: os.stat_result) -> None:
    try:
        now = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        raise ChangedMeanwhile(path) from None
    facts = ["st_mode"] if stat.S_ISDIR(then.st_mode) else ["st_mode", "st_size", "st_mtime_ns"]
    if then.st_ino:  # a folder's listing on Windows gives none
        facts.append("st_ino")
    # This shows an edit whose time was put back. But it also moves when another hard link comes or goes.
    if stat.S_ISREG(then.st_mode) and then.st_nlink == now.st_nlink == 1:
        facts.append("st_ctime_ns")
    if any(getattr(then, fact) != getattr(now, fact) for fact in facts):
        raise ChangedMeanwhile(path)


def unchanged(tree: Path, files: Iterable[SortedFile]) -> bool:
    """Whether nothing is new, missing or changed. What cannot be looked at counts as changed."""
    is_folder = fs.is_folder(tree)
    known: set[str] = set()
    try:
        for file in files:
            require_same(os.path.join(tree, file.name) if is_folder else os.fspath(tree), file.status)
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
        with os.scandir(os.path.join(top, prefix)) as children:
            for child in children:
                yield prefix + child.name
                if child.is_dir(follow_symlinks=False) and fs.is_folder(child.path):
                    pending.append(f"{prefix}{child.name}/")
