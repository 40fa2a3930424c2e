"""What LSP lays down for the start, the end and the plainest clients."""

import json
import subprocess

from support.repo import WORKTIDY


def test_the_order_of_messages_and_a_client_with_no_capabilities(repo, phase):
    with subprocess.Popen([*WORKTIDY, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(method, params, **more):
            body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
            server.stdin.write(b"content-type: text/json\r\ncontent-length:%d\r\n\r\n%s" % (len(body), body))
            server.stdin.flush()

        def ask(method, params=None):
            send(method, params, id=1)
            while True:
                headers = dict(line.split(b": ") for line in iter(server.stdout.readline, b"\r\n"))
                if "method" not in (
                    message := json.loads(server.stdout.read(int(headers[b"Content-Length"])))
                ):
                    return message

        start = {"capabilities": {}, "rootUri": repo.path.as_uri(), "processId": None}
        whole = {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}
        document = {"uri": repo.registry_file.as_uri()}
        fixes = {"textDocument": document, "range": whole, "context": {"diagnostics": []}}

        assert ask("textDocument/codeAction", fixes)["error"]["code"] == -32002
        assert ask("initialize", start)["result"]["capabilities"]["codeActionProvider"] is True
        send("initialized", {})
        assert ask("initialize", start)["error"]["code"] == -32600
        ask("workspace/executeCommand", {"command": "worktidy.refresh"})
        commands = [each["command"] for each in ask("textDocument/codeAction", fixes)["result"]]
        assert "worktidy.remove" in commands
        assert ask("shutdown")["result"] is None
        assert ask("textDocument/codeAction", fixes)["error"]["code"] == -32600
        send("exit", None)
        assert server.wait(60) == 0
