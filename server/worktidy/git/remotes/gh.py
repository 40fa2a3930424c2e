"""Runs the user's own `gh`, which has their login."""

import contextlib
import functools
import json
import os
import re
import subprocess
from collections.abc import Callable
from typing import Any

from worktidy.core.value import Value
from worktidy.git.remotes import network
from worktidy.git.remotes.network import NetworkError
from worktidy.git.repository import Repository
from worktidy.system.files import fs
from worktidy.system.processes import programs

_GITHUB = "github.com"
# Any other host may be a GitHub Enterprise server. Only gh can tell, so without gh there is a warning.
_OTHER_FORGES = r"(^|\.)(gitlab\.com|bitbucket\.org|codeberg\.org|sr\.ht|dev\.azure\.com|heroku\.com)$"
_NO_LOGIN = 4
_QUIET = {
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_TELEMETRY": "false",  # it is sent by a process that outlives gh
    "GH_FORCE_TTY": "",
    "GH_DEBUG": "0",
    "CLICOLOR_FORCE": "0",
    "NO_COLOR": "1",
}


class GitHubRepository(Value):
    """A repository on GitHub."""

    host: str
    name: str  # "owner/name", in lower case


class Gh:
    """Finds out which remotes are on GitHub, and sends queries there."""

    def __init__(self, cancelled: Callable[[], bool]) -> None:
        self._cancelled = cancelled
        self._server_of = functools.cache(self._find_server)

    def hosted(self, repository: Repository, remote: str, url: str) -> GitHubRepository | None:
        """Return the GitHub repository of a remote, by its address as written or as `insteadOf` has it."""
        return self._hosted_at(url) or self._hosted_at(
            repository.git.text("ls-remote", "--get-url", "--", remote)
        )

    def query(self, host: str, text: str) -> tuple[Any, NetworkError | None]:
        """Send a GraphQL query, and return the data and the error of the reply, which may have both.

        A reply that cannot be read raises ValueError.
        """
        body = json.dumps({"query": text}).encode()
        ended = self._run("gh", "api", "graphql", "--hostname", host, "--input", "-", input=body)
        if not ended.returncode:
            reply = json.loads(ended.stdout)
            return reply["data"], NetworkError("its reply is incomplete") if reply.get("errors") else None
        complaint = fs.decode(ended.stderr).strip().partition("\n")[0].removeprefix("gh: ").rstrip(".")
        if ended.returncode == _NO_LOGIN or "HTTP 401" in complaint:
            raise NetworkError(f"gh is not logged in to {host}; run `gh auth login`", is_of_host=True)
        is_limit = re.search("rate limit|HTTP 429", complaint, re.IGNORECASE)
        error = NetworkError(complaint or f"gh ended with code {ended.returncode}", is_of_host=bool(is_limit))
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            return json.loads(ended.stdout)["data"], error
        raise error

    def _hosted_at(self, url: str) -> GitHubRepository | None:
        found = network.address(url)
        if not found or not re.fullmatch(r"[\w.-]+/[\w.-]+", found.path):
            return None
        host = self._server_of(found.host, is_ssh=found.is_ssh)
        return GitHubRepository(host, found.path.lower()) if host else None

    def _find_server(self, host: str, *, is_ssh: bool) -> str | None:
        """Return the GitHub server behind a host name or an ssh alias. `ssh -G` connects to nothing."""
        if (server := self._known_host(host)) or not is_ssh:
            return server
        with contextlib.suppress(NetworkError):
            said = fs.decode(self._run("ssh", "-G", host).stdout)
            if (found := re.search(r"^hostname (\w\S*)", said, re.MULTILINE)) and found[1] != host:
                return self._known_host(found[1].lower())
        return None

    def _known_host(self, host: str) -> str | None:
        """Return the GitHub server that a host name stands for, or None if gh does not know it.

        gh would hand a token from the environment to any host that it is told to ask.
        """
        if host in (_GITHUB, f"ssh.{_GITHUB}", f"www.{_GITHUB}"):
            return _GITHUB
        if host == os.environ.get("GH_HOST", "").lower():
            return host
        if re.search(_OTHER_FORGES, host):
            return None
        return None if self._run("gh", "config", "get", "user", "--host", host).returncode else host

    def _run(self, name: str, *args: str, input: bytes = b"") -> network.Ended:
        if not (program := programs.on_path(name)):
            raise NetworkError(f"there is no {name} on the PATH", is_of_host=True)
        return network.run(
            lambda stdin: subprocess.Popen(
                [program, *args],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=os.path.dirname(program),  # in a worktree, it would count as using it
                env={**os.environ, **_QUIET},
                **programs.detached_options(),
            ),
            input,
            self._cancelled,
        )
