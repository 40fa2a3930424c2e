"""Brings the remote-tracking branches of a remote up to date.

The objects are downloaded first, and then git is told exactly which refs to write. So no refspec and no
setting of the user's can make it write or prune anything but a remote-tracking branch.

Only refspecs that lead into `refs/remotes/` are followed, and a bare clone gets one. A mirror is not fetched,
since its next push would publish those refs. A deleted or rewritten remote branch follows only if another ref
holds its old commits; one that lasts always follows, and its reflog keeps them.
"""

import contextlib
import os
import re
from collections.abc import Collection, Iterable, Mapping, Set
from pathlib import Path
from typing import IO, Any

from worktidy.core import wording
from worktidy.core.model import Control
from worktidy.git import refs, runner
from worktidy.git.branch_roles import TrackedRefs
from worktidy.git.commits import history
from worktidy.git.refs import HEADS, REMOTES, Ref
from worktidy.git.remotes import network
from worktidy.git.remotes.network import NetworkError
from worktidy.git.repository import Config, Repository
from worktidy.git.runner import Git, GitError, stdin_lines
from worktidy.system import processes
from worktidy.system.files import fs
from worktidy.system.processes import programs

_ALL_REFS = (HEADS, REMOTES, "refs/tags/")
_FETCH_NOTHING_ELSE = (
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
_PROGRESS = r"[A-Z][a-z]+ [a-z]+: +\d+%"
_REFUSED_TIP = r"warning: rejected ([0-9a-f]+) because shallow roots"
_LISTED_REF = r"(?m)^([0-9a-f]{40,64})\t([^\n^]+)$"


def remotes(config: Config) -> dict[str, str]:
    """Return the address of each remote that `git fetch --all` takes, except push-only mirrors."""
    return {
        name: url
        for name, url in config.remote_urls.items()
        if not any(config.is_on(f"remote.{name}.{key}") for key in ("skipfetchall", "skipdefaultupdate"))
        and (config.is_on(f"remote.{name}.fetch") or not config.is_on(f"remote.{name}.mirror"))
    }


def is_mirrored(config: Config, remote: str) -> bool:
    """Return whether every ref here is the remote's, so that a push would publish any that we add."""
    return "+refs/*:refs/*" in config.refspecs(remote) and config.is_on(f"remote.{remote}.mirror")


def fetch(
    repository: Repository, config: Config, remote: str, lasting: Collection[str], control: Control
) -> None:
    """Fetch one remote. `lasting` are the refs that prove merges, and so must follow even a rewrite."""
    git = repository.git
    connection = _Connection(repository, config, remote, control)
    before = refs.read_refs(git, *_ALL_REFS)
    changes = connection.changes(before)
    refused = connection.download(set(filter(None, changes.values())))
    now = refs.read_refs(git, *_ALL_REFS) if changes else before
    # A push or another fetch may have moved a ref during the download.
    due = {n: tip for n, tip in changes.items() if tip not in refused and now.get(n) == before.get(n)}
    _apply(git, now, _without_losses(git, now, due, lasting))
    if names := [refs.short_name(name) for name, tip in changes.items() if tip in refused]:
        raise NetworkError(f"it is a shallow clone, so git refuses to update {wording.short_list(names)}")


def _without_losses(
    git: Git, here: Mapping[str, Ref], changes: Mapping[str, str], lasting: Collection[str]
) -> dict[str, str]:
    """Leave out each change after which no ref would lead to the old commits, unless its ref lasts."""
    old = {name: here[name].tip for name in changes if name in here}
    after = {name: ref.tip for name, ref in here.items() if not ref.points_to} | dict(changes)
    orphans = history.commits_outside(git, old.values(), *filter(None, after.values())) if old else {}
    return {n: tip for n, tip in changes.items() if old.get(n) not in orphans or (tip and n in lasting)}


def _apply(git: Git, here: Mapping[str, Ref], changes: Mapping[str, str]) -> None:
    """Move or delete as many of the refs as git allows, and raise its complaint about the rest."""
    # Deletions first, since `fix` may have made way for `fix/vat`.
    gone = {name: here[name].tip for name, tip in changes.items() if not tip}
    failures = refs.change_where_possible(refs.delete, git, gone)
    if moved := {name: tip for name, tip in changes.items() if tip}:
        try:
            # Unlike `update-ref`, a fetch from this very repository refuses a tip with a broken history.
            git.configured("core.logAllRefUpdates=true").run(
                *("fetch", *_FETCH_NOTHING_ELSE, "--quiet", "--stdin", "."),
                input=stdin_lines(f"+{tip}:{name}" for name, tip in moved.items()),
                env={"GIT_REFLOG_ACTION": "fetch by worktidy"},
            )
        except GitError as error:
            failures |= dict.fromkeys(moved, str(error))
    now = refs.read_refs(git, REMOTES) if failures else {}
    for name, complaint in failures.items():
        if (now[name].tip if name in now else "") != changes[name]:  # or another fetch has done the same
            raise NetworkError(complaint)


class _Connection:
    """Lists the refs of one remote and downloads its objects, through GitPython and without a terminal."""

    def __init__(self, repository: Repository, config: Config, remote: str, control: Control) -> None:
        self._objects = repository.objects
        self._config = config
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
        if not (os.environ.keys() & {"GIT_SSH", "GIT_SSH_COMMAND"} or "core.sshcommand" in config):
            self._env["GIT_SSH_COMMAND"] = "ssh -o BatchMode=yes"

    def changes(self, here: Mapping[str, Ref]) -> dict[str, str]:
        """Return the new tip of each remote-tracking ref that is out of date, or "" if its branch is gone."""
        others = {name: TrackedRefs(self._config, name) for name in self._config.remote_urls}
        tracked = others.pop(self._remote)
        options = ["--heads"] if tracked.are_all_branches else []  # each pull request may have a ref, too
        listed = fs.decode(self._run(["ls-remote", *options, "--", self._remote], self._env).stdout)
        offered = {n: tip for tip, ref in re.findall(_LISTED_REF, listed) for n in tracked.local_names(ref)}
        symbolic = {name: ref.points_to for name, ref in here.items() if ref.points_to}
        moved = {
            name: tip
            for name, tip in offered.items()
            if name not in symbolic and (name not in here or here[name].tip != tip)
        }
        gone = [
            name
            for name in here.keys() - offered.keys() - symbolic.keys() - set(symbolic.values())
            if tracked.cover(name) and not any(other.cover(name) for other in others.values())
        ]
        return moved | dict.fromkeys(gone, "")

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
            command = ["fetch", *_FETCH_NOTHING_ELSE, "--progress", "--stdin", "--", self._remote]
            ended = self._run(command, env, sorted(tips), incoming)
            refused = set(re.findall(_REFUSED_TIP, fs.decode(ended.stderr)))  # git exits with 0 all the same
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
        # GitPython cannot unset the variables that a git hook passed on, so `env -u` does.
        inherited = [f"-u{name}" for name in os.environ.keys() - env if runner.INHERITED.fullmatch(name)]
        prefix = [programs.ENV, *inherited] if inherited else []
        command = [*prefix, runner.program(), *self._git.options, *args]
        handles = []  # GitPython ends a process once its handle is dropped

        def start(stdin: IO[bytes]) -> Any:
            execute: Any = gitpython.Git(self._git.folder).execute
            handles.append(execute(command, istream=stdin, as_process=True, env=env, start_new_session=True))
            return handles[0].proc

        self._show_progress(b"")
        try:
            ended = network.run(
                start,
                stdin_lines(input),
                self._control.cancelled,
                on_stderr=self._show_progress,
                bytes_received=lambda: _size(incoming) if incoming else 0,
            )
        except gitpython.GitError as error:
            raise NetworkError(str(error)) from None
        if ended.returncode:
            raise NetworkError(runner.complaint(ended.stderr, ended.returncode).rstrip("."))
        return ended

    def _show_progress(self, stderr: bytes) -> None:
        last_step = re.findall(_PROGRESS, fs.decode(stderr[-500:]))[-1:]
        self._control.progress(", ".join([f"Fetching {self._remote}", *map(str.lower, last_step)]), 0, 0)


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
