"""Answers questions about running processes, and recognises worktidy's own callers and children."""

import contextlib
import functools
import os
import re
import stat
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING, TypeVar

from worktidy.system import threads
from worktidy.system.files.path_identity import link_target

if TYPE_CHECKING:
    from psutil import Process

T = TypeVar("T")

# Set in every child, so that no worktidy mistakes another's git for a process at work.
CHILD_MARK = "WORKTIDY_CHILD"
DELETED = " (deleted)"  # what Linux adds to a process's path that is gone
HAS_PROC = sys.platform == "linux"
_SECONDS_TO_START_A_PIPELINE = 2

_HOST_PID_NAMESPACE = "pid:[4026531836]"  # Linux gives its first namespace this number
_TICK = r"[0-9]{1,11}"  # how Linux counts from its boot
_FILETIME = r"1[0-9]{17}"  # how Windows counts
_WINDOWS_EPOCH = -11644473600
_SLACK_SECONDS = 3
_MARGIN_SECONDS = 60
_TIME_ZONE_STEP = 900
_DAY = 86400
# Linux works a process's date out from its boot's, which slips for as long as a virtual machine is paused.
_LONGEST_PAUSE = 30 * _DAY


def is_alive(pid: int) -> bool:
    """Return whether the process runs. One that cannot be read counts as alive."""
    import psutil

    try:
        return pid > 0 and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except (psutil.ZombieProcess, OverflowError):
        return False
    except psutil.NoSuchProcess:
        return sys.platform != "win32" and _is_hidden(pid)
    except (psutil.Error, OSError, SystemError, RuntimeError):
        return True


def _is_hidden(pid: int) -> bool:
    """Return whether the process exists although a sandbox or a mount option of /proc hides it."""
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return False


def start_tick(pid: int) -> str | None:
    """Return the process's start time in Linux's clock ticks, or None if it is not known."""
    return _stat_field(pid, 22)


def has_terminal(pid: int) -> bool:
    """Return whether Linux gives the process a controlling terminal. One that cannot be read has one."""
    return _stat_field(pid, 7) != "0"


def _stat_field(pid: int, number: int) -> str | None:
    """Return a field of /proc/PID/stat, numbered as in proc(5)."""
    if HAS_PROC:
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()[number - 3].decode()
    return None


def start_time(pid: int) -> float | None:
    return ask(pid, lambda process: process.create_time())


def by_inner_pid() -> dict[int, list[int]]:
    """Map each pid inside a container to the pids that such processes have here."""
    found = defaultdict(list)
    for pid in pids() if HAS_PROC else ():
        with contextlib.suppress(OSError), open(f"/proc/{pid}/status", "rb") as file:
            for inner in file.read().partition(b"\nNSpid:")[2].partition(b"\n")[0].split()[1:]:
                found[int(inner)].append(pid)
    return found


def name(pid: int) -> str:
    return ask(pid, lambda process: process.name()) or ""


def command_of(pid: int) -> list[str] | None:
    return ask(pid, lambda process: process.cmdline())


def own_pid() -> int:
    """Return this process's pid in the process table, which in a sandbox may not be `os.getpid()`."""
    shown = link_target("/proc/self") if HAS_PROC else ""
    return int(shown) if shown.isdigit() else os.getpid()


def is_under_a_worktidy() -> bool:
    """Return whether another worktidy started this one, as through a git hook."""
    return os.environ.get(CHILD_MARK, "") in map(str, ancestors(own_pid()))


def parent(pid: int) -> int:
    return ask(pid, lambda process: getattr(process.parent(), "pid", 0)) or 0


def ancestors(pid: int) -> list[int]:
    found: list[int] = []
    while (pid := parent(pid)) and pid not in found:
        found.append(pid)
    return found


def mark_of(pid: int) -> str | None:
    """Return the pid of the worktidy that the process inherited `CHILD_MARK` from, if any."""
    return ask(pid, lambda process: process.environ().get(CHILD_MARK))


def ask(pid: int, question: "Callable[[Process], T]") -> T | None:
    """Return `question(process)`, or None if the process has ended or cannot be read."""
    import psutil

    try:
        return question(psutil.Process(pid))
    except (psutil.Error, OSError, SystemError, RuntimeError, ValueError, OverflowError):
        return None


def pids() -> list[int]:
    with contextlib.suppress(OSError, SystemError, RuntimeError):  # a sandbox may forbid the list
        if HAS_PROC:  # every scan comes here, and most need not import psutil
            return [int(name) for name in os.listdir("/proc") if name.isdigit()]
        import psutil

        return psutil.pids()
    return []


@threads.shared
def working_folders() -> dict[int, str]:
    """Return each readable process's working folder. One that is gone may end in `DELETED`."""
    found = (
        (pid, link_target(f"/proc/{pid}/cwd") if HAS_PROC else ask(pid, lambda process: process.cwd()))
        for pid in pids()
    )
    return {pid: folder for pid, folder in found if folder}


def is_deleted(working_folder: str) -> bool:
    return working_folder.endswith(DELETED) if HAS_PROC else not os.path.isdir(working_folder)


def wait_for_children_of(pid: int, seconds: float) -> None:
    """Wait up to `seconds` for the git processes that a killed worktidy left running."""
    orphans = [each for each in pids() if name(each).startswith("git") and mark_of(each) == str(pid)]
    deadline = time.monotonic() + seconds
    while any(map(is_alive, orphans)) and time.monotonic() < deadline:
        time.sleep(0.02)


def child_mark() -> dict[str, str]:
    return {CHILD_MARK: str(own_pid())}


def end_children(pid: int, *, recursive: bool = False) -> None:
    for child in ask(pid, lambda process: process.children(recursive)) or ():
        ask(child.pid, lambda process: process.terminate())


def exit_with_children(code: int) -> None:
    """End at once, whatever other threads are doing, and ask each running git to end."""
    end_children(os.getpid())
    os._exit(code)


def callers() -> frozenset[int]:
    """Return the pids of this process's ancestors and of the rest of its pipeline."""
    pipeline = _linux_pipeline() if HAS_PROC else _likely_pipeline()
    return frozenset((*ancestors(own_pid()), *pipeline))


def _linux_pipeline() -> set[int]:
    ends = {pid: (link_target(f"/proc/{pid}/fd/0"), link_target(f"/proc/{pid}/fd/1")) for pid in pids()}
    found = {own_pid()}
    for near, far in ((1, 0), (0, 1)):  # those that read from it, and then those that feed it
        members = [own_pid()]
        for member in members:
            if (pipe := ends.get(member, ("", ""))[near]).startswith("pipe:"):
                members += [pid for pid, its in ends.items() if its[far] == pipe and pid not in members]
        found.update(members)
    return found


def _likely_pipeline() -> set[int]:
    """Guess the pipeline's pids on a system without /proc, where pipes cannot be followed."""
    # A shell starts a pipeline's commands at once, in order.
    me, began = os.getpid(), start_time(os.getpid())
    if began is None or not (_is_pipe(0) or _is_pipe(1)):
        return set()
    times = {pid: start_time(pid) or 0 for pid in pids()}
    parents = {pid: parent(pid) for pid in times if abs(times[pid] - began) < _SECONDS_TO_START_A_PIPELINE}
    group, found = _process_group(me), set()
    for launcher in (pid for pid in (me, *ancestors(me)) if parents.get(pid)):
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


class ProcessState(Enum):
    RUNNING = auto()
    ENDED = auto()
    UNSEEN = auto()  # not found, but it may run outside this container or sandbox


class Lifetimes:
    """Tells one scan whether the processes that locks and records name still run.

    `started` is the recorded start time, in any system's format.
    """

    def state_of(self, pid: int, started: str = "") -> ProcessState:
        if pid <= 0:
            return ProcessState.ENDED
        if self.find(pid, started):
            return ProcessState.RUNNING
        return ProcessState.ENDED if _can_see_all_processes(started) else ProcessState.UNSEEN

    def find(self, pid: int, started: str = "") -> int | None:
        """Return the process's pid as seen from here, or None. In a container it knows itself by another."""
        if is_alive(pid) and not _is_pid_reused(pid, started):
            return pid
        candidates = self._in_containers.get(pid, ())
        return next((each for each in candidates if not _is_pid_reused(each, started)), None)

    @functools.cached_property
    def _in_containers(self) -> dict[int, list[int]]:
        return by_inner_pid()


def _can_see_all_processes(started: str) -> bool:
    if os.environ.get("WORKTIDY_SEES_ALL_PROCESSES") == "1":
        return True
    if not HAS_PROC:
        return not re.fullmatch(_TICK, started)  # or it was written in a virtual machine, such as Docker's
    if link_target("/proc/self/ns/pid") == _HOST_PID_NAMESPACE:
        return True
    # WSL and system containers have their own ids too, but are whole machines to those who work in them.
    return name(1).startswith(("systemd", "init(", "init-systemd"))


def _is_pid_reused(pid: int, started: str) -> bool:
    """Return whether a later process now has the pid. An unknown format of `started` gives False."""
    if not started or (tick := start_tick(pid)) == started:
        return False
    if (began := start_time(pid)) is None:
        return False
    if re.fullmatch(_TICK, started):
        return not began - _MARGIN_SECONDS <= int(started) <= time.time()  # as it would in seconds since 1970
    later_by = _seconds_after_record(began, started)
    return later_by > (_MARGIN_SECONDS if tick is None else _LONGEST_PAUSE)


def _seconds_after_record(began: float, started: str) -> float:
    import calendar

    if re.fullmatch(_FILETIME, started):
        return began - (int(started) / 1e7 + _WINDOWS_EPOCH)
    try:
        date = time.strptime(started, "%a %b %d %H:%M:%S %Y")  # as `ps` prints it, in a zone it does not name
        later_by = began - max(calendar.timegm(date), time.mktime(date))
    except (ValueError, OverflowError):
        return 0
    may_be_a_zone = later_by < _DAY and (later_by + _SLACK_SECONDS) % _TIME_ZONE_STEP <= 2 * _SLACK_SECONDS
    return 0 if may_be_a_zone else later_by
