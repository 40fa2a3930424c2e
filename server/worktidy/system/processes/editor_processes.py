"""Tells an editor's own processes from the user's work in it. An unknown process counts as work."""

import os
import re

import psutil

from worktidy.system import processes

_SHELL = re.compile(r"(ba|da|z|k|mk|a|c|tc|fi)?sh|nu|elvish|pwsh|powershell|cmd")
_SHELL_OPTIONS_WITH_A_VALUE = {"--init-file", "--rcfile", "--init-command", "-C", "-o", "--execute"}
_LANGUAGE_SERVER = re.compile(
    r".*(lang(uage)?[-_.]?server|[-_]ls$|lsp$|lsp[-_]).*"
    r"|(go|z|vts|sq|nim|elixir)p?ls|tsserver|rust-analyzer|clangd|ccls|jdtls|marksman|texlab|nixd|cpptools(-srv)?"
)
_WITH_A_SERVER_COMMAND = {"ruff", "ty", "pet"}
_VS_CODE_SERVER_FLAGS = ("--node-ipc", "--clientProcessId")


class EditorProcess:
    """The editor process that an LSP client reported. A later one with its pid is not mistaken for it."""

    def __init__(self, process: psutil.Process) -> None:
        self.pid = process.pid
        self._process = process

    @classmethod
    def find(cls, pid: int | None) -> "EditorProcess | None":
        """Return the process with this pid, or None if it is gone or not visible, as from a container."""
        return processes.ask(pid, cls) if pid else None

    def has_ended(self) -> bool:
        try:
            return not self._process.is_running() or self._process.status() == psutil.STATUS_ZOMBIE
        except (psutil.Error, OSError, SystemError, RuntimeError) as error:
            return isinstance(error, psutil.NoSuchProcess)

    def is_served_by(self, process: psutil.Process) -> bool:
        """Return whether the process is the editor, its launcher, a helper, or an idle terminal in it."""
        # From a container, the pid that a client gives may be anybody's.
        if self._process not in psutil.Process().parents():
            return False
        return process == self._process or self._is_ui_or_launcher(process) or self._is_helper(process)

    def _is_ui_or_launcher(self, process: psutil.Process) -> bool:
        """Return whether the process is the editor's user interface, file watcher or launching shell."""
        is_same_program = process.exe() == self._process.exe()
        if process in self._process.parents():
            return is_same_program or _is_shell(process)
        # Electron's processes say what they are. Another extension host is another window.
        command = " ".join(process.cmdline())
        if not (is_same_program and " --type=" in command and self._process.parent() in process.parents()):
            return False
        role = process.environ().get("VSCODE_CRASH_REPORTER_PROCESS_TYPE", "")
        return "extensionHost" not in command + role

    def _is_helper(self, process: psutil.Process) -> bool:
        """Return whether the process is a language server, git or idle shell that the editor started."""
        ancestry = [process, *process.parents()]
        if self._process not in ancestry:
            return False
        below = ancestry[: ancestry.index(self._process)]
        if _is_language_server(below[-1]):
            return True
        # A hook that its git runs is work.
        return all(_program_name(each.name()) == "git" for each in below) or all(map(is_idle_shell, below))


def is_idle_shell(process: psutil.Process) -> bool:
    """Return whether the process is a shell at its prompt: with no script, no child and no busy loop."""
    if not _is_shell(process) or any(_program_name(each.name()) != "conhost" for each in process.children()):
        return False
    words = process.cmdline()
    if _program_name(process.name()) in ("pwsh", "powershell", "cmd"):
        given = {word.lower() for word in words}
        return "-noexit" in given or not given & {"-command", "-c", "-file", "/c"}
    values = {index + 1 for index, word in enumerate(words) if word in _SHELL_OPTIONS_WITH_A_VALUE}
    has_script = any(not word.startswith("-") for i, word in enumerate(words) if i and i not in values)
    return not has_script and (os.name == "nt" or process.status() != psutil.STATUS_RUNNING)


def _is_shell(process: psutil.Process) -> bool:
    return bool(_SHELL.fullmatch(_program_name(process.name())))


def _is_language_server(process: psutil.Process) -> bool:
    words = process.cmdline()
    if _is_shell(process):
        return False
    if any(word.startswith(_VS_CODE_SERVER_FLAGS) for word in words):
        return True
    # The program and its script or command. A later word may be anything, such as a prompt.
    names = [_program_name(word) for word in words if not word.startswith("-")][:2]
    if names[1:] == ["server"]:
        return names[0] in _WITH_A_SERVER_COMMAND
    is_launcher = bool(names) and (names[0].startswith(("node", "python", "code")) or names[1:] == ["lsp"])
    return any(_LANGUAGE_SERVER.fullmatch(name) for name in names[: 1 + is_launcher] if " " not in name)


def _program_name(word: str) -> str:
    return re.sub(r"\.(exe|cmd|[cm]?js|py)$", "", os.path.basename(word).lower())
