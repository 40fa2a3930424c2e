"""Classifies every file of a checkout before any is destroyed. A file without a proof is saved."""

import contextlib
import errno
import functools
import itertools
import os
import posixpath
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from worktidy.core.facts import ClassifiedFile, FileKind, ToolOutput
from worktidy.core.value import Value
from worktidy.git.checkouts import index
from worktidy.git.checkouts.tracked_files import EXECUTABLE, PLAIN, KnownRows, TrackedFiles
from worktidy.git.runner import Git, GitError
from worktidy.scan.files import elsewhere, origins, shapes
from worktidy.scan.files.duplicates import Copies
from worktidy.scan.files.installs import Install
from worktidy.scan.files.origins import USERS_TOOL, Explainer, ToolFolder
from worktidy.scan.files.rules import FileRules
from worktidy.scan.files.tool_lookup import Purpose, ancestors, folders_of
from worktidy.scan.files.tools import Tool
from worktidy.system.files import fs, storage

_LISTINGS_KEPT = 256
_UNTRACKED = "", None  # its mode and its blob


def classify_files(
    git: Git, entry: Path, rules: FileRules, under: str = "", known: KnownRows | None = None
) -> Iterator[ClassifiedFile]:
    """Classify all that is in a worktree, in place or in the trash. A folder comes before its members.

    `under` limits it to one folder, which comes first. It raises OSError at a folder that it cannot list or
    that is another file system, and GitError if git cannot answer. Worktrees that read the same objects may
    share `known`, so that git is asked about each blob only once.
    """
    return _Classifier(git, entry, rules, under.strip("/"), known=known).walk()


def classify_leftover(folder: Path, rules: FileRules) -> Iterator[ClassifiedFile]:
    """Classify a folder that git has forgotten. All is work but what a tool is proved to have written."""
    return _Classifier(Git(folder), None, replace(rules, targets=())).walk()


def classify_elsewhere(folder: Path, tool_name: str, rules: FileRules) -> Iterator[ClassifiedFile]:
    """Likewise for a folder that a tool keeps outside a worktree."""
    # Of a tool that only a later release knows, all is saved.
    row = elsewhere.ROWS.get(tool_name) or elsewhere.Row(Tool(tool_name), parents=list)
    # It is classified from the folder above, where it has a name like any other folder of a tool.
    top, tool = folder.name, row.tool
    purposes = {
        tool.incidental: Purpose.INCIDENTAL,
        ".": Purpose.BUILD,
        tool.dependencies: Purpose.DEPENDENCIES,
    }
    owners = {
        name: ToolFolder(name, tool, purpose, has_sign=True, is_exclusive=True, writes=tool.writes)
        for subfolder, purpose in purposes.items()
        if subfolder and (name := posixpath.normpath(f"{top}/{subfolder}"))
    }
    # A "*" would span folders, and so take a package's own `server` for the tool's.
    any_top = "?" * len(top)
    owners[top] = replace(owners[top], own=" ".join(f"{any_top}/{each}" for each in tool.own.split()))
    above = replace(rules, home=rules.home.parent, main=None, targets=())
    output = ToolOutput(rules.home.name, tool.remake)
    files = _Classifier(Git(folder.parent), None, above, top, owners=owners).walk()
    for file in itertools.islice(files, 1, None):
        dependencies = file.dependencies and rules.home.name + file.dependencies.removeprefix(top)
        name = file.name[len(top) + 1 :]
        kind = FileKind.INCIDENTAL if name == row.record else file.kind
        yield replace(file, name=name, kind=kind, output=output, dependencies=dependencies)


class _GitView:
    """What git knows of a checkout's files. It needs no HEAD. Without an `entry`, git knows nothing."""

    def __init__(self, git: Git, entry: Path | None, under: str, known: KnownRows) -> None:
        self._git, self._entry = git, entry
        self.tracked = TrackedFiles(git if entry else None, under and f"{under}/", known)

    @functools.cached_property
    def _status(self) -> index.Status:
        """Git would look at every file once more, so it is asked only when one differs from the index."""
        if not self._entry:
            return index.Status()
        try:
            return index.read_status(self._git, submodules=False, staged=False)
        except GitError as error:
            raise OSError(str(error)) if "could not open directory" in str(error) else error from None

    @functools.cached_property
    def edited(self) -> set[str]:
        unwatched = index.read_special_entries(self._git, self._entry).unwatched if self._entry else ()
        return {*self._status.modified, *index.hidden_edits(self._git, unwatched)}

    @functools.cached_property
    def ignored(self) -> set[str]:
        """The files and folders that a rule names."""
        return {name.removesuffix("/") for name in self._status.ignored}

    @functools.cached_property
    def unignored_folders(self) -> set[str]:
        return folders_of(self._status.untracked)

    @functools.cached_property
    def source_folders(self) -> set[str]:
        return folders_of(name for name, _ in self.tracked if origins.is_source(name))

    @functools.cached_property
    def with_lossy_filter(self) -> set[str]:
        return set(index.with_lossy_filter(self._git))

    def ignores(self, name: str) -> bool:
        return not self.ignored.isdisjoint((name, *ancestors(name)))

    def has_mode(self, name: str, status: os.stat_result, mode: str) -> bool:
        """Return whether a file has this mode. Git judges a difference, since some disks store no modes."""
        return mode == (EXECUTABLE if status.st_mode & stat.S_IXUSR else PLAIN) or name not in self.edited


class _Region(Value):
    """What holds for everything in a folder."""

    is_work: bool = False
    is_ignored: bool = False  # it is known only inside a tool's folder
    owner: ToolFolder | None = None  # the innermost
    output: ToolOutput | None = None  # the outermost
    install: Install | None = None
    dependencies: str = ""  # the outermost folder of them


class _Classifier:
    """Classifies one checkout: the worktree, or a submodule in it. Names are relative to that checkout."""

    def __init__(
        self,
        git: Git,
        entry: Path | None,
        rules: FileRules,
        under: str = "",
        module: str = "",
        owners: Mapping[str, ToolFolder] | None = None,
        known: KnownRows | None = None,
    ) -> None:
        self._owners = owners or {}  # the tools' folders that need no sign
        self._git, self._entry, self._rules, self._under, self._module = git, entry, rules, under, module
        self._view = view = _GitView(git, entry and entry / module, under, {} if known is None else known)
        # As methods, these would keep all of the above in memory until the next garbage collection.
        self._path = path = functools.partial(_path_in, os.fspath(git.folder))
        self._members: Callable[[str], Collection[str]] = functools.lru_cache(_LISTINGS_KEPT)(
            lambda folder: dict.fromkeys(sorted(os.listdir(path(folder))))
        )
        self._explainer = Explainer(
            rules,
            Copies(git, rules),
            self._path,
            self._members,
            lambda name: entry is None or name in view.unignored_folders,
            lambda name: name in view.source_folders,
        )

    def walk(self) -> Iterator[ClassifiedFile]:
        device = os.lstat(self._git.folder).st_dev
        region, parts = _Region(), self._under.split("/")
        if self._under and {"", ".", ".."} & set(parts):
            raise OSError(errno.EINVAL, "it is not a folder of the worktree", self._under)
        for depth in range(1, len(parts)):
            above = "/".join(parts[:depth])
            self._require_folder(above, device)
            if module := self._module_at(above):
                yield from self._submodule(above, module, "/".join(parts[depth:]))
                return
            region = self._enter(above, region)
        members = parts[-1:] if self._under else self._members("")
        files, pending = self._read_folder("/".join(parts[:-1]), members, region)
        yield from files
        while pending:
            name, region = pending.pop()
            status = self._require_folder(name, device)
            if module := self._module_at(name):
                yield ClassifiedFile(name, status, FileKind.INCIDENTAL)
                yield from self._submodule(name, module)
                continue
            region = self._enter(name, region)
            is_tools = region.owner is not None and region.owner.output is not None
            kind = FileKind.RECREATABLE if is_tools else FileKind.INCIDENTAL
            yield _in_region(name, status, FileKind.WORK if region.is_work else kind, region)
            files, folders = self._read_folder(name, self._members(name), region)
            yield from files
            pending += folders

    def _read_folder(
        self, folder: str, members: Collection[str], region: _Region
    ) -> tuple[list[ClassifiedFile], list[tuple[str, _Region]]]:
        """Classify the files among a folder's members. Also return its subfolders, the last one first."""
        files, folders, prefix = [], [], f"{folder}/" if folder else ""
        tracked, has_mode = (
            {} if region.is_work else self._view.tracked.in_folder(prefix),
            self._view.has_mode,
        )
        with storage.opened(self._path(folder)) as (descriptor, start):
            for member in members:
                name, status = prefix + member, storage.lstat(start + member, descriptor)
                mode, blob = tracked.get(name, _UNTRACKED)
                if (
                    blob
                    and _has_bytes(start + member, descriptor, status, blob)
                    and has_mode(name, status, mode)
                ):
                    kind = FileKind.RECREATABLE
                    files.append(ClassifiedFile(name, status, kind, blob, self._module, region.output))
                elif fs.is_folder_status(status):
                    folders.append((name, region))
                else:
                    files.append(self._classify(name, status, region, blob))
        return files, folders[::-1]

    def _require_folder(self, name: str, device: int) -> os.stat_result:
        status = storage.lstat(path := self._path(name))
        if not fs.is_folder_status(status):
            raise OSError(errno.ENOTDIR, "it is not a folder", path)
        if status.st_dev != device:
            raise OSError(errno.EXDEV, "another file system is mounted there", path)
        return status

    def _module_at(self, name: str) -> str | None:
        """Return a submodule's git folder relative to the entry, even if the worktree has moved."""
        if not (entry := self._entry) or name not in self._view.tracked.submodules:
            return None
        pointer = (fs.read_small_file(self._path(f"{name}/.git")) or "").replace("\\", "/")
        tails = (pointer[match.start() + 1 :] for match in re.finditer("/(?=modules/)", pointer))
        return next((t for t in tails if ".." not in t.split("/") and (entry / t / "HEAD").is_file()), None)

    def _submodule(self, name: str, module: str, under: str = "") -> Iterator[ClassifiedFile]:
        assert self._entry
        folder = Path(self._path(name))
        git = Git.for_git_dir(self._entry / module, folder)
        for file in _Classifier(git, self._entry, self._rules.inside(name), under, module).walk():
            output = file.output and replace(file.output, folder=f"{name}/{file.output.folder}")
            dependencies = file.dependencies and f"{name}/{file.dependencies}"
            yield replace(file, name=f"{name}/{file.name}", output=output, dependencies=dependencies)

    def _enter(self, name: str, outer: _Region) -> _Region:
        """Return the region of a folder that lies in `outer`."""
        if outer.is_work:
            return outer
        if self._is_repository(name):
            return _Region(is_work=True, output=outer.output)
        if outer.owner and not outer.owner.covers(name):
            outer = _Region(output=outer.output)
        if (found := self._owners.get(name) or self._tool_folder(name, outer.owner)) is None:
            is_newly_ignored = outer.owner and not outer.is_ignored and name in self._view.ignored
            return replace(outer, is_ignored=True) if is_newly_ignored else outer
        if outer.owner is None and self._explainer.is_shared(name):
            return _Region(is_work=True)
        is_install = found.purpose is Purpose.DEPENDENCIES
        return _Region(
            # In a folder that git has forgotten, only a tool's marker makes an owner.
            is_ignored=self._entry is None or self._view.ignores(name),
            owner=found,
            output=outer.output or found.output,
            install=Install(name, found.tool, self._path) if is_install else None,
            dependencies=outer.dependencies or (name if is_install else ""),
        )

    def _tool_folder(self, name: str, outer: ToolFolder | None) -> ToolFolder | None:
        found = self._explainer.tool_folder(name)
        if found is None or (outer and not _refines(found, outer)):
            return None
        return found if self._entry or found.output else None

    def _is_repository(self, name: str) -> bool:
        members = self._members(name)
        if self._owners and ".git" in members and os.path.islink(self._path(f"{name}/.git")):
            return False  # Bazel links to everything at the top of the worktree
        if name in self._view.tracked.submodules:  # uninitialised, or its only git folder is inside it
            return bool(members)
        if name == ".git" or (".git" in members and origins.is_repository(self._path(name))):
            return True
        return origins.is_bare_repository(members) and name not in self._view.source_folders

    def _classify(
        self, name: str, status: os.stat_result, region: _Region, blob: str | None
    ) -> ClassifiedFile:
        """Classify a file that differs from its `blob` in the index, which is None if it is untracked."""
        if region.is_work:
            return _in_region(name, status, FileKind.WORK, region)
        if name == ".git":
            return ClassifiedFile(name, status, FileKind.INCIDENTAL)
        if blob is not None:
            return ClassifiedFile(name, status, self._kind_of_tracked(name, blob), output=region.output)
        if region.owner and region.owner.covers(name):
            return self._classify_in_tool_folder(name, status, region.owner, region)
        kind = self._kind_of_stray(name, status) if self._entry else FileKind.WORK
        is_users = kind is FileKind.RECREATABLE and self._rules.calls_rebuildable(name)
        output = region.output or (ToolOutput(name, USERS_TOOL.remake) if is_users else None)
        return ClassifiedFile(name, status, kind, output=output)

    def _kind_of_tracked(self, name: str, blob: str) -> FileKind:
        if name in self._view.edited:
            return FileKind.INCIDENTAL if self._explainer.explains_edit(name) else FileKind.WORK
        # Git has the rest in another form, such as with other line endings, or in LFS.
        is_only_here = not blob or name in self._view.with_lossy_filter
        return FileKind.WORK if is_only_here else FileKind.INCIDENTAL

    def _kind_of_stray(self, name: str, status: os.stat_result) -> FileKind:
        """Return the kind of an untracked file outside the tools' folders."""
        is_ignored = self._view.ignores(name)
        if not self._explainer.explains(name, status, is_ignored=is_ignored):
            return FileKind.WORK
        if is_ignored and stat.S_ISREG(status.st_mode) and status.st_size > shapes.LARGE:
            is_output = self._rules.calls_rebuildable(name) or shapes.is_compiled(name)
            if is_output and not shapes.is_precious(name, shapes.first_bytes(self._path(name))):
                return FileKind.RECREATABLE
        return FileKind.INCIDENTAL

    def _classify_in_tool_folder(
        self, name: str, status: os.stat_result, owner: ToolFolder, region: _Region
    ) -> ClassifiedFile:
        install = None if owner.own and owner.is_in_own_subfolder(name) else region.install
        kind = install and install.kind_of(name[len(owner.name) + 1 :], status)
        kind = kind or self._kind_of_output(name, status, owner)
        if kind is FileKind.RECREATABLE and not (
            owner.output and (region.is_ignored or name in self._view.ignored)
        ):
            kind = FileKind.INCIDENTAL
        is_costly = kind is FileKind.WORK or (kind is FileKind.INCIDENTAL and status.st_size > shapes.LARGE)
        if is_costly and not region.dependencies and (blob := self._blob_with_its_bytes(name, status)):
            return ClassifiedFile(name, status, FileKind.RECREATABLE, blob, self._module, region.output)
        return _in_region(name, status, kind, region)

    def _kind_of_output(self, name: str, status: os.stat_result, owner: ToolFolder) -> FileKind:
        """Return the kind of a file in a tool's folder that is no part of a package."""
        if not stat.S_ISREG(status.st_mode):
            return FileKind.INCIDENTAL
        start = shapes.first_bytes(self._path(name))
        if owner.is_precious(name, start):
            is_explained = self._explainer.explains_precious(owner, name, status)
            return FileKind.INCIDENTAL if is_explained else FileKind.WORK
        if owner.purpose is Purpose.INCIDENTAL or shapes.is_log(name):
            return FileKind.INCIDENTAL
        is_own, is_users = owner.is_in_own_subfolder(name), self._rules.calls_rebuildable(owner.name)
        is_of_type = owner.is_of_a_written_type(name, start)
        if not (is_own or is_of_type or is_users):
            is_explained = self._explainer.explains(name, status, is_ignored=True)
            return FileKind.INCIDENTAL if is_explained else FileKind.WORK
        if shapes.is_precious(name, start) and not owner.is_own_database(name):
            return FileKind.INCIDENTAL  # probably a sample, but that is no proof
        if shapes.is_document(name) and not is_of_type:
            is_sample = shapes.is_among_samples(name[len(owner.name) + 1 :])
            return FileKind.INCIDENTAL if is_sample or is_users else FileKind.WORK
        return FileKind.RECREATABLE if is_own or status.st_size > shapes.LARGE else FileKind.INCIDENTAL

    def _blob_with_its_bytes(self, name: str, status: os.stat_result) -> str | None:
        """Return the blob of the index that a file is a copy of, as when a build copies assets."""
        if not stat.S_ISREG(status.st_mode) or not (blobs := self._blobs_by_size.get(status.st_size)):
            return None
        blob = shapes.blob_id(self._path(name), status.st_size, blobs[0])
        return blob if blob in blobs else None

    @functools.cached_property
    def _blobs_by_size(self) -> dict[int, list[str]]:
        found = defaultdict(list)
        for name, blob in self._view.tracked:
            with contextlib.suppress(OSError):
                if blob:
                    found[storage.lstat(self._path(name)).st_size].append(blob)
        return found


def _path_in(top: str, name: str) -> str:
    return fs.long_path_if_needed(f"{top}/{name}")


def _has_bytes(path: str, folder: int | None, status: os.stat_result, blob: str) -> bool:
    """Return whether a file has the bytes of a blob. `path` starts at the descriptor `folder`, if any."""
    try:
        return stat.S_ISREG(status.st_mode) and shapes.blob_id(path, status.st_size, blob, folder) == blob
    except PermissionError:  # then it is listed among the files to save
        return False


def _in_region(name: str, status: os.stat_result, kind: FileKind, region: _Region) -> ClassifiedFile:
    return ClassifiedFile(name, status, kind, output=region.output, dependencies=region.dependencies)


def _refines(inner: ToolFolder, outer: ToolFolder) -> bool:
    """Return whether a folder inside a tool's has rules of its own. A package's `dist` has none."""
    if inner.output is None:
        return False
    if outer.purpose is Purpose.DEPENDENCIES:
        is_in_a_package = posixpath.dirname(inner.name) != outer.name and not inner.name.endswith(
            "/__pycache__"
        )
        return inner.purpose is Purpose.CACHE and inner.is_exclusive and not is_in_a_package
    return inner.purpose is Purpose.DEPENDENCIES or (inner.purpose is Purpose.CACHE and inner.is_exclusive)
