"""What must stay, whatever is asked."""

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from worktidy.core.facts import Obstacle
from worktidy.core.model import Unit
from worktidy.core.reasons import Reason, Why
from worktidy.git import target
from worktidy.git.refs import HEADS
from worktidy.scan.git_state import GitState


class Protection:
    def __init__(
        self,
        root: Path,
        state: GitState,
        main_target: str | None,
        units: Iterable[Unit],
        patterns: Iterable[str],
    ) -> None:
        self._root = root
        self._patterns = {pattern: _spelled_in_full(pattern, root) for pattern in patterns}
        defaults = [*target.CONVENTIONAL, *target.default_branches(state.refs)]
        if root == state.main.entry:  # bare, or its main checkout cannot be found: no item holds its HEAD
            defaults += state.main.branches
        self._branches = {
            name: Reason(Why.DEFAULT_BRANCH, f"{name} is a default branch") for name in defaults
        }
        for name, ref in state.branches.items():
            if ref.points_to:
                other = ref.points_to.removeprefix(HEADS)
                self._branches[name] = Reason(Why.SYMBOLIC_BRANCH, f"{name} is another name for {other}")
                self._branches.setdefault(other, self._branches[name])
        for spelled in filter(None, (*(unit.target_branch for unit in units), main_target)):
            name = target.local_name(spelled, state.refs)
            self._branches[name] = Reason(Why.TARGET_BRANCH, f"work is merged into {name}")

    def of(self, branch: str | None, path: Path | None = None) -> list[Obstacle]:
        """A worktree shares the protection of its branch."""
        if branch in self._branches:
            return [Obstacle(self._branches[branch])]
        return _matched(self._patterns, branch, path)


def by_pattern(patterns: Iterable[str], path: Path) -> list[Obstacle]:
    """For a folder that has no repository."""
    return _matched({pattern: _spelled_in_full(pattern, path.parent) for pattern in patterns}, None, path)


def _matched(
    patterns: Mapping[str, tuple[str, ...]], branch: str | None, path: Path | None
) -> list[Obstacle]:
    names = [branch] if branch else []
    if path and patterns:
        names += [path.name, *(folder.as_posix() for folder in (path, *path.parents))]
    return [
        Obstacle(Reason(Why.PROTECTED_BY_SETTING, f"it matches the protect pattern {pattern}"))
        for pattern, spellings in patterns.items()
        if any(name == each or fnmatchcase(name, each) for name in names for each in spellings)
    ][:1]


def _spelled_in_full(pattern: str, root: Path) -> tuple[str, ...]:
    """A pattern may mean a branch, a folder's name, or a path from the main checkout."""
    path = os.path.join(root, os.path.expanduser(pattern))
    paths = (os.path.normpath(path), os.path.realpath(path)) if "/" in pattern or os.sep in pattern else ()
    return pattern.removeprefix(HEADS).rstrip("/"), *(Path(each).as_posix() for each in paths)
