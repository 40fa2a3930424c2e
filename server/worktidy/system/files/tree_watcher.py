"""Detects changes at any depth of some folders, on systems that have inotify."""

import contextlib
import errno
import os
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from worktidy.system.files import fs
from worktidy.system.inotify import OVERFLOW, Inotify

_MAX_BULK_ENTRIES = 500
_CLOCK_TICK_NS = 20_000_000
_watches_taken: dict[Path, int] = {}  # by tree, of all the watchers in this process


@dataclass
class _Tree:
    path: Path
    bulk: Collection[str]
    watches: set[int] = field(default_factory=set)


class TreeWatcher:
    """Watches folder trees with at most `share` of the user's inotify watches. It is not thread-safe."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._trees: dict[Path, _Tree] = {}
        self._inotify: Inotify | None = None

    @property
    def unwatched(self) -> list[Path]:
        return [path for path, tree in self._trees.items() if not tree.watches]

    def changed(self, wanted: Mapping[Path, Collection[str]], since_ns: int | None) -> Iterator[Path]:
        """Watch the `wanted` trees, and yield those that changed since the last call.

        `wanted` maps each tree to its bulky subfolders, such as dependencies, of which only the top is
        watched. A new tree counts as changed, unless its last change is older than `since_ns`.
        """
        for tree in [t for t in self._trees.values() if wanted.get(t.path) != t.bulk]:
            self._set_watches(self._trees.pop(tree.path), set())
        if not wanted:
            self.close()
        yield from self._changed_trees()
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
            self._set_watches(tree, set())
        if self._inotify:
            self._inotify.close()
        self._trees, self._inotify = {}, None

    def _changed_trees(self) -> Iterator[Path]:
        reports = set(self._inotify.reports()) if self._inotify else set()
        watches = {watch for watch, _ in reports}
        with_folder_events = {watch for watch, is_folder in reports if is_folder}
        for tree in self._trees.values() if reports else ():
            if OVERFLOW in watches or tree.watches & watches:
                if OVERFLOW in watches or tree.watches & with_folder_events:
                    self._watch(tree)
                yield tree.path

    def _watch(self, tree: _Tree) -> None:
        """Watch every folder of the tree, or none if there are not enough watches."""
        if self._inotify is None:
            return
        max_watches = (
            self._share * self._inotify.limit - sum(_watches_taken.copy().values()) + len(tree.watches)
        )
        watches: set[int] = set()
        for folder in _folders(tree):
            if len(watches) >= max_watches or not _add_watch(self._inotify, folder, watches):
                tree.watches, watches = tree.watches | watches, set()
                break
        self._set_watches(tree, watches)

    def _set_watches(self, tree: _Tree, watches: set[int]) -> None:
        if self._inotify:
            for watch in tree.watches - watches:
                self._inotify.drop(watch)
        tree.watches, _watches_taken[tree.path] = watches, len(watches)


def _folders(tree: _Tree) -> Iterator[str]:
    """Yield the folders of the tree to watch."""
    # Each is listed only after it is yielded, so that a watch misses no folder made meanwhile.
    bulk = {str(tree.path / name) for name in tree.bulk}
    bulk_entries_left = _MAX_BULK_ENTRIES
    pending = deque([(str(tree.path), False)])
    while pending:
        folder, is_bulk = pending.popleft()
        if is_bulk and bulk_entries_left <= 0 and folder not in bulk:
            continue
        yield folder
        entries = fs.children(folder)
        bulk_entries_left -= len(entries) * is_bulk
        inner = (each.path for each in entries if each.is_dir(follow_symlinks=False) and each.name != ".git")
        pending += ((path, is_bulk or path in bulk) for path in inner)


def _add_watch(inotify: Inotify, folder: str, watches: set[int]) -> bool:
    """Watch the folder and add the watch to `watches`. Return False if the system has none left."""
    try:
        watches.add(inotify.add(folder))
    except OSError as error:
        return error.errno not in (errno.ENOSPC, errno.ENOMEM)
    return True


def _has_changed(tree: _Tree, since_ns: int) -> bool:
    """Return whether anything changed since `since_ns`, by ctime, which no program can set back."""
    paths = (path for folder in _folders(tree) for path in (folder, *(e.path for e in fs.children(folder))))
    try:
        return any(os.lstat(path).st_ctime_ns >= since_ns - _CLOCK_TICK_NS for path in paths)
    except OSError:
        return True
