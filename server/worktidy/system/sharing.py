"""Retries changes that Windows refuses while a process has the file open or works in the folder."""

import contextlib
import ctypes
import errno
import itertools
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from worktidy.system import processes
from worktidy.system.files import folder_users, path_identity

T = TypeVar("T")

# "Access is denied", which is all that a folder with an open file gives, and the two sharing violations.
_IN_USE_ERRORS = (5, 32, 33)
_PAUSES = (0.01, 0.03, 0.06, 0.1, 0.2, 0.3, 0.5, 0.8)  # a virus scanner or an indexer lets go within these
_MAX_FILES_CHECKED = 2000
_MAX_HOLDERS_NAMED = 5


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
                if names := ", ".join(map(processes.describe, _holders(path_identity.canonical(Path(path))))):
                    raise PermissionError(errno.EACCES, f"It is held by {names}", os.fspath(path)) from error
                raise
        _leave_folder(path_identity.canonical(Path(path)))
        time.sleep(pause)


def _leave_folder(folder: Path) -> None:
    if folder_users.own_folder_among([folder]):
        os.chdir(folder.anchor)


def _holders(path: Path) -> list[int]:
    below = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    files = [os.fspath(path)] if path.is_file() else list(itertools.islice(below, _MAX_FILES_CHECKED))
    found = folder_users.processes_in([path]).get(path, [])
    with contextlib.suppress(OSError, AttributeError):
        found += _pids_with_open(files)
    return list(dict.fromkeys(found))[:_MAX_HOLDERS_NAMED]


def _pids_with_open(files: list[str]) -> list[int]:
    """Ask Windows's Restart Manager which processes have these files open."""
    # Listing every process's handles instead can hang.
    if sys.platform != "win32" or not files:
        return []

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
