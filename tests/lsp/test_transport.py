"""The bytes on stdio, and the end of the process."""

import json
import subprocess
import sys

import pytest

from support.repo import WORKTIDY

# A library that prints, as any may.
NOISY = """
import os, sys
from worktidy.app.project import Project
status = Project.status
def noisy(*args, **options):
    print("stray", flush=True)
    os.system("echo child; cat")
    return status(*args, **options)
Project.status = noisy
from worktidy.lsp.server import serve
serve()
"""


class Raw:
    def __init__(self, command, folder):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)
        self.ask("initialize", {"capabilities": {}, "rootUri": folder.as_uri(), "processId": None})
        self.send(method="initialized", params={})

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def write(self, body):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def ask(self, method, params=None):
        """The answer. Anything on stdout that is not a whole message fails the test."""
        self.send(id=1, method=method, **({} if params is None else {"params": params}))
        while True:
            headers = dict(line.decode().split(": ") for line in iter(self._read_line, b"\r\n"))
            message = json.loads(self.process.stdout.read(int(headers["Content-Length"])))
            if "method" not in message:
                return message

    def _read_line(self):
        line = self.process.stdout.readline()
        assert line.startswith((b"Content-", b"\r\n")), line
        return line


@pytest.fixture
def raw(repo):
    started = []

    def start(command=(*WORKTIDY, "serve")):
        started.append(Raw(command, repo.path))
        return started[-1]

    yield start
    for each in started:
        with each.process:
            each.process.kill()


def test_stray_output_goes_to_stderr_and_children_read_no_requests(raw, repo):
    server = raw([sys.executable, "-c", NOISY])

    answer = server.ask("workspace/executeCommand", {"command": "worktidy.status"})

    assert answer["result"]["repository"] == str(repo.path)
    assert server.ask("shutdown") == {"jsonrpc": "2.0", "id": 1, "result": None}
    server.send(method="exit")
    assert server.process.communicate(timeout=60) == (b"", b"stray\nchild\n")
    assert server.process.returncode == 0


def test_malformed_messages_get_errors_and_the_server_goes_on(raw):
    server = raw()

    server.write(b"{not json")
    server.send(method="worktidy/unsaved", params={"uris": 7})
    server.send(method="textDocument/didChange", params={})

    assert server.ask("textDocument/hover", {"position": 1})["error"]["code"] == -32602
    assert server.ask("worktidy/loss")["error"]["code"] == -32602
    assert server.ask("worktidy/unknown", {})["error"]["code"] == -32601
    assert server.ask("worktidy/logFile")["result"]["uri"].endswith("server.log")


@pytest.mark.slow
def test_the_server_ends_with_its_editor(raw):
    server = raw()
    server.ask("workspace/executeCommand", {"command": "worktidy.refresh"})

    _, errors = server.process.communicate(timeout=60)

    assert (server.process.returncode, errors) == (1, b"")
