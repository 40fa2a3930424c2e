"""Finds the processes that started this one, or that it is piped to or from."""

import contextlib
import os
import stat
import sys

from worktidy.system import processes

_SECONDS_TO_START_A_PIPELINE = 2


def callers() -> frozenset[int]:
    """Return the pids of this process's ancestors and of the rest of its pipeline."""
    return frozenset(
        (
            *processes.ancestors(processes.own_pid()),
            *(_linux_pipeline() if processes.HAS_PROC else _likely_pipeline()),
        )
    )


def _linux_pipeline() -> set[int]:
    ends = {
        pid: (processes.link(f"/proc/{pid}/fd/0"), processes.link(f"/proc/{pid}/fd/1"))
        for pid in processes.pids()
    }
    found = {processes.own_pid()}
    for near, far in ((1, 0), (0, 1)):  # those that read from it, and then those that feed it
        members = [processes.own_pid()]
        for member in members:
            if (pipe := ends.get(member, ("", ""))[near]).startswith("pipe:"):
                members += [pid for pid, its in ends.items() if its[far] == pipe and pid not in members]
        found.update(members)
    return found


def _likely_pipeline() -> set[int]:
    """Guess the pipeline's pids on a system without /proc, where pipes cannot be followed."""
    # A shell starts a pipeline's commands at once, in order.
    me, began = os.getpid(), processes.start_time(os.getpid())
    if began is None or not (_is_pipe(0) or _is_pipe(1)):
        return set()
    times = {pid: processes.start_time(pid) or 0 for pid in processes.pids()}
    parents = {
        pid: processes.parent(pid) for pid in times if abs(times[pid] - began) < _SECONDS_TO_START_A_PIPELINE
    }
    group, found = _process_group(me), set()
    for launcher in (pid for pid in (me, *processes.ancestors(me)) if parents.get(pid)):
        siblings = {
            pid for pid in parents if parents[pid] == parents[launcher] and _process_group(pid) == group
        }
        if group in siblings:  # an interactive shell has made them one job
            found |= siblings
        elif _is_pipe(1):
            found |= {pid for pid in siblings if (times[pid], pid) > (times[launcher], launcher)}
    return found


def _is_pipe(descriptor: int) -> bool:
    try:
        return stat.S_ISFIFO(os.fstat(descriptor).st_mode)
    except OSError:
        return False


def _process_group(pid: int) -> int | None:
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            return os.getpgid(pid)
    return None
