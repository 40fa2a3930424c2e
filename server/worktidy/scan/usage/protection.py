"""Finds the branches and folders that must never be removed."""

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from worktidy.core.facts import Obstacle
from worktidy.core.model import Unit
from worktidy.core.reasons import Reason, Why
from worktidy.git import branch_names, branch_roles
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.scan.git_state import GitState
from worktidy.system.files import path_identity
from worktidy.system.files.path_identity import Key


class Protection:
    def __init__(
        self,
        repository: Repository,
        state: GitState,
        main_target: str | None,
        units: Iterable[Unit],
        patterns: Iterable[str],
    ) -> None:
        root = repository.root
        self._key = branch_names.branch_key(repository)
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
        return _matching_names(self._patterns, [branch] if branch else [], self._key) or _matching_path(
            self._patterns, path
        )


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
