"""Judges a trashed item again, by today's settings, before any of its bytes are destroyed."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.facts import FileKind
from worktidy.core.model import Kind, Litter
from worktidy.core.plan import Step
from worktidy.core.reasons import Reason, Why
from worktidy.core.settings import Settings
from worktidy.git.objects.reachability import Boundary
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.scan import git_state
from worktidy.scan.commits.merges import MergeFinder, MergeQuery
from worktidy.scan.files.elsewhere import TrashToolFolder
from worktidy.scan.files.rules import FileRules, litter_of, target_tips
from worktidy.trash.free.file_work import Source
from worktidy.trash.store import moves, object_packs
from worktidy.trash.store.journal import BranchRecord, Part, Record, ToolFolderRecord, WorktreeRecord


class TrashRecheck:
    """Says how to classify a trashed item's files, and checks that its commits are still merged."""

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

    def in_trash(self, record: Record, part: Part, object_pack: Path) -> Source:
        """Return the files of a part that is in the trash, and not packed. `object_pack` need not exist."""
        tree, entry = moves.place_of(part.files), moves.place_of(part.entry)
        if not (tree and part.files):
            return Source(part.moves[0].places[0].with_name("none"), entry)
        origin = part.files.origin
        if isinstance(record, WorktreeRecord) and entry:
            stores = tuple(filter(Path.is_dir, [object_pack]))
            return Source(tree, entry, self._rules(origin, record.litter), stores=stores)
        if isinstance(record, ToolFolderRecord):
            return Source(tree, rules=self._rules(origin, Litter()), tool=record.tool)
        if record.item.kind is Kind.FOLDER and record.item.work:
            return Source(tree, rules=self._rules(origin, Litter()))
        return Source(tree, kind=FileKind.WORK if record.item.work else FileKind.INCIDENTAL)

    def in_place(self, step: Step, under: str = "") -> Source:
        """Return the files of a worktree or folder that has not been moved, or those `under` one name."""
        assert step.facts.path
        tool = step.tool if isinstance(step, TrashToolFolder) else ""
        rules = self._rules(step.facts.path, step.facts.litter)
        return Source(step.facts.path, step.facts.entry, rules, tool=tool, under=under)

    def _rules(self, home: Path, litter: Litter) -> FileRules:
        own = litter_of(self._settings).untracked
        litter = replace(litter, untracked=(*litter.untracked, *own), modified=(*litter.modified, *own))
        if not self._repository.git_dir.exists():  # a dry run makes no repository for strays
            return FileRules(home, None, litter, self._settings.rebuildable)
        main = self._state.reference_checkout(self._merges.target)
        targets = tuple(target_tips(self._state.refs, self._merges.target).values())
        return FileRules(home, main, litter, self._settings.rebuildable, targets=targets)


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
