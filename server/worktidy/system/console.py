"""Checks on the standard streams, which behave differently on Windows."""

import errno
import sys
from typing import TextIO


def is_terminal(stream: TextIO | None) -> bool:
    if stream is None or not stream.isatty():
        return False
    if sys.platform == "win32":  # where `isatty` is also true for NUL
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_uint32())))
    return True


def is_broken_pipe(error: OSError) -> bool:
    """Return whether a write failed because the reader closed the pipe."""
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)
