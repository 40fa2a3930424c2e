"""The repositories that an editor follows besides its own: those below a folder, or all that are known."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from worktidy.app import strays
from worktidy.app.machine import Reach, Tour
from worktidy.app.project import Project
from worktidy.app.strays import Strays
from worktidy.core.results import Inventory
from worktidy.scan import search
from worktidy.scan.search import GitPlace
from worktidy.scan.watch import Watch
from worktidy.system import fs

_LEVELS = 3  # enough for host/owner/name. Nobody asked for this search, so it must end soon.
Busy = Callable[[], Mapping[Path, str]]


class _Shallow(Tour):
    def _places(self, cancelled: Callable[[], bool]) -> Iterator[GitPlace]:
        assert self.reach.under
        return search.below(self.reach.under, _LEVELS, cancelled)


class _FollowedStrays(Strays):
    """They can be followed like a repository."""

    _watch: Watch | None = None

    def refresh(
        self, changed: Iterable[Path] = (), on_cheap_facts: Callable[[Inventory], None] | None = None
    ) -> Inventory:
        self._watch = Watch((*self.folders, self.store.journals), time.time_ns())
        return self.status()

    def has_changed(self) -> bool:
        return self._watch is None or self._watch.changed()


def below(folder: Path, busy: Busy) -> list[Project]:
    return [each for each in _opened(_Shallow(Reach(folder), _opener(busy))) if not isinstance(each, Strays)]


def everywhere(busy: Busy) -> list[Project]:
    return _opened(Tour(Reach(), _opener(busy)))


def is_strays(root: Path) -> bool:
    return root == strays.root()


def stamp(folder: Path) -> object:
    """It changes when a repository appears directly in the folder, or leaves it. It runs no git."""
    folders = (each for each in fs.children(folder) if each.is_dir(follow_symlinks=False))
    return {each.name for each in folders if fs.stamp(Path(each, ".git", "HEAD"))}


def _opener(busy: Busy) -> Callable[[Path], Project]:
    return lambda root: _FollowedStrays([], busy) if is_strays(root) else Project.open(root, busy=busy)


def _opened(tour: Tour) -> list[Project]:
    found = (each for _, each in tour.each(lambda project: project) if isinstance(each, Project))
    return sorted(found, key=lambda project: (is_strays(project.root), project.root))
