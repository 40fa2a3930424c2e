"""The costly facts: the work in each checkout, and whether commits have been merged."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.facts import Facts, HeldCommit, Obstacle
from worktidy.core.hints import ShellHint
from worktidy.core.model import Kind
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.git import objects
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.scan import activity, contents
from worktidy.scan.contents import Contents
from worktidy.scan.files.rules import Rules, target_tips
from worktidy.scan.git_state import GitState
from worktidy.scan.merge_facts import MergeFacts
from worktidy.scan.merges import MergeFinder, MergeQuery, MergeStatus
from worktidy.scan.titles import FirstSubjects
from worktidy.scan.watch import Memo, Watch
from worktidy.system import fs

_FILES_WATCHED = 20


class Reading(Value):
    contents: Contents
    private_tips: tuple[str, ...] = ()
    failure: str | None = None


def workers() -> int:
    """One more than the cores, so that none is idle while Python reads an answer."""
    return min((os.cpu_count() or 1) + 1, 8)


class Examiner:
    """Remembers each checkout's contents from scan to scan."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._memos: dict[Path, Memo[Reading]] = {}
        self._main: Path | None = None
        self._targets: dict[str, str] = {}
        self._subjects = FirstSubjects(repository.git)

    def forget(self, changed: Iterable[Path]) -> None:
        for path in changed:
            memos = (self._memos.get(folder) for folder in (path, *path.parents))
            if memo := next(filter(None, memos), None):
                memo.forget()

    def set_checkouts(self, main: Path | None, paths: Iterable[Path]) -> None:
        self._main = main
        self._memos = {path: self._memos.get(path) or Memo() for path in paths}

    def rules_for(self, facts: Facts, rebuildable: tuple[str, ...]) -> Rules:
        assert facts.path
        prefix = f"{facts.path}{os.sep}"
        inner = frozenset(path for path in self._memos if str(path).startswith(prefix))
        return Rules(facts.path, self._main, facts.litter, rebuildable, inner, tuple(self._targets.values()))

    def read(self, facts: Facts, rules: Rules) -> Reading:
        try:
            if facts.entry is None:
                return Reading(contents.of_leftover(rules.home))
            if facts.gone:
                found = contents.of_deleted_worktree(self._repository, facts.entry, facts.tip)
            else:
                found = contents.of_worktree(self._repository, facts.entry, rules.home, rules)
            return Reading(found, tuple(objects.private_refs(self._repository, facts.entry)))
        except (GitError, OSError) as error:
            return Reading(Contents(), failure=str(error))

    def examine(
        self,
        wanted: Sequence[Facts],
        state: GitState,
        merges: MergeFinder,
        rebuildable: tuple[str, ...],
        *,
        reuse: bool,
    ) -> tuple[list[Facts], list[Watch]]:
        checkouts = [facts for facts in wanted if facts.kind is not Kind.BRANCH]
        self._targets = target_tips(state.refs, merges.target)
        pool = ThreadPoolExecutor(workers())
        try:
            subjects = pool.submit(self._subjects.of, wanted, state, merges.lasting_tips())
            pending = {f.id: pool.submit(self._recall, f, rebuildable, reuse) for f in checkouts}
            statuses = _statuses(merges, [_query(facts) for facts in wanted if facts.tip])
            readings = {identity: future.result() for identity, future in pending.items()}
            first_subjects = subjects.result()
        finally:
            pool.shutdown(cancel_futures=True)
        loose = {facts.id: _loose_tips(facts, readings[facts.id][0], state) for facts in checkouts}
        statuses |= _statuses(merges, [q for queries in loose.values() for q in queries if q not in statuses])
        merge_facts = MergeFacts(state, merges.remotes)
        examined = []
        for facts in wanted:
            facts = merge_facts.add(facts, statuses.get(_query(facts), MergeStatus()))
            if facts.made_commits or not facts.merged:
                facts = replace(facts, first_subject=first_subjects.get(facts.id))
            if facts.kind is not Kind.BRANCH:
                facts = _with_reading(facts, readings[facts.id][0])
                facts = _with_loose_commits(facts, {q.tip: statuses[q] for q in loose[facts.id]}, merges)
            examined.append(facts)
        return examined, [watch for _, watch in readings.values()]

    def _recall(self, facts: Facts, rebuildable: tuple[str, ...], reuse: bool) -> tuple[Reading, Watch]:
        rules = self.rules_for(facts, rebuildable)
        return self._memos.get(rules.home, Memo()).get(
            # Whoever was at work in it may have edited files that nothing watches.
            (rules, facts.entry, facts.tip, facts.gone, facts.uses),
            lambda: self.read(facts, rules),
            lambda reading: self._sources(rules, facts.entry, reading.contents),
            reuse=reuse,
        )

    def _sources(self, rules: Rules, entry: Path | None, found: Contents) -> Iterator[Path]:
        yield from filter(None, (rules.home, entry, self._repository.git_dir / "info" / "exclude"))
        for name in (*found.files[:_FILES_WATCHED], *found.compared[:_FILES_WATCHED]):
            yield rules.home / name
        if found.compared:
            tips = (*self._targets, "packed-refs", "reftable/tables.list")
            yield from (self._repository.git_dir / name for name in tips)
        if rules.main:
            yield from (rules.main / name for name in found.compared[:_FILES_WATCHED])


def _query(facts: Facts) -> MergeQuery:
    return MergeQuery(facts.tip or "", facts.branch, facts.targets)


def _statuses(merges: MergeFinder, queries: Sequence[MergeQuery]) -> dict[MergeQuery, MergeStatus]:
    try:
        return merges.statuses(queries)
    except GitError as error:
        return dict.fromkeys(
            queries, MergeStatus(work=(Reason(Why.NO_PROOF, f"no proof of a merge: {error}"),))
        )


def _with_reading(facts: Facts, reading: Reading) -> Facts:
    if reading.failure:
        return _unreadable(facts, reading.failure)
    return replace(
        facts,
        work=reading.contents.work,
        work_files=reading.contents.files,
        rebuildable=reading.contents.rebuildable,
        touched=max(filter(None, (facts.touched, reading.contents.touched)), default=None),
        fingerprint=reading.contents.fingerprint,
    )


def _loose_tips(facts: Facts, reading: Reading, state: GitState) -> list[MergeQuery]:
    """The commits that only the worktree's HEAD, its reflog or its private refs may lead to."""
    if facts.entry is None:
        return []
    branch = state.refs.get(f"{HEADS}{facts.branch}")
    detached = [facts.tip] if facts.tip and (branch is None or branch.tip != facts.tip) else []
    abandoned = activity.abandoned_commits(state.logs[f"worktrees/{facts.entry.name}/HEAD"], state.logs)
    tips = dict.fromkeys([*detached, *reading.private_tips, *abandoned])
    return [MergeQuery(tip, None, facts.targets) for tip in tips]


def _with_loose_commits(facts: Facts, statuses: Mapping[str, MergeStatus], merges: MergeFinder) -> Facts:
    held = []
    unheld: dict[str, None] = {}
    for tip in (tip for tip, status in statuses.items() if not status.merged):
        try:
            holders, commits = merges.holders(tip)
        except GitError as error:
            return _unreadable(facts, str(error))
        unheld |= dict.fromkeys(commits)
        if holders:
            held.append(HeldCommit(tip[:7], holders))
    said = f"{wording.count(len(unheld), 'commit')} on no branch: {wording.listing(list(unheld))}"
    work = (Reason(Why.DETACHED_COMMITS, said), *facts.work) if unheld else facts.work
    wholes = (*facts.merged_with, *(status.part_of for status in statuses.values() if status.part_of))
    proofs = (*facts.merged_by, *filter(None, (status.pull_request for status in statuses.values())))
    return replace(
        facts,
        work=work,
        held_commits=tuple(held),
        loose_tips=tuple(statuses),
        merged_with=wholes,
        merged_by=proofs,
    )


def _unreadable(facts: Facts, cause: str) -> Facts:
    look = (
        ShellHint.of("git", "-C", facts.path, "status") if facts.path and fs.is_folder(facts.path) else None
    )
    obstacle = Obstacle(Reason(Why.UNREADABLE, f"it could not be read: {cause}"), look)
    return replace(facts, protections=(*facts.protections, obstacle))
