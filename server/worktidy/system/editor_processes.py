"""Tells an editor's own machinery from the work that runs in it. What is not recognised is work."""

import contextlib
import os
import re
from collections.abc import Collection

import psutil

_UNREADABLE = (psutil.Error, OSError, SystemError, RuntimeError)
_SHELL = re.compile(r"(ba|da|z|k|mk|a|c|tc|fi)?sh|nu|elvish|pwsh|powershell|cmd")
_SHELL_OPTIONS_WITH_A_VALUE = {"--init-file", "--rcfile", "--init-command", "-C", "-o", "--execute"}
_LANGUAGE_SERVER = re.compile(
    r".*(lang(uage)?[-_.]?server|[-_]ls$|lsp$|lsp[-_]).*"
    r"|(go|z|vts|sq|nim|elixir)p?ls|tsserver|rust-analyzer|clangd|ccls|jdtls|marksman|texlab|nixd|cpptools(-srv)?"
)
_WITH_A_SERVER_COMMAND = {"ruff", "ty", "pet"}
_OF_VS_CODES_LANGUAGE_CLIENT = ("--node-ipc", "--clientProcessId")


class EditorProcess:
    """The process that a client names as its own. It is told from a later one with the same pid."""

    def __init__(self, process: psutil.Process) -> None:
        self.pid = process.pid
        self._process = process

    @classmethod
    def find(cls, pid: int | None) -> "EditorProcess | None":
        """None too if it is out of sight, as from a container."""
        with contextlib.suppress(*_UNREADABLE, ValueError, OverflowError):
            return cls(psutil.Process(pid)) if pid else None
        return None

    def has_ended(self) -> bool:
        try:
            return not self._process.is_running() or self._process.status() == psutil.STATUS_ZOMBIE
        except _UNREADABLE as error:
            return isinstance(error, psutil.NoSuchProcess)

    def is_served_by(self, pid: int) -> bool:
        """Whether it is the editor, what launched it, one of its helpers, or an idle terminal in it."""
        with contextlib.suppress(*_UNREADABLE):
            # From a container, the pid that a client gives may be anybody's.
            if self._process in psutil.Process().parents():
                process = psutil.Process(pid)
                return process == self._process or self._is_frame(process) or self._is_helper(process)
        return False

    def _is_frame(self, process: psutil.Process) -> bool:
        """What lies around it: a user interface, a file watcher, the shell that launched it."""
        is_same_program = process.exe() == self._process.exe()
        if process in self._process.parents():
            return is_same_program or _is_shell(process)
        # Electron's processes say what they are. Another extension host is another window.
        command = " ".join(process.cmdline())
        if not (is_same_program and " --type=" in command and self._process.parent() in process.parents()):
            return False
        return "extensionHost" not in command + process.environ().get(
            "VSCODE_CRASH_REPORTER_PROCESS_TYPE", ""
        )

    def _is_helper(self, process: psutil.Process) -> bool:
        line = [process, *process.parents()]
        if self._process not in line:
            return False
        below = line[: line.index(self._process)]
        if _is_language_server(below[-1]):
            return True
        # A hook that its git runs is work.
        return all(_program(each.name()) == "git" for each in below) or all(map(_is_idle_shell, below))


def idle_shells(pids: Collection[int]) -> set[int]:
    idle = set()
    for pid in pids:
        with contextlib.suppress(*_UNREADABLE):
            if _is_idle_shell(psutil.Process(pid)):
                idle.add(pid)
    return idle


def _is_idle_shell(process: psutil.Process) -> bool:
    """At its prompt: it was given no script, has no child, and is in no loop of its own."""
    if not _is_shell(process) or any(_program(child.name()) != "conhost" for child in process.children()):
        return False
    words = process.cmdline()
    if _program(process.name()) in ("pwsh", "powershell", "cmd"):
        given = {word.lower() for word in words}
        return "-noexit" in given or not given & {"-command", "-c", "-file", "/c"}
    values = {index + 1 for index, word in enumerate(words) if word in _SHELL_OPTIONS_WITH_A_VALUE}
    has_script = any(not word.startswith("-") for i, word in enumerate(words) if i and i not in values)
    return not has_script and (os.name == "nt" or process.status() != psutil.STATUS_RUNNING)


def _is_shell(process: psutil.Process) -> bool:
    return bool(_SHELL.fullmatch(_program(process.name())))


def _is_language_server(process: psutil.Process) -> bool:
    words = process.cmdline()
    if _is_shell(process):
        return False
    if any(word.startswith(_OF_VS_CODES_LANGUAGE_CLIENT) for word in words):
        return True
    # The program and its script or command. A later word may be anything, such as a prompt.
    names = [_program(word) for word in words if not word.startswith("-")][:2]
    if names[1:] == ["server"]:
        return names[0] in _WITH_A_SERVER_COMMAND
    is_launcher = bool(names) and (names[0].startswith(("node", "python", "code")) or names[1:] == ["lsp"])
    return any(_LANGUAGE_SERVER.fullmatch(name) for name in names[: 1 + is_launcher] if " " not in name)


def _program(word: str) -> str:
    return re.sub(r"\.(exe|cmd|[cm]?js|py)$", "", os.path.basename(word).lower())
