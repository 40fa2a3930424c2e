"""Notices a change at any depth of some folders: from the system's reports, or else by looking again."""

import contextlib
import errno
import os
import time
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from worktidy.system import fs
from worktidy.system.inotify import OVERFLOW, Inotify

_ENTRIES_OF_BULK = 500
_SECONDS_BETWEEN_LOOKS = 2.5
_LOOKS_SHARE_OF_A_CORE = 0.25
_CLOCK_TICK_NS = 20_000_000
_watches_taken: dict[Path, int] = {}  # by tree, of all the watchers in this process


@dataclass
class _Tree:
    path: Path
    bulk: Collection[str]
    watches: set[int] = field(default_factory=set)  # none if it has to be looked at again
    signature: int = 0
    newest_ns: int = 0


class TreeWatcher:
    """For one thread at a time. The process takes at most `share` of the watches that the user has."""

    def __init__(self, share: float, *, looks_again: bool) -> None:
        self._share = share
        self._looks_again = looks_again
        self._trees: dict[Path, _Tree] = {}
        self._inotify: Inotify | None = None
        self._next_look = 0.0

    def changed(self, wanted: Mapping[Path, Collection[str]], since_ns: int) -> Iterator[Path]:
        """Those that changed since the last call; of the newly wanted, since `since_ns`.

        Each comes with its bulk, such as dependencies, of which only the top is watched.
        """
        for tree in [t for t in self._trees.values() if wanted.get(t.path) != t.bulk]:
            self._drop(self._trees.pop(tree.path).watches)
            _watches_taken.pop(tree.path, None)
        if not wanted:
            return self.close()
        yield from self._reported()
        yield from self._looked_at()
        for path in [path for path in wanted if path not in self._trees]:
            if self._inotify is None:
                with contextlib.suppress(OSError):
                    self._inotify = Inotify()
            tree = self._trees[path] = _Tree(path, wanted[path])
            if self._inotify or self._looks_again:
                self._survey(tree, self._inotify)
            if tree.newest_ns >= since_ns - _CLOCK_TICK_NS:
                yield path

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
        for path in self._trees:
            _watches_taken.pop(path, None)
        self._trees, self._inotify = {}, None

    def _reported(self) -> Iterator[Path]:
        reports = set(self._inotify.reports()) if self._inotify else set()
        watches = {watch for watch, _ in reports}
        reshaped = {watch for watch, is_folder in reports if is_folder}
        for tree in self._trees.values() if reports else ():
            if OVERFLOW in watches or tree.watches & watches:
                if OVERFLOW in watches or tree.watches & reshaped:
                    self._survey(tree, self._inotify)
                yield tree.path

    def _looked_at(self) -> Iterator[Path]:
        if not self._looks_again or time.monotonic() < self._next_look:
            return
        began, worked = time.monotonic(), time.thread_time()
        for tree in (tree for tree in self._trees.values() if not tree.watches):
            before = tree.signature
            self._survey(tree, None)
            if tree.signature != before:
                yield tree.path
        cost = time.thread_time() - worked
        self._next_look = began + max(_SECONDS_BETWEEN_LOOKS, cost / _LOOKS_SHARE_OF_A_CORE)

    def _survey(self, tree: _Tree, inotify: Inotify | None) -> None:
        """A folder is watched before it is listed, so that no change falls between the two."""
        before, tree.watches = tree.watches, set()
        room = (
            self._share * inotify.limit - sum(_watches_taken.copy().values()) + len(before) if inotify else 0
        )
        bulk = {str(tree.path / name) for name in tree.bulk}
        left_of_bulk, is_watched = _ENTRIES_OF_BULK, True
        times = []
        pending = deque([(str(tree.path), False)])
        while pending:
            folder, is_bulk = pending.popleft()
            if is_bulk and left_of_bulk <= 0 and folder not in bulk:
                continue
            if inotify and is_watched:
                is_watched = len(tree.watches) < room and _add(inotify, folder, tree.watches)
            with contextlib.suppress(OSError):
                times.append(_changed_at(os.lstat(folder)))
            entries = fs.children(folder)
            if is_bulk:
                left_of_bulk -= len(entries)
                entries = entries[:_ENTRIES_OF_BULK]
            for entry in entries:
                try:
                    if not (entry.is_dir(follow_symlinks=False) and fs.is_folder(entry.path)):
                        times.append(_changed_at(entry.stat(follow_symlinks=False)))
                    elif entry.name != ".git":
                        pending.append((entry.path, is_bulk or entry.path in bulk))
                except OSError:
                    continue  # it has gone, which changed its folder
        if not is_watched:
            before, tree.watches = before | tree.watches, set()
        self._drop(before - tree.watches)
        _watches_taken[tree.path] = len(tree.watches)
        tree.signature, tree.newest_ns = sum(times), max(times, default=0)

    def _drop(self, watches: Collection[int]) -> None:
        if self._inotify:
            for watch in watches:
                self._inotify.drop(watch)


def _add(inotify: Inotify, folder: str, watches: set[int]) -> bool:
    """False if the system has no watch left."""
    try:
        watches.add(inotify.add(folder))
    except OSError as error:
        return error.errno not in (errno.ENOSPC, errno.ENOMEM)
    return True


def _changed_at(status: os.stat_result) -> int:
    """Where there is one, the time that no program can set back."""
    return status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
