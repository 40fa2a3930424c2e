"""Finds repositories and linked worktrees below folders. It runs git only for one checkout inside another."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from worktidy.core.value import Value
from worktidy.git import index, worktrees
from worktidy.git.runner import Git, GitError
from worktidy.scan.files.names import look_up, marks
from worktidy.system import fs, spelling

_LEVELS_IN_A_CHECKOUT = 3  # one may hold clones of others, but not deep among its sources
# These hold other people's code or no code at all, unless they are checkouts themselves.
_NOT_ENTERED = re.compile(
    r"vendor|third[_-]party|_?deps|(site|dist)-packages|Pods|Carthage|bower_components|target|build"
    r"|Library|AppData"
)


class GitPlace(Value):
    folder: Path
    git_dir: Path  # the one that all of its repository's worktrees share; it may be gone
    entry: Path | None = None  # of a linked worktree

    @property
    def root(self) -> Path:
        """Of its repository, as far as the path tells."""
        return self.git_dir.parent if self.git_dir.name == ".git" else self.git_dir

    @property
    def is_orphaned(self) -> bool:
        """Only a worktree whose repository is provably not there: one that cannot be read may be."""
        try:
            os.stat(self.git_dir / "HEAD")
        except OSError as error:
            is_missing = isinstance(error, FileNotFoundError | NotADirectoryError)
            return is_missing and self.entry is not None and not os.path.lexists(self.entry)
        return False


def at(folder: Path) -> GitPlace | None:
    """The checkout or bare repository whose top this folder is."""
    if entry := worktrees.entry_of(folder):
        if entry.parent.name == "worktrees" and not (entry / "objects").is_dir():
            return GitPlace(folder, entry.parent.parent, entry)
        return GitPlace(folder, entry)
    if os.path.isdir(folder / ".git"):
        return GitPlace(folder, spelling.real(folder / ".git"))
    # Without worktrees, a bare repository is a remote or a mirror, whose branches are other people's.
    is_bare = os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects")
    is_worked_in = is_bare and any(os.path.isdir(folder / name) for name in ("worktrees", "worktidy"))
    return GitPlace(folder, folder) if is_worked_in else None


def below(top: Path, levels: float, cancelled: Callable[[], bool] = bool) -> Iterator[GitPlace]:
    """`top` has its links resolved, and no link below it is followed."""
    around = next((parent for parent in top.parents if os.path.lexists(parent / ".git")), None)
    pending = [(os.fspath(top), levels, around)]
    while pending and not cancelled():
        folder, left, outer = pending.pop()
        # macOS asks before a program may list some folders. Nobody who names a home means Library.
        is_shut = left <= 0 or (os.path.basename(folder) == "Library" and folder != os.fspath(top))
        children = [] if is_shut else fs.children(folder)
        names = {child.name for child in children}
        found = at(Path(folder)) if is_shut or ".git" in names or "HEAD" in names else None
        if found:
            if outer and found.folder != top and not found.entry and _is_part_of(outer, found):
                continue
            yield found
            if found.entry or found.git_dir == found.folder:
                continue
            outer, left = found.folder, min(left, _LEVELS_IN_A_CHECKOUT)
        elif folder != os.fspath(top) and _is_not_the_users(os.path.basename(folder), names):
            continue
        folders = [child for child in children if child.is_dir(follow_symlinks=False)]
        ways = filter(None, map(_way_on, sorted(folders, key=lambda child: child.name, reverse=True)))
        pending += [(way, left - 1, outer) for way in ways]


def guests_in(folder: Path) -> list[GitPlace]:
    """The worktrees inside a checkout that a repository outside it still has."""
    ways = (_way_on(child) for child in fs.children(folder) if child.is_dir(follow_symlinks=False))
    found = (each for way in ways if way for each in below(Path(way), _LEVELS_IN_A_CHECKOUT))
    return [
        each
        for each in found
        if each.entry and not spelling.within(each.entry, folder) and _lists(each.entry, each.folder)
    ]


def _lists(entry: Path, folder: Path) -> bool:
    return os.path.isdir(entry) and spelling.same(worktrees.folder_of(entry), folder)


def _way_on(child: os.DirEntry[str]) -> str | None:
    """Hidden folders are programs' own, and of interest only for the worktrees that they keep."""
    name = child.name
    if name == ".git" or any(row.is_exclusive for row, _ in look_up(name, is_folder=True)):
        return None
    way = child.path
    if name.startswith(".") and not name.endswith("worktrees"):
        way = os.path.join(way, "worktrees")
    return way if fs.is_folder(way) else None


def _is_not_the_users(name: str, names: set[str]) -> bool:
    is_git_folder = {"HEAD", "objects", "refs"} <= names
    return is_git_folder or bool(_NOT_ENTERED.fullmatch(name)) or not names.isdisjoint(marks())


def _is_part_of(outer: Path, inner: GitPlace) -> bool:
    """A submodule, or a fixture among the outer checkout's tracked files."""
    try:
        return bool(index.tracked(Git(outer), inner.folder.relative_to(outer).as_posix()))
    except GitError:
        return not os.path.isdir(inner.folder / ".git")  # which no clone can bring
