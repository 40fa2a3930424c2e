"""Starts worktidy in a real process that is forked with its modules already imported.

Starting Python takes longer than most commands do. The slow half of tests/contract starts it afresh, so it
covers the imports.
"""

import asyncio
import functools
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

AFRESH = "TEST_STARTS_PYTHON_AFRESH"  # set it to do without forks

_FIRST_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
}


def is_possible(environment):
    return (
        hasattr(os, "fork")
        and AFRESH not in environment
        and _read_at_start(environment) == _read_at_start(_FIRST_ENVIRONMENT)
    )


def _read_at_start(environment):
    return {name: environment[name] for name in environment if name.startswith(("PYTHON", "LC_", "LANG"))}


def start(command, cwd, streams, env=None):
    """Start `python -m`, `-c` or `-P` on these three files or descriptors. Returns a Popen, or its like."""
    command, environment = list(map(str, command)), os.environ | (env or {})
    if is_possible(environment):
        return Fork("cli", command, cwd, streams, environment)
    stdin, stdout, stderr = streams
    return subprocess.Popen(command, cwd=cwd, env=environment, stdin=stdin, stdout=stdout, stderr=stderr)


@functools.cache
def _server(front_end):
    """There is one for each front end, since a fork costs more the more has been imported."""
    ours, theirs = socket.socketpair()
    with theirs:
        script = Path(__file__).with_name("fork_server.py")
        process = subprocess.Popen(
            [sys.executable, "-P", script, front_end, str(theirs.fileno())],
            cwd="/",
            env=_FIRST_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
    return ours, process


class Fork:
    """As much of a Popen as tests need."""

    def __init__(self, front_end, command, cwd, streams, environment):
        # Python has read it already, and each git starts a fifth sooner without it.
        environment = {name: value for name, value in environment.items() if name != "LANG"}
        self._socket, theirs = socket.socketpair()
        with theirs:
            descriptors = [each if isinstance(each, int) else each.fileno() for each in (theirs, *streams)]
            socket.send_fds(_server(front_end)[0], [b"."], descriptors)
        self._socket.sendall(pickle.dumps((command[1:], os.path.abspath(cwd or "."), environment)))
        self.pid, self._code = self._number(), None

    def _number(self):
        said = self._socket.recv(8, socket.MSG_WAITALL)
        assert said, "the fork server has ended"
        return int(said)

    def wait(self, timeout=None):
        if self._code is None:
            if not select.select([self._socket], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired("worktidy", timeout)
            with self._socket:
                self._code = self._number()
        return self._code

    def poll(self):
        try:
            return self.wait(0)
        except subprocess.TimeoutExpired:
            return None

    returncode = property(poll)

    def send_signal(self, number):
        try:
            if self.returncode is None:
                os.kill(self.pid, number)
        except ProcessLookupError:
            self.wait()

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class Server:
    """A forked server, in place of the process that a client library would start.

    `connect` turns our sockets to its input and its output into the library's streams.
    """

    stderr = None  # it writes to ours

    @classmethod
    async def start(cls, front_end, command, cwd, environment, connect):
        server, (requests, stdin), (replies, stdout) = cls(), socket.socketpair(), socket.socketpair()
        with stdin, stdout:
            server._fork = Fork(front_end, command, cwd, (stdin, stdout, 2), environment)
        server.stdin, server.stdout = await connect(requests, replies)
        return server

    def __getattr__(self, name):
        return getattr(self._fork, name)

    async def wait(self):
        while self.returncode is None:
            await asyncio.sleep(0.01)
        return self.returncode
