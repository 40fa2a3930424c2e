"""Signs that someone is at work on an item: processes, executors, locks, windows and unsaved buffers."""

import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from worktidy import agents
from worktidy.core import wording
from worktidy.core.facts import Obstacle
from worktidy.core.model import Sighting, Unit
from worktidy.core.reasons import Reason, Why
from worktidy.git import worktrees
from worktidy.scan import windows
from worktidy.system import fs, processes

_INDEX_LOCK_SECONDS = 86400  # git holds it while a commit message is being written


class Liveness:
    """One look at the process table. `busy` explains each unsaved file."""

    def __init__(self, folders: Collection[Path], busy: Mapping[Path, str], *, spare_caller: bool) -> None:
        self._inside = processes.inside(folders)
        self._windows = windows.others()
        self._busy = {**windows.unsaved_in(self._windows), **busy}
        self._spared = processes.callers() if spare_caller else frozenset()
        # `bash -c 'cd TREE && worktidy ...'` leaves no shell behind, but whoever ran it is at work there.
        self._called_from = None if spare_caller else processes.own_folder_among(folders)
        self.alive: set[int] = set()  # the processes that were found to keep something

    def in_checkout(self, path: Path, entry: Path | None) -> tuple[list[Obstacle], list[Reason]]:
        """What keeps a worktree or folder in use, and remarks on what only seems to."""
        uses = [Obstacle(reason) for reason in self.unsaved([path])]
        uses += [Obstacle(reason) for window in self._windows for reason in window.uses(path)]
        inside = windows.own.without_helpers(self._inside.get(path, ()))
        if pids := [pid for pid in inside if pid not in self._spared]:
            self.alive.update(pids)
            names = wording.listing([processes.describe(pid) for pid in pids[:5]], len(pids))
            uses.append(Obstacle(Reason(Why.LIVE_PROCESS, f"in use by {names}")))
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
            said = Reason(
                Why.LOCKED, f"locked by hand: {lock}" if lock else "locked by hand, with no reason given"
            )
            uses.append(Obstacle(said))  # with no hint to unlock it: agents run hints
        elif self._keeps(holder):
            uses.append(Obstacle(Reason(Why.LIVE_LOCK, f"locked by a running agent: {lock}")))
        elif holder not in self._spared:
            return uses, [Reason(Why.STALE_LOCK, f"its lock is from an agent that has ended (pid {holder})")]
        return uses, []

    def unsaved(self, paths: Iterable[Path]) -> list[Reason]:
        clauses = [clause for path in paths for file, clause in self._busy.items() if fs.inside(file, path)]
        return [Reason(Why.UNSAVED_BUFFER, wording.listing(clauses))] if clauses else []

    def executors(self, units: Iterable[Unit]) -> list[Obstacle]:
        return [
            Obstacle(Reason(Why.LIVE_EXECUTOR, f"{unit.label} is being run by {processes.describe(pid)}"))
            for unit in units
            if (pid := unit.executor_pid) and self._keeps(pid)
        ]

    def holds(self, sightings: Iterable[Sighting]) -> list[Obstacle]:
        held = (each.hold for each in sightings if each.hold and (each.pid is None or self._keeps(each.pid)))
        return [Obstacle(reason) for reason in dict.fromkeys(held)]

    def _keeps(self, pid: int) -> bool:
        if pid in self._spared or not processes.is_alive(pid):
            return False
        self.alive.add(pid)
        return True
