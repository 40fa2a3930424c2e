"""Judges a trashed item again, by today's settings, before any of its bytes are destroyed."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.facts import ClassifiedFile, FileKind
from worktidy.core.model import Kind, Litter
from worktidy.core.plan import Step
from worktidy.core.reasons import Reason, Why
from worktidy.core.settings import Settings
from worktidy.git.objects.reachability import Boundary
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError
from worktidy.scan import git_state
from worktidy.scan.commits.merges import MergeFinder, MergeQuery
from worktidy.scan.files import classify, elsewhere
from worktidy.scan.files.rules import FileRules, litter_of, target_tips
from worktidy.scan.files.tools import Tool
from worktidy.system.files import fs, storage
from worktidy.trash.store import moves, object_packs
from worktidy.trash.store.journal import BranchRecord, Part, Record, ToolFolderRecord, WorktreeRecord


class TrashRecheck:
    """Classifies a trashed item's files, and checks that its commits are still merged."""

    def __init__(self, repository: Repository, settings: Settings) -> None:
        self._repository = repository
        self._settings = settings

    @functools.cached_property
    def _state(self) -> git_state.GitState:
        return git_state.read(self._repository)

    @functools.cached_property
    def _merges(self) -> MergeFinder:
        return MergeFinder(self._repository, self._state, self._settings.target_branch)

    @functools.cached_property
    def boundary(self) -> Boundary:
        return object_packs.find_boundary(self._repository, self._state, self._settings.target_branch)

    def unmerged(self, records: Sequence[Record], object_pack: Path) -> dict[str, tuple[Reason, ...]]:
        """Return, by item id, the commits that were merged at their removal and no longer are."""
        safe = [r for r in records if isinstance(r, BranchRecord | WorktreeRecord) and not r.item.work]
        if not (queries := [query for record in safe for query in _queries(record)]):
            return {}
        try:
            known = (request for record in safe for request in record.merged_by)
            state = replace(
                self._state, trashed_objects=frozenset(oid for record in records for oid in record.objects)
            )
            repository = self._repository.reading_from([object_pack])
            merges = MergeFinder(repository, state, self._settings.target_branch, known)
        except GitError as error:
            return {record.id: (unreadable(error),) for record in safe}
        with contextlib.suppress(GitError):  # then each is asked about alone
            merges.statuses(queries)
        return {record.id: work for record in safe if (work := tuple(_unmerged(record, merges)))}

    def files_in_trash(self, record: Record, part: Part) -> Iterator[ClassifiedFile]:
        """Classify the files of a part that is in the trash, and not packed."""
        tree, entry = moves.place_of(part.files), moves.place_of(part.entry)
        if not (tree and part.files):
            return iter(())
        if isinstance(record, WorktreeRecord) and entry:
            git = Git.for_git_dir(entry, tree).reading_from(filter(Path.is_dir, [_object_pack_of(entry)]))
            return classify.classify_files(git, entry, self._rules(part.files.origin, record.litter))
        if isinstance(record, ToolFolderRecord):
            # Of a tool that only a later release knows, all is saved.
            row = elsewhere.ROWS.get(record.tool) or elsewhere.Row(Tool(record.tool), parents=list)
            return classify.classify_elsewhere(tree, row, self._rules(part.files.origin, Litter()))
        if record.item.kind is Kind.FOLDER and record.item.work:
            return classify.classify_leftover(tree, self._rules(part.files.origin, Litter()))
        return _all_as(FileKind.WORK if record.item.work else FileKind.INCIDENTAL, tree)

    def files_in_place(self, step: Step, under: str = "") -> list[ClassifiedFile]:
        """Classify the files of a worktree or folder that has not been moved, or those `under` one name."""
        assert step.facts.path
        path, entry = step.facts.path, step.facts.entry
        rules = self._rules(path, step.facts.litter)
        if isinstance(step, elsewhere.TrashToolFolder):
            return list(classify.classify_elsewhere(path, elsewhere.ROWS[step.tool], rules))
        if entry:
            return list(classify.classify_files(Git.for_git_dir(entry, path), entry, rules, under))
        return list(classify.classify_leftover(path, rules))

    def _rules(self, home: Path, litter: Litter) -> FileRules:
        own = litter_of(self._settings).untracked
        litter = replace(litter, untracked=(*litter.untracked, *own), modified=(*litter.modified, *own))
        if not self._repository.git_dir.exists():  # a dry run makes no repository for strays
            return FileRules(home, None, litter, self._settings.rebuildable)
        main = self._state.reference_checkout(self._merges.target)
        targets = tuple(target_tips(self._state.refs, self._merges.target).values())
        return FileRules(home, main, litter, self._settings.rebuildable, targets=targets)


def _object_pack_of(entry: Path) -> Path:
    """Return the object pack of the operation that trashed this entry, whose name says which that is."""
    operation = entry.name.removeprefix("entry-").rpartition("-")[0]
    return entry.parent / "packs" / f"{operation}-objects"


def work_among(files: Iterable[ClassifiedFile]) -> tuple[Reason, ...]:
    return work_in([file.name for file in files if file.kind is FileKind.WORK])


def work_in(names: Sequence[str]) -> tuple[Reason, ...]:
    """Return the reason that names these files of work, or () if there are none."""
    if repositories := [name.rpartition("/")[0] for name in names if name.endswith(("/.git", "/HEAD"))]:
        return (Reason(Why.NESTED_REPOSITORY, f"a nested repository: {repositories[0]}"),)
    said = f"{wording.count(len(names), 'file')} found only here: {wording.short_list(names)}"
    return (Reason(Why.UNTRACKED_FILES, said),) if names else ()


def unreadable(error: Exception) -> Reason:
    return Reason(Why.UNREADABLE, f"it could not be read: {wording.cause(error)}")


def _unmerged(record: BranchRecord | WorktreeRecord, merges: MergeFinder) -> Iterator[Reason]:
    try:
        for query, found in merges.statuses(_queries(record)).items():
            if isinstance(record, BranchRecord) or not (found.merged or merges.holders_of(query.tip)[0]):
                yield from found.work
    except GitError as error:
        yield unreadable(error)


def _queries(record: BranchRecord | WorktreeRecord) -> list[MergeQuery]:
    if isinstance(record, BranchRecord):
        return [MergeQuery(record.tip, record.item.branch, tuple(record.targets))]
    return [MergeQuery(tip, None, tuple(record.targets)) for tip in record.loose_tips]


def _all_as(kind: FileKind, top: Path) -> Iterator[ClassifiedFile]:
    if not fs.is_folder(top):
        yield ClassifiedFile("", storage.lstat(top), kind)
        return
    for member in fs.walk(top):
        yield ClassifiedFile(Path(member).relative_to(top).as_posix(), storage.lstat(member.path), kind)
