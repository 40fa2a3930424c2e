"""Tells whether a commit was merged into a remote branch, or was only pushed there from this clone.

`git push heroku feat:main` puts commits on a branch that the next deployment overwrites. The reflog of the
remote-tracking ref shows which commits came by a push, and which by a fetch. Where it does not, a commit
counts as merged only if someone else, such as a forge, made the commit that brought it in.
"""

import enum
import functools
import re
from dataclasses import replace

from worktidy.git import refs
from worktidy.git.branch_roles import TrackedRefs
from worktidy.git.commits import history
from worktidy.git.objects import reachability
from worktidy.git.refs import HEADS, Log
from worktidy.git.repository import Repository
from worktidy.scan.commits import reflogs
from worktidy.scan.git_state import GitState

_PUSH = "update by push"
_FETCH = ("fetch", "pull")


class Arrival(enum.Enum):
    """How a commit got onto a remote branch."""

    MERGED = enum.auto()
    PUSHED = enum.auto()
    UNKNOWN = enum.auto()


class Pushes:
    """Finds how commits got onto remote branches. It serves one state of the refs."""

    def __init__(self, repository: Repository, state: GitState) -> None:
        self._repository = repository
        self._git = repository.git
        self._state = state
        self._log = functools.cache(self._read_log)
        self._graph = functools.cache(self._read_graph)

    def arrival(self, ref: str, commit: str, tip: str, branch: str | None, kept: tuple[str, ...]) -> Arrival:
        """Return how `commit`, which is the `tip` of `branch` or a squash of it, got onto the remote `ref`.

        It counts as merged, however it got there, if one of the commits `kept` contains it.
        """
        if self._has_only_been_fetched(ref) and self._was_fetched(ref, commit, self._log(ref)[:1]):
            return Arrival.MERGED
        graph = self._graph(ref, kept)
        if commit not in graph:
            return Arrival.MERGED
        containing = {commit, *graph.descendants([commit], graph)[commit]}
        bringing = [e for e in self._log(ref) if e.new in containing and e.old not in containing]
        if any(entry.message == _PUSH for entry in bringing):
            return Arrival.PUSHED
        log = self._state.logs.get(f"{HEADS}{branch}", [])
        is_fresh_start = reflogs.created_from(log) in (ref, refs.short_name(ref)) and log[0].new == tip
        if is_fresh_start or self._was_fetched(ref, commit, bringing):
            return Arrival.MERGED
        merge = self._state.refs[ref].tip
        while (parents := graph[merge].parents) and parents[0] in containing:
            merge = parents[0]
        return Arrival.MERGED if self._is_by_someone_else(merge, tip) else Arrival.UNKNOWN

    def _has_only_been_fetched(self, ref: str) -> bool:
        """Return whether the reflog has nothing but fetches, without a gap, from the ref's creation on."""
        log, tip = self._log(ref), self._state.refs[ref].tip
        is_whole = ["0" * len(tip), *(entry.new for entry in log)] == [*(entry.old for entry in log), tip]
        return is_whole and all(entry.message.startswith(_FETCH) for entry in log)

    def _was_fetched(self, ref: str, commit: str, bringing: Log) -> bool:
        """Return whether a fetch or the clone is known to have brought `commit` to `ref`.

        That no push is logged proves nothing: `git gc` drops the entry of a forced one after 30 days.
        """
        config = self._state.config
        remotes = (TrackedRefs(config, remote) for remote in config.remote_urls)
        if not any(tracked.follow_pushes and tracked.cover(ref) for tracked in remotes):
            return False
        if any(entry.message.startswith(_FETCH) and entry.old.strip("0") for entry in bringing):
            return True
        # What the ref has had from its start may have been pushed before, if it was made here.
        is_logged = config.is_on("core.logallrefupdates", default=not self._repository.bare)
        if not is_logged or commit in self._made_here:
            return False
        if bringing:
            return any(entry.message.startswith(_FETCH) for entry in bringing)
        # Git does not log the refs that a clone creates.
        clones = (entry for entry in self._state.logs["HEAD"][:1] if entry.message.startswith("clone:"))
        return any(history.commit_time(self._git, commit) <= entry.time for entry in clones)

    def _is_by_someone_else(self, commit: str, tip: str) -> bool:
        """Return whether a commit's committer is neither this clone's user nor the committer of `tip`."""
        emails = history.committer_emails(self._git, [commit, tip])
        return emails[commit] not in {emails[tip], *self._own_emails}

    @functools.cached_property
    def _own_emails(self) -> set[str]:
        people = {entry.who for log in self._state.logs.values() for entry in log}
        people.add(history.own_identity(self._git, "COMMITTER"))
        return {email for person in people for email in re.findall("<(.*)>", person)}

    @functools.cached_property
    def _made_here(self) -> set[str]:
        return set().union(*map(reflogs.own_tips, self._state.logs.values()))

    def _read_log(self, ref: str) -> Log:
        log = refs.read_reflogs(self._repository, [ref])[ref]
        if log and self._repository.reftable:  # the listing lacks the value before the oldest entry
            log[0] = replace(log[0], old=history.former_tip(self._git, ref, len(log)) or log[0].old)
        return log

    def _read_graph(self, ref: str, kept: tuple[str, ...]) -> history.Graph:
        """Return the commits that `ref` holds or once held, without the history of `kept`."""
        logged = {oid for entry in self._log(ref) for oid in (entry.old, entry.new)}
        former = reachability.resolve_objects(self._git, logged)
        return history.commits_outside(self._git, [self._state.refs[ref].tip, *former], *kept)
