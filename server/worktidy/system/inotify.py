"""A wrapper for Linux's inotify. The libraries for it watch whole trees, `node_modules` included."""

import contextlib
import ctypes
import errno
import os
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

_CHANGES = 0x3CE  # written, attributes, closed after writing, moved out, moved in, created, deleted
_ONLY_REAL_FOLDERS = 0x3000000
_IS_FOLDER = 0x40000000
_HEADER = struct.Struct("iIII")
OVERFLOW = -1  # in place of a watch: some reports were lost


class Inotify:
    """An inotify instance. Creating one raises OSError if the system has no inotify, or none left."""

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise OSError(errno.ENOSYS, "only Linux has inotify")
        self.limit: int = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
        self._libc: ctypes.CDLL = ctypes.CDLL(None, use_errno=True)
        self._descriptor: int = _checked(self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))

    def add(self, folder: str) -> int:
        flags = _CHANGES | _ONLY_REAL_FOLDERS
        return _checked(self._libc.inotify_add_watch(self._descriptor, os.fsencode(folder), flags))

    def drop(self, watch: int) -> None:
        self._libc.inotify_rm_watch(self._descriptor, watch)

    def reports(self) -> Iterator[tuple[int, bool]]:
        """Yield each event since the last call as its watch and whether it concerns a folder."""
        with contextlib.suppress(BlockingIOError):
            data, offset = os.read(self._descriptor, 1 << 20), 0
            while offset < len(data):
                watch, mask, _, length = _HEADER.unpack_from(data, offset)
                offset += _HEADER.size + length
                yield watch, bool(mask & _IS_FOLDER)

    def close(self) -> None:
        os.close(self._descriptor)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
