"""Every repository within reach, and the strays among their worktrees."""

import math
import os
import queue
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from worktidy import agents
from worktidy.app import known, strays
from worktidy.app.project import Project
from worktidy.app.several import guarded as guarded
from worktidy.app.status import ShowStatus
from worktidy.app.strays import Strays
from worktidy.core import wording
from worktidy.core.errors import BadInput, BadRequest, NoRepository, WorktidyError
from worktidy.core.model import Control, Problem
from worktidy.core.results import Inventory
from worktidy.core.value import Value
from worktidy.git import runner, worktrees
from worktidy.scan import search, settings_files
from worktidy.scan.search import GitPlace
from worktidy.system import fs, occupants, privacy, spelling

T = TypeVar("T")
Opener = Callable[[Path], Project]

_USUAL_ROOTS = re.compile(
    r"src|sources?|code|dev(eloper|elopment)?|git(hub|lab)?|ghq|"
    r"repos(itories)?|\w*projects?|work(spaces?)?|sites"
)
_USUAL_SUBFOLDERS = ("Documents/GitHub", "Documents/code", "Documents/projects", "go/src")
_LEVELS = 4  # enough for ROOT/host/owner/group/name
_AT_ONCE = 4
_SECONDS_FOR_A_LOCK = 3
_UNWATCHED = Control()
_strays_seen: dict[Path, None] = {}  # by this process, so that `project_at` needs no search of its own


class Reach(Value):
    under: Path | None = None  # None for everywhere

    @classmethod
    def of(cls, everywhere: bool, under: Path | None) -> "Reach":
        if everywhere and under:
            raise BadRequest("{} and {} cannot be used together: give one, not both", "everywhere", "under")
        return cls(under)

    def covers(self, path: Path) -> bool:
        return self.under is None or spelling.within(path, spelling.real(self.under))


def project_at(root: Path, busy: Callable[[], Mapping[Path, str]] = dict) -> Project:
    """For any root that a tour gave, the strays' too."""
    is_strays = root == strays.root()
    project = Strays(list(_strays_seen), busy) if is_strays else Project.open(root, busy=busy)
    project.patience = _SECONDS_FOR_A_LOCK
    if not is_strays:  # a stray holds work, and never expires
        project.start_expiry = project.expire_in_background
    return project


def strays_among(folders: Iterable[Path]) -> list[Path]:
    """Those that are strays, as far as one can tell without a search."""
    found = (search.at(folder) for folder in folders if fs.is_folder(folder))
    return _strays([each for each in found if each and each.is_orphaned], ())


def _is_new(path: Path, seen: Container[Path]) -> bool:
    return not any(Path(way) in seen for way in spelling.spellings(path))


def _strays(orphans: Sequence[GitPlace], git_dirs: Iterable[Path]) -> list[Path]:
    used = map(search.at, known.repositories()) if orphans else ()
    every = [*git_dirs, *(each.git_dir for each in used if each)]
    folders = dict.fromkeys(each.folder for each in orphans if not _was_moved(each, every))
    _strays_seen.update(folders)
    return list(folders)


def inventories(
    reach: Reach, open: Opener = project_at, *, sizes: bool = False, control: Control = _UNWATCHED
) -> Iterator[Inventory | Problem]:
    """Each repository as it is ready. The strays, if there are any, come last."""
    for _, found in Tour(reach, open).each(ShowStatus(sizes).begin, control):
        if isinstance(found, Problem) or not found.of_strays or found.items or found.problems:
            yield found


@dataclass
class Tour:
    """One search, with some work done in each repository that it finds."""

    reach: Reach
    open: Opener = project_at
    outside: set[Path] = field(default_factory=set)  # repositories out of reach, with worktrees within it

    def __post_init__(self) -> None:
        if self.reach.under and not os.path.isdir(self.reach.under):
            raise BadInput(f"{self.reach.under} is not a folder")
        runner.version()
        settings_files.own()  # a fault in them is one error, and not one for each repository

    def each(
        self, work: Callable[[Project], T], control: Control = _UNWATCHED
    ) -> Iterator[tuple[Path, T | Problem]]:
        """By root, as they end. One that fails is a problem, and a slow one keeps no other waiting."""
        ended: queue.SimpleQueue[tuple[Path, T | Problem | BaseException]] = queue.SimpleQueue()
        running: dict[Path, None] = {}
        orphans: list[GitPlace] = []
        git_dirs: dict[Path, None] = {}
        done = 0
        pool = ThreadPoolExecutor(_AT_ONCE, initializer=occupants.SharedTable().use_in_this_thread)

        def attempt(found: GitPlace) -> None:
            root = found.folder
            try:
                project = self._opened(found)
                root = project.root
                ended.put((root, guarded(root, partial(work, project))))
            except (WorktidyError, OSError) as error:
                ended.put((root, Problem(root, wording.cause(error))))
            except BaseException as error:
                ended.put((root, error))
            finally:
                del running[found.folder]

        def take(wait: bool) -> Iterator[tuple[Path, T | Problem]]:
            nonlocal done
            while done < len(git_dirs) and not control.cancelled() and (wait or not ended.empty()):
                names = wording.listing([folder.name for folder in list(running)])
                control.progress(f"Scanning {names}", done, len(git_dirs))
                try:
                    root, result = ended.get(timeout=0.2)
                except queue.Empty:
                    continue
                done += 1
                if isinstance(result, BaseException):
                    raise result
                yield root, result

        try:
            control.progress("Looking for repositories", 0, 0)
            for found in self._places(control.cancelled):
                if found.is_orphaned:
                    orphans += [found] * _is_new(found.folder, {each.folder for each in orphans})
                elif _is_new(found.git_dir, git_dirs) and (main := self._main_of(found)):
                    git_dirs[found.git_dir] = running[main.folder] = None
                    pool.submit(attempt, main)
                yield from take(wait=False)
            yield from take(wait=True)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if not control.cancelled():
            folders = _strays(orphans, git_dirs)
            if folders or strays.root().exists():
                yield strays.root(), guarded(strays.root(), lambda: work(self._strays_at(folders)))

    def _strays_at(self, folders: Sequence[Path]) -> Project:
        project = self.open(strays.root())
        assert isinstance(project, Strays)
        project.folders = folders  # an earlier tour may have reached further
        return project

    def _opened(self, found: GitPlace) -> Project:
        """Git passes over a broken .git, and would answer for whatever repository lies around it."""
        try:
            project = self.open(found.folder)
            if spelling.same(project.git_dir, found.git_dir):
                return project
        except NoRepository:
            pass
        raise BadInput("git cannot read it as a repository")

    def _main_of(self, found: GitPlace) -> GitPlace | None:
        if found.entry:
            beside = search.at(found.git_dir.parent)
            is_main = beside and beside.git_dir == found.git_dir
            found = beside if beside and is_main else GitPlace(found.git_dir, found.git_dir)
        if not self.reach.covers(found.folder):
            self.outside.add(found.folder)
            return None
        return None if found.git_dir == strays.root() else found

    def _places(self, cancelled: Callable[[], bool]) -> Iterator[GitPlace]:
        under = self.reach.under
        places = [(under, math.inf)] if under else _roots()
        places += [(folder, _LEVELS) for folder in agents.home_worktree_folders()]
        for folder, levels in places:
            if self.reach.covers(top := spelling.real(folder)):
                yield from search.below(top, levels, cancelled)
        yield from filter(None, map(search.at, filter(self.reach.covers, known.repositories())))


def _roots() -> list[tuple[Path, float]]:
    if (chosen := settings_files.own().roots) is not None:
        return [(Path(os.path.expanduser(root)), _LEVELS) for root in chosen]
    home = Path.home()
    usual = sorted(
        Path(child.path) for child in fs.children(home) if _USUAL_ROOTS.fullmatch(child.name.lower())
    )
    deeper = (home / name for name in _USUAL_SUBFOLDERS)
    # macOS would ask the user. A repository there is found once worktidy has been used in it.
    unasked = (
        root for root in (*usual, *deeper) if not (privacy.asks_first() and privacy.leads_off_limits(root))
    )
    return [*((root, _LEVELS) for root in unasked), (home, 1)]


def _was_moved(orphan: GitPlace, git_dirs: list[Path]) -> bool:
    """Whether its repository lives on in another place. That one lists it, and says how to repair it."""
    assert orphan.entry
    for entry in (git_dir / "worktrees" / orphan.entry.name for git_dir in git_dirs):
        if os.path.isdir(entry):
            listed = worktrees.folder_of(entry)
            moved_along = fs.inside(orphan.folder, entry.parents[2].parent) and not os.path.lexists(listed)
            if spelling.same(listed, orphan.folder) or (moved_along and listed.name == orphan.folder.name):
                return True
    return False
