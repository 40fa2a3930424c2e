"""Judges a trashed item again before it is deleted for good."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.model import Item, Kind, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.settings import Settings
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.scan import contents, git_state
from worktidy.scan.merges import MergeFinder, MergeQuery
from worktidy.scan.untracked import Rules
from worktidy.trash import erase, moves
from worktidy.trash.journal import Record


class SecondLook:
    def __init__(self, repository: Repository, settings: Settings) -> None:
        self._repository = repository
        self._settings = settings

    @functools.cached_property
    def _state(self) -> git_state.GitState:
        return git_state.read(self._repository)

    @functools.cached_property
    def _merges(self) -> MergeFinder:
        return MergeFinder(self._repository, self._state, self._settings.target_branch)

    def judge(self, records: Sequence[Record]) -> list[Item]:
        """Of one operation's records. A branch stays for as long as its worktree does."""
        safe = [record for record in records if not record.item.work]
        if queries := [query for record in safe for query in self._queries(record)]:
            with contextlib.suppress(GitError):  # then each is asked about alone
                self._merges.statuses(queries)
        items = [_with_work(record.item, record.item.work or self._new_work(record)) for record in records]
        needed = {item.branch: item.name for item in items if item.kind is Kind.WORKTREE and item.work}
        return [
            _with_work(item, (Reason(Why.WAITING, f"it stays with its worktree {needed[item.branch]}"),))
            if item.kind is Kind.BRANCH and item.branch in needed and not item.work
            else item
            for item in items
        ]

    def _new_work(self, record: Record) -> tuple[Reason, ...]:
        try:
            return (*self._unmerged(record), *self._in_files(record))
        except (GitError, OSError) as error:
            return (Reason(Why.UNREADABLE, f"it could not be read: {wording.cause(error)}"),)

    def _queries(self, record: Record) -> list[MergeQuery]:
        if record.item.kind is Kind.BRANCH and record.tip:
            return [MergeQuery(record.tip, record.item.branch, tuple(record.targets))]
        return [MergeQuery(tip, None, tuple(record.targets)) for tip in record.loose_tips]

    def _unmerged(self, record: Record) -> list[Reason]:
        work: list[Reason] = []
        for query, status in self._merges.statuses(self._queries(record)).items():
            if record.item.kind is Kind.BRANCH or not (status.merged or self._merges.holders(query.tip)[0]):
                work += status.work
        return work

    def _in_files(self, record: Record) -> tuple[Reason, ...]:
        if not (record.entry and record.moves):
            return ()
        tree, entry = moves.place_of(record.moves[0]), moves.place_of(record.entry)
        if tree is None and entry is None:
            return ()  # it was never moved, or was deleted by hand
        if tree is None or entry is None:
            return (Reason(Why.OUT_OF_REACH, "a part of it is missing from the trash; is a disk unmounted?"),)
        found = self.read(record, entry, tree)
        return found.work or _deep_repositories(tree, found.rebuildable)

    def read(self, record: Record, entry: Path, tree: Path) -> contents.Contents:
        """A trashed worktree's files, by today's settings."""
        main = self._state.reference_checkout(self._merges.target)
        rules = Rules(record.moves[0].origin, main, record.litter, self._settings.rebuildable)
        return contents.of_trashed_worktree(self._repository, entry, tree, rules)


def _deep_repositories(tree: Path, rebuildable: Sequence[str]) -> tuple[Reason, ...]:
    """A scan looks only near the top of a rebuildable folder. Here there is time for all of it."""
    names = [
        str(path.relative_to(tree)) for name in rebuildable for path in erase.repositories_in(tree / name)
    ]
    return (Reason(Why.NESTED_REPOSITORY, f"a nested repository: {wording.listing(names)}"),) if names else ()


def _with_work(item: Item, work: tuple[Reason, ...]) -> Item:
    return replace(item, verdict=Verdict.HAS_WORK, reasons=work, work=work) if work else item
