"""Runs a scan of one repository, and remembers enough to make the next one cheap."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from worktidy import agents
from worktidy.core import wording
from worktidy.core.facts import Facts, ReachableCommit, Scan, state_id
from worktidy.core.model import (
    Checkout,
    FormerWorktree,
    Kind,
    PullRequest,
    Records,
    RepositoryLayout,
    StateFiles,
)
from worktidy.core.reasons import Reason, Why
from worktidy.core.settings import Settings
from worktidy.core.value import Value
from worktidy.git import refs
from worktidy.git.checkouts import index, worktrees
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError
from worktidy.scan import git_state, listing, settings_files
from worktidy.scan.checkouts import contents
from worktidy.scan.checkouts.contents import Contents
from worktidy.scan.checkouts.location import NearbyFolders
from worktidy.scan.commits import own_history, reflogs
from worktidy.scan.commits.merge_facts import MergeFacts
from worktidy.scan.commits.merges import MergeFinder, MergeQuery, MergeStatus
from worktidy.scan.files.rules import FileRules, litter_of, target_tips
from worktidy.scan.git_state import GitState, TrashedObjects
from worktidy.scan.usage import in_use, leftovers
from worktidy.scan.usage.dependents import DependentFinder
from worktidy.scan.usage.in_use import UsageCheck
from worktidy.scan.usage.protection import Protection
from worktidy.scan.watch import Memo, Watch
from worktidy.system import processes, threads
from worktidy.system.files import fs

_FILES_WATCHED = 20


class WatchedScan(Value):
    """A scan, with the files and processes whose change would make it stale."""

    result: Scan
    state: GitState
    merges: MergeFinder
    watches: tuple[Watch, ...]
    pids: frozenset[int]

    def is_outdated(self) -> bool:
        return any(watch.changed() for watch in self.watches) or not all(map(processes.is_alive, self.pids))


class EarlierCleanups(Protocol):
    """What earlier cleanups took: calling it gives their worktrees, and `trashed` their objects."""

    def __call__(self) -> Iterable[FormerWorktree]: ...

    def trashed(self) -> TrashedObjects: ...


class Scanner:
    """Scans in two parts: `list_items` is cheap, and `examine` adds the costly facts of some items."""

    def __init__(
        self, repository: Repository, busy: Callable[[], Mapping[Path, str]], earlier: EarlierCleanups
    ) -> None:
        self.pull_requests: Mapping[str, PullRequest] = {}  # by branch, or by a detached HEAD's commit
        self._repository, self._busy, self._earlier = repository, busy, earlier
        self._main: Path | None = None  # where the checkouts' ignored files may have their originals
        self._target_tips: dict[str, str] = {}
        self._dependents = DependentFinder(repository)
        self._state: Memo[GitState] = Memo()
        self._merges: Memo[MergeFinder] = Memo()
        self._records: Memo[Records] = Memo()
        self._tracked: Memo[list[str]] = Memo()
        self._contents: dict[Path, Memo[Contents]] = {}  # of every worktree and forgotten folder

    def forget(self, changed: Iterable[Path]) -> None:
        """Have the next scan read the innermost checkout around each of these paths again."""
        for path in changed:
            memos = (self._contents.get(folder) for folder in (path, *path.parents))
            if memo := next(filter(None, memos), None):
                memo.forget()

    def list_items(
        self, settings: Settings, *, reuse: bool, spare_caller: bool = False, extra: Sequence[StateFiles] = ()
    ) -> WatchedScan:
        """List all items with their cheap facts. With `reuse`, what seems unchanged is not read again."""
        repository, root, requests = self._repository, self._repository.root, self.pull_requests
        started = time.time_ns()
        state, state_watch = self._state.get(
            None, lambda: git_state.read(repository), lambda _: git_state.sources(repository), reuse=reuse
        )
        merges = self._merge_finder(state, settings.target_branch, tuple(requests.values()))
        nearby, records, records_watch = self._read_records(state, reuse=reuse)
        units = {unit.owner: unit for unit in records.units}
        folders = [*(worktree.path for worktree in state.linked), *nearby.leftovers()]
        self._main = state.reference_checkout(merges.target)
        self._contents = {path: self._contents.get(path) or Memo() for path in folders}

        usage = UsageCheck(folders, self._busy(), spare_caller=spare_caller)
        protection = Protection(repository, state, merges, records.units, settings.protect)
        litter = litter_of(settings)
        listed = listing.Listing(repository, state, nearby, records.claims, units, protection, usage, litter)
        facts = in_use.add_agent_activity(listed.facts(), records.activities, usage)
        facts = [listing.with_pull_request(each, requests) for each in protection.mark_named_only(facts)]
        facts += list(listing.stale_entries(records.claims, facts, root, usage))
        groups = {state_id(group): group for group in (*records.state, *extra)}.values()
        tracked = self._tracked_among([path for group in groups for path in group.paths], reuse=reuse)
        facts += [listing.state_facts(each, root, tracked, usage, units.get(each.owner)) for each in groups]

        problems = records.problems
        if settings.target_branch and not merges.target_exists():
            problems += (settings_files.missing_target(root, settings.target_branch),)
        executed = ((unit.owner, unit.executor_pid) for unit in records.units)
        dead = frozenset(owner for owner, pid in executed if pid is not None and usage.has_ended(pid))
        scan = Scan(root, time.time(), merges.target, tuple(facts), units, dead, problems)
        places = Watch((*nearby.folders, *(os.path.join(f, ".git") for f in folders)), started)
        return WatchedScan(scan, state, merges, (state_watch, records_watch, places), frozenset(usage.alive))

    def _merge_finder(
        self, state: GitState, target: str | None, known: tuple[PullRequest, ...]
    ) -> MergeFinder:
        trashed = self._earlier.trashed()

        def make() -> MergeFinder:
            source = self._repository.reading_from(trashed.stores)
            return MergeFinder(source, replace(state, trashed_objects=trashed.ids), target, known)

        return self._merges.get((state, target, known, trashed), make, reuse=True)[0]

    def _read_records(self, state: GitState, *, reuse: bool) -> tuple[NearbyFolders, Records, Watch]:
        """Read the agent tools' records, and find the forgotten folders."""
        # Each needs the other: tools claim forgotten folders, and their records may point to more of them.
        root, branches = self._repository.root, frozenset(state.branches)
        linked = [reflogs.describe_checkout(worktree, state) for worktree in state.linked]
        nearby = NearbyFolders(self._repository, state.linked)
        checkouts = (*linked, *(Checkout(path, None, None) for path in nearby.leftovers()))
        renamed, caller = reflogs.renames(state), self._repository.found_from
        spell = refs.branch_name_resolver(self._repository, branches)
        layout = RepositoryLayout(root, checkouts, branches, self._tracks, renamed, caller, spell)
        inputs = (checkouts, branches, tuple(renamed.items()))
        records, watch = self._records.get(
            inputs, lambda: agents.read_all(layout), lambda r: r.sources, reuse=reuse
        )
        if branches - {state.main.branch} - {claim.branch for claim in records.claims}:
            records = agents.with_left_branches(records, reflogs.survivors(self._earlier(), state))
        nearby.include(claim.worktree for claim in records.claims if claim.worktree)
        return nearby, records, watch

    def _tracks(self, checkout: Path, name: str) -> bool:
        is_main = checkout == self._repository.root
        entry = self._repository.git_dir if is_main else worktrees.entry_of(checkout)
        try:
            return entry is not None and index.tracks(Git.for_git_dir(entry, checkout), entry, name)
        except GitError:
            return False

    def _tracked_among(self, paths: Sequence[Path], *, reuse: bool) -> list[str]:
        """Return the main checkout's tracked files at or near these paths."""
        root = self._repository.root
        # By top folder, since a command line cannot hold every path.
        tops = sorted({path.relative_to(root).parts[0] for path in paths if fs.is_inside(path, root)})
        if not tops or self._repository.bare:
            return []
        return self._tracked.get(
            tuple(tops),
            lambda: index.tracked(self._repository.git, *tops),
            lambda _: [self._repository.git_dir / "index"],
            reuse=reuse,
        )[0]

    def examine(
        self, watched: WatchedScan, settings: Settings, wanted: Iterable[Facts], *, reuse: bool
    ) -> WatchedScan:
        """Add the costly facts to the wanted items, except to protected ones, which need none."""
        scan = watched.result
        needed = [facts for facts in wanted if not facts.examined and not facts.protections]
        examined, watches = self._costly_facts(needed, watched, settings, reuse=reuse) if needed else ({}, [])
        every = []
        for facts in scan.facts:
            facts = in_use.after_long_quiet(examined.get(facts.id, facts), settings.idle_days)
            every.append(leftovers.add_to(facts, scan.units) if facts.id in examined else facts)
        scan = replace(scan, facts=tuple(every))
        return replace(watched, result=scan, watches=(*watched.watches, *watches))

    def _costly_facts(
        self, wanted: Sequence[Facts], watched: WatchedScan, settings: Settings, *, reuse: bool
    ) -> tuple[dict[str, Facts], list[Watch]]:
        """Return the items by id, with their work, merges and dependents, and watches on what was read."""
        state, merges = watched.state, watched.merges
        checkouts = [facts for facts in wanted if facts.kind is not Kind.BRANCH]
        self._target_tips = target_tips(state.refs, merges.target)
        with threads.PoolTasks() as tasks:
            readings = {f.id: tasks.begin(self._read_contents, f, settings, reuse=reuse) for f in checkouts}

            def uncommitted_in(facts: Facts) -> Sequence[str] | None:
                return readings[facts.id].result()[0].uncommitted if facts.id in readings else None

            every = watched.result.facts
            finding = tasks.begin(self._dependents.find, wanted, every, state, uncommitted_in, reuse=reuse)
            statuses = _statuses(merges, [_query(facts) for facts in wanted if facts.tip])
            first_subjects = own_history.first_subjects(wanted, state, merges)
            dependents = finding.result()
            tasks.finish()
        found = {identity: task.result()[0] for identity, task in readings.items()}
        loose = {facts.id: _loose_tips(facts, found[facts.id], state) for facts in checkouts}
        statuses |= _statuses(merges, [q for queries in loose.values() for q in queries if q not in statuses])
        merge_facts = MergeFacts(state, merges)
        examined = {}
        for facts in wanted:
            facts = merge_facts.add(facts, statuses.get(_query(facts), MergeStatus()))
            if facts.made_commits or not facts.merged:
                facts = replace(facts, first_subject=first_subjects.get(facts.id))
            if facts.kind is not Kind.BRANCH:
                facts = contents.add_to(facts, found[facts.id])
                facts = _with_loose_commits(facts, {q.tip: statuses[q] for q in loose[facts.id]}, merges)
            if facts.id in dependents:
                facts = replace(facts, dependents=dependents[facts.id])
            examined[facts.id] = in_use.add_nested_worktrees(facts, self._repository.git_dir)
        return examined, [task.result()[1] for task in readings.values()]

    def rules_for(self, facts: Facts, settings: Settings) -> FileRules:
        """Return the file rules for a checkout. It must have been examined."""
        assert facts.path
        prefix = f"{facts.path}{os.sep}"
        inner = frozenset(path for path in self._contents if str(path).startswith(prefix))
        tips = tuple(self._target_tips.values())
        return FileRules(facts.path, self._main, facts.litter, settings.rebuildable, inner, tips)

    def _read_contents(self, facts: Facts, settings: Settings, *, reuse: bool) -> tuple[Contents, Watch]:
        rules = self.rules_for(facts, settings)
        return self._contents.get(rules.home, Memo()).get(
            # Whoever was at work in it may have edited files that nothing watches.
            (rules, facts.entry, facts.tip, facts.gone, facts.uses),
            lambda: contents.read(self._repository, facts, rules),
            lambda found: self._sources(rules, facts.entry, found),
            reuse=reuse,
        )

    def _sources(self, rules: FileRules, entry: Path | None, found: Contents) -> Iterator[Path]:
        """Yield the paths whose change makes a checkout's cached reading stale."""
        yield from filter(None, (rules.home, entry, self._repository.git_dir / "info" / "exclude"))
        for name in (*found.files[:_FILES_WATCHED], *found.compared[:_FILES_WATCHED]):
            yield rules.home / name
        if found.compared:
            tips = (*self._target_tips, "packed-refs", "reftable/tables.list")
            yield from (self._repository.git_dir / name for name in tips)
        if rules.main:
            yield from (rules.main / name for name in found.compared[:_FILES_WATCHED])

    def changes(
        self, items: Sequence[Facts], settings: Settings, *, spare_caller: bool, even_if_in_use: bool
    ) -> dict[str, Reason]:
        """Return, by id, why each of these checkouts or state items is no longer as it was scanned."""
        checkouts = [facts for facts in items if facts.kind is not Kind.STATE]
        found = threads.map_in_pool(
            lambda facts: self._change_in(facts, settings, even_if_in_use=even_if_in_use), items
        )
        changes = {facts.id: reason for facts, reason in zip(items, found, strict=True) if reason}
        if checkouts and not even_if_in_use:
            paths = [facts.path for facts in checkouts if facts.path]
            usage = UsageCheck(paths, self._busy(), spare_caller=spare_caller)
            for facts, path in zip(checkouts, paths, strict=True):
                reasons = [use.reason for use in usage.in_checkout(path, facts.entry)[0]]
                reasons += filter(None, [usage.left_unsaved(path)])
                known = (*facts.remarks, facts.left_unsaved)
                if reason := next((each for each in reasons if each not in known), None):
                    changes[facts.id] = reason
        return changes

    def _change_in(self, facts: Facts, settings: Settings, *, even_if_in_use: bool) -> Reason | None:
        """Return how an item differs from its scan, or None if it does not."""
        if facts.state:
            same = listing.state_fingerprint(facts.state) == facts.fingerprint
            return None if same else Reason(Why.CHANGED, "it changed after the preview")
        if not _is_in_place(facts):
            return Reason(Why.CHANGED, "its folder was moved or replaced after the preview")
        if even_if_in_use and facts.uses:
            return None  # its files may change at any moment
        found = contents.read(self._repository, facts, self.rules_for(facts, settings))
        if found.failure:
            return Reason(Why.UNREADABLE, f"it could not be read: {found.failure}")
        if found.head != facts.tip:
            return Reason(Why.CHANGED, "it is at another commit than in the preview")
        if found.fingerprint != facts.fingerprint:
            now = "".join(f"; {reason.message}" for reason in found.work)
            return Reason(Why.CHANGED, f"its files changed after the preview{now}")
        return None


def _is_in_place(facts: Facts) -> bool:
    assert facts.path
    if facts.gone:
        return not os.path.lexists(facts.path)
    return worktrees.is_in_place(facts.path, facts.entry) if facts.entry else fs.is_folder(facts.path)


def _query(facts: Facts) -> MergeQuery:
    return MergeQuery(facts.tip or "", facts.branch, facts.targets)


def _statuses(merges: MergeFinder, queries: Sequence[MergeQuery]) -> dict[MergeQuery, MergeStatus]:
    try:
        return merges.statuses(queries)
    except GitError as error:
        failure = Reason(Why.NO_PROOF, f"no proof of a merge: {error}")
        return dict.fromkeys(queries, MergeStatus(work=(failure,)))


def _loose_tips(facts: Facts, found: Contents, state: GitState) -> list[MergeQuery]:
    """Return queries for the commits that only the worktree's HEAD, reflog or private refs may reach."""
    if facts.entry is None:
        return []
    branch = state.refs.get(f"{refs.HEADS}{facts.branch}")
    detached = [facts.tip] if facts.tip and (branch is None or branch.tip != facts.tip) else []
    abandoned = reflogs.abandoned_commits(state.logs[f"worktrees/{facts.entry.name}/HEAD"], state.logs)
    tips = dict.fromkeys([*detached, *found.private_tips, *abandoned])
    return [MergeQuery(tip, None, facts.targets) for tip in tips]


def _with_loose_commits(facts: Facts, statuses: Mapping[str, MergeStatus], merges: MergeFinder) -> Facts:
    held = []
    unreferenced: dict[str, None] = {}
    for tip in (tip for tip, status in statuses.items() if not status.merged):
        try:
            holders, commits = merges.holders_of(tip)
        except GitError as error:
            return contents.as_unreadable(facts, str(error))
        unreferenced |= dict.fromkeys(commits)
        if holders:
            held.append(ReachableCommit(tip[:7], holders))
    if unreferenced:
        amount, names = wording.count(len(unreferenced), "commit"), wording.short_list(list(unreferenced))
        reason = Reason(Why.DETACHED_COMMITS, f"{amount} on no branch: {names}")
        facts = replace(facts, work=(reason, *facts.work))
    return replace(
        facts,
        reachable_commits=tuple(held),
        loose_tips=tuple(statuses),
        merged_with=(*facts.merged_with, *filter(None, (each.part_of for each in statuses.values()))),
        merged_by=(*facts.merged_by, *filter(None, (each.pull_request for each in statuses.values()))),
    )
