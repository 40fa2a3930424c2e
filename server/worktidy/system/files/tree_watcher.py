"""Detects changes at any depth of some folders, on systems that have inotify.

The libraries for inotify do not fit: they watch whole trees, `node_modules` included.
"""

import contextlib
import ctypes
import errno
import os
import struct
import sys
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from worktidy.core.value import Value
from worktidy.system.files import fs

_CHANGES = 0x3CE  # written, attributes, closed after writing, moved out, moved in, created, deleted
_ONLY_REAL_FOLDERS = 0x3000000
_IS_FOLDER = 0x40000000
_HEADER = struct.Struct("iIII")
_OVERFLOW = -1  # in place of a watch: some reports were lost
_MAX_BULK_ENTRIES = 500
_watches_taken: dict[Path, int] = {}  # by tree, of all the watchers in this process


class _Inotify:
    """An inotify instance. Creating one raises OSError if the system has no inotify, or none left."""

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise OSError(errno.ENOSYS, "only Linux has inotify")
        self.limit: int = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
        self._libc: ctypes.CDLL = ctypes.CDLL(None, use_errno=True)
        self._descriptor: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def add(self, folder: str, watches: set[int]) -> bool:
        """Watch the folder and add the watch to `watches`. Return False if the system has none left."""
        flags = _CHANGES | _ONLY_REAL_FOLDERS
        if (watch := self._libc.inotify_add_watch(self._descriptor, os.fsencode(folder), flags)) < 0:
            return ctypes.get_errno() not in (errno.ENOSPC, errno.ENOMEM)
        watches.add(watch)
        return True

    def drop(self, watch: int) -> None:
        self._libc.inotify_rm_watch(self._descriptor, watch)

    def reports(self) -> Iterator[tuple[int, bool]]:
        """Yield each event since the last call as its watch and whether it concerns a folder."""
        with contextlib.suppress(BlockingIOError):
            data, offset = os.read(self._descriptor, 1 << 20), 0
            while offset < len(data):
                watch, mask, _, length = _HEADER.unpack_from(data, offset)
                offset += _HEADER.size + length
                yield watch, bool(mask & _IS_FOLDER)

    def close(self) -> None:
        os.close(self._descriptor)


class _Tree(Value, frozen=False):
    path: Path
    bulk: Collection[str]
    watches: set[int]


class TreeWatcher:
    """Watches folder trees with at most `share` of the user's inotify watches. It is not thread-safe."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._trees: dict[Path, _Tree] = {}
        self._inotify: _Inotify | None = None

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
                    self._inotify = _Inotify()
            tree = self._trees[path] = _Tree(path, wanted[path], set())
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
            if _OVERFLOW in watches or tree.watches & watches:
                if _OVERFLOW in watches or tree.watches & with_folder_events:
                    self._watch(tree)
                yield tree.path

    def _watch(self, tree: _Tree) -> None:
        """Watch every folder of the tree, or none if there are not enough watches."""
        if self._inotify is None:
            return
        of_others = sum(_watches_taken.copy().values()) - len(tree.watches)
        allowed = self._share * self._inotify.limit - of_others
        watches: set[int] = set()
        for folder in _folders(tree):
            if len(watches) >= allowed or not self._inotify.add(folder, watches):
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


def _has_changed(tree: _Tree, since_ns: int) -> bool:
    """Return whether anything changed since `since_ns`, by ctime, which no program can set back."""
    paths = (path for folder in _folders(tree) for path in (folder, *(e.path for e in fs.children(folder))))
    try:
        return any(os.lstat(path).st_ctime_ns >= since_ns - fs.CLOCK_TICK_NS for path in paths)
    except OSError:
        return True
