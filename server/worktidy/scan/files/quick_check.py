"""The quick check of the files that git does not track.

It walks no dependencies, and only the top of a build's output.
"""

import contextlib
import functools
import os
from collections import deque
from collections.abc import Iterable

from worktidy.git.checkouts import index
from worktidy.git.checkouts.index import Status
from worktidy.git.runner import Git
from worktidy.scan.files import origins, shapes
from worktidy.scan.files.duplicates import Copies
from worktidy.scan.files.origins import Explainer, ToolFolder, is_source
from worktidy.scan.files.rules import FileRules
from worktidy.scan.files.tool_lookup import Purpose, ancestors, folders_of, matches
from worktidy.system.files import fs

_MAX_FILES = 5000  # more would not change the verdict
_MAX_COMPARED = 200  # nor would a copy among so much work
_FOLDERS_OPENED = {Purpose.BUILD: 24, Purpose.INCIDENTAL: 100}  # of others, only the top
_NAMES_READ = 500  # in each folder below the top
_TIMES_READ = {Purpose.BUILD: 32, Purpose.CACHE: 1}  # of the files in each folder
_PACKAGE_FOLDERS = ("src", "checkouts")


class QuickCheck:
    """Finds the work among untracked and ignored files. Names are relative to the checkout, with "/"."""

    def __init__(self, git: Git, rules: FileRules, listed: Status) -> None:
        self._git, self._rules = git, rules
        self._top = os.fspath(git.folder)
        self._ignored_folders = {name[:-1] for name in listed.ignored if name.endswith("/")}
        self._listings: dict[str, dict[str, os.DirEntry[str]]] = {}
        self._owners: dict[str, ToolFolder | None] = {"": None}
        self._unignored = folders_of(listed.untracked)
        self._work_count = 0
        self.copies = Copies(git, rules, from_memory=True)
        self._explainer = Explainer(
            rules, self.copies, self._path, self._members, self._unignored.__contains__, self._holds_sources
        )
        self.untracked: list[str] = []
        self.ignored: list[str] = []
        self.repositories: list[str] = []
        self.outputs: list[str] = []
        self.excused: list[str] = []  # not work only because the repository's `litter` says so
        self.built_at = 0.0
        self.is_cut_short = False
        for name in listed.untracked:
            if name.endswith("/"):
                self._add_repository(name[:-1])
            else:
                self._add_file(name, is_ignored=False)
        for name in listed.ignored:
            if name.endswith("/"):
                self._walk(name[:-1])
            else:
                self._add_file(name, is_ignored=True)

    def edits_among(self, names: Iterable[str]) -> list[str]:
        """Return those of the changed tracked files whose change is work."""
        edits: list[str] = []
        for name in names:
            compare = len(edits) < _MAX_COMPARED
            if not self._explainer.explains_edit(name, compare=compare) and not self._is_excused(name):
                edits.append(name)
        return edits

    def _path(self, name: str) -> str:
        return f"{self._top}/{name}"

    def _members(self, folder: str) -> dict[str, os.DirEntry[str]]:
        if folder not in self._listings:
            # Not `fs.children`: a folder that cannot be listed must not pass as empty.
            with os.scandir(self._path(folder)) as entries:
                self._listings[folder] = {entry.name: entry for entry in entries}
        return self._listings[folder]

    def _is_ignored(self, name: str) -> bool:
        return name in self._ignored_folders or not self._ignored_folders.isdisjoint(ancestors(name))

    def _holds_sources(self, folder: str) -> bool:
        return not self._is_ignored(folder) and folder in self._source_folders

    @functools.cached_property
    def _source_folders(self) -> set[str]:
        return folders_of(filter(is_source, index.tracked(self._git)))

    def _owner_above(self, name: str) -> ToolFolder | None:
        outer = self._owner(name.rpartition("/")[0])
        return outer if outer and outer.covers(name) else None

    def _owner(self, folder: str) -> ToolFolder | None:
        """Return the tool's folder that this folder is or lies in, if any."""
        if folder not in self._owners:
            outer = self._owner_above(folder)
            found = self._owners[folder] = outer or self._explainer.tool_folder(folder)
            if found and not outer:
                self._check_tool_folder(found)
        return self._owners[folder]

    def _add_file(self, name: str, *, is_ignored: bool) -> None:
        owner = self._owner_above(name)
        is_precious = owner is not None and owner.is_precious(name)
        if owner and not is_precious and (is_ignored or self._is_of_its_tool(owner, name)):
            return
        if owner and owner.purpose is Purpose.DEPENDENCIES and name.rpartition("/")[0] != owner.name:
            return  # packages bring such files along
        try:
            status = os.lstat(self._path(name))
        except (FileNotFoundError, NotADirectoryError):
            return
        if owner and is_precious:
            is_explained = self._explainer.explains_precious(owner, name, status)
        else:
            compare = self._work_count < _MAX_COMPARED
            is_explained = self._explainer.explains(name, status, is_ignored=is_ignored, compare=compare)
        if is_explained and shapes.shows_activity(name):
            self.built_at = max(self.built_at, status.st_mtime)
        if not is_explained and not self._is_excused(name):
            self._work_count += 1
            (self.ignored if is_ignored else self.untracked).append(name)

    def _is_of_its_tool(self, owner: ToolFolder, name: str) -> bool:
        """Return whether a file that git does not ignore is what the tool writes in this folder."""
        if owner.purpose in (Purpose.DEPENDENCIES, Purpose.INCIDENTAL) or owner.is_in_own_subfolder(name):
            return True
        try:
            return shapes.is_log(name) or owner.is_of_a_written_type(
                name, shapes.first_bytes(self._path(name))
            )
        except OSError:
            return False

    def _is_excused(self, name: str) -> bool:
        if is_excused := matches(name, self._rules.litter.by_repository):
            self.excused.append(name)
        return is_excused

    def _walk(self, start: str) -> None:
        pending = [start]
        while pending:
            name = pending.pop()
            if self._rules.home / name in self._rules.inner:
                continue
            if origins.is_repository(self._path(name)):
                self._add_repository(name)
            elif len(self.ignored) >= _MAX_FILES:
                self.is_cut_short = True
            elif not self._owner(name):
                members = [f"{name}/{member}" for member in sorted(self._members(name))]
                folders = dict.fromkeys(m for m in reversed(members) if fs.is_folder(self._path(m)))
                pending += folders
                for member in members:
                    if member not in folders:
                        self._add_file(member, is_ignored=True)

    def _check_tool_folder(self, owner: ToolFolder) -> None:
        """Search the top of a tool's folder for a person's files, and note when the tool last wrote."""
        if self._explainer.is_shared(owner.name):
            self.ignored.append(owner.name)
            return
        if owner.output:
            self.outputs.append(owner.name)
        pending = deque([owner.name])
        for _ in range(_FOLDERS_OPENED.get(owner.purpose, 1)):
            if pending:
                pending += self._check_folder(pending.popleft(), owner)

    def _check_folder(self, folder: str, owner: ToolFolder) -> list[str]:
        """Check one folder inside a tool's folder, and return the subfolders to check next."""
        is_top = folder == owner.name
        entries = list(self._members(folder).values()) if is_top else fs.children(self._path(folder))
        if not is_top:
            del entries[_NAMES_READ:]
        self._note_times(folder, entries, owner)
        is_ignored = self._is_ignored(folder)  # otherwise git has listed its members
        if is_ignored:
            self._owners[folder] = owner
        below = []
        for entry in entries:
            name = f"{folder}/{entry.name}"
            if not entry.is_dir(follow_symlinks=False):
                if is_ignored:
                    self._add_file(name, is_ignored=True)
            elif not owner.covers(name):
                if is_ignored:
                    self._walk(name)
            elif origins.is_repository(entry.path):
                self._add_repository(name)
            else:
                below.append(name)
                if is_top and (entry.name in _PACKAGE_FOLDERS or entry.name[0] == "@"):
                    self._add_checkouts_in(name)
        if owner.purpose not in _FOLDERS_OPENED:
            return []
        return sorted(name for name in below if not shapes.is_among_samples(f"{name[len(owner.name) :]}/"))

    def _add_checkouts_in(self, folder: str) -> None:
        for entry in fs.children(self._path(folder)):
            if not entry.is_symlink() and origins.is_repository(entry.path):
                self._add_repository(f"{folder}/{entry.name}")

    def _note_times(self, folder: str, entries: list[os.DirEntry[str]], owner: ToolFolder) -> None:
        if owner.purpose is not Purpose.INCIDENTAL:
            self.built_at = max(self.built_at, fs.modified_at(self._path(folder)) or 0)
            for entry in entries[: _TIMES_READ.get(owner.purpose, 0)]:
                with contextlib.suppress(OSError):
                    self.built_at = max(self.built_at, entry.stat(follow_symlinks=False).st_mtime)

    def _add_repository(self, name: str) -> None:
        if self._rules.home / name not in self._rules.inner and name not in self.repositories:
            self.repositories.append(name)
