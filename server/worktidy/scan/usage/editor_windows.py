"""What each editor window has open and unsaved. Its server records that for every other worktidy to read.

`windows/NAME.json` is {"version": 1, "editor", "folders", "unsaved"}, and later versions only add fields. It
counts while the server holds `NAME.lock`. One that cannot be read keeps every worktree for that long.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.system.files import own_folders, path_identity, process_files

if TYPE_CHECKING:
    from worktidy.system.processes.editor_processes import EditorProcess

_VERSION = 1
_SUFFIX = ".json"


class Window(Value):
    editor: str  # "Neovim (pid 4242)"
    folders: tuple[Path, ...] = ()
    unsaved: tuple[Path, ...] = ()
    unreadable: Path | None = None  # its record file, if that cannot be read: then anything may be open

    def uses(self, checkout: Path) -> list[Reason]:
        """Return why this window uses the checkout. Having a folder above it open does not count."""
        if self.unreadable:
            return [Reason(Why.OPEN_WINDOW, f"it may be open in an editor: {self.unreadable} cannot be read")]
        is_open = any(
            path_identity.is_within(folder, checkout) and folder.is_dir() for folder in self.folders
        )
        return [Reason(Why.OPEN_WINDOW, f"open in a window of {self.editor}")] if is_open else []


@dataclass(eq=False, repr=False)
class OwnWindow:
    """The window that this process serves, if it is a language server."""

    process: "EditorProcess | None" = None
    terminals: Collection[int] = ()  # the pids of their shells
    _record: process_files.ProcessFile | None = None

    def record(self, window: Window) -> None:
        self._record = self._record or process_files.ProcessFile(_folder(), _SUFFIX)
        paths = {"folders": list(map(str, window.folders)), "unsaved": list(map(str, window.unsaved))}
        self._record.write(json.dumps({"version": _VERSION, "editor": window.editor, **paths}).encode())

    def release(self) -> None:
        if self._record:
            self._record.release()

    def without_helpers(self, pids: Iterable[int]) -> list[int]:
        """Return the pids without this editor's own processes and idle terminals."""
        if not (self.process or self.terminals):
            return list(pids)
        from worktidy.system.processes.editor_processes import idle_shells

        others = [pid for pid in pids if not (self.process and self.process.is_served_by(pid))]
        idle = idle_shells([pid for pid in others if pid in self.terminals])
        return [pid for pid in others if pid not in idle]


own_window = OwnWindow()


def other_windows() -> list[Window]:
    """Return the windows that other running servers have recorded."""
    return list(filter(None, map(_read, process_files.list_others(_folder(), _SUFFIX, own_window._record))))


def unsaved_in(windows: Iterable[Window]) -> dict[Path, str]:
    """Map each unsaved file of these windows to a clause that says so."""
    return {file: f"{file.name} has unsaved changes in {w.editor}" for w in windows for file in w.unsaved}


def _folder() -> Path:
    return own_folders.in_home("state") / "windows"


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
