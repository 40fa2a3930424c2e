"""Finds the subject of each item's first commit, as a title for work that has no other."""

import re
from collections.abc import Collection, Mapping, Sequence

from worktidy.core.facts import Facts
from worktidy.git.commits import history
from worktidy.git.refs import HEADS, LogEntry
from worktidy.git.runner import GitError
from worktidy.scan.commits.merges import MergeFinder
from worktidy.scan.git_state import GitState

_COMMITS = re.compile(r"(?:commit(?: \((initial|amend)\))?|cherry-pick|revert|am): (?!fast-forward$)(.*)")
_STARTS_OVER = re.compile(r"reset: |branch: (Reset|Created)|checkout: ")


class FirstSubjects:
    """Finds first subjects in the reflogs, which are already read, or else in the history."""

    def __init__(self) -> None:
        self._key: object = None
        self._by_tip: dict[str, str | None] = {}

    def of(self, items: Sequence[Facts], state: GitState, merges: MergeFinder) -> dict[str, str | None]:
        """Return the subject of each item's own first commit, by item id."""
        logged = {facts.id: _subject_from_reflog(_log_of(facts, state)) for facts in items if facts.tip}
        if self._key != (key := frozenset(merges.lasting_tips())):
            self._key, self._by_tip = key, {}
        tips = {f.tip for f in items if f.tip and not logged[f.id]} - self._by_tip.keys() - key
        if tips and key:
            self._by_tip |= self._from_history(tips, merges, state)
        return {f.id: logged[f.id] or self._by_tip.get(f.tip) for f in items if f.tip}

    def _from_history(self, tips: set[str], merges: MergeFinder, state: GitState) -> dict[str, str | None]:
        try:
            graph = merges.commits_of(tips)
        except GitError:
            return {}  # a title is not worth a failure
        others = {ref.tip for ref in state.branches.values()}
        return {tip: _oldest_subject(graph, tip, others) for tip in tips}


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
