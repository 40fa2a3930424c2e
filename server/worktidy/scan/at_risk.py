"""Lists every file that exists only in one item, from its verdict and from a full classification."""

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from worktidy.core import wording
from worktidy.core.details import FileAtRisk, FileState
from worktidy.core.facts import Facts
from worktidy.core.files import ClassifiedFile, FileKind
from worktidy.core.value import Value
from worktidy.git.checkouts import index, status
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError
from worktidy.scan.files import classify
from worktidy.scan.files.rules import FileRules
from worktidy.scan.files.tool_lookup import ancestors, folders_of
from worktidy.system.files import fs


class FilesAtRisk(Value):
    folder: Path | None = None  # what the names are relative to
    files: tuple[FileAtRisk, ...] = ()
    gaps: tuple[str, ...] = ()  # a clause for each reason why the list may be incomplete


def state_files_at_risk(paths: Iterable[Path], root: Path) -> FilesAtRisk:
    files = (
        FileAtRisk(
            (file.relative_to(root) if fs.is_inside(file, root) else file).as_posix(),
            FileState.STATE,
            _size(file),
        )
        for path in paths
        for file in _files_at(path)
    )
    return FilesAtRisk(root, tuple(sorted(files, key=lambda file: file.name)))


def files_at_risk(repository: Repository, facts: Facts, rules: FileRules) -> FilesAtRisk:
    folder, entry = rules.home, facts.entry
    gaps = []
    names = dict.fromkeys(facts.work_files)
    default_state = FileState.FORGOTTEN if entry is None else FileState.STAGED
    states = None
    try:
        if entry is None:
            _add_work(names, classify.classify_leftover(folder, rules), rules)
        elif facts.gone:
            if facts.tip and (entry / "index").exists():
                names = dict.fromkeys(status.staged_without_folder(Git.for_git_dir(entry), facts.tip))
        else:
            git = Git.for_git_dir(entry, folder)
            default_state = FileState.UNTRACKED
            states = _FileStates(git, entry)
            if entry == repository.git_dir:  # classifying would walk the git folder, and the trash in it
                gaps.append("the main checkout is never removed, so its files had only the quick look")
            else:
                _add_work(names, classify.classify_files(git, entry, rules), rules)
    except (GitError, OSError) as error:
        gaps.append(f"there may be more files at risk: {wording.cause(error)}")
    files = tuple(
        FileAtRisk(name, states.of(name) if states else default_state, size)
        for name, size in _sizes(folder, names).items()
    )
    return FilesAtRisk(folder, files, tuple(gaps))


def _sizes(folder: Path, names: Collection[str]) -> dict[str, int | None]:
    """Return each file's size by name. All files in a nested .git folder count as one entry."""
    parents = folders_of(names)  # the quick check names a nested repository, and not its files
    sizes: dict[str, int | None] = {}
    for name in sorted(set(names) - parents):
        outer, separator, _ = f"/{name}".partition("/.git/")
        shown, size = f"{outer}{separator}"[1:], _size(folder / name)
        sizes[shown] = (sizes.get(shown) or 0) + (size or 0) if separator else size
    return sizes


def _add_work(names: dict[str, None], files: Iterable[ClassifiedFile], rules: FileRules) -> None:
    """Add the files that are work to `names`, except those of nested worktrees, which are separate items."""
    # `names` is changed in place, so that what was found before an error is kept.
    inner = tuple(f"{path.relative_to(rules.home).as_posix()}/" for path in rules.inner)
    for file in files:
        is_file = not fs.is_folder_status(file.status)
        if file.kind is FileKind.WORK and is_file and not file.name.startswith(inner):
            names[file.name] = None


class _FileStates:
    def __init__(self, git: Git, entry: Path) -> None:
        self._folder = git.folder
        listed, special = status.read_status(git), index.read_special_entries(git, entry)
        self._known = {
            **dict.fromkeys((file.name for file in special.unwatched), FileState.HIDDEN_EDIT),
            **dict.fromkeys(listed.staged, FileState.STAGED),
            **dict.fromkeys(listed.modified, FileState.MODIFIED),
            **dict.fromkeys(listed.ignored, FileState.IGNORED),
            **dict.fromkeys(listed.untracked, FileState.UNTRACKED),
        }
        nested = (*special.submodules, *(name[:-1] for name in listed.untracked if name.endswith("/")))
        self._nested = set(nested)

    def of(self, name: str) -> FileState:
        state = self._known.get(name)
        if state is FileState.MODIFIED and not os.path.lexists(self._folder / name):
            return FileState.DELETED
        if state:
            return state
        is_nested = name in self._nested or not self._nested.isdisjoint(ancestors(name))
        return FileState.NESTED if is_nested else FileState.IGNORED


def _files_at(path: Path) -> Iterator[Path]:
    if not fs.is_folder(path):
        yield path
        return
    yield from (Path(entry) for entry in fs.walk(path) if not entry.is_dir(follow_symlinks=False))


def _size(path: Path) -> int | None:
    with contextlib.suppress(OSError):
        return os.lstat(path).st_size
    return None
