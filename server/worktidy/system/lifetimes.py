"""Whether the process that a record names still runs. What cannot be seen from here has not ended."""

import calendar
import contextlib
import functools
import os
import time
from enum import Enum, auto

from worktidy.system import processes

_HOSTS_IDS = "pid:[4026531836]"  # Linux gives its first namespace this number
_WINDOWS_EPOCH = -11644473600
_SLACK_SECONDS = 3
_ZONE_STEP = 900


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
        return Life.ENDED if _sees_all() else Life.UNSEEN

    def find(self, pid: int, started: str = "") -> int | None:
        """Its pid as seen from here, which is another one if it runs in a container."""
        if processes.is_alive(pid) and not _is_another(pid, started):
            return pid
        candidates = self._in_containers.get(pid, ())
        return next((each for each in candidates if not _is_another(each, started)), None)

    @functools.cached_property
    def _in_containers(self) -> dict[int, list[int]]:
        return processes.by_inner_pid()


def _sees_all() -> bool:
    if not processes.HAS_PROC or os.environ.get("WORKTIDY_SEES_ALL_PROCESSES") == "1":
        return True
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
    if started.isascii() and started.isdigit() and len(started) < 20:
        number = int(started)
        moments = (number, number / 1e3, number / 1e7 + _WINDOWS_EPOCH)
        if any(abs(began - moment) <= _SLACK_SECONDS for moment in moments):
            return False
        return tick is not None or 0 < moments[-1] < began
    try:
        date = time.strptime(started, "%a %b %d %H:%M:%S %Y")  # as `ps` prints it, in a zone it does not name
        later_by = began - max(calendar.timegm(date), time.mktime(date))
    except (ValueError, OverflowError):
        return False
    is_in_another_zone = later_by < 86400 and (later_by + _SLACK_SECONDS) % _ZONE_STEP <= 2 * _SLACK_SECONDS
    return later_by > 60 and not is_in_another_zone
