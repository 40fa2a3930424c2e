"""Parses the addresses of remotes, and runs the processes that use the network."""

import re
import subprocess
import time
from collections.abc import Callable
from typing import IO

from worktidy.core.errors import WorktidyError
from worktidy.core.value import Value
from worktidy.git import runner
from worktidy.system import traits
from worktidy.system.processes import programs

_URL = r"(?P<scheme>[\w+]+)://(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d*)?/(?P<path>.*)"
_SCP = r"(?P<scheme>)(?:[^/]*@)?(?P<host>\w[\w.-]+):(?!//|:)/?(?P<path>.*)"
_POLL_SECONDS = 0.1
_CANCELLED = "stopped before anything was removed"

Ended = subprocess.CompletedProcess[bytes]


class NetworkError(WorktidyError):
    def __init__(self, message: str, *, is_of_host: bool = False) -> None:
        super().__init__(re.sub(r"(?<=://)[^/\s]*@", "", message)[:300])  # an address may hold a password
        self.is_of_host = is_of_host  # asking it about another repository would go the same way


class Address(Value):
    host: str
    path: str
    is_ssh: bool


def address(url: str) -> Address | None:
    """Split a remote's URL into its host and path, or return None for a local path."""
    found = re.fullmatch(_URL, url) or re.fullmatch(_SCP, url)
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
    import tempfile

    if cancelled():
        raise WorktidyError(_CANCELLED)
    limit = runner.time_limit()
    deadline, last_seen = time.monotonic() + limit, (0, 0, 0)
    with tempfile.TemporaryFile() as stdin:
        stdin.write(input)
        stdin.seek(0)
        process = start(stdin)
    with programs.stopped_on_failure(process):
        while True:
            had_ended = process.poll() is not None
            try:
                stdout, stderr = process.communicate(timeout=_POLL_SECONDS)
                return Ended(process.args, process.returncode, stdout, stderr)
            except subprocess.TimeoutExpired as so_far:
                stdout, stderr = so_far.stdout or b"", so_far.stderr or b""
            if had_ended and traits.SHOWS_OUTPUT_SO_FAR:  # a shared ssh connection keeps the pipes open
                return Ended(process.args, process.returncode, stdout, stderr)
            on_stderr(stderr)
            if cancelled():
                raise WorktidyError(_CANCELLED)
            if (seen := (len(stdout), len(stderr), bytes_received())) != last_seen:
                deadline, last_seen = time.monotonic() + limit, seen
            elif time.monotonic() > deadline:
                said = f"it gave no answer in {limit:g} seconds (WORKTIDY_GIT_TIMEOUT sets the limit)"
                raise NetworkError(said, is_of_host=not (stdout or stderr))
