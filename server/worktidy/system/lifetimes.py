"""Whether the process that a record names still runs. What cannot be seen from here has not ended."""

import calendar
import contextlib
import functools
import os
import re
import time
from enum import Enum, auto

from worktidy.system import processes

_HOSTS_IDS = "pid:[4026531836]"  # Linux gives its first namespace this number
_TICK = re.compile(r"[0-9]{1,11}")  # how Linux counts from its boot
_FILETIME = re.compile(r"1[0-9]{17}")  # how Windows counts
_WINDOWS_EPOCH = -11644473600
_SLACK_SECONDS = 3
_MARGIN_SECONDS = 60
_ZONE_STEP = 900
_DAY = 86400
# Linux works a process's date out from its boot's, which slips for as long as a virtual machine is paused.
_LONGEST_PAUSE = 30 * _DAY


class Life(Enum):
    RUNNING = auto()
    ENDED = auto()
    UNSEEN = auto()


class Lifetimes:
    """For one scan. `started` is the record's word on when the process began, in any system's form."""

    def of(self, pid: int, started: str = "") -> Life:
        if pid <= 0:
            return Life.ENDED
        if self.find(pid, started):
            return Life.RUNNING
        return Life.ENDED if _sees_all(started) else Life.UNSEEN

    def find(self, pid: int, started: str = "") -> int | None:
        """Its pid as seen from here, which is another one if it runs in a container."""
        if processes.is_alive(pid) and not _is_another(pid, started):
            return pid
        candidates = self._in_containers.get(pid, ())
        return next((each for each in candidates if not _is_another(each, started)), None)

    @functools.cached_property
    def _in_containers(self) -> dict[int, list[int]]:
        return processes.by_inner_pid()


def _sees_all(started: str) -> bool:
    if os.environ.get("WORKTIDY_SEES_ALL_PROCESSES") == "1":
        return True
    if not processes.HAS_PROC:
        return not _TICK.fullmatch(started)  # or it was written in a virtual machine, such as Docker's
    with contextlib.suppress(OSError):
        if os.readlink("/proc/self/ns/pid") == _HOSTS_IDS:
            return True
    # WSL and system containers have their own ids too, but are whole machines to those who work in them.
    return processes.name(1).startswith(("systemd", "init(", "init-systemd"))


def _is_another(pid: int, started: str) -> bool:
    """Whether a later process has been given the pid. A form that is not known proves nothing."""
    if not started or (tick := processes.start_tick(pid)) == started:
        return False
    if (began := processes.start_time(pid)) is None:
        return False
    if _TICK.fullmatch(started):
        return not began - _MARGIN_SECONDS <= int(started) <= time.time()  # as it would in seconds since 1970
    later_by = _later_by(began, started)
    return later_by > (_MARGIN_SECONDS if tick is None else _LONGEST_PAUSE)


def _later_by(began: float, started: str) -> float:
    if _FILETIME.fullmatch(started):
        return began - (int(started) / 1e7 + _WINDOWS_EPOCH)
    try:
        date = time.strptime(started, "%a %b %d %H:%M:%S %Y")  # as `ps` prints it, in a zone it does not name
        later_by = began - max(calendar.timegm(date), time.mktime(date))
    except (ValueError, OverflowError):
        return 0
    is_in_another_zone = later_by < _DAY and (later_by + _SLACK_SECONDS) % _ZONE_STEP <= 2 * _SLACK_SECONDS
    return 0 if is_in_another_zone else later_by
