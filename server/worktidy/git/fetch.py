"""Brings a remote's branches up to date, through GitPython.

`git fetch` is asked only for objects, and the refs are moved here. So no refspec and no setting of the user's
can make it write or prune anything but a remote-tracking branch.

Only refspecs that lead into `refs/remotes/` are followed, and a bare clone gets one. A mirror is not fetched,
since its next push would publish those refs. A deleted or rewritten remote branch follows only if another ref
holds its old commits; one that lasts always follows, and its reflog keeps them.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import IO, Any, NamedTuple

from worktidy.core.model import Control
from worktidy.git import history, network, refs, runner
from worktidy.git.network import NetworkError
from worktidy.git.refs import HEADS, REMOTES, Ref
from worktidy.git.repository import Config, Repository, remote_urls
from worktidy.git.runner import Git, lines
from worktidy.system import fs, processes, programs

_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",  # empty, it also overrides core.askPass and SSH_ASKPASS
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "DISPLAY": "",  # ssh before 8.4 goes by this alone
}
_SETTINGS = ("credential.interactive=false", "core.fsmonitor=false", "fetch.writeCommitGraph=false")
_ONLY_OBJECTS = (
    *("--refmap=", "--no-tags", "--no-prune", "--no-prune-tags", "--no-write-fetch-head"),
    *("--no-recurse-submodules", "--no-auto-maintenance"),
)
_PROGRESS = re.compile(r"[A-Z][a-z]+ [a-z]+: +\d+%")
_FALSE = ("false", "no", "off", "0", "")


class _Refspec(NamedTuple):
    source: str
    destination: str

    def forward(self, name: str) -> str | None:
        return _mapped(name, self.source, self.destination)

    def backward(self, name: str) -> str | None:
        return _mapped(name, self.destination, self.source)


def remotes(config: Config) -> dict[str, str]:
    """Those that `git fetch --all` takes, with their addresses, but for mirrors that are only pushed to."""
    return {
        name: url
        for name, url in remote_urls(config).items()
        if not (_is_on(config, name, "skipfetchall") or _is_on(config, name, "skipdefaultupdate"))
        and (_is_on(config, name, "fetch") or not _is_on(config, name, "mirror"))
    }


def is_mirrored(config: Config, remote: str) -> bool:
    """Then every ref here is the remote's, and a push would publish any that a fetch of ours added."""
    return "+refs/*:refs/*" in _configured(config, remote) and _is_on(config, remote, "mirror")


def _is_on(config: Config, remote: str, key: str) -> bool:
    value = dict(config).get(f"remote.{remote}.{key}", "")
    return value is None or value.lower() not in _FALSE


def fetch(
    repository: Repository, config: Config, remote: str, lasting: Collection[str], control: Control
) -> None:
    """`lasting` are the remote-tracking refs that prove merges, and so must follow even a rewrite."""
    git, specs = repository.git, _refspecs(config, remote)
    excluded = [spec[1:] for spec in _configured(config, remote) if spec.startswith("^")]
    others = [s for name in remote_urls(config) if name != remote for s in _refspecs(config, name)]
    over_the_network = _caller(git, config, remote, control)

    def is_wanted(source: str | None) -> bool:
        return source is not None and all(_mapped(source, each, each) is None for each in excluded)

    before = refs.read_refs(git, HEADS, REMOTES, "refs/tags/")
    # A server may also have a ref for each of its pull requests.
    narrowed = ["--heads"] if all(spec.source.startswith(HEADS) for spec in specs) else []
    listed = over_the_network("ls-remote", *narrowed, "--", remote)
    offered = {
        name: tip
        for tip, source in re.findall(r"^([0-9a-f]{40,64})\t([^\n^]+)$", listed, re.MULTILINE)
        for spec in specs
        if (name := spec.forward(source)) and is_wanted(source)
    }
    tips = {name: ref.tip for name, ref in before.items() if not ref.points_to}
    changes = {n: tip for n, tip in offered.items() if n not in before or tips.get(n, tip) != tip}
    if changes:
        wanted = sorted(set(changes.values()))
        over_the_network("fetch", *_ONLY_OBJECTS, "--progress", "--stdin", "--", remote, input=wanted)
    for name in tips.keys() - offered.keys() - {ref.points_to for ref in before.values()}:
        if any(is_wanted(spec.backward(name)) for spec in specs) and not any(
            s.backward(name) for s in others
        ):
            changes[name] = ""
    _move(git, before, changes, lasting)


def _move(git: Git, before: Mapping[str, Ref], changes: Mapping[str, str], lasting: Collection[str]) -> None:
    """An empty tip deletes. A ref stays where it is if no other would lead to its commits.

    One that lasts moves all the same. Its reflog then holds them, as after any forced update.
    """
    old = {name: before[name].tip for name in changes if name in before}
    after = {name: ref.tip for name, ref in before.items() if not ref.points_to} | dict(changes)
    orphans = history.commits_outside(git, old.values(), *filter(None, after.values())) if old else {}
    going = {n: tip for n, tip in changes.items() if old.get(n) not in orphans or (tip and n in lasting)}

    def move(git: Git, tips: Mapping[str, str]) -> None:
        script = "".join(f"update {name} {tip} {old.get(name, '')}\n" for name, tip in tips.items())
        logged = ("--create-reflog", "-m", "fetch: worktidy")
        git.run("update-ref", "--no-deref", *logged, "--stdin", input=fs.encode(script))

    # Deletions first, since `fix` may have made way for `fix/vat`.
    failures = refs.each_that_can(refs.delete, git, {name: old[name] for name in going if not going[name]})
    if updates := {name: tip for name, tip in going.items() if tip}:
        failures |= refs.each_that_can(move, git, updates)
    now = refs.read_refs(git, REMOTES) if failures else {}
    for name, complaint in failures.items():
        if (now[name].tip if name in now else "") != going[name]:  # or another fetch has done the same
            raise NetworkError(complaint)


def _configured(config: Config, remote: str) -> list[str]:
    return [value for key, value in config if key == f"remote.{remote}.fetch" and value]


def _refspecs(config: Config, remote: str) -> list[_Refspec]:
    """Its own, where they lead to remote-tracking branches. A bare clone has none such."""
    pairs = (spec.removeprefix("+").partition(":") for spec in _configured(config, remote))
    own = [
        _Refspec(source if source.startswith("refs/") or source == "HEAD" else HEADS + source, destination)
        for source, _, destination in pairs
        if destination.startswith(REMOTES)
    ]
    return own or [_Refspec(f"{HEADS}*", f"{REMOTES}{remote}/*")]


def _mapped(name: str, pattern: str, to: str) -> str | None:
    start, star, end = pattern.partition("*")
    if not star:
        return to if name == pattern else None
    fits = name.startswith(start) and name[len(start) :].endswith(end)
    return to.replace("*", name[len(start) :].removesuffix(end)) if fits else None


def _caller(git: Git, config: Config, remote: str, control: Control) -> Callable[..., str]:
    os.environ.setdefault("GIT_PYTHON_GIT_EXECUTABLE", runner.program())
    try:
        import git as gitpython
    except ImportError as error:  # it runs git as it is imported
        raise NetworkError(f"GitPython cannot start: {error}") from None

    env = {**_NO_PROMPTS, **processes.child_mark()}
    if not (os.environ.keys() & {"GIT_SSH", "GIT_SSH_COMMAND"} or "core.sshcommand" in dict(config)):
        env["GIT_SSH_COMMAND"] = "ssh -o BatchMode=yes"
    # GitPython can only add to the environment. Wherever a hook has set these, there is an `env`.
    unset = [word for name in filter(runner.INHERITED.fullmatch, os.environ) for word in ("-u", name)]
    prefix = [programs.ENV, *unset] if unset else []
    program = [*prefix, runner.program(), *git.configured(*_SETTINGS).options]

    def report(stderr: bytes) -> None:
        steps = _PROGRESS.findall(fs.decode(stderr[-500:]))
        control.progress(", ".join([f"Fetching {remote}", *(step.lower() for step in steps[-1:])]), 0, 0)

    def call(*args: str, input: Iterable[str] = ()) -> str:
        handles = []  # GitPython ends a process once its handle is dropped

        def start(stdin: IO[bytes]) -> Any:
            execute: Any = gitpython.Git(git.folder).execute
            handles.append(
                execute([*program, *args], istream=stdin, as_process=True, env=env, start_new_session=True)
            )
            return handles[0].proc

        report(b"")
        try:
            ended = network.run(start, lines(input), control.cancelled, report)
        except gitpython.GitError as error:
            raise NetworkError(str(error)) from None
        if ended.code:
            raise NetworkError(_complaint(ended))
        return fs.decode(ended.stdout)

    return call


def _complaint(ended: network.Ended) -> str:
    """Git's own last words about ssh say nothing of the cause."""
    rows = [row.strip() for row in re.split("[\r\n]+", fs.decode(ended.stderr)) if row.strip()]
    first = next((n for n, row in enumerate(rows) if row.startswith(("fatal: ", "error: "))), len(rows) - 1)
    if first > 0 and "Could not read from remote" in rows[first]:
        first -= 1
    return re.sub("^(fatal|error): ", "", rows[first]).rstrip(".") if rows else f"exit code {ended.code}"
