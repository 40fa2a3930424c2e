"""Finds and names the processes that use a folder, and waits for them where Windows requires it."""

import contextlib
import errno
import itertools
import os
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from worktidy.system import processes, threads
from worktidy.system.files import path_identity
from worktidy.system.files.path_identity import link_target
from worktidy.system.processes import programs

T = TypeVar("T")
_Row = tuple[str, str, int]  # the case-folded path, the path, and the pid that uses it
_Names = dict[str, dict[str, Path]]  # by case-folded path, and then by path: the folder that it counts for

_COMMAND_LIMIT = 8192
_INTERPRETER = r"(?i)(node|nodejs|bun|deno|python|ruby|perl|php|(ba|da|z|k)?sh)[\d.]*(\.exe)?"
_INLINE_CODE = r"-[a-z]*[ce]|--eval"
# "Access is denied", which is all that a folder with an open file gives, and the two sharing violations.
_IN_USE_ERRORS = (5, 32, 33)
_PAUSES = (0.01, 0.03, 0.06, 0.1, 0.2, 0.3, 0.5, 0.8)  # a virus scanner or an indexer lets go within these
_MAX_FILES_CHECKED = 2000
_MAX_HOLDERS_NAMED = 5


def processes_in(folders: Collection[Path]) -> dict[Path, list[int]]:
    """Return, by folder, the pids whose working folder, program or open files lie in it.

    If folders are nested, a path counts only for the innermost.
    """
    if not folders:
        return {}
    found: dict[Path, set[int]] = defaultdict(set)
    for table, rows in _scan_processes():
        names = _names_under(table, folders)
        prefixes = tuple(names)
        for folded, path, pid in rows:
            if folded.startswith(prefixes) and (folder := _folder_around(path, names)):
                found[folder].add(pid)
    counted = set(filter(_is_other_work, set().union(*found.values())))
    return {folder: sorted(pids & counted) for folder, pids in found.items() if pids & counted}


@threads.shared
def _scan_processes() -> list[tuple[path_identity.MountTable, list[_Row]]]:
    """Return the mounts of each mount namespace, and the paths that its processes use."""
    own = link_target("/proc/self/ns/mnt") if processes.HAS_PROC else ""
    by_namespace: dict[str, tuple[path_identity.MountTable, list[_Row]]] = {}
    for pid, paths in _linux_paths() if processes.HAS_PROC else _portable_paths():
        namespace = (own and link_target(f"/proc/{pid}/ns/mnt")) or own
        if namespace not in by_namespace:
            by_namespace[namespace] = path_identity.MountTable("self" if namespace == own else pid), []
        by_namespace[namespace][1].extend((path_identity.fold_name(path), path, pid) for path in set(paths))
    return list(by_namespace.values())


def _names_under(table: path_identity.MountTable, folders: Collection[Path]) -> _Names:
    """Return the paths at which a process with these mounts sees the folders, or parts of them."""
    names: _Names = defaultdict(dict)
    for folder in sorted(folders, key=lambda folder: len(folder.parts)):  # so that the innermost wins
        place = path_identity.own_mount_table().locate(os.fspath(folder))
        for name in (*table.showing_parts_of(*place), os.fspath(folder), *table.showing(*place)):
            names[path_identity.fold_name(name)][name] = folder
    return names


def _folder_around(path: str, names: _Names) -> Path | None:
    while path != os.path.dirname(path):
        alike = names.get(path_identity.fold_name(path), {})
        matches = (each for name, each in alike.items() if path_identity.is_same(Path(name), Path(path)))
        if folder := alike.get(path) or next(matches, None):
            return folder
        path = os.path.dirname(path)
    return None


def own_folder_among(folders: Collection[Path]) -> Path | None:
    """Return the innermost of the folders that contains this process's working folder."""
    try:
        return path_identity.innermost(path_identity.real(os.getcwd()), folders)
    except OSError:
        return None


def _is_other_work(pid: int) -> bool:
    """Return whether the process is running and is not worktidy, its child or git's file monitor."""
    if pid == processes.own_pid():
        return False
    command = processes.command_of(pid)
    if command is None:
        return processes.is_alive(pid)
    if any(word.endswith("fsmonitor--daemon") for word in command[:4]):
        return False
    # What a git hook launches inherits the mark, and may outlive the worktidy that set it.
    if (mark := processes.mark_of(pid)) and mark in map(str, processes.ancestors(pid)):
        return False
    # A process that is ending has lost its environment, and its command line with it.
    return bool(processes.command_of(pid))


def _linux_paths() -> Iterator[tuple[int, list[str]]]:
    """Yield each pid with the paths that it uses, from /proc."""
    # psutil would also stat every open file, which is slow, and hangs on a dead network mount.
    for pid, folder in processes.working_folders().items():
        paths = [folder, link_target(f"/proc/{pid}/exe")]
        if paths == ["/", ""]:  # a thread of the kernel
            continue
        with contextlib.suppress(OSError):
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                paths += _program_paths(os.fsdecode(file.read(_COMMAND_LIMIT)).split("\0"), folder)
            paths += [link_target(f"/proc/{pid}/fd/{name}") for name in os.listdir(f"/proc/{pid}/fd")]
        yield pid, [path for path in paths if path.startswith("/")]  # not pipes and sockets


def _program_paths(command: Sequence[str], working_folder: str) -> list[str]:
    """Return the paths of a command line's program and script, and its first argument if that is absolute."""
    # A virtual environment's Python is a link out of it, and a script is not held open.
    run = filter(os.path.dirname, (*command[:1], _script_of(command)))
    paths = (*(os.path.join(working_folder, word) for word in run), *command[1:2])
    return [os.path.normpath(path) for path in paths if os.path.isabs(path)]


def _script_of(command: Sequence[str]) -> str:
    """Return the script or module that a command line has an interpreter run, or else ""."""
    if command and re.fullmatch(_INTERPRETER, os.path.basename(command[0])):
        for word in command[1:]:
            if re.fullmatch(_INLINE_CODE, word) or word.startswith("/dev/fd/"):  # neither has a name
                break
            if not word.startswith("-"):
                return word
    return ""


def _portable_paths() -> Iterator[tuple[int, list[str]]]:
    for pid in processes.pids():
        folder = processes.ask(pid, lambda process: process.cwd()) or ""
        program = processes.ask(pid, lambda process: process.exe())
        paths = [*filter(None, (folder, program)), *_program_paths(processes.command_of(pid) or (), folder)]
        if sys.platform == "win32":
            # Windows gives paths as typed. Open files are slow to list, and it refuses to move them anyway.
            typed = map(path_identity.without_prefix, paths)
            yield pid, [path if path.startswith("\\\\") else str(path_identity.real(path)) for path in typed]
        else:
            files = processes.ask(pid, lambda process: process.open_files()) or ()
            yield pid, [*paths, *(file.path for file in files)]


def describe(pid: int) -> str:
    """Return a clause such as "vite (pid 42) in tmux session shop"."""
    called = program_of(pid)
    named = f"{called} (pid {pid})" if called else f"pid {pid}"
    return f"{named} in {session}" if (session := _session_of(pid)) else named


def program_of(pid: int) -> str:
    """Return the name of the process's program, or of the script or module if that is an interpreter."""
    return os.path.basename(_script_of(processes.command_of(pid) or ())) or processes.name(pid)


def _session_of(pid: int) -> str | None:
    """Return the multiplexer's session that the process runs in, unless worktidy runs there too."""
    variables = processes.ask(pid, lambda process: process.environ()) or {}
    theirs = {name: value for name, value in variables.items() if os.environ.get(name) != value}
    tmux = re.fullmatch(r"(?P<socket>.+),(?P<server>[0-9]+),(?P<session>[0-9]+)", theirs.get("TMUX", ""))
    if tmux and int(tmux["server"]) in processes.ancestors(pid):
        question = ("display-message", "-p", "-t", f"${tmux['session']}", "#S")
        if session := programs.output_of("tmux", "-S", tmux["socket"], *question).strip():
            return f"tmux session {session}"
    if "STY" in theirs:
        return f"screen session {theirs['STY']}"
    return f"Zellij session {theirs['ZELLIJ_SESSION_NAME']}" if "ZELLIJ_SESSION_NAME" in theirs else None


def retry_while_open(change: Callable[[], T], path: Path | str) -> T:
    """Call `change`, retrying briefly while `path` is in use. The final error names who uses it."""
    pauses = iter(_PAUSES)
    while True:
        try:
            return change()
        except OSError as error:
            if getattr(error, "winerror", None) not in _IN_USE_ERRORS:
                raise
            if (pause := next(pauses, None)) is None:
                if names := ", ".join(map(describe, _holders(path_identity.canonical(Path(path))))):
                    raise PermissionError(errno.EACCES, f"It is held by {names}", os.fspath(path)) from error
                raise
        if own := own_folder_among([path_identity.canonical(Path(path))]):
            os.chdir(own.anchor)
        time.sleep(pause)


def _holders(path: Path) -> list[int]:
    below = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    files = [os.fspath(path)] if path.is_file() else list(itertools.islice(below, _MAX_FILES_CHECKED))
    found = processes_in([path]).get(path, [])
    with contextlib.suppress(OSError, AttributeError):
        found += _pids_with_open(files)
    return list(dict.fromkeys(found))[:_MAX_HOLDERS_NAMED]


def _pids_with_open(files: list[str]) -> list[int]:
    """Ask Windows's Restart Manager which processes have these files open."""
    # Listing every process's handles instead can hang.
    if sys.platform != "win32" or not files:
        return []
    import ctypes

    class ProcessInfo(ctypes.Structure):  # RM_PROCESS_INFO
        _fields_ = (("pid", ctypes.c_uint32), ("rest", ctypes.c_byte * 664))

    manager, session = ctypes.WinDLL("rstrtmgr"), ctypes.c_uint32()
    if manager.RmStartSession(ctypes.byref(session), 0, ctypes.create_unicode_buffer(64)):
        return []
    try:
        names, holders = (ctypes.c_wchar_p * len(files))(*files), (ProcessInfo * 64)()
        needed, count, why = ctypes.c_uint32(), ctypes.c_uint32(len(holders)), ctypes.c_uint32()
        if manager.RmRegisterResources(session, len(files), names, 0, None, 0, None):
            return []
        if manager.RmGetList(session, ctypes.byref(needed), ctypes.byref(count), holders, ctypes.byref(why)):
            return []
        return [holder.pid for holder in holders[: count.value] if holder.pid]
    finally:
        manager.RmEndSession(session)
