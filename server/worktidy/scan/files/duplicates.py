"""Finds out whether a file's bytes exist outside its checkout."""

import contextlib
import functools
import os
import stat
import threading
from collections.abc import Callable
from pathlib import Path

from worktidy.git.checkouts import index
from worktidy.git.checkouts.index import Blob
from worktidy.git.runner import Git, GitError
from worktidy.scan.files import comparing, shapes
from worktidy.scan.files.rules import FileRules
from worktidy.system.files import path_identity

_LARGEST_HASHED = 16 * 1024 * 1024
_TREES_KEPT = 4
_trees: dict[str, tuple[dict[str, Blob], frozenset[str]]] = {}  # by commit, so every worktree shares them
_trees_lock = threading.Lock()


class Copies:
    def __init__(self, git: Git, rules: FileRules, *, from_memory: bool = False) -> None:
        """`from_memory` allows cached comparisons: enough for a verdict, but not for destroying bytes."""
        self._are_equal = functools.partial(comparing.are_equal, from_memory=from_memory)
        self._git = git
        self._rules = rules
        self.compared: list[str] = []

    def has_staged(self, name: str, blob: Blob) -> bool:
        """Return whether the target branch has this blob under this name."""
        self.compared.append(name)
        return any(files.get(name) == blob for files, _ in self._targets)

    def has_edit(self, name: str, path: str, status: os.stat_result) -> bool:
        """Return whether the target branch has the edited file under the same name, with the same mode."""
        self.compared.append(name)
        mode = "100755" if status.st_mode & stat.S_IXUSR else "100644"
        theirs = [blob for files, _ in self._targets if (blob := files.get(name)) and blob.mode == mode]
        return bool(theirs) and self._blob_id(path, status) in {blob.oid for blob in theirs}

    def has_file(self, name: str, path: str, status: os.stat_result) -> bool:
        """Return whether the file is empty, or is a copy from the main checkout, a template or the target."""
        self.compared.append(name)
        if status.st_size == 0 or self.is_in_main(name, path) or _equals_its_original(path, self._are_equal):
            return True
        oid = self._blob_id(path, status) if self._targets else None
        return any(oid in ids for _, ids in self._targets)

    def has_link(self, name: str, path: str) -> bool:
        """Return whether the link leads to the main checkout's file of that name, or equals its link."""
        if self._rules.main is None or not os.path.lexists(in_main := self._rules.main / name):
            return False
        link = os.readlink(path)
        same_target = os.path.realpath((self._rules.home / name).parent / link) == os.path.realpath(in_main)
        return same_target or (in_main.is_symlink() and os.readlink(in_main) == link)

    def is_in_main(self, name: str, path: str) -> bool:
        if self._rules.main is None or not os.path.isfile(in_main := os.path.join(self._rules.main, name)):
            return False
        real = os.path.realpath(in_main)
        if real == os.path.realpath(path) or path_identity.is_within(
            path_identity.real(real), self._rules.home
        ):
            return False  # a link into this checkout would be left with nothing
        try:
            return (os.path.isfile(path) and self._are_equal(path, in_main)) or (
                shapes.is_environment(name) and _has_only_lines_of(path, in_main)
            )
        except OSError:
            return False

    def _blob_id(self, path: str, status: os.stat_result) -> str | None:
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
            files = index.files_of_commit(git, commit)
            if len(_trees) >= _TREES_KEPT:
                del _trees[next(iter(_trees))]
            _trees[commit] = files, frozenset(blob.oid for blob in files.values())
        return _trees[commit]


def _equals_its_original(path: str, are_equal: Callable[[str, str], bool]) -> bool:
    """Return whether the file equals the template beside it, or the file that it is a backup of."""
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


def _has_only_lines_of(path: str, in_main: str) -> bool:
    if max(os.path.getsize(path), os.path.getsize(in_main)) > shapes.LARGE:
        return False
    ours, theirs = (set(filter(None, Path(each).read_bytes().splitlines())) for each in (path, in_main))
    return ours <= theirs
