"""Finds the folders in an agent tool's worktree folder that lost both their .git file and git's entry."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from worktidy.git.checkouts import index
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.system.files import fs, path_identity

_MAX_DEPTH = 3  # a worktree may be named team/topic/name
_IGNORED_NAMES = {".DS_Store", "Thumbs.db", ".git"}


def find_lost_folders(
    repository: Repository, places: Iterable[Path], worktrees: Collection[Path]
) -> list[Path]:
    """Return the lost folders under `places`, except those with tracked files."""
    # A place outside the repository may hold the user's folders, or those of a project with the same name.
    root = repository.root
    own = [place for place in places if place != root and fs.is_inside(path_identity.real(place), root)]
    search = _Search(root, worktrees)
    lost = [folder for place in own for folder in search.under(path_identity.real(place), _MAX_DEPTH)]
    if not lost or repository.bare:
        return lost
    try:
        tracked = index.tracked(
            repository.git, *{path_identity.real(place).relative_to(root).as_posix() for place in own}
        )
    except (GitError, ValueError):
        return []
    return [folder for folder in lost if not any(fs.is_inside(root / name, folder) for name in tracked)]


class _Search:
    def __init__(self, root: Path, worktrees: Collection[Path]) -> None:
        self._root = root
        self._worktrees = worktrees

    def under(self, parent: Path, depth: int) -> Iterator[Path]:
        for folder in _subfolders(parent):
            if self._is_checkout(folder):
                continue
            if not self._has_project_files(folder) and self._leads_to_checkout(folder, depth):
                yield from self.under(folder, depth - 1)
            elif any(
                not e.is_dir(follow_symlinks=False) and e.name not in _IGNORED_NAMES for e in fs.walk(folder)
            ):
                yield folder

    def _is_checkout(self, folder: Path) -> bool:
        return folder in self._worktrees or os.path.lexists(folder / ".git") or _is_git_folder(folder)

    def _has_project_files(self, folder: Path) -> bool:
        """Return whether the folder has a name that is a file at the top of the main checkout."""
        names = (child.name for child in fs.children(folder) if child.name not in _IGNORED_NAMES)
        return any(os.path.isfile(self._root / name) for name in names)

    def _leads_to_checkout(self, folder: Path, depth: int) -> bool:
        return depth > 0 and any(
            self._is_checkout(child)
            or self._has_project_files(child)
            or self._leads_to_checkout(child, depth - 1)
            for child in _subfolders(folder)
            if child.name != "node_modules"
        )


def _subfolders(parent: Path) -> list[Path]:
    """Return the subfolders, except hidden ones, which are a tool's own, such as its trash."""
    children = (child for child in fs.children(parent) if not child.name.startswith("."))
    return sorted(Path(child.path) for child in children if fs.is_folder(child.path))


def _is_git_folder(folder: Path) -> bool:
    return os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects")
