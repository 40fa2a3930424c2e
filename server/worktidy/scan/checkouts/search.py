"""Finds repositories and linked worktrees below folders. It runs git only for one checkout inside another."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from worktidy.core.value import Value
from worktidy.git.checkouts import index, worktrees
from worktidy.git.runner import Git, GitError
from worktidy.scan.files.tool_lookup import look_up, marks
from worktidy.system.files import fs, path_identity

_LEVELS_IN_A_CHECKOUT = 3  # one may hold clones of others, but not deep among its sources
# These hold other people's code or no code at all, unless they are checkouts themselves.
_NOT_ENTERED = re.compile(
    r"vendor|third[_-]party|_?deps|(site|dist)-packages|Pods|Carthage|bower_components|target|build"
    r"|Library|AppData"
)


class FoundCheckout(Value):
    folder: Path
    git_dir: Path  # the repository's common git folder, which may be gone
    entry: Path | None = None  # of a linked worktree

    @property
    def root(self) -> Path:
        """Return the root of its repository, as far as the git folder's path tells."""
        return self.git_dir.parent if self.git_dir.name == ".git" else self.git_dir

    @property
    def is_orphaned(self) -> bool:
        """Return whether it is a worktree whose repository is provably gone, and not merely unreadable."""
        try:
            os.stat(self.git_dir / "HEAD")
        except OSError as error:
            is_missing = isinstance(error, FileNotFoundError | NotADirectoryError)
            return is_missing and self.entry is not None and not os.path.lexists(self.entry)
        return False


def checkout_at(folder: Path) -> FoundCheckout | None:
    """Return the checkout or bare repository whose top folder this is, if any."""
    if entry := worktrees.entry_of(folder):
        if entry.parent.name == "worktrees" and not (entry / "objects").is_dir():
            return FoundCheckout(folder, entry.parent.parent, entry)
        return FoundCheckout(folder, entry)
    if os.path.isdir(folder / ".git"):
        return FoundCheckout(folder, path_identity.real(folder / ".git"))
    # Without worktrees, a bare repository is a remote or a mirror, whose branches are other people's.
    is_bare = os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects")
    is_worked_in = is_bare and any(os.path.isdir(folder / name) for name in ("worktrees", "worktidy"))
    return FoundCheckout(folder, folder) if is_worked_in else None


def checkouts_below(
    top: Path, levels: float, cancelled: Callable[[], bool] = bool
) -> Iterator[FoundCheckout]:
    """Yield the checkouts up to `levels` below `top`, which must be resolved. No link is followed."""
    around = next((parent for parent in top.parents if os.path.lexists(parent / ".git")), None)
    pending = [(os.fspath(top), levels, around)]
    while pending and not cancelled():
        folder, levels_left, outer = pending.pop()
        # macOS asks before a program may list some folders. Nobody who names a home means Library.
        is_unlisted = levels_left <= 0 or (os.path.basename(folder) == "Library" and folder != os.fspath(top))
        children = [] if is_unlisted else fs.children(folder)
        names = {child.name for child in children}
        found = checkout_at(Path(folder)) if is_unlisted or ".git" in names or "HEAD" in names else None
        if found:
            if outer and found.folder != top and not found.entry and _is_part_of(outer, found):
                continue
            yield found
            if found.entry or found.git_dir == found.folder:
                continue
            outer, levels_left = found.folder, min(levels_left, _LEVELS_IN_A_CHECKOUT)
        elif folder != os.fspath(top) and _is_skipped(os.path.basename(folder), names):
            continue
        folders = [child for child in children if child.is_dir(follow_symlinks=False)]
        subfolders = filter(
            None, map(_folder_to_search, sorted(folders, key=lambda child: child.name, reverse=True))
        )
        pending += [(subfolder, levels_left - 1, outer) for subfolder in subfolders]


def foreign_worktrees_in(folder: Path) -> list[FoundCheckout]:
    """Return the worktrees inside a checkout that a repository outside it still lists."""
    subfolders = (
        _folder_to_search(child) for child in fs.children(folder) if child.is_dir(follow_symlinks=False)
    )
    found = (
        each
        for subfolder in subfolders
        if subfolder
        for each in checkouts_below(Path(subfolder), _LEVELS_IN_A_CHECKOUT)
    )
    return [
        each
        for each in found
        if each.entry
        and not path_identity.is_within(each.entry, folder)
        and _entry_points_to(each.entry, each.folder)
    ]


def _entry_points_to(entry: Path, folder: Path) -> bool:
    return os.path.isdir(entry) and path_identity.is_same(worktrees.folder_of(entry), folder)


def _folder_to_search(child: os.DirEntry[str]) -> str | None:
    """Return the folder to search next for this entry, or None to skip it."""
    # Hidden folders belong to programs, and matter only for the worktrees in them.
    name = child.name
    if name == ".git" or any(row.is_exclusive for row, _ in look_up(name, is_folder=True)):
        return None
    subfolder = child.path
    if name.startswith(".") and not name.endswith("worktrees"):
        subfolder = os.path.join(subfolder, "worktrees")
    return subfolder if fs.is_folder(subfolder) else None


def _is_skipped(name: str, names: set[str]) -> bool:
    is_git_folder = {"HEAD", "objects", "refs"} <= names
    return is_git_folder or bool(_NOT_ENTERED.fullmatch(name)) or not names.isdisjoint(marks())


def _is_part_of(outer: Path, inner: FoundCheckout) -> bool:
    """Return whether `inner` is a submodule of `outer`, or a fixture among its tracked files."""
    try:
        return bool(index.tracked(Git(outer), inner.folder.relative_to(outer).as_posix()))
    except GitError:
        return not os.path.isdir(inner.folder / ".git")  # which no clone can bring
