"""Tells whether processes were left running by a program that has ended, and stops those that were.

Whatever cannot be read counts against stopping. On Windows nothing qualifies: it does not show whether a
process has a terminal, and has no SIGTERM.
"""

import contextlib
import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

import psutil

from worktidy.core.model import LeftoverProcess
from worktidy.system import processes
from worktidy.system.files import folder_users, path_identity

QUIET_SECONDS = 3600
_SECONDS_TO_END = 5
_LONGEST_COMMAND = 200
_UNREADABLE = (psutil.Error, OSError, SystemError, RuntimeError, ValueError, LookupError)

# Programs that are meant to outlive what started them, by the first word of their name.
_NEVER_STOPPED = {
    "multiplexers": "tmux screen zellij dtach abduco byobu tmate mosh wezterm kitty alacritty ghostty ttyd",
    "editors": "vi vim gvim nvim mvim neovide emacs nano micro kak hx helix code codium vscode windsurf zed "
    "subl sublime idea pycharm webstorm goland rubymine phpstorm clion rustrover jetbrains xcode electron "
    "jupyter",
    "key agents": "ssh sshd gpg dirmngr keyboxd scdaemon keychain gnome 1password op",
    "coding agents": "claude codex gemini copilot cursor opencode aider goose amp qwen crush droid kilo "
    "kilocode cline kiro auggie ralph orc conductor t3 vibe openhands pi",
}
_NEVER_STOPPED_NAMES = frozenset(" ".join(_NEVER_STOPPED.values()).split())
_INSTALLED_AS = r"(?<=/node_modules/)(?:@[^/]+/)?([^/]+)|/\.([a-z]+)-server/|/([a-z-]+)/versions/"
# A container's init starts one child, which is the container's own program, and adopts all others.
_CONTAINER_INITS = ("tini", "docker-init", "dumb-init", "catatonit", "podman-init")
_ADOPTERS = ("systemd", "launchd", "init", "Relay(", *_CONTAINER_INITS)
# What systemd, launchd, supervisord and pm2 set for the programs that they run.
_SERVICE_VARIABLES = ("INVOCATION_ID", "XPC_SERVICE_NAME", "SUPERVISOR_ENABLED", "pm_id")


def find(pids: Collection[int], folder: Path, worktree: Path) -> tuple[LeftoverProcess, ...]:
    """Return these processes and their descendants if every one of them may be stopped, or else none.

    `folder` is where the files of `worktree` are now, or were until they were deleted.
    """
    if sys.platform == "win32":
        return ()
    with contextlib.suppress(*_UNREADABLE):
        given = [psutil.Process(pid) for pid in pids]
        tops = [process for process in given if process.ppid() not in pids]
        if all(map(_has_lost_its_parent, tops)):
            family = {*given, *(child for top in tops for child in top.children(recursive=True))}
            running = [process for process in family if process.status() != psutil.STATUS_ZOMBIE]
            if all(_may_be_stopped(process, folder) for process in running):
                found = (_described(process, folder, worktree) for process in running)
                return tuple(sorted(found, key=lambda each: each.pid))
    return ()


def terminate(approved: Collection[LeftoverProcess]) -> bool:
    """Check one worktree's processes again, and send SIGTERM to all or none. Return whether to all."""
    running = list(filter(_is_running, approved))
    if not running:
        return True
    try:
        # psutil sends no signal to a later owner of the pid than the one that it finds here.
        targets = [psutil.Process(each.pid) for each in running]
    except _UNREADABLE:
        return False
    if set(find([each.pid for each in running], running[0].folder, running[0].path)) != set(running):
        return False
    for target in targets:
        with contextlib.suppress(*_UNREADABLE):  # it may have ended with its parent
            target.terminate()
    return True


def wait_for(signalled: Iterable[LeftoverProcess], cancelled: Callable[[], bool]) -> list[LeftoverProcess]:
    """Give the processes a few seconds to end, and return those that still run."""
    deadline, left = time.monotonic() + _SECONDS_TO_END, list(signalled)
    while (left := list(filter(_is_running, left))) and time.monotonic() < deadline and not cancelled():
        time.sleep(0.02)
    return left


def _is_running(process: LeftoverProcess) -> bool:
    return processes.is_alive(process.pid) and _start_of(process.pid) == process.started


def _start_of(pid: int) -> str:
    return processes.start_tick(pid) or str(processes.start_time(pid))


def _described(process: psutil.Process, folder: Path, worktree: Path) -> LeftoverProcess:
    # A program that sets its own title, as npm does, has it all in one word.
    first, *rest = filter(None, process.cmdline())
    command = shlex.join([os.path.basename(first), *rest]) if rest else first
    connections = processes.ask(process.pid, lambda each: each.net_connections("tcp")) or ()
    return LeftoverProcess(
        process.pid,
        _start_of(process.pid),
        folder_users.program_of(process.pid),
        command.replace(f"{worktree}{os.sep}", "")[:_LONGEST_COMMAND],
        worktree,
        folder,
        is_server=any(each.status == psutil.CONN_LISTEN for each in connections),
    )


def _has_lost_its_parent(process: psutil.Process) -> bool:
    """Return whether the process's parent only adopted it. In a container, pid 1 may have started it."""
    parent = process.parent()
    if parent is None:
        return False
    if parent.name().startswith(_CONTAINER_INITS):
        return process != min(parent.children(), key=lambda child: (child.create_time(), child.pid))
    session, group = _session_and_group(process.pid)
    parents_session, parents_group = _session_and_group(parent.pid)
    if session not in (process.pid, parents_session):  # it has inherited that from another parent
        return True
    is_plain_pid_1 = parent.pid == 1 and not _is_never_stopped(folder_users.program_of(1))  # such as an agent
    if not (is_plain_pid_1 or parent.name().startswith(_ADOPTERS)):
        return False
    return session == process.pid or group not in (process.pid, parents_group)


def _session_and_group(pid: int) -> tuple[int, int]:
    assert sys.platform != "win32"
    return os.getsid(pid), os.getpgid(pid)


def _may_be_stopped(process: psutil.Process, folder: Path) -> bool:
    return (
        process.pid != processes.own_pid()
        and process.uids()[:2] == psutil.Process().uids()[:2]
        and _lies_in(process.cwd(), folder)
        and not _may_have_a_terminal(process)
        and not _is_a_service(process)
        and not _is_meant_to_last(process, folder)
        and not _writes_outside(process, folder)
    )


def _lies_in(path: str, folder: Path) -> bool:
    return path_identity.is_within(Path(path.removesuffix(processes.DELETED)), folder)


def _may_have_a_terminal(process: psutil.Process) -> bool:
    # psutil lists the terminals only once, so in a language server it does not know the newer ones.
    if processes.HAS_PROC:
        streams = (path_identity.link_target(f"/proc/{process.pid}/fd/{number}") for number in range(3))
        return processes.has_terminal(process.pid) or any(
            re.fullmatch(r"/dev/(pts/|tty)[0-9]+", stream) for stream in streams
        )
    # A session loses its terminal when its leader ends.
    leader = _session_and_group(process.pid)[0]
    is_led = leader not in (1, process.pid, *processes.ancestors(process.pid)) and processes.is_alive(leader)
    return process.terminal() is not None or is_led


def _is_a_service(process: psutil.Process) -> bool:
    """Return whether a service manager runs the process, apart from the job that worktidy runs in."""
    variables = process.environ()
    if variables.get("SYSTEMD_EXEC_PID") == str(process.pid):
        return True
    unit = _systemd_unit(process.pid)
    if unit.endswith(".scope") or unit.startswith("app-"):  # a login, a terminal or a desktop application
        variables.pop("INVOCATION_ID", None)
    elif unit and unit != _systemd_unit(processes.own_pid()):
        return True
    if re.match(r"0$|application\.", variables.get("XPC_SERVICE_NAME", "")):  # the same on macOS
        del variables["XPC_SERVICE_NAME"]
    return any(variables[name] != os.environ.get(name) for name in variables.keys() & _SERVICE_VARIABLES)


def _systemd_unit(pid: int) -> str:
    """Return the innermost service or scope among the process's control groups, or "" if there is none."""
    try:
        groups = Path(f"/proc/{pid}/cgroup").read_text(errors="replace")
    except FileNotFoundError:
        return ""
    path = "".join(re.findall(r"(?m)^(?:0:|[0-9]+:name=systemd):(.*)$", groups))
    return next((name for name in reversed(path.split("/")) if name.endswith((".service", ".scope"))), "")


def _is_meant_to_last(process: psutil.Process, folder: Path) -> bool:
    """Return whether the process is a multiplexer, an editor, a key agent or a coding agent."""
    # Only names and packages count, and not the folders above them: a worktree may lie in `.claude`.
    words = (word for word in process.cmdline() if not word.startswith("-"))
    paths = [path.replace(str(folder), "") for path in (process.exe(), *words)]
    packages = ("".join(found) for path in paths for found in re.findall(_INSTALLED_AS, path))
    names = (process.name(), folder_users.program_of(process.pid), *map(os.path.basename, paths[:3]))
    return any(map(_is_never_stopped, (*names, *packages)))


def _is_never_stopped(program: str) -> bool:
    word = re.split(r"[^a-z0-9]", program.lower())[0]
    return not _NEVER_STOPPED_NAMES.isdisjoint((word, word.rstrip("0123456789")))  # as in emacs29


def _writes_outside(process: psutil.Process, folder: Path) -> bool:
    """Return whether the process has a file open for writing outside the folder that has changed lately."""
    # Only Linux tells the mode.
    written = (file.path for file in process.open_files() if getattr(file, "mode", "w") != "r")
    since = time.time() - QUIET_SECONDS
    return any(not _lies_in(path, folder) and os.stat(path).st_mtime > since for path in written)
