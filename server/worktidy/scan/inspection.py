"""Gathers all the facts about a few items for `show`, with every file that exists only there."""

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.dependencies import Dependencies
from worktidy.core.facts import ClassifiedFile, Facts, FileKind, Scan
from worktidy.core.model import Kind
from worktidy.core.reasons import Why
from worktidy.core.results import FileAtRisk, FileState
from worktidy.core.settings import Settings
from worktidy.core.value import Value
from worktidy.git import refs
from worktidy.git.checkouts import index, status
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError
from worktidy.scan.checkouts import contents
from worktidy.scan.commits.own_history import OwnHistory
from worktidy.scan.files import classify
from worktidy.scan.files.rules import FileRules, litter_of
from worktidy.scan.files.tool_lookup import ancestors, folders_of
from worktidy.scan.scanner import Scanner
from worktidy.system.files import fs

# With these reasons, the files at an item's path may not be its own.
_MISPLACED = (Why.MOVED, Why.OUT_OF_REACH, Why.NOT_THIS_REPOSITORY, Why.NOT_A_WORKTREE)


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
    """Tells how each file of a checkout stands with git."""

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


class Inspection:
    """A fresh scan that examines items on demand, the protected ones too."""

    def __init__(self, repository: Repository, scanner: Scanner, settings: Settings) -> None:
        self.repository = repository
        self.settings = settings
        self._scanner = scanner
        self._watched = scanner.list_items(settings, reuse=False)

    @property
    def scan(self) -> Scan:
        return self._watched.result

    def examine(self, ids: Collection[str]) -> None:
        """Examine these items and all that their verdicts depend on, to get a whole scan's verdicts."""
        seen: set[str] = set()
        pending = set(ids)
        while pending:
            seen |= pending
            wanted = [facts for facts in self.scan.facts if facts.id in pending]
            self._watched = self._scanner.examine(self._watched, self.settings, wanted, reuse=False)
            pending = set(self._related_ids(pending)) - seen

    def _related_ids(self, ids: Collection[str]) -> Iterator[str]:
        dependencies = Dependencies(self.scan, lambda _: True)
        branches = {f"{refs.HEADS}{f.branch}": f.id for f in self.scan.facts if f.kind is Kind.BRANCH}
        for facts in (facts for facts in self.scan.facts if facts.id in ids):
            yield from dependencies.needs_of(facts)
            yield from (dependent.id for dependent in facts.dependents)
            yield from (
                branches[ref] for held in facts.reachable_commits for ref in held.refs if ref in branches
            )

    def facts_of(self, identity: str) -> Facts:
        """Return an item's full facts, examining it now if the scan skipped it as protected."""
        facts = next(facts for facts in self.scan.facts if facts.id == identity)
        if facts.examined or _is_protected_by(facts, *_MISPLACED):
            return facts
        if _is_protected_by(facts, Why.MAIN_CHECKOUT):
            return self._examine_main_checkout(facts)
        unprotected = replace(facts, protections=())
        scan = self._scanner.examine(self._watched, self.settings, [unprotected], reuse=False).result
        found = next(each for each in scan.facts if each.id == identity)
        return replace(found, protections=(*facts.protections, *found.protections))

    def _examine_main_checkout(self, facts: Facts) -> Facts:
        entry = self.repository.git_dir
        facts = replace(facts, entry=entry, litter=litter_of(self.settings))
        found = contents.read_worktree(entry, self.repository.root, self._rules(facts))
        return replace(facts, examined=True, tip=found.head, work=found.work, work_files=found.files)

    def history(self, facts: Facts) -> OwnHistory:
        return OwnHistory(self.repository, self._watched.state, facts, self.scan.target)

    def risks(self, facts: Facts) -> FilesAtRisk:
        if facts.state:
            return state_files_at_risk(facts.state.paths, self.repository.root)
        if facts.path is None:
            return FilesAtRisk()
        if _is_protected_by(facts, *_MISPLACED):
            return FilesAtRisk(gaps=(f"its files were not read: {facts.protections[0].reason.message}",))
        return files_at_risk(self.repository, facts, self._rules(facts))

    def _rules(self, facts: Facts) -> FileRules:
        rules = self._scanner.rules_for(facts, self.settings)
        return replace(rules, main=None) if rules.main == rules.home else rules  # no file is its own copy


def _is_protected_by(facts: Facts, *codes: Why) -> bool:
    return any(obstacle.reason.code in codes for obstacle in facts.protections)
