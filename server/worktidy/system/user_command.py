"""Runs a command of the user's in their shell, apart from this process's terminal and streams."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from worktidy.core import wording
from worktidy.system.processes import CHILD_MARK

_BYTES_KEPT = 2000
_CHARACTERS_SHOWN = 300
_SECONDS_OF_GRACE = 2


def complaint(
    command: str, folder: Path, env: Mapping[str, str], seconds: float, cancelled: Callable[[], bool]
) -> str | None:
    """Run it. Unless it succeeds, a clause says how it ended, with the last that it printed."""
    try:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env={**env, CHILD_MARK: str(os.getpid())},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        return f"could not be started: {wording.cause(error)}"
    tail = bytearray()
    # What it leaves running may hold the pipe open, so nothing waits for the pipe's end.
    reader = threading.Thread(target=_keep_tail, args=(process, tail), daemon=True)
    reader.start()
    code, deadline = None, time.monotonic() + seconds
    try:
        while code is None and time.monotonic() < deadline and not cancelled():
            with contextlib.suppress(subprocess.TimeoutExpired):
                code = process.wait(0.1)
    finally:
        if code != 0:
            _end_group(process)
    if code == 0:
        return None
    reader.join(_SECONDS_OF_GRACE)
    ending = f"did not end within {seconds:g} s" if code is None else f"failed with exit code {code}"
    said = " ".join(tail.decode(errors="replace").split())
    return ending + (
        f": {'...' * (len(said) > _CHARACTERS_SHOWN)}{said[-_CHARACTERS_SHOWN:]}" if said else ""
    )


def _keep_tail(process: subprocess.Popen[bytes], tail: bytearray) -> None:
    assert process.stdout
    with process.stdout as pipe:
        while piece := pipe.read(2**16):
            tail[:] = (tail + piece)[-_BYTES_KEPT:]


def _end_group(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(OSError):  # once the group is empty
            os.killpg(process.pid, signal.SIGTERM)
            deadline = time.monotonic() + _SECONDS_OF_GRACE
            while time.monotonic() < deadline:
                time.sleep(0.02)
                process.poll()
                os.killpg(process.pid, 0)
            os.killpg(process.pid, signal.SIGKILL)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_OF_GRACE)
