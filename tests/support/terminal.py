"""Runs the command line on a real pseudo-terminal."""

import contextlib
import os
import subprocess

from support.repo import WORKTIDY, Run
from support.systems import require


def at_terminal(*args, cwd, typed="", env=None, stdout=None):
    """All that the terminal showed is in `out`."""
    require("terminal")
    ours, theirs = os.openpty()
    process = subprocess.Popen(
        [*WORKTIDY, *map(str, args)],
        cwd=cwd,
        env={**os.environ, "TERM": "xterm", "COLUMNS": "80", **(env or {})},
        stdin=theirs,
        stdout=stdout or theirs,
        stderr=theirs,
    )
    os.close(theirs)
    os.write(ours, typed.encode())
    shown = b""
    with contextlib.suppress(OSError):  # Linux reports the end as an error
        while chunk := os.read(ours, 65536):
            shown += chunk
    code = process.wait()
    os.close(ours)
    return Run(code, shown.decode().replace("\r\n", "\n"), "")
