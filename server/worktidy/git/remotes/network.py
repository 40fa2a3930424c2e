"""Parses the addresses of remotes, and runs the processes that use the network."""

import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from typing import IO, NamedTuple

from worktidy.core.errors import WorktidyError
from worktidy.git import runner
from worktidy.system import traits
from worktidy.system.processes import programs

_URL = re.compile(r"(?P<scheme>[\w+]+)://(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d*)?/(?P<path>.*)")
_SCP = re.compile(r"(?P<scheme>)(?:[^/]*@)?(?P<host>\w[\w.-]+):(?!//|:)/?(?P<path>.*)")
_POLL_SECONDS = 0.1


class NetworkError(WorktidyError):
    def __init__(self, message: str, *, is_of_host: bool = False) -> None:
        super().__init__(re.sub(r"(?<=://)[^/\s]*@", "", message)[:300])  # an address may hold a password
        self.is_of_host = is_of_host  # asking it about another repository would go the same way


class Stopped(WorktidyError):
    """The user cancelled the command while it was waiting for the network."""

    def __init__(self) -> None:
        super().__init__("stopped before anything was removed")


class Address(NamedTuple):
    host: str
    path: str
    is_ssh: bool


class Ended(NamedTuple):
    code: int
    stdout: bytes
    stderr: bytes


def address(url: str) -> Address | None:
    """Split a remote's URL into its host and path, or return None for a local path."""
    found = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if not found:
        return None
    path = found["path"].strip("/").removesuffix(".git")
    return Address(found["host"].lower(), path, not found["scheme"] or "ssh" in found["scheme"])


def run(
    start: Callable[[IO[bytes]], "subprocess.Popen[bytes]"],
    input: bytes,
    cancelled: Callable[[], bool],
    on_stderr: Callable[[bytes], None] = lambda _: None,
    bytes_received: Callable[[], int] = lambda: 0,
) -> Ended:
    """Run a process until it ends, is cancelled, or neither prints nor receives for the time limit.

    `start` gets its standard input, and must begin a new session, which has no terminal to prompt on.
    """
    if cancelled():
        raise Stopped
    limit = runner.time_limit()
    deadline, last_seen = time.monotonic() + limit, (0, 0, 0)
    with tempfile.TemporaryFile() as stdin:
        stdin.write(input)
        stdin.seek(0)
        process = start(stdin)
    with programs.stopped_on_failure(process):
        while True:
            code, stdout, stderr = _poll(process)
            if code is not None:
                return Ended(code, stdout, stderr)
            on_stderr(stderr)
            if cancelled():
                raise Stopped
            if (seen := (len(stdout), len(stderr), bytes_received())) != last_seen:
                deadline, last_seen = time.monotonic() + limit, seen
            elif time.monotonic() > deadline:
                said = f"it gave no answer in {limit:g} seconds (WORKTIDY_GIT_TIMEOUT sets the limit)"
                raise NetworkError(said, is_of_host=not (stdout or stderr))


def _poll(process: "subprocess.Popen[bytes]") -> tuple[int | None, bytes, bytes]:
    """Wait a moment, and return the exit code, if the process has ended, and all its output so far."""
    code = process.poll()
    try:
        stdout, stderr = process.communicate(timeout=_POLL_SECONDS)
    except subprocess.TimeoutExpired as so_far:
        # A shared ssh connection keeps the pipes open after the process has ended.
        return code if traits.SHOWS_OUTPUT_SO_FAR else None, so_far.stdout or b"", so_far.stderr or b""
    return process.returncode, stdout, stderr
