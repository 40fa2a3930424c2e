"""Notices a change at any depth of some folders, where the system reports such things."""

import contextlib
import errno
import os
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from worktidy.system import fs
from worktidy.system.inotify import OVERFLOW, Inotify

_ENTRIES_OF_BULK = 500
_CLOCK_TICK_NS = 20_000_000
_watches_taken: dict[Path, int] = {}  # by tree, of all the watchers in this process


@dataclass
class _Tree:
    path: Path
    bulk: Collection[str]
    watches: set[int] = field(default_factory=set)


class TreeWatcher:
    """For one thread at a time. The process takes at most `share` of the watches that the user has."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._trees: dict[Path, _Tree] = {}
        self._inotify: Inotify | None = None

    @property
    def unwatched(self) -> list[Path]:
        return [path for path, tree in self._trees.items() if not tree.watches]

    def changed(self, wanted: Mapping[Path, Collection[str]], since_ns: int | None) -> Iterator[Path]:
        """Those that changed since the last call. A new one counts, unless it is older than `since_ns`.

        Each comes with its bulk, such as dependencies, of which only the top is watched.
        """
        for tree in [t for t in self._trees.values() if wanted.get(t.path) != t.bulk]:
            self._keep(self._trees.pop(tree.path), set())
        if not wanted:
            self.close()
        yield from self._reported()
        for path in [path for path in wanted if path not in self._trees]:
            if self._inotify is None:
                with contextlib.suppress(OSError):
                    self._inotify = Inotify()
            tree = self._trees[path] = _Tree(path, wanted[path])
            self._watch(tree)
            if since_ns is None or (tree.watches and _has_changed(tree, since_ns)):
                yield path

    def close(self) -> None:
        for tree in self._trees.values():
            self._keep(tree, set())
        if self._inotify:
            self._inotify.close()
        self._trees, self._inotify = {}, None

    def _reported(self) -> Iterator[Path]:
        reports = set(self._inotify.reports()) if self._inotify else set()
        watches = {watch for watch, _ in reports}
        reshaped = {watch for watch, is_folder in reports if is_folder}
        for tree in self._trees.values() if reports else ():
            if OVERFLOW in watches or tree.watches & watches:
                if OVERFLOW in watches or tree.watches & reshaped:
                    self._watch(tree)
                yield tree.path

    def _watch(self, tree: _Tree) -> None:
        """All of it, or nothing."""
        if self._inotify is None:
            return
        room = self._share * self._inotify.limit - sum(_watches_taken.copy().values()) + len(tree.watches)
        watches: set[int] = set()
        for folder in _folders(tree):
            if len(watches) >= room or not _add(self._inotify, folder, watches):
                tree.watches, watches = tree.watches | watches, set()
                break
        self._keep(tree, watches)

    def _keep(self, tree: _Tree, watches: set[int]) -> None:
        if self._inotify:
            for watch in tree.watches - watches:
                self._inotify.drop(watch)
        tree.watches, _watches_taken[tree.path] = watches, len(watches)


def _folders(tree: _Tree) -> Iterator[str]:
    """Each is listed only after its turn, so that a watch misses no folder that is made meanwhile."""
    bulk = {str(tree.path / name) for name in tree.bulk}
    left_of_bulk = _ENTRIES_OF_BULK
    pending = deque([(str(tree.path), False)])
    while pending:
        folder, is_bulk = pending.popleft()
        if is_bulk and left_of_bulk <= 0 and folder not in bulk:
            continue
        yield folder
        entries = fs.children(folder)
        left_of_bulk -= len(entries) * is_bulk
        inner = (each.path for each in entries if each.is_dir(follow_symlinks=False) and each.name != ".git")
        pending += ((path, is_bulk or path in bulk) for path in inner)


def _add(inotify: Inotify, folder: str, watches: set[int]) -> bool:
    """False if the system has no watch left."""
    try:
        watches.add(inotify.add(folder))
    except OSError as error:
        return error.errno not in (errno.ENOSPC, errno.ENOMEM)
    return True


def _has_changed(tree: _Tree, since_ns: int) -> bool:
    """By the time that no program can set back."""
    paths = (path for folder in _folders(tree) for path in (folder, *(e.path for e in fs.children(folder))))
    try:
        return any(os.lstat(path).st_ctime_ns >= since_ns - _CLOCK_TICK_NS for path in paths)
    except OSError:
        return True
