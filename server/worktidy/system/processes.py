"""One pass over the process table: who is inside which folder."""

import contextlib
import os
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

# Set in every child, so that no worktidy mistakes another's git for a process at work.
CHILD_MARK = "WORKTIDY_CHILD"
_HAS_PROC = sys.platform == "linux"
_COMMAND_LIMIT = 8192


def inside(folders: Collection[Path]) -> dict[Path, list[int]]:
    """The processes whose folder, program or open files lie in each folder. The innermost counts."""
    if not folders:
        return {}
    by_name = {os.path.normcase(folder): folder for folder in folders}
    prefixes = tuple(by_name)
    found: dict[Path, list[int]] = defaultdict(list)
    for pid, paths in _linux_paths() if _HAS_PROC else _portable_paths():
        hits = set()
        for path in (path for path in map(os.path.normcase, paths) if path.startswith(prefixes)):
            while path not in by_name and path != os.path.dirname(path):
                path = os.path.dirname(path)
            hits.add(by_name.get(path))
        if hits - {None} and _counts(pid):
            for folder in filter(None, hits):
                found[folder].append(pid)
    return dict(found)


def own_folder_among(folders: Collection[Path]) -> Path | None:
    """The innermost of the folders in which this process stands."""
    try:
        here = Path(os.path.realpath(os.getcwd()))
    except OSError:
        return None
    return next((folder for folder in (here, *here.parents) if folder in folders), None)


def working_folders() -> set[str]:
    if _HAS_PROC:
        return {_link(f"/proc/{pid}/cwd") for pid in _linux_pids()} - {""}
    import psutil

    return {process.info["cwd"] for process in psutil.process_iter(["cwd"]) if process.info["cwd"]}


def is_alive(pid: int) -> bool:
    import psutil

    try:
        return pid > 0 and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.AccessDenied:
        return True
    except (psutil.Error, OverflowError):
        return False


def start_tick(pid: int) -> str | None:
    """When Linux says that it started, which tells it from an earlier process with the same pid."""
    with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()[19].decode()
    return None


def describe(pid: int) -> str:
    import psutil

    try:
        return f"{psutil.Process(pid).name()} (pid {pid})"
    except psutil.Error:
        return f"pid {pid}"


def callers() -> frozenset[int]:
    """The shells and agents that started this process, and the rest of its pipeline."""
    import psutil

    ancestors = {parent.pid for parent in psutil.Process().parents()}
    return frozenset(ancestors | (_pipeline() if _HAS_PROC else set()))


def _pipeline() -> set[int]:
    readers = defaultdict(list)
    for pid in _linux_pids():
        readers[_link(f"/proc/{pid}/fd/0")].append(pid)
    members = [os.getpid()]
    for member in members:
        if (output := _link(f"/proc/{member}/fd/1")).startswith("pipe:"):
            members += readers.pop(output, [])
    return set(members)


def _counts(pid: int) -> bool:
    import psutil

    if pid == os.getpid():
        return False
    try:
        process = psutil.Process(pid)
        if any(word.endswith("fsmonitor--daemon") for word in process.cmdline()[:4]):
            return False
        # What a git hook launches inherits the mark, and may outlive the worktidy that set it.
        mark = process.environ().get(CHILD_MARK)
        if mark and any(str(parent.pid) == mark for parent in process.parents()):
            return False
        # A process that is ending has lost its environment, and its command line with it.
        return bool(process.cmdline())
    except psutil.AccessDenied:
        return True
    except psutil.Error:
        return False


def _linux_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def _linux_paths() -> Iterator[tuple[int, list[str]]]:
    """psutil would also stat every open file, which is slow, and hangs on a dead network mount."""
    for pid in _linux_pids():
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
    import psutil

    # Windows itself refuses to move a folder with open files, and listing them there is very slow.
    wanted = ["cwd", "exe", "cmdline", *(() if sys.platform == "win32" else ("open_files",))]
    for process in psutil.process_iter(wanted):
        files = [file.path for file in process.info.get("open_files") or ()]
        files += _programs(process.info["cmdline"] or ())
        yield process.pid, [path for path in (process.info["cwd"], process.info["exe"], *files) if path]


def wait_for_children_of(pid: int, seconds: float) -> None:
    """The git processes of a worktidy that was killed go on to the end of their step."""
    import psutil

    everyone = psutil.process_iter(["environ", "name"])
    marked = (p for p in everyone if (p.info["environ"] or {}).get(CHILD_MARK) == str(pid))
    orphans = [process.pid for process in marked if (process.info["name"] or "").startswith("git")]
    deadline = time.monotonic() + seconds
    while any(map(is_alive, orphans)) and time.monotonic() < deadline:
        time.sleep(0.02)


def exit_with_children(code: int) -> None:
    """End at once, whatever other threads are doing, and ask each running git to end."""
    import psutil

    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            child.terminate()
    os._exit(code)
