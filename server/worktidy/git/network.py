"""What fetching and `gh` share: a remote's address, and a process that must not outlive its use."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from worktidy.core.errors import WorktidyError
from worktidy.git import runner
from worktidy.git.repository import Config

_URL = re.compile(r"(?P<scheme>[\w+]+)://(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d*)?/(?P<path>.*)")
_SCP = re.compile(r"(?P<scheme>)(?:[^/]*@)?(?P<host>\w[\w.-]+):(?!//|:)/?(?P<path>.*)")
_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_END = 2
# Its input ends when we do, however that happens.
_WATCHDOG = 'trap "" HUP INT TERM; read -r _ || { kill -TERM -$0 && sleep 1 && kill -KILL -$0; }'


class NetworkError(WorktidyError):
    def __init__(self, message: str, *, is_of_host: bool = False) -> None:
        super().__init__(re.sub(r"(?<=://)[^/\s]*@", "", message)[:300])  # an address may hold a password
        self.is_of_host = is_of_host  # asking it about another repository would go the same way


class Stopped(WorktidyError):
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
    """None for a local path."""
    found = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if not found:
        return None
    path = found["path"].strip("/").removesuffix(".git")
    return Address(found["host"].lower(), path, not found["scheme"] or "ssh" in found["scheme"])


def remote_urls(config: Config) -> dict[str, str]:
    """By name, origin first. A remote that is this very repository is left out."""
    urls: dict[str, str] = {}
    for key, value in config:
        if (found := re.fullmatch(r"remote\.(.+)\.url", key)) and value and value != ".":
            urls.setdefault(found[1], value)
    return dict(sorted(urls.items(), key=lambda each: each[0] != "origin"))


def run(
    start: Callable[[IO[bytes]], "subprocess.Popen[bytes]"],
    input: bytes,
    cancelled: Callable[[], bool],
    on_stderr: Callable[[bytes], None] = lambda _: None,
) -> Ended:
    """`start` gets its standard input, and must begin a new session, which has no terminal to prompt on."""
    if cancelled():
        raise Stopped
    limit = runner.time_limit()
    deadline = time.monotonic() + limit
    with tempfile.TemporaryFile() as stdin:
        stdin.write(input)
        stdin.seek(0)
        process = start(stdin)
    with _ended_on_failure(process):
        while True:
            code = process.poll()
            try:
                stdout, stderr = process.communicate(timeout=_SECONDS_BETWEEN_LOOKS)
                return Ended(process.returncode, stdout, stderr)
            except subprocess.TimeoutExpired as so_far:
                stdout, stderr = so_far.stdout or b"", so_far.stderr or b""
            if code is not None and sys.platform != "win32":  # a shared ssh connection keeps the pipes open
                return Ended(code, stdout, stderr)
            on_stderr(stderr)
            if cancelled():
                raise Stopped
            if time.monotonic() > deadline:
                said = f"it did not finish in {limit:g} seconds (WORKTIDY_GIT_TIMEOUT sets the limit)"
                raise NetworkError(said, is_of_host=not (stdout or stderr))


@contextlib.contextmanager
def _ended_on_failure(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """With all that it has started, such as ssh, and also if worktidy is killed."""
    watchdog = None
    try:
        if sys.platform != "win32":
            watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, str(process.pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
        yield
    except BaseException:
        _end(process)
        raise
    finally:
        if watchdog:
            watchdog.communicate(b"\n")


def _end(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        import psutil

        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    child.kill()
        process.kill()
    else:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)  # first, so that git removes its temporary files
            process.wait(_SECONDS_TO_END)
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
