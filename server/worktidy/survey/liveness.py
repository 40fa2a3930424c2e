"""Signs that someone is at work on an item: processes, executors, locks and unsaved buffers."""

import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from worktidy import fs, harnesses, wording
from worktidy.facts import Obstacle
from worktidy.git import worktrees
from worktidy.model import Reason, Unit
from worktidy.survey import processes

_INDEX_LOCK_SECONDS = 86400  # git holds it while a commit message is being written


class Liveness:
    """One look at the process table. `busy` explains each unsaved file."""

    def __init__(self, folders: Collection[Path], busy: Mapping[Path, str], *, spare_caller: bool) -> None:
        self._inside = processes.inside(folders)
        self._busy = busy
        self._spared = processes.callers() if spare_caller else frozenset()
        self.alive: set[int] = set()  # the processes that were found to keep something

    def in_checkout(self, path: Path, entry: Path | None) -> tuple[list[Obstacle], list[Reason]]:
        """What keeps a worktree or folder in use, and remarks on what only seems to."""
        take = wording.command("worktidy", "remove", "--force", "--even-if-in-use", path)
        uses = [Obstacle(reason, take) for reason in self.unsaved([path])]
        if pids := [pid for pid in self._inside.get(path, ()) if pid not in self._spared]:
            self.alive.update(pids)
            names = wording.listing([processes.describe(pid) for pid in pids[:5]], len(pids))
            uses.append(Obstacle(Reason("live-process", f"in use by {names}"), take))
        if entry is None:
            return uses, []
        locked_at = fs.modified_at(entry / "index.lock")
        if locked_at and time.time() - locked_at < _INDEX_LOCK_SECONDS:
            uses.append(
                Obstacle(Reason("index-lock", f"git is at work, or left {entry / 'index.lock'}"), take)
            )
        lock = worktrees.lock_reason(entry)
        if lock is None:
            return uses, []
        holder = harnesses.lock_holder(lock)
        if holder is None:
            said = Reason(
                "locked", f"locked by hand: {lock}" if lock else "locked by hand, with no reason given"
            )
            uses.append(Obstacle(said, wording.command("git", "worktree", "unlock", path)))
        elif self._keeps(holder):
            uses.append(Obstacle(Reason("live-lock", f"locked by a running agent: {lock}"), take))
        elif holder not in self._spared:
            return uses, [Reason("stale-lock", f"its lock is from an agent that has ended (pid {holder})")]
        return uses, []

    def unsaved(self, paths: Iterable[Path]) -> list[Reason]:
        clauses = [clause for path in paths for file, clause in self._busy.items() if fs.inside(file, path)]
        return [Reason("unsaved-buffer", wording.listing(clauses))] if clauses else []

    def executors(self, units: Iterable[Unit]) -> list[Obstacle]:
        return [
            Obstacle(Reason("live-executor", f"{unit.label} is being run by {processes.describe(pid)}"))
            for unit in units
            if (pid := unit.executor_pid) and self._keeps(pid)
        ]

    def _keeps(self, pid: int) -> bool:
        if pid in self._spared or not processes.is_alive(pid):
            return False
        self.alive.add(pid)
        return True
