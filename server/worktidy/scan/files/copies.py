"""Finds out whether a file's bytes exist outside its checkout."""

import contextlib
import functools
import os
import stat
import threading
from collections.abc import Callable
from pathlib import Path

from worktidy.git import index
from worktidy.git.index import Blob
from worktidy.git.runner import Git, GitError
from worktidy.scan.files import comparing, shapes
from worktidy.scan.files.rules import Rules
from worktidy.system import spelling

_LARGEST_HASHED = 16 * 1024 * 1024
_TREES_KEPT = 4
_trees: dict[str, tuple[dict[str, Blob], frozenset[str]]] = {}  # by commit, so every worktree shares them
_trees_lock = threading.Lock()


class Copies:
    def __init__(self, git: Git, rules: Rules, *, from_memory: bool = False) -> None:
        """What is remembered of large files will do for a verdict, but not before bytes are destroyed."""
        self._are_equal = functools.partial(comparing.are_equal, from_memory=from_memory)
        self._git = git
        self._rules = rules
        self.compared: list[str] = []

    def has_staged(self, name: str, blob: Blob) -> bool:
        self.compared.append(name)
        return any(files.get(name) == blob for files, _ in self._targets)

    def has_edit(self, name: str, path: str, status: os.stat_result) -> bool:
        """An edit means something only under its own name, and its mode is part of it."""
        self.compared.append(name)
        mode = "100755" if status.st_mode & stat.S_IXUSR else "100644"
        theirs = [blob for files, _ in self._targets if (blob := files.get(name)) and blob.mode == mode]
        return bool(theirs) and self._id(path, status) in {blob.oid for blob in theirs}

    def has_file(self, name: str, path: str, status: os.stat_result) -> bool:
        self.compared.append(name)
        if status.st_size == 0 or self.is_in_main(name, path) or _equals_its_original(path, self._are_equal):
            return True
        oid = self._id(path, status) if self._targets else None
        return any(oid in ids for _, ids in self._targets)

    def has_link(self, name: str, path: str) -> bool:
        """It leads to what the main checkout has under that name, or the main checkout has the same."""
        if self._rules.main is None or not os.path.lexists(twin := self._rules.main / name):
            return False
        link = os.readlink(path)
        same_target = os.path.realpath((self._rules.home / name).parent / link) == os.path.realpath(twin)
        return same_target or (twin.is_symlink() and os.readlink(twin) == link)

    def is_in_main(self, name: str, path: str) -> bool:
        if self._rules.main is None or not os.path.isfile(twin := os.path.join(self._rules.main, name)):
            return False
        real = os.path.realpath(twin)
        if real == os.path.realpath(path) or spelling.within(spelling.real(real), self._rules.home):
            return False  # a link into this checkout would be left with nothing
        try:
            return (os.path.isfile(path) and self._are_equal(path, twin)) or (
                shapes.is_environment(name) and _has_only_lines_of(path, twin)
            )
        except OSError:
            return False

    def _id(self, path: str, status: os.stat_result) -> str | None:
        if status.st_size > _LARGEST_HASHED:
            return None
        try:
            return shapes.blob_id(path, status.st_size, self._rules.targets[0])
        except OSError:
            return None

    @functools.cached_property
    def _targets(self) -> list[tuple[dict[str, Blob], frozenset[str]]]:
        try:
            return [_tree(self._git, commit) for commit in dict.fromkeys(self._rules.targets)]
        except GitError:  # a partial clone may lack the trees
            return []


def _tree(git: Git, commit: str) -> tuple[dict[str, Blob], frozenset[str]]:
    with _trees_lock:
        if commit not in _trees:
            files = index.files_of(git, commit)
            if len(_trees) >= _TREES_KEPT:
                del _trees[next(iter(_trees))]
            _trees[commit] = files, frozenset(blob.oid for blob in files.values())
        return _trees[commit]


def _equals_its_original(path: str, are_equal: Callable[[str, str], bool]) -> bool:
    """A template or a backup's file beside it, which is judged in its own right."""
    stem, ending = os.path.splitext(path)
    originals = [stem] if ending in (".bak", ".orig", ".old") else []
    for word in ("example", "sample", "template", "dist"):
        originals += [f"{path}.{word}", f"{stem}.{word}{ending}"]
        if ending == ".local":
            originals.append(f"{stem}.{word}")
    with contextlib.suppress(OSError):
        return any(
            os.path.isfile(each) and not os.path.islink(each) and are_equal(path, each) for each in originals
        )
    return False


def _has_only_lines_of(path: str, twin: str) -> bool:
    if max(os.path.getsize(path), os.path.getsize(twin)) > shapes.LARGE:
        return False
    ours, theirs = (set(filter(None, Path(each).read_bytes().splitlines())) for each in (path, twin))
    return ours <= theirs
