"""Finds signs that an item is in use: processes, agent sessions, locks, editors and nested worktrees."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from worktidy import agents
from worktidy.core import wording
from worktidy.core.facts import Facts, Obstacle
from worktidy.core.model import AgentActivity, Checkout, RepositoryLayout, Unit
from worktidy.core.reasons import Reason, Why
from worktidy.git.checkouts import worktrees
from worktidy.scan.checkouts import search
from worktidy.scan.usage import editor_windows
from worktidy.scan.usage.editor_windows import own_window
from worktidy.system import processes
from worktidy.system.files import folder_users, fs, path_identity

_DAY = 86400
_INDEX_LOCK_SECONDS = _DAY  # git holds it while a commit message is being written


class UsageCheck:
    """Tells what is in use, from one reading of the process table.

    `busy` maps each unsaved file to a clause for the user. With `spare_caller`, the processes that called
    worktidy do not count.
    """

    def __init__(self, folders: Collection[Path], busy: Mapping[Path, str], *, spare_caller: bool) -> None:
        self._inside = folder_users.processes_in(folders)
        self._windows = editor_windows.other_windows()
        busy = {**editor_windows.unsaved_in(self._windows), **busy}
        self._busy = [(at, busy[file]) for file in busy for at in path_identity.all_paths_to(file)]
        self._lifetimes = processes.Lifetimes()
        self._spared = processes.callers() if spare_caller else frozenset()
        # `bash -c 'cd TREE && worktidy ...'` leaves no shell behind, but whoever ran it is at work there.
        self._called_from = None if spare_caller else folder_users.own_folder_among(folders)
        self.alive: set[int] = set()  # the processes that were found to use an item

    def in_checkout(self, path: Path, entry: Path | None) -> tuple[list[Obstacle], list[Reason]]:
        """Return what keeps a worktree or folder in use, and remarks on stale locks."""
        uses = [Obstacle(reason) for reason in self.unsaved([path])]
        uses += [Obstacle(reason) for window in self._windows for reason in window.uses(path)]
        inside = own_window.without_helpers(self._inside.get(path, ()), path)
        if pids := tuple(pid for pid in inside if pid not in self._spared):
            self.alive.update(pids)
            names = [own_window.terminal_name(pid) or folder_users.describe(pid) for pid in pids[:5]]
            reason = Reason(Why.LIVE_PROCESS, f"in use by {wording.short_list(names, len(pids))}")
            uses.append(Obstacle(reason, pids=() if path == self._called_from else pids))
        elif path == self._called_from:
            uses.append(Obstacle(Reason(Why.LIVE_PROCESS, "in use: worktidy was called from it")))
        if entry is None:
            return uses, []
        locked_at = fs.modified_at(entry / "index.lock")
        if locked_at and time.time() - locked_at < _INDEX_LOCK_SECONDS:
            uses.append(Obstacle(Reason(Why.INDEX_LOCK, f"git is at work, or left {entry / 'index.lock'}")))
        lock = worktrees.lock_reason(entry)
        if lock is None:
            return uses, []
        holder, lock = agents.lock_holder(lock), wording.shortened(lock)
        if holder is None:  # it gets no hint to unlock it, since agents run hints
            message = f"locked by hand: {lock}" if lock else "locked by hand, with no reason given"
            return [*uses, Obstacle(Reason(Why.LOCKED, message))], []
        reason = Reason(Why.LIVE_LOCK, f"locked by a running agent: {lock}")
        held = self._held_by(holder.pid, holder.started, "its lock is from an agent", lambda _: reason)
        if held or not self.has_ended(holder.pid, holder.started):
            return uses + held, []
        return uses, [Reason(Why.STALE_LOCK, f"its lock is from an agent that has ended (pid {holder.pid})")]

    def unsaved(self, paths: Iterable[Path]) -> list[Reason]:
        clauses = [clause for path in paths for file, clause in self._busy if fs.is_inside(file, path)]
        return [Reason(Why.UNSAVED_BUFFER, wording.short_list(clauses))] if clauses else []

    def left_unsaved(self, checkout: Path) -> Reason | None:
        """Return a reason if an editor may still bring back an unsaved edit in the checkout."""
        for window in (window for window in self._windows if window.has_ended):
            if names := [file.name for file in window.unsaved if path_identity.is_within(file, checkout)]:
                files = wording.short_list(names)
                clause = f"{window.program} was last seen with unsaved changes to {files}"
                return Reason(Why.UNSAVED_BUFFER, clause)
        return None

    def by_executor(self, unit: Unit) -> list[Obstacle]:
        def reason(pid: int) -> Reason:
            return Reason(Why.LIVE_EXECUTOR, f"{unit.label} is being run by {folder_users.describe(pid)}")

        return self._held_by(unit.executor_pid or 0, "", f"{unit.label} has an executor", reason)

    def by_session(self, activity: AgentActivity) -> list[Obstacle]:
        """Return an obstacle if a recorded agent session still uses its worktree or branch."""
        if not (reason := activity.in_use_reason):
            return []
        if activity.pid is None:
            return [Obstacle(reason)]
        return self._held_by(activity.pid, activity.started, "it has a session", lambda _: reason)

    def has_ended(self, pid: int, started: str = "") -> bool:
        return self._lifetimes.state_of(pid, started) is processes.ProcessState.ENDED

    def _held_by(self, pid: int, started: str, sign: str, reason: Callable[[int], Reason]) -> list[Obstacle]:
        """Return an obstacle if a recorded process runs and is not spared, or may run out of sight.

        `reason` is given the pid that the process has here. `sign` says what points to a hidden one.
        """
        running = self._lifetimes.find(pid, started) if pid else None
        if running and running not in self._spared:
            self.alive.add(running)
            return [Obstacle(reason(running))]
        if self._lifetimes.state_of(pid, started) is processes.ProcessState.UNSEEN:
            message = f"{sign} that a sandbox or container may hide (pid {pid})"
            return [Obstacle(Reason(Why.UNSEEN_PROCESS, message))]
        return []


def after_long_quiet(facts: Facts, idle_days: float) -> Facts:
    """Turn the uses by unseen processes into remarks once the item is idle, after a day at least."""
    unseen = [use for use in facts.uses if use.reason.code is Why.UNSEEN_PROCESS]
    if not (unseen and facts.examined and facts.touched):
        return facts
    locked_at = fs.modified_at(facts.entry / "locked") if facts.entry else None
    if time.time() - max(facts.touched, locked_at or 0) < max(idle_days, 1) * _DAY:
        return facts
    uses = tuple(use for use in facts.uses if use not in unseen)
    return replace(facts, uses=uses, remarks=(*facts.remarks, *(use.reason for use in unseen)))


def add_agent_activity(
    items: Iterable[Facts], activities: Iterable[AgentActivity], usage: UsageCheck
) -> list[Facts]:
    """Return the items with what the agent sessions in them say."""
    by_subject: dict[Path | str | None, list[AgentActivity]] = defaultdict(list)
    for activity in activities:
        by_subject[activity.subject].append(activity)
    found = []
    for facts in items:
        if seen := by_subject.get(facts.path or facts.branch):
            facts = replace(
                facts,
                uses=(*facts.uses, *dict.fromkeys(use for each in seen for use in usage.by_session(each))),
                remarks=(*facts.remarks, *dict.fromkeys(each.remark for each in seen if each.remark)),
                touched=facts.touched and max(facts.touched, *(each.active_at for each in seen)),
                sighted_title=next((each.title for each in seen if each.title), None),
            )
        found.append(facts)
    return found


def add_nested_worktrees(facts: Facts, git_dir: Path) -> Facts:
    """Add the uses of foreign worktrees inside the checkout. `git_dir` is that of its own repository."""
    if not facts.path or not any(r.code in (Why.NESTED_REPOSITORY, Why.LEFTOVER_FOLDER) for r in facts.work):
        return facts
    uses = (
        Obstacle(replace(use.reason, message=f"it holds the worktree {nested.folder}: {use.reason.message}"))
        for nested in search.foreign_worktrees_in(facts.path)
        if not path_identity.is_same(nested.git_dir, git_dir)
        for use in uses_of_unlisted(nested.root, nested.folder, nested.entry, {})
    )
    return replace(facts, uses=(*facts.uses, *uses))


def uses_of_unlisted(root: Path, at: Path, entry: Path | None, busy: Mapping[Path, str]) -> list[Obstacle]:
    """Return the editors, locks and sessions, but no processes, that hold a worktree which is no item."""
    usage = UsageCheck((), busy, spare_caller=False)
    records = agents.read_all(RepositoryLayout(root, (Checkout(at, None, entry),)))
    sessions = (use for each in records.activities if each.subject == at for use in usage.by_session(each))
    return [*usage.in_checkout(at, entry)[0], *dict.fromkeys(sessions)]
