"""Runs a command of the user's in their shell, apart from this process's terminal and streams."""

import contextlib
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from worktidy.core import wording
from worktidy.system import detached, processes

_BYTES_KEPT = 2000
_CHARACTERS_SHOWN = 300
_SECONDS_FOR_LAST_OUTPUT = 2


def run_user_command(
    command: str, folder: Path, env: Mapping[str, str], seconds: float, cancelled: Callable[[], bool]
) -> str | None:
    """Run the command. Return None on success, or else a clause on how it ended and its last output."""
    try:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env={**env, **processes.child_mark()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            **detached.detached_options(),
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
            detached.stop(process)
    if code == 0:
        return None
    reader.join(_SECONDS_FOR_LAST_OUTPUT)
    ending = f"did not end within {seconds:g} s" if code is None else f"failed with exit code {code}"
    output = " ".join(tail.decode(errors="replace").split())
    if len(output) > _CHARACTERS_SHOWN:
        output = f"...{output[-_CHARACTERS_SHOWN:]}"
    return f"{ending}: {output}" if output else ending


def _keep_tail(process: subprocess.Popen[bytes], tail: bytearray) -> None:
    assert process.stdout
    with process.stdout as pipe:
        while piece := pipe.read(2**16):
            tail[:] = (tail + piece)[-_BYTES_KEPT:]
