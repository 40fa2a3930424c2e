"""Runs the git commands that talk to a remote, through GitPython. They write no ref, and have no terminal."""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import IO, Any

from worktidy.core.model import Control
from worktidy.git import runner
from worktidy.git.remotes import network
from worktidy.git.remotes.network import NetworkError
from worktidy.git.repository import Config, Repository
from worktidy.system import processes
from worktidy.system.files import fs
from worktidy.system.processes import programs

FETCH_NOTHING_ELSE = (
    *("--refmap=", "--no-tags", "--no-prune", "--no-prune-tags", "--no-write-fetch-head"),
    *("--no-recurse-submodules", "--no-auto-maintenance", "--no-write-commit-graph"),
)
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "DISPLAY": "",  # ssh before 8.4 goes by this alone
}
# While git unpacks a small download into loose objects, it shows no sign of life.
_KEEP_PACKS = ("fetch.unpackLimit=1", "transfer.unpackLimit=1")
_PROGRESS = re.compile(r"[A-Z][a-z]+ [a-z]+: +\d+%")
_REFUSED_TIP = re.compile(r"warning: rejected ([0-9a-f]+) because shallow roots")


class Connection:
    """Lists the refs of one remote, and downloads its objects."""

    def __init__(self, repository: Repository, config: Config, remote: str, control: Control) -> None:
        self._objects = repository.objects
        self._remote = remote
        self._control = control
        # Scripts pass a token through GIT_ASKPASS. Empty, it turns off core.askPass and SSH_ASKPASS, which
        # open dialogs.
        askpass = os.environ.get("GIT_ASKPASS", "")
        self._git = repository.git.configured(
            "core.fsmonitor=false",
            f"remote.{remote}.followRemoteHEAD=never",
            *_KEEP_PACKS,
            *([] if askpass else ["credential.interactive=false"]),
        )
        self._env = {**_NO_PROMPTS, **processes.child_mark(), "GIT_ASKPASS": askpass, "LANGUAGE": "en"}
        if not (os.environ.keys() & {"GIT_SSH", "GIT_SSH_COMMAND"} or "core.sshcommand" in dict(config)):
            self._env["GIT_SSH_COMMAND"] = "ssh -o BatchMode=yes"

    def list_refs(self, *, only_branches: bool) -> str:
        """Return the output of `git ls-remote`."""
        options = ["--heads"] if only_branches else []
        return fs.decode(self._run(["ls-remote", *options, "--", self._remote], self._env).stdout)

    def download(self, tips: Set[str]) -> set[str]:
        """Download the history of these tips, and return those that git refuses as too shallow.

        The objects arrive in a folder of their own, so a download that is stopped or fails leaves nothing.
        """
        if not tips:
            return set()
        # Should it outlast a power cut, `git gc` deletes a folder with this prefix.
        with programs.temporary_folder(self._objects, "tmp_objdir-worktidy-") as incoming:
            env = self._env | {
                "GIT_OBJECT_DIRECTORY": str(incoming),
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": runner.quoted(self._objects),
            }
            command = ["fetch", *FETCH_NOTHING_ELSE, "--progress", "--stdin", "--", self._remote]
            ended = self._run(command, env, sorted(tips), incoming)
            refused = set(_REFUSED_TIP.findall(fs.decode(ended.stderr)))  # git exits with 0 all the same
            if refused != tips:
                _move_objects(incoming, self._objects)
        return refused

    def _run(
        self, args: list[str], env: Mapping[str, str], input: Iterable[str] = (), incoming: Path | None = None
    ) -> network.Ended:
        """Run git to its end. It is not silent as long as it prints, or the folder `incoming` grows."""
        os.environ.setdefault("GIT_PYTHON_GIT_EXECUTABLE", runner.program())
        try:
            import git as gitpython
        except ImportError as error:  # it runs git as it is imported
            raise NetworkError(f"GitPython cannot start: {error}") from None
        command = [*_unsetting_inherited(env), runner.program(), *self._git.options, *args]
        handles = []  # GitPython ends a process once its handle is dropped

        def start(stdin: IO[bytes]) -> Any:
            execute: Any = gitpython.Git(self._git.folder).execute
            handles.append(execute(command, istream=stdin, as_process=True, env=env, start_new_session=True))
            return handles[0].proc

        self._show_progress(b"")
        try:
            ended = network.run(
                start,
                runner.stdin_lines(input),
                self._control.cancelled,
                on_stderr=self._show_progress,
                bytes_received=lambda: _size(incoming) if incoming else 0,
            )
        except gitpython.GitError as error:
            raise NetworkError(str(error)) from None
        if ended.code:
            raise NetworkError(_complaint(ended))
        return ended

    def _show_progress(self, stderr: bytes) -> None:
        last_step = _PROGRESS.findall(fs.decode(stderr[-500:]))[-1:]
        self._control.progress(", ".join([f"Fetching {self._remote}", *map(str.lower, last_step)]), 0, 0)


def _unsetting_inherited(own: Mapping[str, str]) -> list[str]:
    """Return an `env -u` prefix for the variables that a git hook passed on. GitPython cannot unset any."""
    names = [name for name in os.environ if runner.INHERITED.fullmatch(name) and name not in own]
    return [programs.ENV, *(word for name in names for word in ("-u", name))] if names else []


def _size(folder: Path) -> int:
    size = 0
    for entry in fs.walk(folder):
        with contextlib.suppress(OSError):  # git has just renamed it
            size += os.lstat(entry.path).st_size
    return size


def _move_objects(source: Path, destination: Path) -> None:
    """Move what `destination` lacks. A pack's index goes last, since git uses the pack from then on."""
    for each in sorted(source.iterdir(), key=lambda path: path.suffix == ".idx"):
        if not (destination / each.name).exists():
            each.rename(destination / each.name)
        elif each.is_dir():
            _move_objects(each, destination / each.name)


def _complaint(ended: network.Ended) -> str:
    """Return the line of git's errors that names the cause."""
    rows = [row.strip() for row in re.split("[\r\n]+", fs.decode(ended.stderr)) if row.strip()]
    first = next((n for n, row in enumerate(rows) if row.startswith(("fatal: ", "error: "))), len(rows) - 1)
    if first > 0 and "Could not read from remote" in rows[first]:  # ssh has given the cause just before
        first -= 1
    return re.sub("^(fatal|error): ", "", rows[first]).rstrip(".") if rows else f"exit code {ended.code}"
