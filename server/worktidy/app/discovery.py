"""Finds the repositories and strays within a scope, opens them, and works in several at once."""

import contextlib
import math
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import TypeVar

from worktidy import agents
from worktidy.app import state_files, strays
from worktidy.app.project import NO_FRONT_END, Context, Project
from worktidy.core import wording
from worktidy.core.errors import BadInput, BadRequest, NoRepository, WorktidyError
from worktidy.core.hints import Note
from worktidy.core.model import Control, Problem
from worktidy.core.value import Value
from worktidy.git import runner
from worktidy.git.checkouts import worktrees
from worktidy.git.repository import discover
from worktidy.scan import settings_files
from worktidy.scan.checkouts import search
from worktidy.scan.checkouts.search import FoundCheckout
from worktidy.system import threads
from worktidy.system.files import fs, macos_privacy, path_identity

T = TypeVar("T")

_USUAL_ROOTS = (
    r"src|sources?|code|dev(eloper|elopment)?|git(hub|lab)?|ghq|"
    r"repos(itories)?|\w*projects?|work(spaces?)?|sites"
)
_USUAL_SUBFOLDERS = ("Documents/GitHub", "Documents/code", "Documents/projects", "go/src")
_LEVELS = 4  # enough for ROOT/host/owner/group/name
_EDITOR_LEVELS = 3  # enough for host/owner/name. Nobody asked for this search, so it must end soon.
_SECONDS_FOR_A_LOCK = 3
_REPOSITORIES_AT_ONCE = 4
_SECONDS_BETWEEN_REPORTS = 0.2


class SearchScope(Value):
    """Where to look for repositories: below one folder, or everywhere."""

    under: Path | None = None

    @classmethod
    def from_options(cls, *, everywhere: bool, under: Path | None) -> "SearchScope | None":
        """Return None if neither option is given, which means the current repository alone."""
        if everywhere and under:
            raise BadRequest.clash("everywhere", "under")
        return cls(under) if everywhere or under else None

    @property
    def option(self) -> str:
        return "under" if self.under else "everywhere"

    def covers(self, path: Path | None) -> bool:
        if path is None:
            return False
        return self.under is None or path_identity.is_within(path, path_identity.real(self.under))

    def refusal(self, part: str, *options: str) -> BadRequest:
        """Return the error for a part of a request that needs one repository. `options` fill in its `{}`."""
        said = f"{part} means something else in each repository, so it cannot go with {{}}"
        return BadRequest(said, *options, self.option)

    def refuse_operation(self, number: str | None) -> None:
        if number is not None:
            raise self.refusal("an operation's number")

    def check(self) -> None:
        """Raise for a bad folder, git or user settings, which would otherwise fail in each repository."""
        if self.under and not os.path.isdir(self.under):
            raise BadInput(f"{self.under} is not a folder")
        runner.version()
        settings_files.load_user_settings()


class RepositorySearch(Value):
    """What one search found. It reads only folders, so a repository in which git hangs does not delay it."""

    roots: Sequence[Path]  # with the strays' root, if there are strays or they have a trash
    stray_folders: Sequence[Path]
    notes: tuple[Note, ...]

    @classmethod
    def run(cls, scope: SearchScope, control: Control) -> "RepositorySearch":
        control.progress("Looking for repositories", 0, 0)
        return cls.among(_checkouts_in(scope, control.cancelled), scope)

    @classmethod
    def among(cls, places: Iterable[FoundCheckout], scope: SearchScope) -> "RepositorySearch":
        """Sort checkouts into repositories, each of which counts once, and strays."""
        scope.check()
        roots: dict[Path, Path] = {}  # by git folder
        orphans: dict[Path, FoundCheckout] = {}
        outside: set[str] = set()
        for place in places:
            if place.is_orphaned:
                if _is_new(place.folder, orphans):
                    orphans[place.folder] = place
            elif _is_new(place.git_dir, roots) and place.git_dir != strays.root():
                if scope.covers(root := _main_folder(place)):
                    roots[place.git_dir] = root
                else:
                    outside.add(str(root))
        folders = _strays(list(orphans.values()), roots)
        of_strays = [strays.root()] if folders or strays.root().exists() else []
        left_out = "some worktrees there were left out, since their repository is elsewhere"
        notes = (Note(f"{left_out}: {wording.short_list(sorted(outside))}"),) if outside else ()
        return cls([*roots.values(), *of_strays], folders, notes)

    def open_all(self, context: Context) -> list[Project]:
        """Open each root that can be read. The strays come last."""
        open_at = partial(open_project, context=context, stray_folders=self.stray_folders, lock_timeout=None)
        projects = (each for _, each in in_each(self.roots, open_at, Control()) if isinstance(each, Project))
        return sorted(projects, key=lambda project: (project.of_strays, project.root))


def projects_below(folder: Path, context: Context) -> list[Project]:
    """Return the repositories that an editor follows for a folder that lies in none."""
    found = RepositorySearch.among(search.checkouts_below(folder, _EDITOR_LEVELS), SearchScope(folder))
    return [project for project in found.open_all(context) if not project.of_strays]


def projects_everywhere(context: Context) -> list[Project]:
    return RepositorySearch.run(SearchScope(), Control()).open_all(context)


def folder_stamp(folder: Path) -> object:
    """Return a value that changes when a repository appears directly in the folder, or leaves it."""
    folders = (each for each in fs.children(folder) if each.is_dir(follow_symlinks=False))
    return {each.name for each in folders if fs.stamp(Path(each, ".git", "HEAD"))}


def open_project(
    root: Path,
    context: Context = NO_FRONT_END,
    stray_folders: Sequence[Path] = (),
    lock_timeout: float | None = _SECONDS_FOR_A_LOCK,
) -> Project:
    """Open a root that a search gave, the strays' too. By default a held lock is soon given up on."""
    if root == strays.root():
        return strays.StraysProject(stray_folders, context, lock_timeout)
    # Git passes over a broken .git, and would answer for whatever repository lies around it.
    with contextlib.suppress(NoRepository):
        repository, expected = discover(root), search.checkout_at(root)
        if expected is None or path_identity.is_same(repository.git_dir, expected.git_dir):
            return Project(repository, context, lock_timeout)
    raise BadInput("git cannot read it as a repository")


def in_each(
    roots: Iterable[Path], work: Callable[[Path], T], control: Control
) -> Iterator[tuple[Path, T | Problem]]:
    """Run `work` for several roots at once, and yield each result when it is ready. The strays come last."""
    roots, strays_root = list(roots), strays.root()
    pool = ThreadPoolExecutor(_REPOSITORIES_AT_ONCE, initializer=threads.SharedReadings().use_in_this_thread)
    pending = {pool.submit(or_problem, r, partial(work, r)): r for r in roots if r != strays_root}
    total = len(pending)
    try:
        while pending and not control.cancelled():
            names = wording.short_list([root.name for root in pending.values()][:_REPOSITORIES_AT_ONCE])
            control.progress(f"Scanning {names}", total - len(pending), total)
            for future in wait(pending, _SECONDS_BETWEEN_REPORTS, FIRST_COMPLETED).done:
                yield pending.pop(future), future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if strays_root in roots and not control.cancelled():
        yield strays_root, or_problem(strays_root, partial(work, strays_root))


def or_problem(root: Path, work: Callable[[], T]) -> T | Problem:
    """Return what `work` returns, or its failure as a problem, so that one repository stops no other."""
    try:
        return work()
    except WorktidyError as error:
        return Problem(root, str(error), hint=next(iter(error.hints), None))
    except OSError as error:
        return Problem(root, wording.cause(error))


def raise_if_cancelled(control: Control) -> None:
    if control.cancelled():
        raise WorktidyError("stopped during the search; nothing was changed")


def require_one_repository(name: str, roots: Sequence[Path]) -> None:
    """Refuse a name that fits an item in more than one repository."""
    if len(roots) > 1:
        places = wording.short_list(sorted(map(str, roots)))
        raise BadInput(f"{name} could mean an item of more than one repository ({places}): give its path")


def strays_among(folders: Iterable[Path]) -> list[Path]:
    """Return those of the folders that are strays, as far as one can tell without a search."""
    found = (search.checkout_at(folder) for folder in folders if fs.is_folder(folder))
    return _strays([each for each in found if each and each.is_orphaned], ())


def _is_new(path: Path, seen: Container[Path]) -> bool:
    return not any(Path(way) in seen for way in path_identity.all_paths_to(path))


def _strays(orphans: Sequence[FoundCheckout], git_dirs: Iterable[Path]) -> list[Path]:
    used = map(search.checkout_at, state_files.known_repositories()) if orphans else ()
    every = [*git_dirs, *(each.git_dir for each in used if each)]
    return list(dict.fromkeys(each.folder for each in orphans if not _was_moved(each, every)))


def _main_folder(place: FoundCheckout) -> Path:
    """Return the main checkout of a checkout's repository, or else its git folder."""
    if not place.entry:
        return place.folder
    beside = search.checkout_at(place.git_dir.parent)
    return beside.folder if beside and beside.git_dir == place.git_dir else place.git_dir


def _checkouts_in(scope: SearchScope, cancelled: Callable[[], bool]) -> Iterator[FoundCheckout]:
    tops = [(scope.under, math.inf)] if scope.under else _code_folders()
    tops += [(folder, _LEVELS) for folder in agents.home_worktree_folders()]
    for folder, levels in tops:
        if scope.covers(top := path_identity.real(folder)):
            yield from search.checkouts_below(top, levels, cancelled)
    yield from filter(None, map(search.checkout_at, filter(scope.covers, state_files.known_repositories())))


def _code_folders() -> list[tuple[Path, float]]:
    """Return the folders that `--everywhere` searches, each with how many levels deep."""
    if (chosen := settings_files.load_user_settings().roots) is not None:
        return [(Path(os.path.expanduser(root)), _LEVELS) for root in chosen]
    home = Path.home()
    usual = sorted(Path(each) for each in fs.children(home) if re.fullmatch(_USUAL_ROOTS, each.name.lower()))
    roots = [*usual, *(home / name for name in _USUAL_SUBFOLDERS)]
    if macos_privacy.is_enforced():
        # The system would ask the user. A repository there is found once worktidy has been used in it.
        roots = [root for root in roots if not macos_privacy.leads_off_limits(root)]
    return [*((root, _LEVELS) for root in roots), (home, 1)]


def _was_moved(orphan: FoundCheckout, git_dirs: list[Path]) -> bool:
    """Return whether an orphan's repository was only moved. That one lists it, and says how to repair it."""
    assert orphan.entry
    for entry in (git_dir / "worktrees" / orphan.entry.name for git_dir in git_dirs):
        if os.path.isdir(entry):
            listed = worktrees.folder_of(entry)
            moved_along = fs.is_inside(orphan.folder, entry.parents[2].parent) and not os.path.lexists(listed)
            is_namesake = listed.name == orphan.folder.name
            if path_identity.is_same(listed, orphan.folder) or (moved_along and is_namesake):
                return True
    return False
