"""Finds what must stay whatever is asked, and what goes only when the user names it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from worktidy.core.facts import Facts, Obstacle
from worktidy.core.model import Kind, Unit
from worktidy.core.reasons import Reason, Why
from worktidy.git import branch_roles, refs
from worktidy.git.refs import HEADS, short_name
from worktidy.git.repository import Repository
from worktidy.scan.commits import reflogs
from worktidy.scan.commits.merges import MergeFinder
from worktidy.scan.git_state import GitState
from worktidy.system.files import path_identity

_Patterns = dict[str, list[str]]  # each `protect` pattern with its readings

# Too vague for a merge into them to count, but while a remote has one, it may well be meant to last.
_MAY_LAST = (
    r"integration|test|testing|sandbox|preview|demo|edge|alpha|experimental|(env|environments?|deploy)/[a-z]+"
    r"|(debian|upstream)/(latest|master|main|sid|unstable)"
    r"|releases?[-/]([a-z]+[-/])?v?\d+((\.\d+)+|\.x|(\.\d+)*-(rc|beta|alpha).*)"
)


class Protection:
    """Knows the default, target and long-lived branches, and the `protect` patterns."""

    def __init__(
        self,
        repository: Repository,
        state: GitState,
        merges: MergeFinder,
        units: Iterable[Unit],
        patterns: Iterable[str],
    ) -> None:
        self._is_bare, self._state = repository.bare, state
        self._remotes, self._target = merges.remotes, merges.target
        self._key = refs.branch_key(repository)
        self._patterns = _with_readings(patterns, repository.root)
        defaults = [*branch_roles.USUAL_TARGETS, *branch_roles.default_branches(state.refs)]
        if repository.root == state.main.entry:  # bare, or without a main checkout: no item holds its HEAD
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
        for spelled in filter(None, (*(unit.target_branch for unit in units), self._target)):
            name = branch_roles.find_target(spelled, state.refs, state.config).name
            reasons[name] = Reason(Why.TARGET_BRANCH, f"work is merged into {name}")
        self._branches = {self._key(name): reason for name, reason in reasons.items()}

    def of(self, branch: str | None, path: Path | None = None) -> tuple[Obstacle, ...]:
        """Return what protects a branch, or a worktree by its branch or its path."""
        if branch and (reason := self._branches.get(self._key(branch))):
            return (Obstacle(reason),)
        by_name = _matching_names(self._patterns, [branch] if branch else [], self._key)
        return by_name or _matching_path(self._patterns, path)

    def mark_named_only(self, items: Sequence[Facts]) -> Iterator[Facts]:
        """Yield the items, with `only_when_named` set on those that no cleanup may choose by itself."""
        checkouts = sum(facts.kind is Kind.WORKTREE and not facts.gone for facts in items)
        for facts in items:
            reason = not facts.gone and (self._lasting_branch(facts) or self._home_checkout(facts, checkouts))
            yield replace(facts, only_when_named=reason) if reason else facts

    def _lasting_branch(self, facts: Facts) -> Reason | None:
        """Return why a branch, or a worktree that is on it, goes only when named."""
        name, remotes = facts.branch, self._remotes
        if name is None:
            return None
        if tool := branch_roles.tool_that_owns(name):
            return _named_only(Why.TOOL_BRANCH, f"{name} belongs to {tool}")
        if branch_roles.is_long_lived(name) or name in remotes.lasting:
            return _named_only(Why.LONG_LIVED, f"{name} is a long-lived branch")
        if facts.claims:
            return None
        if remotes.copies_of(name) and re.fullmatch(_MAY_LAST, name):
            return _named_only(Why.LONG_LIVED, f"{name} looks like a long-lived branch")
        upstream = remotes.upstream_of(name)
        followed = remotes.names.get(upstream or "")
        if not upstream or not followed or followed not in remotes.lasting:
            return None
        # Git also makes a topic track the branch that it starts from. Only a stand-in for it lasts.
        is_topic = facts.made_commits or reflogs.own_tips(self._state.logs.get(HEADS + name, ()))
        if is_topic or (followed == self._target and not name.endswith(followed)):
            return None
        return _named_only(Why.LONG_LIVED, f"{name} follows the long-lived {short_name(upstream)}")

    def _home_checkout(self, facts: Facts, checkouts: int) -> Reason | None:
        """Return a reason for the worktree that serves a bare repository as its main checkout."""
        if not self._is_bare or facts.kind is not Kind.WORKTREE or facts.path is None:
            return None
        if checkouts == 1:
            return _named_only(Why.HOME_CHECKOUT, "it is this bare repository's only checkout")
        if (name := facts.path.name) == self._target or branch_roles.is_long_lived(name):
            return _named_only(Why.HOME_CHECKOUT, f"it is this bare repository's checkout for {name}")
        return None


def _named_only(code: Why, clause: str) -> Reason:
    return Reason(code, f"{clause}, so it goes only when named")


def by_pattern(patterns: Iterable[str], path: Path) -> tuple[Obstacle, ...]:
    """Return the `protect` pattern's obstacle for a folder that has no repository, if one matches."""
    return _matching_path(_with_readings(patterns, path.parent), path)


def _with_readings(patterns: Iterable[str], root: Path) -> _Patterns:
    """Read each pattern as a branch or folder name, and as a path from the main checkout."""
    found: _Patterns = {}
    for pattern in patterns:
        found[pattern] = [pattern.removeprefix(HEADS).rstrip("/")]
        if "/" in pattern or os.sep in pattern:
            path = os.path.join(root, os.path.expanduser(pattern))
            found[pattern] += [Path(os.path.normpath(path)).as_posix(), path_identity.real(path).as_posix()]
    return found


def _matching_path(patterns: _Patterns, path: Path | None) -> tuple[Obstacle, ...]:
    if not (path and patterns):
        return ()
    paths = (path, *path_identity.aliases(path))
    names = [path.name, *(folder.as_posix() for alias in paths for folder in (alias, *alias.parents))]
    return _matching_names(patterns, names, path_identity.key_at(path))


def _matching_names(patterns: _Patterns, names: list[str], key: path_identity.Key) -> tuple[Obstacle, ...]:
    names = list(map(key, names))
    for pattern, readings in patterns.items():
        if any(name == each or fnmatchcase(name, each) for name in names for each in map(key, readings)):
            return (Obstacle(Reason(Why.PROTECTED_BY_SETTING, f"it matches the protect pattern {pattern}")),)
    return ()
