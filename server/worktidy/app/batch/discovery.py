"""Finds every repository within a scope, and the strays among their worktrees."""

import contextlib
import math
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from pathlib import Path

from worktidy import agents
from worktidy.app import strays
from worktidy.app.batch import known_repositories
from worktidy.app.project import Context, Project
from worktidy.core import wording
from worktidy.core.errors import BadInput, BadRequest, NoRepository
from worktidy.core.hints import Note
from worktidy.core.model import Control
from worktidy.core.value import Value
from worktidy.git import runner
from worktidy.git.checkouts import worktrees
from worktidy.git.repository import discover
from worktidy.scan import settings_files
from worktidy.scan.checkouts import search
from worktidy.scan.checkouts.search import FoundCheckout
from worktidy.system.files import fs, macos_privacy, path_identity

_USUAL_ROOTS = re.compile(
    r"src|sources?|code|dev(eloper|elopment)?|git(hub|lab)?|ghq|"
    r"repos(itories)?|\w*projects?|work(spaces?)?|sites"
)
_USUAL_SUBFOLDERS = ("Documents/GitHub", "Documents/code", "Documents/projects", "go/src")
_LEVELS = 4  # enough for ROOT/host/owner/group/name
_SECONDS_FOR_A_LOCK = 3


class SearchScope(Value):
    """Where to look for repositories: below one folder, or everywhere."""

    under: Path | None = None

    @classmethod
    def from_options(cls, *, everywhere: bool, under: Path | None) -> "SearchScope | None":
        """Return None if neither option is given, which means the current repository alone."""
        if everywhere and under:
            raise BadRequest("{} and {} cannot be used together: give one, not both", "everywhere", "under")
        return cls(under) if everywhere or under else None

    def covers(self, path: Path) -> bool:
        return self.under is None or path_identity.is_within(path, path_identity.real(self.under))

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


def open_project(
    root: Path,
    context: Context,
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


def strays_among(folders: Iterable[Path]) -> list[Path]:
    """Return those of the folders that are strays, as far as one can tell without a search."""
    found = (search.checkout_at(folder) for folder in folders if fs.is_folder(folder))
    return _strays([each for each in found if each and each.is_orphaned], ())


def _is_new(path: Path, seen: Container[Path]) -> bool:
    return not any(Path(way) in seen for way in path_identity.all_paths_to(path))


def _strays(orphans: Sequence[FoundCheckout], git_dirs: Iterable[Path]) -> list[Path]:
    used = map(search.checkout_at, known_repositories.repositories()) if orphans else ()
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
    yield from filter(None, map(search.checkout_at, filter(scope.covers, known_repositories.repositories())))


def _code_folders() -> list[tuple[Path, float]]:
    """Return the folders that `--everywhere` searches, each with how many levels deep."""
    if (chosen := settings_files.load_user_settings().roots) is not None:
        return [(Path(os.path.expanduser(root)), _LEVELS) for root in chosen]
    home = Path.home()
    usual = sorted(
        Path(child.path) for child in fs.children(home) if _USUAL_ROOTS.fullmatch(child.name.lower())
    )
    deeper = (home / name for name in _USUAL_SUBFOLDERS)
    # macOS would ask the user. A repository there is found once worktidy has been used in it.
    unasked = (
        root
        for root in (*usual, *deeper)
        if not (macos_privacy.is_enforced() and macos_privacy.leads_off_limits(root))
    )
    return [*((root, _LEVELS) for root in unasked), (home, 1)]


def _was_moved(orphan: FoundCheckout, git_dirs: list[Path]) -> bool:
    """Return whether an orphan's repository was only moved. That one lists it, and says how to repair it."""
    assert orphan.entry
    for entry in (git_dir / "worktrees" / orphan.entry.name for git_dir in git_dirs):
        if os.path.isdir(entry):
            listed = worktrees.folder_of(entry)
            moved_along = fs.is_inside(orphan.folder, entry.parents[2].parent) and not os.path.lexists(listed)
            if path_identity.is_same(listed, orphan.folder) or (
                moved_along and listed.name == orphan.folder.name
            ):
                return True
    return False
