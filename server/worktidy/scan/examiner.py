"""Gathers the costly facts: the work in each checkout, and whether commits have been merged."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.facts import Facts, Obstacle, ReachableCommit
from worktidy.core.hints import ShellHint
from worktidy.core.model import Kind
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.git.objects import reachability
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.scan.checkouts import contents
from worktidy.scan.checkouts.contents import Contents
from worktidy.scan.commits import own_history, reflogs
from worktidy.scan.commits.merge_facts import MergeFacts
from worktidy.scan.commits.merges import MergeFinder, MergeQuery, MergeStatus
from worktidy.scan.files.rules import FileRules, target_tips
from worktidy.scan.git_state import GitState
from worktidy.scan.usage import in_use
from worktidy.scan.usage.dependents import DependentFinder
from worktidy.scan.watch import Memo, Watch
from worktidy.system.files import fs
from worktidy.system.threads import PoolTasks

_FILES_WATCHED = 20


class Reading(Value):
    contents: Contents
    private_tips: tuple[str, ...] = ()  # the commits of refs that only this worktree has
    failure: str | None = None


class Examiner:
    """Examines items, and caches what it has read of each checkout."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._main: Path | None = None  # where the checkouts' ignored files may have their originals
        self._readings: dict[Path, Memo[Reading]] = {}
        self._targets: dict[str, str] = {}
        self._dependents = DependentFinder(repository)

    def set_checkouts(self, main: Path | None, paths: Iterable[Path]) -> None:
        self._main = main
        self._readings = {path: self._readings.get(path) or Memo() for path in paths}

    def forget(self, changed: Iterable[Path]) -> None:
        """Drop the cached reading of the innermost checkout around each changed path."""
        for path in changed:
            memos = (self._readings.get(folder) for folder in (path, *path.parents))
            if memo := next(filter(None, memos), None):
                memo.forget()

    def rules_for(self, facts: Facts, rebuildable: tuple[str, ...]) -> FileRules:
        assert facts.path
        prefix = f"{facts.path}{os.sep}"
        inner = frozenset(path for path in self._readings if str(path).startswith(prefix))
        return FileRules(
            facts.path, self._main, facts.litter, rebuildable, inner, tuple(self._targets.values())
        )

    def read(self, facts: Facts, rules: FileRules) -> Reading:
        try:
            if facts.entry is None:
                return Reading(contents.read_leftover(rules.home))
            if facts.gone:
                found = contents.read_deleted_worktree(facts.entry, facts.tip)
            else:
                found = contents.read_worktree(facts.entry, rules.home, rules)
            return Reading(found, tuple(reachability.private_refs(self._repository, facts.entry)))
        except (GitError, OSError) as error:
            return Reading(Contents(), failure=str(error))

    def examine(
        self,
        wanted: Sequence[Facts],
        every: Sequence[Facts],
        state: GitState,
        merges: MergeFinder,
        rebuildable: tuple[str, ...],
        *,
        reuse: bool,
    ) -> tuple[list[Facts], list[Watch]]:
        """Return the `wanted` items with their costly facts, and watches on the files that were read."""
        checkouts = [facts for facts in wanted if facts.kind is not Kind.BRANCH]
        self._targets = target_tips(state.refs, merges.target)
        with PoolTasks() as tasks:
            finding = tasks.begin(self._dependents.find, wanted, every, state, reuse=reuse)
            pending = {f.id: tasks.begin(self._read_cached, f, rebuildable, reuse=reuse) for f in checkouts}
            statuses = _statuses(merges, [_query(facts) for facts in wanted if facts.tip])
            first_subjects = own_history.first_subjects(wanted, state, merges)
            tasks.finish()
        dependents = finding.result()
        readings = {identity: task.result() for identity, task in pending.items()}
        loose = {facts.id: _loose_tips(facts, readings[facts.id][0], state) for facts in checkouts}
        statuses |= _statuses(merges, [q for queries in loose.values() for q in queries if q not in statuses])
        merge_facts = MergeFacts(state, merges)
        examined = []
        for facts in wanted:
            facts = merge_facts.add(facts, statuses.get(_query(facts), MergeStatus()))
            if facts.made_commits or not facts.merged:
                facts = replace(facts, first_subject=first_subjects.get(facts.id))
            if facts.kind is not Kind.BRANCH:
                facts = _with_reading(facts, readings[facts.id][0])
                facts = _with_loose_commits(facts, {q.tip: statuses[q] for q in loose[facts.id]}, merges)
            if facts.id in dependents:
                facts = replace(facts, dependents=dependents[facts.id])
            examined.append(in_use.add_nested_worktrees(facts, self._repository.git_dir))
        return examined, [watch for _, watch in readings.values()]

    def _read_cached(
        self, facts: Facts, rebuildable: tuple[str, ...], *, reuse: bool
    ) -> tuple[Reading, Watch]:
        rules = self.rules_for(facts, rebuildable)
        return self._readings.get(rules.home, Memo()).get(
            # Whoever was at work in it may have edited files that nothing watches.
            (rules, facts.entry, facts.tip, facts.gone, facts.uses),
            lambda: self.read(facts, rules),
            lambda reading: self._sources(rules, facts.entry, reading.contents),
            reuse=reuse,
        )

    def _sources(self, rules: FileRules, entry: Path | None, found: Contents) -> Iterator[Path]:
        """Yield the paths whose change makes a checkout's cached reading stale."""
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
        work_touched=reading.contents.work_touched,
        rebuildable=reading.contents.rebuildable,
        touched=max(filter(None, (facts.touched, reading.contents.touched)), default=None),
        fingerprint=reading.contents.fingerprint,
    )


def _loose_tips(facts: Facts, reading: Reading, state: GitState) -> list[MergeQuery]:
    """Return queries for the commits that only the worktree's HEAD, reflog or private refs may reach."""
    if facts.entry is None:
        return []
    branch = state.refs.get(f"{HEADS}{facts.branch}")
    detached = [facts.tip] if facts.tip and (branch is None or branch.tip != facts.tip) else []
    abandoned = reflogs.abandoned_commits(state.logs[f"worktrees/{facts.entry.name}/HEAD"], state.logs)
    tips = dict.fromkeys([*detached, *reading.private_tips, *abandoned])
    return [MergeQuery(tip, None, facts.targets) for tip in tips]


def _with_loose_commits(facts: Facts, statuses: Mapping[str, MergeStatus], merges: MergeFinder) -> Facts:
    held = []
    unreferenced: dict[str, None] = {}
    for tip in (tip for tip, status in statuses.items() if not status.merged):
        try:
            holders, commits = merges.holders_of(tip)
        except GitError as error:
            return _unreadable(facts, str(error))
        unreferenced |= dict.fromkeys(commits)
        if holders:
            held.append(ReachableCommit(tip[:7], holders))
    message = (
        f"{wording.count(len(unreferenced), 'commit')} on no branch: {wording.short_list(list(unreferenced))}"
    )
    work = (Reason(Why.DETACHED_COMMITS, message), *facts.work) if unreferenced else facts.work
    containing = (*facts.merged_with, *(status.part_of for status in statuses.values() if status.part_of))
    proofs = (*facts.merged_by, *filter(None, (status.pull_request for status in statuses.values())))
    return replace(
        facts,
        work=work,
        reachable_commits=tuple(held),
        loose_tips=tuple(statuses),
        merged_with=containing,
        merged_by=proofs,
    )


def _unreadable(facts: Facts, cause: str) -> Facts:
    hint = (
        ShellHint.from_words("git", "-C", facts.path, "status")
        if facts.path and fs.is_folder(facts.path)
        else None
    )
    obstacle = Obstacle(Reason(Why.UNREADABLE, f"it could not be read: {cause}"), hint)
    return replace(facts, protections=(*facts.protections, obstacle))
