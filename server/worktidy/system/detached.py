"""Starts and stops processes that are apart from this one's terminal."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from worktidy.system import processes


def options() -> dict[str, Any]:
    """For `Popen`: Ctrl-C does not reach the process, and it opens no window."""
    if sys.platform == "win32":
        # With no console at all, each program that it starts would open one. This gives it a hidden one.
        return {"creationflags": subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def run_module(name: str, arguments: Sequence[str | Path], folder: Path) -> None:
    """It outlives this process."""
    subprocess.Popen(
        [sys.executable, "-P", "-m", name, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **options(),
    )


def stop(process: subprocess.Popen[bytes]) -> None:
    """With what it has started. It is asked first, so that git removes its lock files."""
    if sys.platform == "win32":
        processes.end_children(
            process.pid, recursive=True
        )  # the git.exe on the PATH only starts the real one
    else:
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGTERM)
    process.terminate()
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:
        process.kill()
