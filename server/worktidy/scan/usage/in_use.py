"""Finds signs that an item is in use: processes, agent sessions, locks, editors and nested worktrees."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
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
from worktidy.system import processes
from worktidy.system.files import folder_users, fs, path_identity
from worktidy.system.processes import naming
from worktidy.system.processes.lifetimes import Lifetimes, ProcessState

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
        self._busy = [
            (alias, clause) for file, clause in busy.items() for alias in path_identity.all_paths_to(file)
        ]
        self._lifetimes = Lifetimes()
        self._spared = processes.callers() if spare_caller else frozenset()
        # `bash -c 'cd TREE && worktidy ...'` leaves no shell behind, but whoever ran it is at work there.
        self._called_from = None if spare_caller else folder_users.own_folder_among(folders)
        self.alive: set[int] = set()  # the processes that were found to use an item

    def in_checkout(self, path: Path, entry: Path | None) -> tuple[list[Obstacle], list[Reason]]:
        """Return what keeps a worktree or folder in use, and remarks on stale locks."""
        uses = [Obstacle(reason) for reason in self.unsaved([path])]
        uses += [Obstacle(reason) for window in self._windows for reason in window.uses(path)]
        inside = editor_windows.own_window.without_helpers(self._inside.get(path, ()), path)
        if pids := tuple(pid for pid in inside if pid not in self._spared):
            self.alive.update(pids)
            names = wording.short_list([_describe(pid) for pid in pids[:5]], len(pids))
            reason = Reason(Why.LIVE_PROCESS, f"in use by {names}")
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
        holder = agents.lock_holder(lock)
        if holder is None:
            message = Reason(
                Why.LOCKED, f"locked by hand: {lock}" if lock else "locked by hand, with no reason given"
            )
            uses.append(Obstacle(message))  # with no hint to unlock it: agents run hints
        elif self._running_pid(holder.pid, holder.started):
            uses.append(Obstacle(Reason(Why.LIVE_LOCK, f"locked by a running agent: {lock}")))
        elif self.has_ended(holder.pid, holder.started):
            ended = f"its lock is from an agent that has ended (pid {holder.pid})"
            return uses, [Reason(Why.STALE_LOCK, ended)]
        else:
            uses += self._unseen("its lock is from an agent", holder.pid, holder.started)
        return uses, []

    def unsaved(self, paths: Iterable[Path]) -> list[Reason]:
        clauses = [clause for path in paths for file, clause in self._busy if fs.is_inside(file, path)]
        return [Reason(Why.UNSAVED_BUFFER, wording.short_list(clauses))] if clauses else []

    def left_unsaved(self, checkout: Path) -> Reason | None:
        return editor_windows.left_unsaved(self._windows, checkout)

    def executors(self, units: Iterable[Unit]) -> list[Obstacle]:
        uses = []
        for unit in units:
            if pid := self._running_pid(unit.executor_pid or 0):
                message = f"{unit.label} is being run by {naming.describe(pid)}"
                uses.append(Obstacle(Reason(Why.LIVE_EXECUTOR, message)))
            else:
                uses += self._unseen(f"{unit.label} has an executor", unit.executor_pid or 0)
        return uses

    def obstacles_from(self, activities: Iterable[AgentActivity]) -> list[Obstacle]:
        """Return an obstacle for each recorded agent session that still uses its worktree or branch."""
        uses = []
        for each in activities:
            if each.in_use_reason and (each.pid is None or self._running_pid(each.pid, each.started)):
                uses.append(Obstacle(each.in_use_reason))
            elif each.in_use_reason and each.pid:
                uses += self._unseen("it has a session", each.pid, each.started)
        return list(dict.fromkeys(uses))

    def has_ended(self, pid: int, started: str = "") -> bool:
        return self._lifetimes.state_of(pid, started) is ProcessState.ENDED

    def _running_pid(self, pid: int, started: str = "") -> int | None:
        """Return the process's pid as seen from here, if it runs and is not spared."""
        running = self._lifetimes.find(pid, started) if pid else None
        if running is None or running in self._spared:
            return None
        self.alive.add(running)
        return running

    def _unseen(self, subject: str, pid: int, started: str = "") -> list[Obstacle]:
        """Return an obstacle if the process may be running where it cannot be seen from here."""
        if self._lifetimes.state_of(pid, started) is not ProcessState.UNSEEN:
            return []
        message = f"{subject} that a sandbox or container may hide (pid {pid})"
        return [Obstacle(Reason(Why.UNSEEN_PROCESS, message))]


def _describe(pid: int) -> str:
    return editor_windows.own_window.terminal_name(pid) or naming.describe(pid)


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
    by_subject: dict[Path | str | None, list[AgentActivity]] = defaultdict(list)
    for activity in activities:
        by_subject[activity.subject].append(activity)
    return [
        _with_activity(each, seen, usage) if (seen := by_subject.get(each.path or each.branch)) else each
        for each in items
    ]


def _with_activity(facts: Facts, seen: Sequence[AgentActivity], usage: UsageCheck) -> Facts:
    return replace(
        facts,
        uses=(*facts.uses, *usage.obstacles_from(seen)),
        remarks=(*facts.remarks, *dict.fromkeys(each.remark for each in seen if each.remark)),
        touched=facts.touched and max(facts.touched, *(each.active_at for each in seen)),
        sighted_title=next((each.title for each in seen if each.title), None),
    )


def add_nested_worktrees(facts: Facts, git_dir: Path) -> Facts:
    """Add the uses of foreign worktrees inside the checkout. `git_dir` is that of its own repository."""
    if not facts.path or not any(r.code in (Why.NESTED_REPOSITORY, Why.LEFTOVER_FOLDER) for r in facts.work):
        return facts
    uses = (
        Obstacle(replace(use.reason, message=f"it holds the worktree {nested.folder}: {use.reason.message}"))
        for nested in search.foreign_worktrees_in(facts.path)
        if not path_identity.is_same(nested.git_dir, git_dir)
        for use in uses_of_unlisted(nested.root, nested.folder, nested.entry)
    )
    return replace(facts, uses=(*facts.uses, *uses))


def uses_of_unlisted(
    root: Path, folder: Path, entry: Path | None, busy: Mapping[Path, str] | None = None
) -> Iterator[Obstacle]:
    """Yield the editors, locks and sessions, but no processes, that hold a worktree which is no item."""
    usage = UsageCheck((), busy or {}, spare_caller=False)
    records = agents.read_all(RepositoryLayout(root, (Checkout(folder, None, entry),)))
    yield from usage.in_checkout(folder, entry)[0]
    yield from usage.obstacles_from(each for each in records.activities if each.subject == folder)
