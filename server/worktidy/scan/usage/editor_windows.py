"""What each editor window has open and unsaved. Its server records that for every other worktidy to read.

`windows/NAME.json` is {"version": 1, "editor", "folders", "unsaved"}, and later versions only add fields. It
counts while the server holds `NAME.lock`. One that cannot be read keeps every worktree for that long.

An editor brings unsaved edits back after a reload or a crash. So while there are any, `unsaved/NAME.json` has
a copy of the record, which counts for a day after the server has ended.
"""

import json
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from worktidy.core import wording
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.system import processes
from worktidy.system.files import fs, own_folders, path_identity

if TYPE_CHECKING:
    from worktidy.system.processes.editor_processes import EditorProcess

_VERSION = 1
_SUFFIX = ".json"
_WINDOWS = "windows"
_UNSAVED = "unsaved"
_UNSAVED_SECONDS = 86400


class Window(Value):
    editor: str  # "Neovim (pid 4242)"
    folders: tuple[Path, ...] = ()
    unsaved: tuple[Path, ...] = ()
    unreadable: Path | None = None  # its record file, if that cannot be read: then anything may be open
    has_ended: bool = False  # its server has, and left these unsaved files

    @property
    def program(self) -> str:
        return self.editor.partition(" (pid ")[0]

    def has_open(self, checkout: Path) -> bool:
        """Return whether a folder of the window lies in the checkout. A folder above it does not count."""
        return any(path_identity.is_within(folder, checkout) and folder.is_dir() for folder in self.folders)

    def uses(self, checkout: Path) -> list[Reason]:
        if self.unreadable:
            return [Reason(Why.OPEN_WINDOW, f"it may be open in an editor: {self.unreadable} cannot be read")]
        is_open = not self.has_ended and self.has_open(checkout)
        return [Reason(Why.OPEN_WINDOW, f"open in a window of {self.editor}")] if is_open else []


class OwnWindow:
    """The window that this process serves, if it is a language server."""

    def __init__(self) -> None:
        self.process: EditorProcess | None = None
        self.terminals: Mapping[int, str] = {}  # their names, by the pids of their shells
        self.window = Window("an editor")
        self.file: own_folders.ProcessFile | None = None

    def record(self, window: Window) -> None:
        """Write the record. Call this every few seconds, since that dates the copy of it."""
        self.file = self.file or own_folders.ProcessFile(own_folders.in_home("state") / _WINDOWS, _SUFFIX)
        before, self.window = self.window, window
        paths = {"folders": list(map(str, window.folders)), "unsaved": list(map(str, window.unsaved))}
        content = json.dumps({"version": _VERSION, "editor": window.editor, **paths}).encode()
        copy = own_folders.in_home("state") / _UNSAVED / self.file.path.name
        self.file.write(content)
        if not window.unsaved:
            own_folders.delete(copy)
        elif window == before and copy.exists():
            os.utime(copy)
        else:
            copy.parent.mkdir(0o700, exist_ok=True)
            fs.write_atomically(copy, content)

    def release(self) -> None:
        if self.file:
            self.file.release()

    def replace_earlier_windows(self) -> None:
        """Delete what ended servers left of this editor and workspace, and what has expired of any other."""
        own = self.window.program, set(self.window.folders)
        for file in _left_behind(_running()):
            window = _read(file)
            if _has_expired(file) or (window and (window.program, set(window.folders)) == own):
                own_folders.delete(file)

    def without_helpers(self, pids: Iterable[int], checkout: Path | None = None) -> list[int]:
        """Return the pids without this editor's own processes.

        An idle terminal is one of those only in the window's own folder, where every terminal starts.
        Without a `checkout`, as in the trash, it always is.
        """
        if not (self.process or self.terminals):
            return list(pids)
        from worktidy.system.processes.editor_processes import is_idle_shell  # it loads psutil

        pids = list(pids)
        helpers = {pid for pid in pids if self.process and processes.ask(pid, self.process.is_served_by)}
        if checkout is None or self.window.has_open(checkout):
            helpers |= {pid for pid in pids if pid in self.terminals and processes.ask(pid, is_idle_shell)}
        else:
            helpers -= {pid for pid in helpers if processes.ask(pid, is_idle_shell)}
        return [pid for pid in pids if pid not in helpers]

    def terminal_name(self, pid: int) -> str | None:
        """Return what to call this process, if it is the shell of one of this window's terminals."""
        if pid not in self.terminals:
            return None
        name = wording.one_line(self.terminals[pid])
        return f'this window\'s terminal "{name}"' if name else f"a terminal of this window (pid {pid})"


own_window = OwnWindow()


def other_windows() -> list[Window]:
    """Return the windows of other running servers, and those that lately ended with unsaved files."""
    running = {file: window for file in _running() if (window := _read(file))}
    # Second, so that a server which ends just now is in at least one of the lists.
    ended = filter(None, (_read(file) for file in _left_behind(running) if not _has_expired(file)))
    return [*running.values(), *(replace(each, has_ended=True) for each in ended if not each.unreadable)]


def unsaved_in(windows: Iterable[Window]) -> dict[Path, str]:
    """Map each unsaved file of the running windows to a clause that says so."""
    running = (window for window in windows if not window.has_ended)
    return {file: f"{file.name} has unsaved changes in {w.editor}" for w in running for file in w.unsaved}


def _records_in(subfolder: str) -> list[Path]:
    """Return the records, or their copies, of all servers but this one."""
    # Where locks belong to a process, as on NFS, testing our own lock would release it.
    own = own_window.file and own_window.file.path.name
    entries = (each for state in own_folders.everywhere("state") for each in fs.children(state / subfolder))
    return sorted(Path(each.path) for each in entries if each.name.endswith(_SUFFIX) and each.name != own)


def _running() -> list[Path]:
    return list(filter(own_folders.is_held, _records_in(_WINDOWS)))


def _left_behind(running: Iterable[Path]) -> list[Path]:
    """Return the copies whose server is not among the running ones."""
    names = {file.name for file in running}
    return [copy for copy in _records_in(_UNSAVED) if copy.name not in names]


def _has_expired(copy: Path) -> bool:
    return time.time() - (fs.modified_at(copy) or 0) > _UNSAVED_SECONDS


def _read(file: Path) -> Window | None:
    """Read a window's record of any version, or return None if it has just been deleted."""
    try:
        stored = json.loads(file.read_bytes())
        folders, unsaved = (tuple(map(Path, stored[key])) for key in ("folders", "unsaved"))
        return Window(str(stored["editor"]), folders, unsaved)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return Window("an editor", unreadable=file)
