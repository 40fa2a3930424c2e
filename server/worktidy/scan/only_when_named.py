"""Marks what goes only when the user names it: long-lived branches, tools' branches, a home checkout."""

import re
from collections.abc import Sequence
from dataclasses import replace

from worktidy.core.facts import Facts
from worktidy.core.model import Kind
from worktidy.core.reasons import Reason, Why
from worktidy.git import lasting
from worktidy.git.lasting import RemoteBranches
from worktidy.git.refs import HEADS, short_name
from worktidy.git.repository import Repository
from worktidy.scan.commits import reflogs
from worktidy.scan.git_state import GitState

# Too vague for a merge into them to count, but while a remote has one, it may well be meant to last.
_MAY_LAST = re.compile(
    r"integration|test|testing|sandbox|preview|demo|edge|alpha|experimental|(env|environments?|deploy)/[a-z]+"
    r"|(debian|upstream)/(latest|master|main|sid|unstable)"
    r"|releases?[-/]([a-z]+[-/])?v?\d+((\.\d+)+|\.x|(\.\d+)*-(rc|beta|alpha).*)"
)


class NamedOnly:
    def __init__(
        self, repository: Repository, state: GitState, remotes: RemoteBranches, target: str | None
    ) -> None:
        self._is_bare = repository.bare
        self._state = state
        self._remotes = remotes
        self._target = target

    def mark(self, items: Sequence[Facts]) -> list[Facts]:
        """Return the items, with `only_when_named` set on those that no cleanup may choose by itself."""
        checkouts = sum(facts.kind is Kind.WORKTREE and not facts.gone for facts in items)
        reasons = (
            None
            if facts.gone
            else self._reason_for_branch(facts) or self._reason_for_checkout(facts, checkouts)
            for facts in items
        )
        return [
            replace(facts, only_when_named=reason) if reason else facts
            for facts, reason in zip(items, reasons, strict=True)
        ]

    def _reason_for_branch(self, facts: Facts) -> Reason | None:
        """Return why a branch, or a worktree that is on it, goes only when named."""
        name = facts.branch
        if name is None:
            return None
        if tool := lasting.tool_that_owns(name):
            return _reason(Why.TOOL_BRANCH, f"{name} belongs to {tool}")
        if lasting.is_long_lived(name) or name in self._remotes.lasting:
            return _reason(Why.LONG_LIVED, f"{name} is a long-lived branch")
        if self._remotes.copies_of(name) and _MAY_LAST.fullmatch(name) and not facts.claims:
            return _reason(Why.LONG_LIVED, f"{name} looks like a long-lived branch")
        return self._reason_for_follower(facts, name)

    def _reason_for_follower(self, facts: Facts, name: str) -> Reason | None:
        """Return a reason for a branch that is the local copy of a long-lived one, under another name."""
        upstream = self._remotes.upstream_of(name)
        followed = self._remotes.names.get(upstream or "")
        if not upstream or not followed or followed not in self._remotes.lasting or facts.claims:
            return None
        # Git also makes a topic track the branch that it starts from. Only a stand-in for it lasts.
        is_topic = facts.made_commits or reflogs.own_tips(self._state.logs.get(HEADS + name, ()))
        if is_topic or (followed == self._target and not name.endswith(followed)):
            return None
        return _reason(Why.LONG_LIVED, f"{name} follows the long-lived {short_name(upstream)}")

    def _reason_for_checkout(self, facts: Facts, checkouts: int) -> Reason | None:
        """Return a reason for the worktree that serves a bare repository as its main checkout."""
        if not self._is_bare or facts.kind is not Kind.WORKTREE or facts.path is None:
            return None
        if checkouts == 1:
            return _reason(Why.HOME_CHECKOUT, "it is this bare repository's only checkout")
        if facts.path.name == self._target or lasting.is_long_lived(facts.path.name):
            return _reason(Why.HOME_CHECKOUT, f"it is this bare repository's checkout for {facts.path.name}")
        return None


def _reason(code: Why, clause: str) -> Reason:
    return Reason(code, f"{clause}, so it goes only when named")
