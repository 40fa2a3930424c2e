"""Finds what must stay whatever is asked, and what goes only when the user names it."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from worktidy.core.facts import Facts, Obstacle
from worktidy.core.model import Kind, Unit
from worktidy.core.reasons import Reason, Why
from worktidy.git import branch_roles, refs
from worktidy.git.branch_roles import RemoteBranches
from worktidy.git.refs import HEADS, short_name
from worktidy.git.repository import Repository
from worktidy.scan.commits import reflogs
from worktidy.scan.git_state import GitState
from worktidy.system.files import path_identity
from worktidy.system.files.path_identity import Key

# Too vague for a merge into them to count, but while a remote has one, it may well be meant to last.
_MAY_LAST = re.compile(
    r"integration|test|testing|sandbox|preview|demo|edge|alpha|experimental|(env|environments?|deploy)/[a-z]+"
    r"|(debian|upstream)/(latest|master|main|sid|unstable)"
    r"|releases?[-/]([a-z]+[-/])?v?\d+((\.\d+)+|\.x|(\.\d+)*-(rc|beta|alpha).*)"
)


class Protection:
    """Knows the default and target branches, and the `protect` patterns."""

    def __init__(
        self,
        repository: Repository,
        state: GitState,
        main_target: str | None,
        units: Iterable[Unit],
        patterns: Iterable[str],
    ) -> None:
        root = repository.root
        self._key = refs.branch_key(repository)
        self._patterns = {pattern: _expand_pattern(pattern, root) for pattern in patterns}
        defaults = [*branch_roles.USUAL_TARGETS, *branch_roles.default_branches(state.refs)]
        if root == state.main.entry:  # bare, or its main checkout cannot be found: no item holds its HEAD
            defaults += state.main.branches
        reasons = {name: Reason(Why.DEFAULT_BRANCH, f"{name} is a default branch") for name in defaults}
        first: dict[str, str] = {}
        for name, ref in state.branches.items():
            if ref.points_to:
                other = ref.points_to.removeprefix(HEADS)
                reasons[name] = Reason(Why.SYMBOLIC_BRANCH, f"{name} is another name for {other}")
                reasons.setdefault(other, reasons[name])
            # Of two names that differ only in case, git would delete both, and may check out the wrong one.
            if (twin := first.setdefault(self._key(name), name)) != name:
                message = f"this file system cannot tell the branches {twin} and {name} apart"
                reasons.setdefault(name, Reason(Why.SYMBOLIC_BRANCH, message))
        for spelled in filter(None, (*(unit.target_branch for unit in units), main_target)):
            name = branch_roles.local_target_name(spelled, state.refs)
            reasons[name] = Reason(Why.TARGET_BRANCH, f"work is merged into {name}")
        self._branches = {self._key(name): reason for name, reason in reasons.items()}

    def of(self, branch: str | None, path: Path | None = None) -> list[Obstacle]:
        """Return what protects a branch, or a worktree by its branch or its path."""
        if branch and (reason := self._branches.get(self._key(branch))):
            return [Obstacle(reason)]
        by_name = _matching_names(self._patterns, [branch] if branch else [], self._key)
        return by_name or _matching_path(self._patterns, path)


def by_pattern(patterns: Iterable[str], path: Path) -> list[Obstacle]:
    """Return the `protect` pattern's obstacle for a folder that has no repository, if one matches."""
    return _matching_path({pattern: _expand_pattern(pattern, path.parent) for pattern in patterns}, path)


def _matching_path(patterns: Mapping[str, tuple[str, ...]], path: Path | None) -> list[Obstacle]:
    if not (path and patterns):
        return []
    paths = (path, *path_identity.aliases(path))
    names = [path.name, *(folder.as_posix() for alias in paths for folder in (alias, *alias.parents))]
    return _matching_names(patterns, names, path_identity.key_at(path))


def _matching_names(
    patterns: Mapping[str, tuple[str, ...]], names: Iterable[str], key: Key
) -> list[Obstacle]:
    names = list(map(key, names))
    return [
        Obstacle(Reason(Why.PROTECTED_BY_SETTING, f"it matches the protect pattern {pattern}"))
        for pattern, spellings in patterns.items()
        if any(name == each or fnmatchcase(name, each) for name in names for each in map(key, spellings))
    ][:1]


def _expand_pattern(pattern: str, root: Path) -> tuple[str, ...]:
    """Return each reading of a pattern: as a branch or folder name, or a path from the main checkout."""
    path = os.path.join(root, os.path.expanduser(pattern))
    paths = (os.path.normpath(path), path_identity.real(path)) if "/" in pattern or os.sep in pattern else ()
    return pattern.removeprefix(HEADS).rstrip("/"), *(Path(each).as_posix() for each in paths)


class NamedOnly:
    """Finds what goes only when the user names it: long-lived branches, tools' branches, a home checkout."""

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
        if tool := branch_roles.tool_that_owns(name):
            return _reason(Why.TOOL_BRANCH, f"{name} belongs to {tool}")
        if branch_roles.is_long_lived(name) or name in self._remotes.lasting:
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
        if facts.path.name == self._target or branch_roles.is_long_lived(facts.path.name):
            return _reason(Why.HOME_CHECKOUT, f"it is this bare repository's checkout for {facts.path.name}")
        return None


def _reason(code: Why, clause: str) -> Reason:
    return Reason(code, f"{clause}, so it goes only when named")
