"""Finds what was committed, pushed and stashed in one worktree or branch.

Git records a stash's branch and commit, and not its worktree, so one made on a detached HEAD is shown for
each worktree that stood there. After a fast-forward, only the reflog tells which commits were a branch's own.
"""

import contextlib
import functools
import itertools
import re
from collections.abc import Collection, Mapping, Sequence

from worktidy.core.facts import Facts
from worktidy.core.model import Kind
from worktidy.core.results import FileStat, OwnCommit, Stash
from worktidy.git import refs
from worktidy.git.commits import diffs, history
from worktidy.git.objects import reachability
from worktidy.git.refs import HEADS, REMOTES, Log
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.scan.commits import reflogs
from worktidy.scan.commits.merges import MergeFinder
from worktidy.scan.files.rules import target_tips
from worktidy.scan.git_state import GitState

_STASHED_ON = r"(?:WIP on|On) ([^:]+):"
_NO_BRANCH = "(no branch)"
_COMMITS = r"(?:commit(?: \((initial|amend)\))?|cherry-pick|revert|am): (?!fast-forward$)(.*)"
_STARTS_OVER = r"reset: |branch: (Reset|Created)|checkout: "


class OwnHistory:
    """The history of one item. Each method raises GitError if git cannot answer."""

    def __init__(self, repository: Repository, state: GitState, facts: Facts, target: str | None) -> None:
        self._git, self._state, self._facts, self._target = repository.git, state, facts, target
        self._branch_log = state.logs.get(f"{HEADS}{facts.branch}", [])
        self._head_log = _head_log(facts, state) if facts.kind is Kind.WORKTREE else ()

    def commits(self) -> list[OwnCommit]:
        """Return the item's own commits, merged or not, and then those it left on no branch."""
        tip = self._facts.tip
        loose = {commit.id: commit for commit in self.loose_commits()}
        own = history.commits(self._git, tip, self._bases) if tip else []
        return list(({commit.id: commit for commit in own} | loose).values())

    def loose_commits(self) -> list[OwnCommit]:
        return history.unreferenced_commits(self._git, self._facts.loose_tips)

    def diffstat(self) -> list[FileStat]:
        return diffs.diffstat(self._git, self._facts.tip, self._bases) if self._facts.tip else []

    def pushed_to(self) -> list[str]:
        """Return the remote branches that had its tip at the last fetch or push, its namesake first."""
        holders = refs.refs_containing(self._git, self._facts.tip) if self._facts.tip else []
        names = [refs.short_name(n) for n in holders if n.startswith(REMOTES) and not n.endswith("/HEAD")]
        own = [name for name in names if name.partition("/")[2] == self._facts.branch]
        # Without a commit of its own, its tip is on the branch that it started from, which is no push of it.
        is_empty = self._facts.merged and not self._facts.made_commits
        return own if is_empty else list(dict.fromkeys((*own, *names)))

    def stashes(self) -> list[Stash]:
        if self._facts.kind not in (Kind.WORKTREE, Kind.BRANCH):
            return []
        renamed = reflogs.renames(self._state)
        return [stash for stash in history.stashes(self._git) if self._was_stashed_here(stash, renamed)]

    def _was_stashed_here(self, stash: Stash, renamed: Mapping[str, str]) -> bool:
        """Judge by the stash's branch and commit, since git does not note its worktree."""
        match = re.match(_STASHED_ON, stash.message)
        name, branch = match[1] if match else _NO_BRANCH, self._facts.branch
        if branch and branch in (name, renamed.get(name)):
            born = self._branch_log[0].time if reflogs.created_from(self._branch_log) else 0
            return stash.time >= born  # an older one is a namesake's
        is_linked = self._facts.entry != self._state.main.entry
        was_on_it = name == _NO_BRANCH or (is_linked and any(name in e.switch for e in self._head_log))
        return was_on_it and stash.parent in _heads_at(self._head_log, stash.time)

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
        # The commit of a pull request may not have been fetched.
        tips += reachability.resolve_objects(self._git, [merged.commit] if merged else [])
        return list(dict.fromkeys(tips or others))

    def _bases_after_merge(self, target: str) -> list[str]:
        """Return where the item's commits began, by the merge commit or else by the reflog."""
        tip = self._facts.tip
        assert tip
        head = self._state.refs.get(HEADS + target) or self._state.refs.get(REMOTES + target)
        if head and (before := history.before_merge(self._git, tip, head.tip)):
            return [before]
        entries = (*self._head_log, *self._branch_log)
        made = reflogs.own_tips(self._head_log) | reflogs.own_tips(self._branch_log)
        # A rebase gives new ids, and keeps the subjects.
        subjects = {e.message.partition(": ")[2] for e in entries if e.message.startswith("commit")}
        line = history.first_parents(self._git, tip, len(entries) + 1)
        older = itertools.dropwhile(lambda commit: commit.id in made or commit.subject in subjects, line)
        return [commit.id for commit in itertools.islice(older, 1)]


def _heads_at(head_log: Log, time: float) -> set[str]:
    """Return where HEAD stood at that time. Git's clock counts seconds, so there may be several."""
    before = [entry.new for entry in head_log if entry.time < time]
    return {*before[-1:], *(entry.new for entry in head_log if entry.time == time)}


def _head_log(facts: Facts, state: GitState) -> Log:
    """Return the reflog of the HEAD of an item's checkout, if it has one."""
    name = facts.entry and f"worktrees/{facts.entry.name}/HEAD"
    return state.logs.get("HEAD" if facts.entry == state.main.entry else name or "", ())


def first_subjects(items: Sequence[Facts], state: GitState, merges: MergeFinder) -> dict[str, str | None]:
    """Return the subject of each item's own first commit by item id, from its reflog or else its history."""
    logs = {f.id: state.logs.get(HEADS + f.branch, ()) if f.branch else _head_log(f, state) for f in items}
    logged = {identity: _subject_from_reflog(log) for identity, log in logs.items()}
    graph = history.Graph()
    with contextlib.suppress(GitError):  # a title is not worth a failure
        graph = merges.commits_of({facts.tip for facts in items if facts.tip and not logged[facts.id]})
    others = {ref.tip for ref in state.branches.values()}
    return {f.id: logged[f.id] or _oldest_subject(graph, f.tip, others) for f in items if f.tip}


def _subject_from_reflog(log: Log) -> str | None:
    """Return the subject of the first commit of the ref's current work, according to its reflog."""
    subjects: dict[str, str] = {}  # for each tip of its own, the subject of the first commit below it
    first = subject = None
    for entry in log:
        if made := re.match(_COMMITS, entry.message):
            if subject is None or (made[1] == "amend" and entry.old == first):
                first, subject = entry.new, made[2]
        elif re.match(_STARTS_OVER, entry.message):
            subject = subjects.get(entry.new)
        if subject:
            subjects[entry.new] = subject
    return subject


def _oldest_subject(graph: history.Graph, tip: str, others: Collection[str]) -> str | None:
    """Return the subject of the oldest commit below `tip`, stopping at a branch that it is stacked on."""
    node = graph.get(tip)
    while node and node.parents and node.parents[0] in graph and node.parents[0] not in others:
        node = graph[node.parents[0]]
    return node.subject if node else None
