"""The deep sort: the kind of every file, just before bytes are destroyed. What it cannot prove, it saves."""

import errno
import functools
import os
import stat
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from worktidy.core.files import FileKind, Output, SortedFile
from worktidy.core.value import Value
from worktidy.git.runner import Git
from worktidy.scan.files import nested, shapes, tracked
from worktidy.scan.files.copies import Copies
from worktidy.scan.files.explaining import USERS_TOOL, Explainer, ToolFolder
from worktidy.scan.files.installs import Install
from worktidy.scan.files.names import Purpose, any_among
from worktidy.scan.files.rules import Rules
from worktidy.scan.files.tracked import GitView
from worktidy.system import fs, storage

_LISTINGS_KEPT = 256


def sort_files(
    git: Git, entry: Path, rules: Rules, under: str = "", folder: Path | None = None
) -> Iterator[SortedFile]:
    """Every entry of a worktree, in place or in the trash, with folders before their members.

    `under` limits it to one folder, which comes first, and `folder` is where that lies if it was moved out.
    It raises OSError at what it cannot list and at another file system, and GitError if git cannot answer.
    """
    under = under.strip("/")
    moved_to = folder if under and folder != git.folder / under else None
    yield from _Sorter(git, entry, rules, under, moved_to).walk()


def sort_leftover(folder: Path, rules: Rules) -> Iterator[SortedFile]:
    """Likewise for a folder that git has forgotten. All is work but what a tool is proved to have written."""
    yield from _Sorter(Git(folder), None, replace(rules, targets=())).walk()


class _Region(Value):
    """What holds for everything in a folder."""

    is_work: bool = False
    owner: ToolFolder | None = None  # the innermost
    output: Output | None = None  # the outermost
    install: Install | None = None


class _Sorter:
    """One checkout: the worktree, or a submodule in it. Its names are relative to that checkout."""

    def __init__(
        self,
        git: Git,
        entry: Path | None,
        rules: Rules,
        under: str = "",
        moved_to: Path | None = None,
        module: str = "",
    ) -> None:
        self._top = os.fspath(git.folder)
        self._entry, self._rules, self._module = entry, rules, module
        self._under, self._moved_to = under, moved_to
        self._view = view = tracked.read(git, entry / module, under, moved_to) if entry else GitView()
        self._members = functools.lru_cache(_LISTINGS_KEPT)(self._list)
        self._explainer = Explainer(
            rules,
            Copies(git, rules),
            self._path,
            self._members,
            lambda name: entry is None or name in view.unignored_folders,
            view.source_folders.__contains__,
        )

    def walk(self) -> Iterator[SortedFile]:
        device = os.lstat(self._moved_to or self._top).st_dev
        region = _Region()
        pending = [(name, region) for name in reversed(list(self._members("")))]
        if self._under:
            parts = self._under.split("/")
            if {"", ".", ".."} & set(parts):
                raise OSError(errno.EINVAL, "it is not a folder of the worktree", self._under)
            for depth in range(1, len(parts)):
                above = "/".join(parts[:depth])
                if not self._moved_to:
                    self._require_folder(above, device)
                if module := self._module_at(above):
                    yield from self._submodule(above, module, "/".join(parts[depth:]))
                    return
                region = self._enter(above, region)
            pending = [(self._under, region)]
        while pending:
            name, region = pending.pop()
            status = storage.lstat(self._path(name))
            if not fs.is_folder_status(status):
                yield self._sort(name, status, region)
                continue
            self._require_folder(name, device)
            if module := self._module_at(name):
                yield SortedFile(name, status, FileKind.INCIDENTAL)
                yield from self._submodule(name, module)
                continue
            region = self._enter(name, region)
            is_tools = region.owner is not None and region.owner.output is not None
            kind = FileKind.RECREATABLE if is_tools else FileKind.INCIDENTAL
            yield SortedFile(name, status, FileKind.WORK if region.is_work else kind, output=region.output)
            pending += [(f"{name}/{member}", region) for member in reversed(list(self._members(name)))]

    def _path(self, name: str) -> str:
        if self._moved_to and f"{name}/".startswith(f"{self._under}/"):
            return fs.reachable(f"{self._moved_to}{name[len(self._under) :]}")
        return fs.reachable(f"{self._top}/{name}")

    def _list(self, folder: str) -> Collection[str]:
        if (
            self._moved_to
            and f"{self._under}/".startswith(f"{folder}/".lstrip("/"))
            and folder != self._under
        ):
            return {child.name for child in fs.children(self._path(folder))}  # it may be gone by now
        return dict.fromkeys(sorted(os.listdir(self._path(folder))))

    def _require_folder(self, name: str, device: int) -> None:
        status = os.lstat(path := self._path(name))
        if not fs.is_folder_status(status):
            raise OSError(errno.ENOTDIR, "it is not a folder", path)
        if status.st_dev != device:
            raise OSError(errno.EXDEV, "another file system is mounted there", path)

    def _module_at(self, name: str) -> str | None:
        is_submodule = name in self._view.submodules
        return tracked.module_of(self._path(name), self._entry) if self._entry and is_submodule else None

    def _submodule(self, name: str, module: str, under: str = "") -> Iterator[SortedFile]:
        assert self._entry
        folder = Path(self._path(name))
        git = Git.of(self._entry / module, folder)
        moved_to = self._moved_to if under else None
        for file in _Sorter(git, self._entry, self._rules.inside(name), under, moved_to, module).walk():
            output = file.output and replace(file.output, folder=f"{name}/{file.output.folder}")
            yield replace(file, name=f"{name}/{file.name}", output=output)

    def _enter(self, name: str, outer: _Region) -> _Region:
        if outer.is_work:
            return outer
        if self._is_repository(name):
            return _Region(is_work=True, output=outer.output)
        if outer.owner and not outer.owner.covers(name):
            outer = _Region(output=outer.output)
        found = self._explainer.tool_folder(name)
        if found is None or (outer.owner and not _refines(found, outer.owner)):
            return outer
        if self._entry is None and found.output is None:
            return outer
        if outer.owner is None and self._explainer.is_shared(name):
            return _Region(is_work=True)
        is_install = found.has_sign and found.purpose is Purpose.DEPENDENCIES
        install = Install(self._path(name), name, found.tool) if is_install else None
        return _Region(False, found, outer.output or found.output, install)

    def _is_repository(self, name: str) -> bool:
        members = self._members(name)
        if name in self._view.submodules:  # uninitialised, or its only git folder is inside it
            return bool(members)
        if name == ".git" or (".git" in members and nested.is_repository(self._path(name))):
            return True
        return nested.is_bare_repository(members) and name not in self._view.source_folders

    def _sort(self, name: str, status: os.stat_result, region: _Region) -> SortedFile:
        output = region.output
        if region.is_work:
            kind = FileKind.WORK
        elif name == ".git":
            kind = FileKind.INCIDENTAL
        elif name in self._view.blobs:
            return self._sort_tracked(name, status, output)
        elif region.owner and region.owner.covers(name):
            kind = self._kind_in(region.owner, region.install, name, status)
        else:
            kind = self._kind_of_stray(name, status) if self._entry else FileKind.WORK
            if kind is FileKind.RECREATABLE and self._rules.calls_rebuildable(name):
                output = output or Output(name, USERS_TOOL.remake)
        return SortedFile(name, status, kind, output=output)

    def _sort_tracked(self, name: str, status: os.stat_result, output: Output | None) -> SortedFile:
        blob, is_edited = self._view.blobs[name], name in self._view.edited
        if is_edited and not self._moved_to:
            kind = FileKind.INCIDENTAL if self._explainer.explains_edit(name) else FileKind.WORK
            return SortedFile(name, status, kind, output=output)
        is_regular = stat.S_ISREG(status.st_mode)
        if blob and is_regular and shapes.blob_id(self._path(name), status.st_size, blob) == blob:
            return SortedFile(name, status, FileKind.RECREATABLE, blob, self._module, output)
        return SortedFile(name, status, FileKind.WORK if is_edited else FileKind.INCIDENTAL, output=output)

    def _kind_of_stray(self, name: str, status: os.stat_result) -> FileKind:
        is_ignored = self._view.ignores(name)
        if not self._explainer.explains(name, status, is_ignored=is_ignored):
            return FileKind.WORK
        if is_ignored and stat.S_ISREG(status.st_mode) and status.st_size > shapes.LARGE:
            path = self._path(name)
            may_go = self._rules.calls_rebuildable(name) or shapes.is_throwaway(name, path)
            if may_go and not shapes.is_precious(name, shapes.first_bytes(path)):
                return FileKind.RECREATABLE
        return FileKind.INCIDENTAL

    def _kind_in(
        self, owner: ToolFolder, install: Install | None, name: str, status: os.stat_result
    ) -> FileKind:
        if install and install.wrote(name[len(owner.name) + 1 :], status):
            return FileKind.RECREATABLE
        if not stat.S_ISREG(status.st_mode):
            return FileKind.INCIDENTAL
        start = shapes.first_bytes(self._path(name))
        # What an install is known not to have written is a person's, however deep among packages it lies.
        in_package = name.rpartition("/site-packages/")[2].rpartition("/node_modules/")[2]
        is_added = install is not None and install.has_evidence and not shapes.is_among_samples(in_package)
        if owner.is_precious(name, start) or (is_added and shapes.is_precious(name, start)):
            return (
                FileKind.INCIDENTAL
                if self._explainer.explains_precious(owner, name, status)
                else FileKind.WORK
            )
        if owner.output is None or shapes.is_document(name):
            return FileKind.INCIDENTAL
        if shapes.is_precious(name, start) and not owner.is_own_database(name):
            return FileKind.INCIDENTAL  # probably a sample, but that is no proof
        if owner.tool.entries:
            may_go = any_among(owner.tool.entries, (name,))
        elif status.st_size > shapes.LARGE:
            may_go = install is None or install.may_drop_large(status)
        else:
            may_go = owner.purpose is Purpose.CACHE and shapes.is_cache_entry(name)
        return FileKind.RECREATABLE if may_go else FileKind.INCIDENTAL


def _refines(inner: ToolFolder, outer: ToolFolder) -> bool:
    """Whether a folder inside a tool's has rules of its own. A package's `dist` is part of the package."""
    if inner.output is None:
        return False
    if outer.purpose is Purpose.DEPENDENCIES:
        return inner.purpose is Purpose.CACHE and inner.is_exclusive
    return inner.purpose is Purpose.DEPENDENCIES or (inner.purpose is Purpose.CACHE and inner.is_exclusive)
