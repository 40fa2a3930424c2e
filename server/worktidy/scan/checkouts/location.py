"""Checks that each worktree is where git says, and finds the folders that git has forgotten."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path

from worktidy import agents
from worktidy.core.facts import Obstacle
from worktidy.core.hints import Hint, ShellHint
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.git.checkouts import index, worktrees
from worktidy.git.checkouts.worktrees import Worktree
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.scan.checkouts.search import is_git_folder
from worktidy.system import processes, threads
from worktidy.system.files import fs, macos_privacy, path_identity

_MAX_DEPTH = 3  # a worktree may be named team/topic/name
_IGNORED_NAMES = {".DS_Store", "Thumbs.db", ".git"}
_MOUNT_POINT = r"/(mnt|media|run/media|Volumes|net)(/|$)"


class Location(Value):
    gone: bool = False
    doubt: Obstacle | None = None  # why it is neither provably in place nor provably deleted


class NearbyFolders:
    """The folders near the repository's worktrees that are not on git's list, and may once have been."""

    def __init__(self, repository: Repository, linked: Sequence[Worktree]) -> None:
        self._repository = repository
        self._linked = linked
        self._listed = {worktree.path for worktree in linked}
        self._seen = set(map(os.fspath, self._listed))
        self._known = path_identity.by_name(worktree.path for worktree in linked)
        self._entry_by_folder: dict[Path, Path] = {}
        root = repository.root
        self.folders = agents.worktree_folders(root)
        usual = (root, root.parent, root / ".worktrees", root / "worktrees", root.parent / "worktrees")
        existing = filter(os.path.isdir, {*usual, *self.folders, *(w.path.parent for w in linked)})
        resolved = map(path_identity.real, existing)
        parents = {each for each in resolved if not macos_privacy.is_off_limits(each)}
        self.include(folder for parent in parents for folder in _with_git_file(parent))
        self._lost = self._find_lost()
        if missing := {path.name for path in self._listed if not os.path.lexists(path)}:
            self._search_for_moved(parents, missing)

    def _find_lost(self) -> list[Path]:
        """Return the untracked folders in the tools' places that hold files, but have lost their `.git`."""
        # A place outside the repository may hold the user's folders, or those of a project of the same name.
        root = self._repository.root
        places = (path_identity.real(each) for each in self.folders if each != root and os.path.isdir(each))
        own = [place for place in places if fs.is_inside(place, root)]
        lost = [folder for place in own for folder in self._lost_under(place, _MAX_DEPTH)]
        if not lost or self._repository.bare:
            return lost
        try:
            tracked = index.tracked(self._repository.git, *{at.relative_to(root).as_posix() for at in own})
        except (GitError, ValueError):
            return []
        return [folder for folder in lost if not any(fs.is_inside(root / name, folder) for name in tracked)]

    def _lost_under(self, parent: Path, depth: int) -> Iterator[Path]:
        for folder in _subfolders(parent):
            if self._is_checkout(folder):
                continue
            if not self._has_project_files(folder) and self._leads_to_checkout(folder, depth):
                yield from self._lost_under(folder, depth - 1)
            elif any(entry.name not in _IGNORED_NAMES for entry in fs.files_under(folder)):
                yield folder

    def _is_checkout(self, folder: Path) -> bool:
        return folder in self._listed or os.path.lexists(folder / ".git") or is_git_folder(folder)

    def _has_project_files(self, folder: Path) -> bool:
        """Return whether the folder has a name that is a file at the top of the main checkout."""
        names = (child.name for child in fs.children(folder) if child.name not in _IGNORED_NAMES)
        return any(os.path.isfile(self._repository.root / name) for name in names)

    def _leads_to_checkout(self, folder: Path, depth: int) -> bool:
        return depth > 0 and any(
            self._is_checkout(sub) or self._has_project_files(sub) or self._leads_to_checkout(sub, depth - 1)
            for sub in _subfolders(folder)
            if sub.name != "node_modules"
        )

    def _search_for_moved(self, parents: Set[Path], names: Set[str]) -> None:
        """Search for missing worktrees one level deeper, and around every process's working folder."""
        for folder in (child.path for each in parents for child in fs.children(each) if os.path.isdir(child)):
            if macos_privacy.leads_off_limits(folder):
                self.include(os.path.join(folder, name) for name in names)
            else:
                self.include(child.path for child in fs.children(folder) if child.name in names)
        occupied = (self._repository.found_from, *map(Path, processes.working_folders().values()))
        around = {folder for place in occupied for folder in (place, *place.parents)}
        # So far away, the same name is no sign: it may be left over from any deleted repository.
        self.include(f for f in around if fs.is_inside(worktrees.entry_of(f) or f, self._repository.git_dir))

    def include(self, folders: Iterable[Path | str]) -> None:
        """Note those of the folders that have a worktree's `.git` file, and are not on git's list."""
        for folder in sorted({os.fspath(folder) for folder in folders} - self._seen):
            self._seen.add(folder)
            if (entry := worktrees.entry_of(folder)) and fs.is_folder(folder):
                path = fs.canonical(Path(folder))
                if not path_identity.find_same(path, self._known):
                    self._known.setdefault(path_identity.fold_name(path.name), []).append(path)
                    self._entry_by_folder[path] = entry

    def leftovers(self) -> list[Path]:
        """Return the folders whose git entry is gone or belongs to another folder, but not moved ones."""
        entries = self._repository.git_dir / "worktrees"
        found = []
        for folder, entry in self._entry_by_folder.items():
            if path_identity.is_same(entry.parent, entries) and _is_gone_or_taken(entry):
                found.append(folder)
        return [*found, *self._lost]

    def locate(self, worktree: Worktree) -> Location:
        """Return whether a worktree is in place, deleted, or in doubt."""
        path = worktree.path
        if worktrees.is_from_another_system(worktree.recorded_path):
            spelled = worktree.recorded_path.removesuffix("/.git")
            return _uncertain(Why.OUT_OF_REACH, f"its path is spelled for another system: {spelled}")
        if path_identity.is_within(self._repository.git_dir, path):
            return _uncertain(Why.HOLDS_REPOSITORY, "the repository itself lies inside it")
        if worktrees.is_in_place(path, worktree.entry):
            return Location()
        if moved := self._moved_to(worktree):
            return _uncertain(Why.MOVED, f"it was moved to {moved}", self._repair_hint(moved))
        try:
            os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return self._locate_missing(path)
        except OSError as error:
            return _uncertain(Why.UNREADABLE, f"it cannot be read: {error.strerror}")
        if not fs.is_folder(path):
            hint = self._repair_hint(Path(os.path.realpath(path)))
            return _uncertain(Why.MOVED, "a link or a file stands in its place", hint)
        points_at = worktrees.entry_of(path)
        if points_at is None and not os.path.lexists(path / ".git"):
            return _uncertain(Why.NOT_THIS_REPOSITORY, "its .git file is missing", self._repair_hint())
        if points_at is None or fs.may_exist(points_at):
            message = f"its .git leads to {points_at or 'another repository'}"
            return _uncertain(Why.NOT_THIS_REPOSITORY, message)
        message = "the project was moved, and this still points at its old place"
        return _uncertain(Why.MOVED, message, self._repair_hint(path))

    def _moved_to(self, worktree: Worktree) -> Path | None:
        for folder, entry in self._entry_by_folder.items():
            is_alike = entry.name == worktree.entry.name and folder.name == worktree.path.name
            moved_with_project = is_alike and not fs.may_exist(entry.parent.parent)
            if moved_with_project or path_identity.is_same(entry, worktree.entry):
                return folder
        return None

    def _locate_missing(self, path: Path) -> Location:
        parent = path.parent
        if fs.is_inside(path, self._repository.root):
            return Location(gone=True)
        if not os.path.isdir(parent):
            message = f"{parent} is missing: unmounted, or in a container? If it was deleted, make it anew"
            # No hint: on an unmounted disk, it would lift the protection.
            return _uncertain(Why.OUT_OF_REACH, message)
        if parent == parent.parent or (re.match(_MOUNT_POINT, str(parent)) and not fs.children(parent)):
            return _uncertain(Why.OUT_OF_REACH, f"{path} is missing: it may be unmounted, or in a container")
        return Location(gone=True)

    def _repair_hint(self, *folder: Path) -> Hint | None:
        """Return the `git worktree repair` hint, or None in a copy of a repository."""
        # There, a repair would take over the original's worktrees.
        for entry in filter(None, (worktrees.entry_of(worktree.path) for worktree in self._linked)):
            if fs.may_exist(entry) and not path_identity.is_within(entry, self._repository.git_dir):
                return None
        return ShellHint.from_words("git", "-C", self._repository.root, "worktree", "repair", *folder)


def may_be_unmounted(missing: Path) -> bool:
    """Return whether a missing folder may be on an unmounted disk or in a container, not deleted."""
    nearest = next((parent for parent in missing.parents if os.path.isdir(parent)), missing)
    is_parent_missing = nearest != missing.parent
    if fs.is_inside(nearest, path_identity.real(Path.home())):
        return is_parent_missing and not fs.children(nearest)  # as a mount point would be
    return is_parent_missing or nearest == nearest.parent or bool(re.match(_MOUNT_POINT, str(nearest)))


def _is_gone_or_taken(entry: Path) -> bool:
    """Return whether git's entry for a worktree is gone, or has a folder that points back at it."""
    if not fs.may_exist(entry):
        return True
    return path_identity.is_same(worktrees.entry_of(worktrees.folder_of(entry)), entry)


def _subfolders(parent: Path) -> list[Path]:
    """Return the subfolders, except hidden ones, which are a tool's own, such as its trash."""
    children = (child for child in fs.children(parent) if not child.name.startswith("."))
    return sorted(Path(child.path) for child in children if fs.is_folder(child.path))


@threads.shared  # every repository in a folder searches that folder
def _with_git_file(parent: Path) -> list[str]:
    return [child.path for child in fs.children(parent) if os.path.isfile(os.path.join(child, ".git"))]


def _uncertain(code: Why, message: str, hint: Hint | None = None) -> Location:
    return Location(doubt=Obstacle(Reason(code, message), hint))
