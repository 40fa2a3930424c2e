"""A stand-in for GitHub on a local socket, which the real gh talks to. It answers from a real repository."""

import contextlib
import json
import os
import re
import shutil
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from support.repo import Tree

_STRING = r'"(?:[^"\\]|\\.)*"'
_QUESTION = re.compile(rf"^(q\d+): (\w+)\(\w+: ({_STRING}|\d+).*?first: (\d+), after: ({_STRING}|null)", re.M)


class GitHubStandIn:
    def __init__(self):
        self.pulls = {}  # by repository
        self.parents = {}
        self.requests = []  # each host and query
        self.tamper = None  # takes the right reply, and gives a status and a body
        self.is_hanging = False
        self.ended = threading.Event()

    def add(self, tree, branch, state="MERGED", *, head=None, base="main", to="acme/shop", **fields):
        """The commits of `head` that main lacks are the pull request's."""
        head = tree.git("rev-parse", head or branch)
        commits = tree.git("rev-list", "--reverse", head, "^origin/main").split()
        return self.add_unknown(branch, state, head, commits, base, to, **fields)

    def add_unknown(
        self, branch, state, head, commits=(), base="main", to="acme/shop", source=None, **fields
    ):
        pulls = self.pulls.setdefault(to, [])
        number = len(pulls) + 1
        pulls.append(
            {
                "number": number,
                "state": state,
                "title": f"About {branch}",
                "url": f"https://github.com/{to}/pull/{number}",
                "baseRefName": base,
                "headRefName": branch,
                "headRefOid": head,
                "headRepository": {"nameWithOwner": source or to},
                "mergeCommit": {"oid": f"abc{number:037}"} if state == "MERGED" else None,
                "commits": list(commits),
                "associated": list(commits),
            }
            | fields
        )
        return pulls[-1]

    def reply(self, query):
        name = "/".join(re.search(r'owner: "(.*?)", name: "(.*?)"', query).groups())
        if name not in self.pulls:
            said = f"Could not resolve to a Repository with the name '{name}'."
            return {"data": {"repository": None}, "errors": [{"type": "NOT_FOUND", "message": said}]}
        lists = {}
        for pull in reversed(self.pulls[name]):
            lists.setdefault(("pullRequests", pull["headRefName"]), []).append(pull)
            lists["pullRequest", pull["number"]] = [{"commit": {"oid": oid}} for oid in pull["commits"]]
            for oid in pull["associated"]:
                lists.setdefault(("object", oid), []).append(pull)
        parent = self.parents.get(name)
        data = {"nameWithOwner": name, "parent": parent and {"nameWithOwner": parent}}
        for alias, field, key, size, cursor in _QUESTION.findall(query):
            members, start = lists.get((field, json.loads(key)), []), int(json.loads(cursor) or 0)
            end = start + int(size)
            more = {"hasNextPage": end < len(members), "endCursor": str(end) if members else None}
            page = {"nodes": members[start:end], "pageInfo": more}
            data[alias] = page if field == "pullRequests" else {"found": page} if members else None
        return {"data": {"repository": data}}


@contextlib.contextmanager
def serving(home, monkeypatch):
    """Every request of gh's goes to the socket, whatever host it is for."""
    assert shutil.which("gh"), "gh is not on the PATH"
    github = GitHubStandIn()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            query = json.loads(self._body())["query"]
            github.requests.append((self.headers["Host"], query))
            if github.is_hanging:
                github.ended.wait()
                return
            reply = github.reply(query)
            status, body = github.tamper(reply) if github.tamper else (200, reply)
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json; charset=utf-8")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def _body(self):
            if length := self.headers["Content-Length"]:
                return self.rfile.read(int(length))
            chunks = []
            while size := int(self.rfile.readline(), 16):
                chunks.append(self.rfile.read(size + 2)[:size])
            self.rfile.readline()
            return b"".join(chunks)

        def log_message(self, *_):
            pass

    for name in [name for name in os.environ if name.startswith(("GH_", "GITHUB_"))]:
        monkeypatch.delenv(name)
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        socket = str(Path(folder, "github"))
        config = Tree(home).write("gh/config.yml", f'version: "1"\nhttp_unix_socket: {socket}\n')
        monkeypatch.setenv("GH_CONFIG_DIR", str(config.parent))
        monkeypatch.setenv("GH_TOKEN", "not-a-token")
        monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
        with socketserver.ThreadingUnixStreamServer(socket, Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield github
            finally:
                github.ended.set()
                server.shutdown()
