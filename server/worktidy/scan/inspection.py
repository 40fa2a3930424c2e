"""Gathers all the facts about a few items for `show`, with every file that exists only there."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator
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
from worktidy.git.checkouts import index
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


def files_at_risk(repository: Repository, facts: Facts, rules: FileRules) -> FilesAtRisk:
    """Return the files that exist only in a checkout. What was found before an error is kept."""
    folder, entry = rules.home, facts.entry
    names, gaps = set(facts.work_files), []
    usual = FileState.FORGOTTEN if entry is None else FileState.STAGED if facts.gone else FileState.UNTRACKED
    state_of = None
    try:
        if entry is None:
            names.update(_work_among(classify.classify_leftover(folder, rules), rules))
        elif facts.gone:
            names.update(contents.staged_in_deleted(entry, facts.tip))
        else:
            git = Git.for_git_dir(entry, folder)
            state_of = _read_file_states(git, entry)
            if entry == repository.git_dir:  # classifying would walk the git folder, and the trash in it
                gaps.append("the main checkout is never removed, so its files had only the quick look")
            else:
                names.update(_work_among(classify.classify_files(git, entry, rules), rules))
    except (GitError, OSError) as error:
        gaps.append(f"there may be more files at risk: {wording.cause(error)}")
    sizes = _sizes(folder, names)
    files = tuple(FileAtRisk(name, state_of(name) if state_of else usual, sizes[name]) for name in sizes)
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


def _work_among(files: Iterable[ClassifiedFile], rules: FileRules) -> Iterator[str]:
    """Yield the names of the files that are work, except in nested worktrees, which are separate items."""
    inner = tuple(f"{path.relative_to(rules.home).as_posix()}/" for path in rules.inner)
    for file in files:
        is_file = not fs.is_folder_status(file.status)
        if file.kind is FileKind.WORK and is_file and not file.name.startswith(inner):
            yield file.name


def _read_file_states(git: Git, entry: Path) -> Callable[[str], FileState]:
    """Return a function that tells how a file of the checkout stands with git."""
    listed, special = index.read_status(git), index.read_special_entries(git, entry)
    known = dict.fromkeys((file.name for file in special.unwatched), FileState.HIDDEN_EDIT)
    known |= dict.fromkeys(listed.staged, FileState.STAGED)
    for name in listed.modified:
        known[name] = FileState.MODIFIED if os.path.lexists(git.folder / name) else FileState.DELETED
    known |= dict.fromkeys(listed.ignored, FileState.IGNORED)
    known |= dict.fromkeys(listed.untracked, FileState.UNTRACKED)
    nested = {*special.submodules, *(name[:-1] for name in listed.untracked if name.endswith("/"))}

    def state_of(name: str) -> FileState:
        is_nested = not nested.isdisjoint((name, *ancestors(name)))
        return known.get(name, FileState.NESTED if is_nested else FileState.IGNORED)

    return state_of


def _state_files_at_risk(paths: Iterable[Path], root: Path) -> FilesAtRisk:
    files = []
    for path in paths:
        for file in map(Path, fs.files_under(path)) if fs.is_folder(path) else [path]:
            name = file.relative_to(root) if fs.is_inside(file, root) else file
            files.append(FileAtRisk(name.as_posix(), FileState.STATE, _size(file)))
    return FilesAtRisk(root, tuple(sorted(files, key=lambda file: file.name)))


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
            holders = (ref for held in facts.reachable_commits for ref in held.refs)
            yield from (branches[ref] for ref in holders if ref in branches)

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
            return _state_files_at_risk(facts.state.paths, self.repository.root)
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
