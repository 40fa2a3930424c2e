"""Quotes commands for the user's shell, and inspects the standard streams."""

import errno
import re
import shlex
import sys
from typing import TextIO

if sys.platform == "win32":
    import ctypes
    import msvcrt

_NEEDS_NO_QUOTES = r"[\w/:+=-][\w./:+=-]*|\.|\./[\w./-]*"
_READ_BY_POWERSHELL = frozenset('$`"\u201c\u201d\u201e')  # even between double quotes
_READ_BY_CMD = frozenset("%!")

MOVE = "move" if sys.platform == "win32" else "mv"


def command(*words: object) -> str:
    if sys.platform == "win32":
        return " ".join(_quote_for_windows(str(word)) for word in words)
    return shlex.join(str(word) for word in words)


def suits_every_shell(word: str) -> bool:
    """Return whether one quoting of the word works in every shell. If not, PowerShell's is used."""
    return sys.platform != "win32" or (_READ_BY_POWERSHELL | _READ_BY_CMD).isdisjoint(word)


def chain_commands(*commands: str) -> list[str]:
    """Return the lines that run the commands in order."""
    # Windows PowerShell has no `&&`, and cmd no `;`.
    return list(commands) if sys.platform == "win32" else [" && ".join(commands)]


def _quote_for_windows(word: str) -> str:
    if re.fullmatch(_NEEDS_NO_QUOTES, word):
        return word
    if _READ_BY_POWERSHELL.intersection(word):
        return "'" + re.sub("(['\u2018-\u201b])", r"\1\1", word) + "'"
    return '"' + re.sub(r"(\\+)$", r"\1\1", word) + '"'


def is_terminal(stream: TextIO | None) -> bool:
    if stream is None or not stream.isatty():
        return False
    if sys.platform == "win32":  # where `isatty` is also true for NUL
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_uint32())))
    return True


def is_broken_pipe(error: OSError) -> bool:
    """Return whether a write failed because the reader closed the pipe."""
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)
