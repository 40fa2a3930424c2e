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
_NOT_ENTERED = (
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
        if self.entry is None:
            return False
        return not (fs.may_exist(self.git_dir / "HEAD") or os.path.lexists(self.entry))


def checkout_at(folder: Path) -> FoundCheckout | None:
    """Return the checkout or bare repository whose top folder this is, if any."""
    if entry := worktrees.entry_of(folder):
        if entry.parent.name == "worktrees" and not (entry / "objects").is_dir():
            return FoundCheckout(folder, entry.parent.parent, entry)
        return FoundCheckout(folder, entry)
    if os.path.isdir(folder / ".git"):
        return FoundCheckout(folder, path_identity.real(folder / ".git"))
    # Without worktrees, a bare repository is a remote or a mirror, whose branches are other people's.
    is_worked_in = any(os.path.isdir(folder / name) for name in ("worktrees", "worktidy"))
    return FoundCheckout(folder, folder) if is_worked_in and is_git_folder(folder) else None


def is_git_folder(folder: Path) -> bool:
    return os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects")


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
        pending += [(each, levels_left - 1, outer) for each in reversed(_subfolders_to_search(children))]


def foreign_worktrees_in(folder: Path) -> Iterator[FoundCheckout]:
    """Yield the worktrees inside a checkout that a repository outside it still lists."""
    for top in _subfolders_to_search(fs.children(folder)):
        for each in checkouts_below(Path(top), _LEVELS_IN_A_CHECKOUT):
            if not each.entry or path_identity.is_within(each.entry, folder):
                continue
            listed_at = worktrees.folder_of(each.entry) if os.path.isdir(each.entry) else None
            if path_identity.is_same(listed_at, each.folder):
                yield each


def _subfolders_to_search(children: list[os.DirEntry[str]]) -> list[str]:
    """Return the folders to search next, in the order of their names."""
    found = []
    for child in sorted(children, key=lambda child: child.name):
        name = child.name
        if name == ".git" or not child.is_dir(follow_symlinks=False):
            continue
        if not any(row.is_exclusive for row, _ in look_up(name, is_folder=True)):
            # Hidden folders belong to programs, and matter only for the worktrees in them.
            is_hidden = name.startswith(".") and not name.endswith("worktrees")
            found.append(os.path.join(child.path, "worktrees") if is_hidden else child.path)
    return list(filter(fs.is_folder, found))


def _is_skipped(name: str, names: set[str]) -> bool:
    is_mirror = {"HEAD", "objects", "refs"} <= names
    return is_mirror or bool(re.fullmatch(_NOT_ENTERED, name)) or not names.isdisjoint(marks())


def _is_part_of(outer: Path, inner: FoundCheckout) -> bool:
    """Return whether `inner` is a submodule of `outer`, or a fixture among its tracked files."""
    try:
        return bool(index.tracked(Git(outer), inner.folder.relative_to(outer).as_posix()))
    except GitError:
        return not os.path.isdir(inner.folder / ".git")  # which no clone can bring
