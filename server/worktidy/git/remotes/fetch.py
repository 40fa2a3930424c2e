"""Brings the remote-tracking branches of a remote up to date.

The objects are downloaded first, and then git is told exactly which refs to write. So no refspec and no
setting of the user's can make it write or prune anything but a remote-tracking branch.

Only refspecs that lead into `refs/remotes/` are followed, and a bare clone gets one. A mirror is not fetched,
since its next push would publish those refs. A deleted or rewritten remote branch follows only if another ref
holds its old commits; one that lasts always follows, and its reflog keeps them.
"""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from worktidy.core import wording
from worktidy.core.model import Control
from worktidy.git import refs
from worktidy.git.commits import history
from worktidy.git.refs import HEADS, REMOTES, Ref
from worktidy.git.remotes.connection import FETCH_NOTHING_ELSE, Connection
from worktidy.git.remotes.network import NetworkError
from worktidy.git.repository import Config, Repository, is_true, remote_urls
from worktidy.git.runner import Git, GitError, stdin_lines

_LISTED_REF = re.compile(r"^([0-9a-f]{40,64})\t([^\n^]+)$", re.MULTILINE)


class _Refspec(NamedTuple):
    source: str
    destination: str

    def local_name(self, on_remote: str) -> str | None:
        return _translate(on_remote, self.source, self.destination)

    def remote_name(self, local: str) -> str | None:
        return _translate(local, self.destination, self.source)


class TrackedRefs:
    """Says which refs of a remote are tracked here, and under which names."""

    def __init__(self, config: Config, remote: str) -> None:
        configured = _fetch_settings(config, remote)
        pairs = (spec.removeprefix("+").partition(":") for spec in configured)
        self._own = [
            _Refspec(source if source.startswith("refs/") or source == "HEAD" else HEADS + source, local)
            for source, _, local in pairs
            if local.startswith(REMOTES)
        ]
        self._specs = self._own or [_Refspec(f"{HEADS}*", f"{REMOTES}{remote}/*")]
        self._excluded = [spec[1:] for spec in configured if spec.startswith("^")]

    @property
    def are_all_branches(self) -> bool:
        return all(spec.source.startswith(HEADS) for spec in self._specs)

    def local_names(self, on_remote: str) -> list[str]:
        """Return the remote-tracking refs that follow this ref of the remote."""
        if any(_translate(on_remote, pattern, pattern) for pattern in self._excluded):
            return []
        return [name for spec in self._specs if (name := spec.local_name(on_remote))]

    def covers(self, local: str) -> bool:
        """Return whether a remote-tracking ref follows some ref of this remote."""
        sources = filter(None, (spec.remote_name(local) for spec in self._specs))
        return any(map(self.local_names, sources))

    def follows_pushes(self, local: str) -> bool:
        """Return whether `git push` moves this remote-tracking ref. In a bare clone it moves none."""
        return bool(self._own) and self.covers(local)


def remotes(config: Config) -> dict[str, str]:
    """Return the address of each remote that `git fetch --all` takes, except push-only mirrors."""
    return {
        name: url
        for name, url in remote_urls(config).items()
        if not (_is_on(config, name, "skipfetchall") or _is_on(config, name, "skipdefaultupdate"))
        and (_is_on(config, name, "fetch") or not _is_on(config, name, "mirror"))
    }


def is_mirrored(config: Config, remote: str) -> bool:
    """Return whether every ref here is the remote's, so that a push would publish any that we add."""
    return "+refs/*:refs/*" in _fetch_settings(config, remote) and _is_on(config, remote, "mirror")


def fetch(
    repository: Repository, config: Config, remote: str, lasting: Collection[str], control: Control
) -> None:
    """Fetch one remote. `lasting` are the refs that prove merges, and so must follow even a rewrite."""
    git = repository.git
    connection = Connection(repository, config, remote, control)
    before = _read_refs(git)
    changes = _changes(connection, config, remote, before)
    refused = connection.download(set(filter(None, changes.values())))
    now = _read_refs(git) if changes else before
    # A push or another fetch may have moved a ref during the download.
    due = {n: tip for n, tip in changes.items() if tip not in refused and now.get(n) == before.get(n)}
    _apply(git, now, _without_losses(git, now, due, lasting))
    if names := [refs.short_name(name) for name, tip in changes.items() if tip in refused]:
        raise NetworkError(f"it is a shallow clone, so git refuses to update {wording.short_list(names)}")


def _read_refs(git: Git) -> dict[str, Ref]:
    return refs.read_refs(git, HEADS, REMOTES, "refs/tags/")


def _changes(connection: Connection, config: Config, remote: str, here: Mapping[str, Ref]) -> dict[str, str]:
    """Return the new tip of each remote-tracking ref that is out of date, or "" if its branch is gone."""
    tracked = TrackedRefs(config, remote)
    others = [TrackedRefs(config, name) for name in remote_urls(config) if name != remote]
    # A server may also have a ref for each of its pull requests.
    listed = connection.list_refs(only_branches=tracked.are_all_branches)
    offered = {name: tip for tip, ref in _LISTED_REF.findall(listed) for name in tracked.local_names(ref)}
    symbolic = {name: ref.points_to for name, ref in here.items() if ref.points_to}
    moved = {
        name: tip
        for name, tip in offered.items()
        if name not in symbolic and (name not in here or here[name].tip != tip)
    }
    gone = [
        name
        for name in here.keys() - offered.keys() - symbolic.keys() - set(symbolic.values())
        if tracked.covers(name) and not any(other.covers(name) for other in others)
    ]
    return moved | dict.fromkeys(gone, "")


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
            _write_refs(git, moved)
        except GitError as error:
            failures |= dict.fromkeys(moved, str(error))
    now = refs.read_refs(git, REMOTES) if failures else {}
    for name, complaint in failures.items():
        if (now[name].tip if name in now else "") != changes[name]:  # or another fetch has done the same
            raise NetworkError(complaint)


def _write_refs(git: Git, tips: Mapping[str, str]) -> None:
    """Fetch from this very repository. Unlike `update-ref`, that refuses a tip with a broken history."""
    git.configured("core.logAllRefUpdates=true").run(
        *("fetch", *FETCH_NOTHING_ELSE, "--quiet", "--stdin", "."),
        input=stdin_lines(f"+{tip}:{name}" for name, tip in tips.items()),
        env={"GIT_REFLOG_ACTION": "fetch by worktidy"},
    )


def _is_on(config: Config, remote: str, key: str) -> bool:
    return is_true(dict(config).get(f"remote.{remote}.{key}", "false"))


def _fetch_settings(config: Config, remote: str) -> list[str]:
    return [value for key, value in config if key == f"remote.{remote}.fetch" and value]


def _translate(name: str, pattern: str, to: str) -> str | None:
    """Map a name from one side of a refspec to the other, or return None if it does not match."""
    start, star, end = pattern.partition("*")
    if not star:
        return to if name == pattern else None
    fits = name.startswith(start) and name[len(start) :].endswith(end)
    return to.replace("*", name[len(start) :].removesuffix(end)) if fits else None
