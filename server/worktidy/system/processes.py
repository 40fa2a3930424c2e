"""One pass over the process table: who is inside which folder. One that cannot be read is passed over."""

import bisect
import contextlib
import math
import os
import stat
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from worktidy.system import mounts, spelling

if TYPE_CHECKING:
    from psutil import Process

T = TypeVar("T")

# Set in every child, so that no worktidy mistakes another's git for a process at work.
CHILD_MARK = "WORKTIDY_CHILD"
HAS_PROC = sys.platform == "linux"
_COMMAND_LIMIT = 8192
_SECONDS_TO_START_A_PIPELINE = 2
_SECONDS_SHARED = 2

_Row = tuple[str, str, int]  # a path that is folded, the path itself, and a process that uses it
_Table = list[tuple[mounts.MountTable, list[_Row]]]  # sorted rows, for each mount namespace


def inside(folders: Collection[Path]) -> dict[Path, list[int]]:
    """The processes whose folder, program or open files lie in each folder. The innermost counts."""
    if not folders:
        return {}
    found: dict[Path, set[int]] = defaultdict(set)
    for table, rows in _read_table.get()():
        view = _View(folders, table)
        for prefix in view.prefixes:
            first, last = (bisect.bisect_left(rows, (edge,)) for edge in (prefix, f"{prefix}\U0010ffff"))
            for _, path, pid in rows[first:last]:
                if folder := view.folder_of(path):
                    found[folder].add(pid)
    counted = set(filter(_counts, set().union(*found.values())))
    return {folder: sorted(pids & counted) for folder, pids in found.items() if pids & counted}


def _table() -> _Table:
    own = _link("/proc/self/ns/mnt") if HAS_PROC else ""
    by_space: dict[str, tuple[mounts.MountTable, list[_Row]]] = {}
    for pid, paths in _linux_paths() if HAS_PROC else _portable_paths():
        space = (own and _link(f"/proc/{pid}/ns/mnt")) or own
        if space not in by_space:
            by_space[space] = mounts.MountTable("self" if space == own else pid), []
        by_space[space][1].extend((spelling.fold(path), path, pid) for path in set(paths))
    return [(table, sorted(rows)) for table, rows in by_space.values()]


_read_table: ContextVar[Callable[[], _Table]] = ContextVar("read_table", default=_table)


class SharedTable:
    """One pass serves the scans of many repositories, for a moment. It is not for a last check."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._table: _Table = []
        self._good_until = -math.inf

    def use_in_this_thread(self) -> None:
        _read_table.set(self._read)

    def _read(self) -> _Table:
        with self._lock:
            if time.monotonic() > self._good_until:
                self._table, self._good_until = _table(), time.monotonic() + _SECONDS_SHARED
            return self._table


class _View:
    """Some folders, by each path at which a process with these mounts may name them."""

    def __init__(self, folders: Collection[Path], table: mounts.MountTable) -> None:
        names: dict[str, Path] = {}
        for folder in sorted(folders, key=lambda folder: len(folder.parts)):  # so that the innermost wins
            place = mounts.own().locate(os.fspath(folder))
            names |= {
                mount.point.rstrip("/"): folder for mount in table.parts_of(*place) if mount.point != "/"
            }
            names |= dict.fromkeys((os.fspath(folder), *table.showing(*place)), folder)
        self._by_fold: dict[str, dict[str, Path]] = defaultdict(dict)
        for name, folder in names.items():
            self._by_fold[spelling.fold(name)][name] = folder
        self.prefixes = tuple(self._by_fold)

    def folder_of(self, path: str) -> Path | None:
        while (folded := spelling.fold(path)).startswith(self.prefixes) and path != os.path.dirname(path):
            if alike := self._by_fold.get(folded):
                twins = (each for name, each in alike.items() if spelling.same(Path(name), Path(path)))
                if folder := alike.get(path) or next(twins, None):
                    return folder
            path = os.path.dirname(path)
        return None


def own_folder_among(folders: Collection[Path]) -> Path | None:
    """The innermost of the folders in which this process stands."""
    try:
        return spelling.innermost(spelling.real(os.getcwd()), folders)
    except OSError:
        return None


def working_folders() -> set[str]:
    if HAS_PROC:
        return {_link(f"/proc/{pid}/cwd") for pid in _pids()} - {""}
    return {_ask(pid, lambda process: process.cwd()) or "" for pid in _pids()} - {""}


def is_alive(pid: int) -> bool:
    """One that cannot be read counts as alive."""
    import psutil

    try:
        return pid > 0 and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.ZombieProcess:
        return False
    except psutil.NoSuchProcess:
        return sys.platform != "win32" and _is_hidden(pid)
    except OverflowError:
        return False
    except (psutil.Error, OSError, SystemError, RuntimeError):
        return True


def _is_hidden(pid: int) -> bool:
    """A sandbox, or the way in which /proc is mounted, may leave others' processes out of the table."""
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return False


def start_tick(pid: int) -> str | None:
    """When Linux says that it started, which tells it from an earlier process with the same pid."""
    if HAS_PROC:
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()[19].decode()
    return None


def start_time(pid: int) -> float | None:
    return _ask(pid, lambda process: process.create_time())


def by_inner_pid() -> dict[int, list[int]]:
    """The processes in containers, by each pid that they have in there."""
    found = defaultdict(list)
    for pid in _pids() if HAS_PROC else ():
        with contextlib.suppress(OSError), open(f"/proc/{pid}/status", "rb") as file:
            for inner in file.read().partition(b"\nNSpid:")[2].partition(b"\n")[0].split()[1:]:
                found[int(inner)].append(pid)
    return found


def name(pid: int) -> str:
    return _ask(pid, lambda process: process.name()) or ""


def describe(pid: int) -> str:
    return f"{called} (pid {pid})" if (called := name(pid)) else f"pid {pid}"


def own_pid() -> int:
    """As the process table has it. A sandbox may have ids of its own, and still show the host's table."""
    shown = _link("/proc/self") if HAS_PROC else ""
    return int(shown) if shown.isdigit() else os.getpid()


def is_under_a_worktidy() -> bool:
    return os.environ.get(CHILD_MARK, "") in map(str, _ancestors(own_pid()))


def callers() -> frozenset[int]:
    """The shells and agents that started this process, and the rest of its pipeline."""
    return frozenset((*_ancestors(own_pid()), *(_linux_pipeline() if HAS_PROC else _likely_pipeline())))


def _parent(pid: int) -> int:
    return _ask(pid, lambda process: getattr(process.parent(), "pid", 0)) or 0


def _ancestors(pid: int) -> list[int]:
    found: list[int] = []
    while (pid := _parent(pid)) and pid not in found:
        found.append(pid)
    return found


def _linux_pipeline() -> set[int]:
    ends = {pid: (_link(f"/proc/{pid}/fd/0"), _link(f"/proc/{pid}/fd/1")) for pid in _pids()}
    found = {own_pid()}
    for near, far in ((1, 0), (0, 1)):  # those that read from it, and then those that feed it
        members = [own_pid()]
        for member in members:
            if (pipe := ends.get(member, ("", ""))[near]).startswith("pipe:"):
                members += [pid for pid, its in ends.items() if its[far] == pipe and pid not in members]
        found.update(members)
    return found


def _likely_pipeline() -> set[int]:
    """Without /proc, pipes cannot be followed. But a shell starts a pipeline's commands at once, in order."""
    me, began = os.getpid(), start_time(os.getpid())
    if began is None or not (_is_pipe(0) or _is_pipe(1)):
        return set()
    times = {pid: start_time(pid) or 0 for pid in _pids()}
    parents = {pid: _parent(pid) for pid in times if abs(times[pid] - began) < _SECONDS_TO_START_A_PIPELINE}
    group, found = _group(me), set()
    for launcher in (pid for pid in (me, *_ancestors(me)) if parents.get(pid)):
        siblings = {pid for pid in parents if parents[pid] == parents[launcher] and _group(pid) == group}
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


def _group(pid: int) -> int | None:
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            return os.getpgid(pid)
    return None


def _counts(pid: int) -> bool:
    if pid == own_pid():
        return False
    command = _ask(pid, lambda process: process.cmdline())
    if command is None:
        return is_alive(pid)
    if any(word.endswith("fsmonitor--daemon") for word in command[:4]):
        return False
    # What a git hook launches inherits the mark, and may outlive the worktidy that set it.
    if (mark := _mark_of(pid)) and mark in map(str, _ancestors(pid)):
        return False
    # A process that is ending has lost its environment, and its command line with it.
    return bool(_ask(pid, lambda process: process.cmdline()))


def _mark_of(pid: int) -> str | None:
    return _ask(pid, lambda process: process.environ().get(CHILD_MARK))


def _ask(pid: int, question: "Callable[[Process], T]") -> T | None:
    """None if it has ended or cannot be read. For the latter, psutil lets several kinds of error through."""
    import psutil

    try:
        return question(psutil.Process(pid))
    except (psutil.Error, OSError, SystemError, RuntimeError, ValueError, OverflowError):
        return None


def _pids() -> list[int]:
    with contextlib.suppress(OSError, SystemError, RuntimeError):  # a sandbox may forbid the list
        if HAS_PROC:
            return [int(name) for name in os.listdir("/proc") if name.isdigit()]
        import psutil

        return psutil.pids()
    return []


def _linux_paths() -> Iterator[tuple[int, list[str]]]:
    """psutil would also stat every open file, which is slow, and hangs on a dead network mount."""
    for pid in _pids():
        if folder := _link(f"/proc/{pid}/cwd"):
            paths = [folder, _link(f"/proc/{pid}/exe")]
            with contextlib.suppress(OSError):
                with open(f"/proc/{pid}/cmdline", "rb") as file:
                    paths += _programs(os.fsdecode(file.read(_COMMAND_LIMIT)).split("\0"))
                paths += [_link(f"/proc/{pid}/fd/{name}") for name in os.listdir(f"/proc/{pid}/fd")]
            yield pid, paths


def _programs(command: Sequence[str]) -> list[str]:
    """A virtual environment's Python is a link out of it, and a script is not held open."""
    return [os.path.normpath(word) for word in command[:2] if os.path.isabs(word)]


def _link(path: str) -> str:
    try:
        return os.readlink(path)
    except OSError:
        return ""


def _portable_paths() -> Iterator[tuple[int, list[str]]]:
    for pid in _pids():
        paths = [_ask(pid, lambda process: process.cwd()), _ask(pid, lambda process: process.exe())]
        paths += _programs(_ask(pid, lambda process: process.cmdline()) or ())
        if sys.platform == "win32":
            # It gives paths as they were typed. Listing open files is slow, and it guards those itself.
            typed = (spelling.without_prefix(path) for path in paths if path)
            yield pid, [path if path.startswith("\\\\") else str(spelling.real(path)) for path in typed]
        else:
            files = _ask(pid, lambda process: process.open_files()) or ()
            yield pid, [*filter(None, paths), *(file.path for file in files)]


def wait_for_children_of(pid: int, seconds: float) -> None:
    """The git processes of a worktidy that was killed go on to the end of their step."""
    orphans = [each for each in _pids() if name(each).startswith("git") and _mark_of(each) == str(pid)]
    deadline = time.monotonic() + seconds
    while any(map(is_alive, orphans)) and time.monotonic() < deadline:
        time.sleep(0.02)


def child_mark() -> dict[str, str]:
    return {CHILD_MARK: str(own_pid())}


def end_children(pid: int, *, recursive: bool = False) -> None:
    for child in _ask(pid, lambda process: process.children(recursive)) or ():
        _ask(child.pid, lambda process: process.terminate())


def exit_with_children(code: int) -> None:
    """End at once, whatever other threads are doing, and ask each running git to end."""
    end_children(os.getpid())
    os._exit(code)
