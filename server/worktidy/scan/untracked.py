"""Sorts the files that git does not track into work and the rest."""

import filecmp
import functools
import os
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from worktidy.core.model import Litter
from worktidy.scan import rebuildable
from worktidy.system import fs

_ENOUGH_FILES = 5000  # more would not change the verdict


@dataclass(frozen=True)
class Rules:
    """What does not count as work in one checkout."""

    home: Path  # where the checkout belongs, even while it is in the trash
    main: Path | None  # the main checkout's matching folder
    litter: Litter
    rebuildable: tuple[str, ...]
    inner: frozenset[Path] = frozenset()  # worktrees inside it, which are items of their own


def matches(name: str, patterns: Iterable[str]) -> bool:
    """As in a .gitignore: a pattern that names a folder covers what is in it."""
    return any(
        fnmatchcase(name, pattern) or fnmatchcase(name, pattern.rstrip("/") + "/*") for pattern in patterns
    )


class Strays:
    """Names are relative to the checkout, and use "/"."""

    def __init__(self, top: Path, rules: Rules, untracked: Sequence[str], ignored: Sequence[str]) -> None:
        self._top = os.fspath(top)
        self._rules = rules
        self._output_ancestor = functools.cache(self._find_output_ancestor)
        self.untracked: list[str] = []
        self.ignored: list[str] = []
        self.repositories: list[str] = []
        self.rebuildable: list[str] = []
        self.compared: list[str] = []
        self.is_cut_short = False
        for name in untracked:
            if name.endswith("/"):
                self._add_repository(name[:-1])
            elif not self._is_litter(name) and not self._is_stand_in(name):
                self.untracked.append(name)
        outputs = {self._sort_ignored(name) for name in ignored}
        for name in sorted(filter(None, outputs)):
            self._add_rebuildable(name)

    def _sort_ignored(self, listed: str) -> str | None:
        """Returns the rebuildable folder that it lies in, if any."""
        name = listed.removesuffix("/")
        if ancestor := self._output_ancestor(name.rpartition("/")[0]):
            return ancestor
        if listed.endswith("/"):
            self._walk(name)
        elif self._is_only_here(name):
            self.ignored.append(name)
        return None

    def _find_output_ancestor(self, folder: str) -> str | None:
        if not folder:
            return None
        outer = self._output_ancestor(folder.rpartition("/")[0])
        return outer or (
            folder if rebuildable.holds_only_output(self._top, folder, self._rules.rebuildable) else None
        )

    def _walk(self, start: str) -> None:
        pending = [start]
        while pending:
            name = pending.pop()
            path = os.path.join(self._top, name)
            is_output = rebuildable.is_folder if name == start else rebuildable.holds_only_output
            if self._rules.home / name in self._rules.inner:
                continue
            if rebuildable.is_repository(path):
                self._add_repository(name)
            elif is_output(self._top, name, self._rules.rebuildable):
                self._add_rebuildable(name)
            elif len(self.ignored) >= _ENOUGH_FILES:
                self.is_cut_short = True
            else:
                with os.scandir(path) as entries:  # one that cannot be listed must not pass as empty
                    members = sorted((entry.name, fs.is_folder(entry.path)) for entry in entries)
                pending += [f"{name}/{member}" for member, is_folder in reversed(members) if is_folder]
                files = (f"{name}/{member}" for member, is_folder in members if not is_folder)
                self.ignored += filter(self._is_only_here, files)

    def _add_rebuildable(self, name: str) -> None:
        for path in rebuildable.repositories_near_top(os.path.join(self._top, name)):
            self._add_repository(Path(path).relative_to(self._top).as_posix())
        twin = self._rules.main and self._rules.main / name
        is_shared = twin and twin.is_symlink() and fs.inside(os.path.realpath(twin), self._rules.home)
        (self.ignored if is_shared else self.rebuildable).append(name)  # the main checkout has no other

    def _add_repository(self, name: str) -> None:
        if self._rules.home / name not in self._rules.inner:
            self.repositories.append(name)

    def _is_litter(self, name: str) -> bool:
        return matches(name, self._rules.litter.untracked)

    def _is_only_here(self, name: str) -> bool:
        if self._is_litter(name) or rebuildable.is_output_file(name) or self._is_stand_in(name):
            return False
        if matches(name.rpartition("/")[2], self._rules.rebuildable) or matches(
            name, self._rules.rebuildable
        ):
            return False
        path = os.path.join(self._top, name)
        try:
            mode = os.lstat(path).st_mode
            if not stat.S_ISREG(mode):
                return stat.S_ISLNK(mode)  # sockets and pipes hold nothing
            self.compared.append(name)
            return not (self._rules.main and _is_copy(path, self._rules.main / name))
        except (FileNotFoundError, NotADirectoryError):
            return os.path.lexists(path)

    def _is_stand_in(self, name: str) -> bool:
        """A link in place of a rebuildable folder, or of what the main checkout has."""
        try:
            link = os.readlink(os.path.join(self._top, name))
        except OSError:
            return False
        if rebuildable.has_name(name, self._rules.rebuildable):
            return True
        if self._rules.main is None or not os.path.lexists(twin := self._rules.main / name):
            return False
        same_target = os.path.realpath((self._rules.home / name).parent / link) == os.path.realpath(twin)
        return same_target or (twin.is_symlink() and os.readlink(twin) == link)


def _is_copy(path: str, twin: Path) -> bool:
    # A twin that is a link to this very file would be left with nothing.
    return os.path.realpath(twin) != os.path.realpath(path) and filecmp.cmp(path, twin, shallow=False)
