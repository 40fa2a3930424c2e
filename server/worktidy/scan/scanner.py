"""Runs a scan of one repository, and remembers enough to make the next one cheap."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from worktidy import agents
from worktidy.core.facts import Facts, Scan, state_id
from worktidy.core.model import (
    Checkout,
    FormerWorktree,
    Kind,
    Problem,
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
from worktidy.scan import git_state, listing
from worktidy.scan.checkouts.location import NearbyFolders
from worktidy.scan.commits import reflogs
from worktidy.scan.commits.merges import MergeFinder
from worktidy.scan.examiner import Examiner
from worktidy.scan.files.rules import FileRules, litter_of
from worktidy.scan.git_state import GitState, TrashedObjects
from worktidy.scan.listing import Listing
from worktidy.scan.settings_files import files as settings_files
from worktidy.scan.usage import in_use, leftovers
from worktidy.scan.usage.in_use import UsageCheck
from worktidy.scan.usage.protection import NamedOnly, Protection
from worktidy.scan.watch import Memo, Watch
from worktidy.system import processes, threads
from worktidy.system.files import fs, textfile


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
        self,
        repository: Repository,
        busy: Callable[[], Mapping[Path, str]],
        earlier: EarlierCleanups,
    ) -> None:
        self.pull_requests: Mapping[str, PullRequest] = {}  # by branch, or by a detached HEAD's commit
        self._earlier = earlier
        self._repository = repository
        self._busy = busy
        self._examiner = Examiner(repository)
        self._state: Memo[GitState] = Memo()
        self._merges: Memo[MergeFinder] = Memo()
        self._records: Memo[Records] = Memo()
        self._tracked: Memo[list[str]] = Memo()

    def forget(self, changed: Iterable[Path]) -> None:
        """Have the next scan read the checkouts around these paths again."""
        self._examiner.forget(changed)

    def list_items(
        self,
        settings: Settings,
        *,
        reuse: bool,
        spare_caller: bool = False,
        extra: Sequence[StateFiles] = (),
    ) -> WatchedScan:
        """List all items with their cheap facts. With `reuse`, what seems unchanged is not read again."""
        repository, root = self._repository, self._repository.root
        started = time.time_ns()
        state, state_watch = git_state.recall(self._state, repository, reuse=reuse)
        requests = self.pull_requests
        trashed = self._earlier.trashed()
        merges, _ = self._merges.get(
            (state, settings.target_branch, tuple(requests.values()), trashed),
            lambda: MergeFinder(
                repository.reading_from(trashed.stores),
                replace(state, trashed_objects=trashed.ids),
                settings.target_branch,
                requests.values(),
            ),
            lambda _: (),
            reuse=True,
        )
        nearby, records, records_watch = self._read_records(state, reuse=reuse)
        units = {unit.owner: unit for unit in records.units}
        folders = [*(worktree.path for worktree in state.linked), *nearby.leftovers()]
        self._examiner.set_checkouts(state.reference_checkout(merges.target), folders)
        usage = UsageCheck(folders, self._busy(), spare_caller=spare_caller)
        protection = Protection(repository, state, merges.target, records.units, settings.protect)
        facts = Listing(
            repository, state, nearby, records.claims, units, protection, usage, litter_of(settings)
        ).facts()
        facts = in_use.add_agent_activity(facts, records.activities, usage)
        facts = NamedOnly(repository, state, merges.remotes, merges.target).mark(facts)
        facts = [_with_pull_request(each, requests) for each in facts]
        facts += list(listing.stale_entries(records.claims, facts, root, usage))
        groups = list({state_id(group): group for group in (*records.state, *extra)}.values())
        tracked = self._tracked_among([path for group in groups for path in group.paths], reuse=reuse)
        facts += [
            listing.state_facts(group, root, tracked, usage, units.get(group.owner)) for group in groups
        ]

        problems = records.problems
        if settings.target_branch and not merges.target_exists():
            problems += (_missing_target(root, settings.target_branch),)
        executors = [
            (unit.owner, unit.executor_pid) for unit in records.units if unit.executor_pid is not None
        ]
        dead = frozenset(owner for owner, pid in executors if usage.has_ended(pid))
        scan = Scan(root, time.time(), merges.target, tuple(facts), units, dead, problems)
        places = Watch((*nearby.folders, *(os.path.join(f, ".git") for f in folders)), started)
        return WatchedScan(scan, state, merges, (state_watch, records_watch, places), frozenset(usage.alive))

    def examine(
        self, watched: WatchedScan, settings: Settings, wanted: Iterable[Facts], *, reuse: bool
    ) -> WatchedScan:
        """Add the costly facts to the wanted items, except to protected ones, which need none."""
        scan, state, merges = watched.result, watched.state, watched.merges
        examined: list[Facts] = []
        watches: list[Watch] = []
        if needed := [facts for facts in wanted if not facts.examined and not facts.protections]:
            examined, watches = self._examiner.examine(
                needed, scan.facts, state, merges, settings.rebuildable, reuse=reuse
            )
        examined = [in_use.after_long_quiet(facts, settings.idle_days) for facts in examined]
        by_id = {facts.id: leftovers.add_to(facts, scan.units) for facts in examined}
        every = (
            by_id.get(each.id) or in_use.after_long_quiet(each, settings.idle_days) for each in scan.facts
        )
        scan = replace(scan, facts=tuple(every))
        return replace(watched, result=scan, watches=(*watched.watches, *watches))

    def rules_for(self, facts: Facts, settings: Settings) -> FileRules:
        """Return the file rules for a checkout. It must have been examined."""
        return self._examiner.rules_for(facts, settings.rebuildable)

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
                reasons = (use.reason for use in usage.in_checkout(path, facts.entry)[0])
                if reason := next((each for each in reasons if each not in facts.remarks), None):
                    changes[facts.id] = reason
        return changes

    def _change_in(self, facts: Facts, settings: Settings, *, even_if_in_use: bool) -> Reason | None:
        """Return how an item differs from its scan, or None if it does not."""
        if facts.state:
            same = listing.state_fingerprint(facts.state) == facts.fingerprint
            return None if same else Reason(Why.CHANGED, "it changed after the preview")
        assert facts.path
        if facts.gone:
            in_place = not os.path.lexists(facts.path)
        else:
            in_place = (
                worktrees.is_in_place(facts.path, facts.entry) if facts.entry else fs.is_folder(facts.path)
            )
        if not in_place:
            return Reason(Why.CHANGED, "its folder was moved or replaced after the preview")
        if even_if_in_use and facts.uses:
            return None  # its files may change at any moment
        reading = self._examiner.read(facts, self._examiner.rules_for(facts, settings.rebuildable))
        if reading.failure:
            return Reason(Why.UNREADABLE, f"it could not be read: {reading.failure}")
        if reading.contents.head != facts.tip:
            return Reason(Why.CHANGED, "it is at another commit than in the preview")
        if reading.contents.fingerprint != facts.fingerprint:
            now = "".join(f"; {reason.message}" for reason in reading.contents.work)
            return Reason(Why.CHANGED, f"its files changed after the preview{now}")
        return None

    def _read_records(self, state: GitState, *, reuse: bool) -> tuple[NearbyFolders, Records, Watch]:
        """Read the agent tools' records, and find the forgotten folders."""
        # Each needs the other: tools claim forgotten folders, and their records may point to more of them.
        branches = frozenset(state.branches)
        linked = [reflogs.describe_checkout(worktree, state) for worktree in state.linked]
        nearby = NearbyFolders(self._repository, state.linked)
        checkouts = (*linked, *(Checkout(path, None, None) for path in nearby.leftovers()))
        renamed, caller = reflogs.renames(state), self._repository.found_from
        spell = refs.branch_name_resolver(self._repository, branches)
        layout = RepositoryLayout(
            self._repository.root, checkouts, branches, self._tracks, renamed, caller, spell
        )
        records, watch = self._records.get(
            (checkouts, branches, tuple(renamed.items())),
            lambda: agents.read_all(layout),
            lambda read: read.sources,
            reuse=reuse,
        )
        if branches - {state.main.branch} - {claim.branch for claim in records.claims}:
            records = agents.with_left_branches(records, reflogs.survivors(self._earlier(), state))
        nearby.include(claim.worktree for claim in records.claims if claim.worktree)
        return nearby, records, watch

    def _tracks(self, checkout: Path, name: str) -> bool:
        entry = (
            self._repository.git_dir if checkout == self._repository.root else worktrees.entry_of(checkout)
        )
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


def _with_pull_request(facts: Facts, known: Mapping[str, PullRequest]) -> Facts:
    """Attach the item's pull request: an open one always, any other only if its commit is the tip."""
    request = known.get(facts.branch or facts.tip or "")
    applies = request and facts.tip and (request.is_open or request.tip == facts.tip)
    return replace(facts, pull_request=request) if applies else facts


def _missing_target(root: Path, branch: str) -> Problem:
    """Return the problem of a missing target branch, at the line that sets it if a file does."""
    message = f"target_branch is set to {branch}, and there is no such branch"
    for file in reversed(settings_files(root)):
        for number, row in enumerate((textfile.read_text(file) or "").split("\n"), 1):
            if row.lstrip(" \t\"'").startswith("target_branch") and branch in row:
                return Problem(file, message, number)
    return Problem(root, message)
