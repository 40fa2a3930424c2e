"""Runs the command line on a real pseudo-terminal."""

import contextlib
import os
import tempfile

from support import forked
from support.repo import WORKTIDY, Run
from support.systems import require


def at_terminal(*args, cwd, typed="", env=None, stdout=None):
    """All that the terminal showed is in `out`."""
    require("terminal")
    ours, theirs = os.openpty()
    variables = {"TERM": "xterm", "COLUMNS": "80", **(env or {})}
    process = forked.start([*WORKTIDY, *args], cwd, (theirs, stdout or theirs, theirs), variables)
    os.close(theirs)
    os.write(ours, typed.encode())
    shown = b""
    with contextlib.suppress(OSError):  # Linux reports the end as an error
        while chunk := os.read(ours, 65536):
            shown += chunk
    code = process.wait()
    os.close(ours)
    return Run(code, shown.decode().replace("\r\n", "\n"), "")


def at_keyboard(*args, cwd, typed):
    """Only stdin is a terminal, so no progress bar is drawn. Both stdout and stderr are in `out`."""
    ours, theirs = os.openpty()
    with open(ours, "wb", 0) as keyboard, open(theirs) as terminal, tempfile.TemporaryFile("a+") as shown:
        keyboard.write(typed.encode() + b"\x04")
        code = forked.start([*WORKTIDY, *args], cwd, (terminal, shown, shown)).wait()
        shown.seek(0)
        return Run(code, shown.read(), "")
