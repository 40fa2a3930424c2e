"""Finds what was committed, pushed and stashed in one worktree or branch.

Git records a stash's branch and commit, and not its worktree, so one made on a detached HEAD is shown for
each worktree that stood there. After a fast-forward, only the reflog tells which commits were a branch's own.
"""

import functools
import itertools
import re
from collections.abc import Sequence

from worktidy.core.details import FileStat, OwnCommit, Stash
from worktidy.core.facts import Facts
from worktidy.core.model import Kind
from worktidy.git import log, refs
from worktidy.git.objects import reachability
from worktidy.git.refs import HEADS, REMOTES, LogEntry
from worktidy.git.repository import Repository
from worktidy.scan import lineage
from worktidy.scan.commits import reflogs
from worktidy.scan.files.rules import target_tips
from worktidy.scan.git_state import GitState

_STASHED_ON = re.compile(r"(?:WIP on|On) ([^:]+):")
_NO_BRANCH = "(no branch)"


class OwnHistory:
    """The history of one item. Each method raises GitError if git cannot answer."""

    def __init__(self, repository: Repository, state: GitState, facts: Facts, target: str | None) -> None:
        self._git, self._state, self._facts, self._target = repository.git, state, facts, target
        checkouts = (state.main, *state.linked) if facts.kind is Kind.WORKTREE else ()
        worktree = next((each for each in checkouts if each.entry == facts.entry), None)
        head_ref = worktree and ("HEAD" if worktree is state.main else worktree.head_ref)
        self._head_log = state.logs.get(head_ref or "", [])
        self._branch_log = state.logs.get(f"{HEADS}{facts.branch}", [])
        is_linked = worktree is not state.main
        self._visited = lineage.describe_checkout(worktree, state).visited if worktree and is_linked else ()
        self._renamed = lineage.renames(state)

    def commits(self) -> list[OwnCommit]:
        """Return the item's own commits, merged or not, and then those it left on no branch."""
        tip = self._facts.tip
        loose = {commit.id: commit for commit in self.loose_commits()}
        own = log.commits(self._git, tip, self._bases) if tip else []
        return list(({commit.id: commit for commit in own} | loose).values())

    def loose_commits(self) -> list[OwnCommit]:
        return log.unreferenced_commits(self._git, self._facts.loose_tips) if self._facts.loose_tips else []

    def diffstat(self) -> list[FileStat]:
        return log.diffstat(self._git, self._facts.tip, self._bases) if self._facts.tip else []

    def pushed_to(self) -> list[str]:
        """Return the remote branches that had its tip at the last fetch or push, its namesake first."""
        holders = refs.refs_containing(self._git, self._facts.tip) if self._facts.tip else []
        names = [refs.short_name(n) for n in holders if n.startswith(REMOTES) and not n.endswith("/HEAD")]
        return sorted(names, key=lambda name: name.partition("/")[2] != self._facts.branch)

    def stashes(self) -> list[Stash]:
        if self._facts.kind not in (Kind.WORKTREE, Kind.BRANCH):
            return []
        return [stash for stash in log.stashes(self._git) if self._was_stashed_here(stash)]

    def _was_stashed_here(self, stash: Stash) -> bool:
        """Judge by the stash's branch and commit, since git does not note its worktree."""
        match = _STASHED_ON.match(stash.message)
        name, branch = match[1] if match else _NO_BRANCH, self._facts.branch
        if branch and branch in (name, self._renamed.get(name)):
            born = self._branch_log and reflogs.created_from(self._branch_log) and self._branch_log[0].time
            return stash.time >= (born or 0)  # an older one is a namesake's
        return name in (_NO_BRANCH, *self._visited) and stash.parent in _heads_at(self._head_log, stash.time)

    @functools.cached_property
    def _bases(self) -> list[str]:
        """The commits whose history is not the item's own."""
        facts, merged = self._facts, self._facts.merged
        assert facts.tip
        if merged and merged.by_ancestry:
            return self._bases_after_merge(merged.target) if facts.made_commits else [facts.tip]
        targets = filter(None, (self._target, *facts.targets))
        tips = [tip for name in targets for tip in target_tips(self._state.refs, name).values()]
        others = (ref.tip for name, ref in self._state.branches.items() if name != facts.branch)
        tips += reachability.resolve_objects(
            self._git, [merged.commit] if merged else []
        )  # it may not have been fetched
        return list(dict.fromkeys(tips or others))

    def _bases_after_merge(self, target: str) -> list[str]:
        """Return where the item's commits began, by the merge commit or else by the reflog."""
        tip = self._facts.tip
        assert tip
        head = self._state.refs.get(HEADS + target) or self._state.refs.get(REMOTES + target)
        if head and (before := log.before_merge(self._git, tip, head.tip)):
            return [before]
        entries = (*self._head_log, *self._branch_log)
        made = reflogs.own_tips(self._head_log) | reflogs.own_tips(self._branch_log)
        # A rebase gives new ids, and keeps the subjects.
        subjects = {e.message.partition(": ")[2] for e in entries if e.message.startswith("commit")}
        line = log.first_parents(self._git, tip, len(entries) + 1)
        older = itertools.dropwhile(lambda commit: commit.id in made or commit.subject in subjects, line)
        return [commit.id for commit in itertools.islice(older, 1)]


def _heads_at(head_log: Sequence[LogEntry], time: float) -> set[str]:
    """Return where HEAD stood at that time. Git's clock counts seconds, so there may be several."""
    before = [entry.new for entry in head_log if entry.time < time]
    return {*before[-1:], *(entry.new for entry in head_log if entry.time == time)}
