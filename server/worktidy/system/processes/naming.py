"""Names a process as its user knows it: by its script, and by the terminal session that it runs in."""

import os
import re
from collections.abc import Sequence

from worktidy.system import processes
from worktidy.system.processes import programs

_INTERPRETER = re.compile(r"(node|nodejs|bun|deno|python|ruby|perl|php|(ba|da|z|k)?sh)[\d.]*(\.exe)?", re.I)
_INLINE_CODE = re.compile(r"-[a-z]*[ce]|--eval")


def describe(pid: int) -> str:
    """Return a clause such as "vite (pid 42) in tmux session shop"."""
    called = program_of(pid)
    named = f"{called} (pid {pid})" if called else f"pid {pid}"
    return f"{named} in {session}" if (session := _session_of(pid)) else named


def program_of(pid: int) -> str:
    """Return the name of the process's program, or of the script or module if that is an interpreter."""
    words = processes.ask(pid, lambda process: process.cmdline()) or [""]
    is_interpreter = _INTERPRETER.fullmatch(os.path.basename(words[0]))
    return (is_interpreter and _script_among(words[1:])) or processes.name(pid)


def _script_among(arguments: Sequence[str]) -> str:
    for word in arguments:
        if _INLINE_CODE.fullmatch(word):
            break
        if not word.startswith("-"):
            return "" if word.startswith("/dev/fd/") else os.path.basename(word)  # a pipe has no name
    return ""


def _session_of(pid: int) -> str | None:
    """Return the multiplexer's session that the process runs in, unless worktidy runs there too."""
    variables = processes.ask(pid, lambda process: process.environ()) or {}
    theirs = {name: value for name, value in variables.items() if os.environ.get(name) != value}
    if "TMUX" in theirs and (session := _tmux_session(theirs["TMUX"], pid)):
        return f"tmux session {session}"
    if "STY" in theirs:
        return f"screen session {theirs['STY']}"
    return f"Zellij session {theirs['ZELLIJ_SESSION_NAME']}" if "ZELLIJ_SESSION_NAME" in theirs else None


def _tmux_session(variable: str, pid: int) -> str | None:
    """Ask tmux for a session's name. `variable` is "SOCKET,SERVER'S PID,SESSION'S ID"."""
    found = re.fullmatch(r"(.+),([0-9]+),([0-9]+)", variable)
    if not found or int(found[2]) not in processes.ancestors(pid):
        return None
    answer = programs.output_of("tmux", "-S", found[1], "display-message", "-p", "-t", f"${found[3]}", "#S")
    return answer.strip()
