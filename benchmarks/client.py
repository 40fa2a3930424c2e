"""Just enough of an LSP client to time a running server."""

import itertools
import json
import subprocess
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from measure import WORKTIDY


class Client:
    """It agrees to whatever the server asks."""

    def __init__(self, root: Path, env: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            [*WORKTIDY, "serve"], cwd=root, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.has_diagnostics = threading.Event()
        self._ids = itertools.count()
        self._waiting: dict[int, Future[Any]] = {}
        self._writing = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()
        folders = [{"uri": root.as_uri(), "name": root.name}]
        start = {"processId": None, "rootUri": root.as_uri(), "workspaceFolders": folders, "capabilities": {}}
        self.request("initialize", start).result()
        self._send({"method": "initialized", "params": {}})

    def request(self, method: str, params: object) -> Future[Any]:
        number = next(self._ids)
        self._waiting[number] = Future()
        self._send({"id": number, "method": method, "params": params})
        return self._waiting[number]

    def close(self) -> None:
        self.request("shutdown", None).result()
        self._send({"method": "exit"})
        self.process.wait()

    def _send(self, message: dict[str, object]) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        assert self.process.stdin
        with self._writing:
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            self.process.stdin.flush()

    def _listen(self) -> None:
        stream = self.process.stdout
        assert stream
        length = 0
        while header := stream.readline():
            if header.lower().startswith(b"content-length:"):
                length = int(header.partition(b":")[2])
            elif not header.strip():
                self._receive(json.loads(stream.read(length)))

    def _receive(self, message: dict[str, Any]) -> None:
        if "error" in message:
            self._waiting[message["id"]].set_exception(RuntimeError(message["error"]))
        elif "method" not in message:
            self._waiting[message["id"]].set_result(message.get("result"))
        elif "id" in message:
            actions = message.get("params", {}).get("actions") or []
            agreed = next((action for action in actions if action["title"].startswith("Remove")), None)
            self._send({"id": message["id"], "result": agreed})
        elif message["method"] == "textDocument/publishDiagnostics" and message["params"]["diagnostics"]:
            self.has_diagnostics.set()
