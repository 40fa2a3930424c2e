"""Caches what was last read in each checkout."""

import os
from collections.abc import Iterable
from pathlib import Path

from worktidy.core.value import Value
from worktidy.scan.checkouts.contents import Contents
from worktidy.scan.watch import Memo


class Reading(Value):
    contents: Contents
    private_tips: tuple[str, ...] = ()  # the commits of refs that only this worktree has
    failure: str | None = None


class Readings:
    def __init__(self) -> None:
        self.main: Path | None = None  # where the checkouts' ignored files may have their originals
        self._memos: dict[Path, Memo[Reading]] = {}

    def set_checkouts(self, main: Path | None, paths: Iterable[Path]) -> None:
        self.main = main
        self._memos = {path: self.of(path) for path in paths}

    def of(self, checkout: Path) -> Memo[Reading]:
        return self._memos.get(checkout) or Memo()

    def checkouts_in(self, checkout: Path) -> frozenset[Path]:
        prefix = f"{checkout}{os.sep}"
        return frozenset(path for path in self._memos if str(path).startswith(prefix))

    def forget(self, changed: Iterable[Path]) -> None:
        """Drop the cached reading of the innermost checkout around each changed path."""
        for path in changed:
            memos = (self._memos.get(folder) for folder in (path, *path.parents))
            if memo := next(filter(None, memos), None):
                memo.forget()
