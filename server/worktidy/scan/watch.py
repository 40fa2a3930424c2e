"""Caches what was read, for as long as the files that it came from stay the same."""

import os
import time
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Generic, TypeVar

from worktidy.system.files import fs

T = TypeVar("T")


class Watch:
    """Tells whether any of some files has changed since they were read."""

    def __init__(self, paths: Iterable[Path | str], read_since_ns: int) -> None:
        self._stamps = {os.fspath(path): fs.stamp(path) for path in paths}
        # A file that changed during the read has its new stamp, but may have given its old content.
        during = range(read_since_ns - fs.CLOCK_TICK_NS, time.time_ns())
        self._unsettled = any(stamp and stamp[0] in during for stamp in self._stamps.values())

    def changed(self) -> bool:
        return self._unsettled or any(fs.stamp(path) != stamp for path, stamp in self._stamps.items())


class Memo(Generic[T]):
    """Caches one value. It needs no lock: threads that race only repeat a read."""

    def __init__(self) -> None:
        self._known: tuple[Hashable, T, Watch] | None = None

    def get(
        self,
        inputs: Hashable,
        read: Callable[[], T],
        sources: Callable[[T], Iterable[Path | str]] = lambda value: (),
        *,
        reuse: bool,
    ) -> tuple[T, Watch]:
        """Read the value, unless `reuse` is set and its inputs and sources are unchanged."""
        known = self._known
        if not (reuse and known and known[0] == inputs and not known[2].changed()):
            started = time.time_ns()
            value = read()
            known = self._known = inputs, value, Watch(sources(value), started)
        return known[1], known[2]

    def forget(self) -> None:
        self._known = None
