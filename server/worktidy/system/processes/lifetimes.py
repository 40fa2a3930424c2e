"""Tells whether the process that a lock or record names still runs."""

import calendar
import contextlib
import functools
import os
import re
import time
from enum import Enum, auto

from worktidy.system import processes

_HOST_PID_NAMESPACE = "pid:[4026531836]"  # Linux gives its first namespace this number
_TICK = re.compile(r"[0-9]{1,11}")  # how Linux counts from its boot
_FILETIME = re.compile(r"1[0-9]{17}")  # how Windows counts
_WINDOWS_EPOCH = -11644473600
_SLACK_SECONDS = 3
_MARGIN_SECONDS = 60
_TIME_ZONE_STEP = 900
_DAY = 86400
# Linux works a process's date out from its boot's, which slips for as long as a virtual machine is paused.
_LONGEST_PAUSE = 30 * _DAY


class ProcessState(Enum):
    RUNNING = auto()
    ENDED = auto()
    UNSEEN = auto()  # not found, but it may run outside this container or sandbox


class Lifetimes:
    """Looks up processes for one scan. `started` is the recorded start time, in any system's format."""

    def state_of(self, pid: int, started: str = "") -> ProcessState:
        if pid <= 0:
            return ProcessState.ENDED
        if self.find(pid, started):
            return ProcessState.RUNNING
        return ProcessState.ENDED if _can_see_all_processes(started) else ProcessState.UNSEEN

    def find(self, pid: int, started: str = "") -> int | None:
        """Return the process's pid as seen from here, or None. In a container it knows itself by another."""
        if processes.is_alive(pid) and not _is_pid_reused(pid, started):
            return pid
        candidates = self._in_containers.get(pid, ())
        return next((each for each in candidates if not _is_pid_reused(each, started)), None)

    @functools.cached_property
    def _in_containers(self) -> dict[int, list[int]]:
        return processes.by_inner_pid()


def _can_see_all_processes(started: str) -> bool:
    if os.environ.get("WORKTIDY_SEES_ALL_PROCESSES") == "1":
        return True
    if not processes.HAS_PROC:
        return not _TICK.fullmatch(started)  # or it was written in a virtual machine, such as Docker's
    with contextlib.suppress(OSError):
        if os.readlink("/proc/self/ns/pid") == _HOST_PID_NAMESPACE:
            return True
    # WSL and system containers have their own ids too, but are whole machines to those who work in them.
    return processes.name(1).startswith(("systemd", "init(", "init-systemd"))


def _is_pid_reused(pid: int, started: str) -> bool:
    """Return whether a later process now has the pid. An unknown format of `started` gives False."""
    if not started or (tick := processes.start_tick(pid)) == started:
        return False
    if (began := processes.start_time(pid)) is None:
        return False
    if _TICK.fullmatch(started):
        return not began - _MARGIN_SECONDS <= int(started) <= time.time()  # as it would in seconds since 1970
    later_by = _seconds_after_record(began, started)
    return later_by > (_MARGIN_SECONDS if tick is None else _LONGEST_PAUSE)


def _seconds_after_record(began: float, started: str) -> float:
    if _FILETIME.fullmatch(started):
        return began - (int(started) / 1e7 + _WINDOWS_EPOCH)
    try:
        date = time.strptime(started, "%a %b %d %H:%M:%S %Y")  # as `ps` prints it, in a zone it does not name
        later_by = began - max(calendar.timegm(date), time.mktime(date))
    except (ValueError, OverflowError):
        return 0
    is_in_another_zone = (
        later_by < _DAY and (later_by + _SLACK_SECONDS) % _TIME_ZONE_STEP <= 2 * _SLACK_SECONDS
    )
    return 0 if is_in_another_zone else later_by
