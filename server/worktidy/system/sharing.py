"""Windows will not move, replace or delete what a process has open, or stands in."""

import contextlib
import errno
import itertools
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from worktidy.system import occupants, processes, spelling

T = TypeVar("T")

# "Access is denied", which is all that a folder with an open file gives, and the two sharing violations.
_HELD = (5, 32, 33)
_PAUSES = (0.01, 0.03, 0.06, 0.1, 0.2, 0.3, 0.5, 0.8)  # a virus scanner or an indexer lets go within these
_FILES_ASKED_ABOUT = 2000
_HOLDERS_NAMED = 5


def patiently(change: Callable[[], T], path: Path | str) -> T:
    """Change a file or folder, waiting briefly for its holder. If that stays, the error names it."""
    for pause in (*_PAUSES, None):
        try:
            return change()
        except OSError as error:
            if getattr(error, "winerror", None) not in _HELD:
                raise
            if pause is None:
                if names := ", ".join(map(processes.describe, _holders(spelling.canonical(Path(path))))):
                    raise PermissionError(errno.EACCES, f"It is held by {names}", os.fspath(path)) from error
                raise
            _step_out_of(spelling.canonical(Path(path)))
            time.sleep(pause)
    raise AssertionError


def _step_out_of(folder: Path) -> None:
    if occupants.own_folder_among([folder]):
        os.chdir(folder.anchor)


def _holders(path: Path) -> list[int]:
    below = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    files = [os.fspath(path)] if path.is_file() else list(itertools.islice(below, _FILES_ASKED_ABOUT))
    found = occupants.inside([path]).get(path, [])
    with contextlib.suppress(OSError, AttributeError):
        found += _having_open(files)
    return list(dict.fromkeys(found))[:_HOLDERS_NAMED]


def _having_open(files: list[str]) -> list[int]:
    """The Restart Manager knows, and does not hang as a listing of every process's handles can."""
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
        needed, count, reasons = ctypes.c_uint32(), ctypes.c_uint32(len(holders)), ctypes.c_uint32()
        failed = manager.RmRegisterResources(
            session, len(files), names, 0, None, 0, None
        ) or manager.RmGetList(
            session, ctypes.byref(needed), ctypes.byref(count), holders, ctypes.byref(reasons)
        )
        return [] if failed else [holder.pid for holder in holders[: count.value] if holder.pid]
    finally:
        manager.RmEndSession(session)
