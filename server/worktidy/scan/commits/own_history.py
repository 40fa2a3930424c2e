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
from worktidy.git.commits import history
from worktidy.git.objects import reachability
from worktidy.git.refs import HEADS, REMOTES, LogEntry
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.scan.commits import reflogs
from worktidy.scan.commits.merges import MergeFinder
from worktidy.scan.files.rules import target_tips
from worktidy.scan.git_state import GitState

_STASHED_ON = re.compile(r"(?:WIP on|On) ([^:]+):")
_NO_BRANCH = "(no branch)"
_COMMITS = re.compile(r"(?:commit(?: \((initial|amend)\))?|cherry-pick|revert|am): (?!fast-forward$)(.*)")
_STARTS_OVER = re.compile(r"reset: |branch: (Reset|Created)|checkout: ")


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
        self._visited = reflogs.describe_checkout(worktree, state).visited if worktree and is_linked else ()
        self._renamed = reflogs.renames(state)

    def commits(self) -> list[OwnCommit]:
        """Return the item's own commits, merged or not, and then those it left on no branch."""
        tip = self._facts.tip
        loose = {commit.id: commit for commit in self.loose_commits()}
        own = history.commits(self._git, tip, self._bases) if tip else []
        return list(({commit.id: commit for commit in own} | loose).values())

    def loose_commits(self) -> list[OwnCommit]:
        return (
            history.unreferenced_commits(self._git, self._facts.loose_tips) if self._facts.loose_tips else []
        )

    def diffstat(self) -> list[FileStat]:
        return history.diffstat(self._git, self._facts.tip, self._bases) if self._facts.tip else []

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
        return [stash for stash in history.stashes(self._git) if self._was_stashed_here(stash)]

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


def _heads_at(head_log: Sequence[LogEntry], time: float) -> set[str]:
    """Return where HEAD stood at that time. Git's clock counts seconds, so there may be several."""
    before = [entry.new for entry in head_log if entry.time < time]
    return {*before[-1:], *(entry.new for entry in head_log if entry.time == time)}


def first_subjects(items: Sequence[Facts], state: GitState, merges: MergeFinder) -> dict[str, str | None]:
    """Return the subject of each item's own first commit by item id, from its reflog or else its history."""
    logged = {facts.id: _subject_from_reflog(_log_of(facts, state)) for facts in items}
    lasting = merges.lasting_tips()
    graph: Mapping[str, history.GraphNode] = {}
    if lasting and (tips := {f.tip for f in items if f.tip and not logged[f.id]} - lasting):
        with contextlib.suppress(GitError):  # a title is not worth a failure
            graph = merges.commits_of(tips)
    others = {ref.tip for ref in state.branches.values()}
    return {f.id: logged[f.id] or _oldest_subject(graph, f.tip, others) for f in items if f.tip}


def _log_of(facts: Facts, state: GitState) -> Sequence[LogEntry]:
    if facts.branch or facts.entry is None:
        return state.logs.get(f"{HEADS}{facts.branch}", ())
    return state.logs.get(f"worktrees/{facts.entry.name}/HEAD", ())


def _subject_from_reflog(log: Sequence[LogEntry]) -> str | None:
    """Return the subject of the first commit of the ref's current work, according to its reflog."""
    subjects: dict[str, str] = {}  # for each tip of its own, the subject of the first commit below it
    first = subject = None
    for entry in log:
        if made := _COMMITS.match(entry.message):
            if subject is None or (made[1] == "amend" and entry.old == first):
                first, subject = entry.new, made[2]
        elif _STARTS_OVER.match(entry.message):
            subject = subjects.get(entry.new)
        if subject:
            subjects[entry.new] = subject
    return subject


def _oldest_subject(graph: Mapping[str, history.GraphNode], tip: str, others: Collection[str]) -> str | None:
    """Return the subject of the oldest commit below `tip`, stopping at a branch that it is stacked on."""
    node = graph.get(tip)
    while node and node.parents and node.parents[0] in graph and node.parents[0] not in others:
        node = graph[node.parents[0]]
    return node.subject if node else None
