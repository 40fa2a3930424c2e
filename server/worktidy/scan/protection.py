"""What must stay, whatever is asked."""

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from worktidy.core.facts import Obstacle
from worktidy.core.model import Unit
from worktidy.core.reasons import Reason, Why
from worktidy.git import branch_names, target
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.scan.git_state import GitState
from worktidy.system import spelling
from worktidy.system.spelling import Key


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
        self._key = branch_names.key(repository)
        self._patterns = {pattern: _spelled_in_full(pattern, root) for pattern in patterns}
        defaults = [*target.CONVENTIONAL, *target.default_branches(state.refs)]
        if root == state.main.entry:  # bare, or its main checkout cannot be found: no item holds its HEAD
            defaults += state.main.branches
        reasons = {name: Reason(Why.DEFAULT_BRANCH, f"{name} is a default branch") for name in defaults}
        first: dict[str, str] = {}
        for name, ref in state.branches.items():
            if ref.points_to:
                other = ref.points_to.removeprefix(HEADS)
                reasons[name] = Reason(Why.SYMBOLIC_BRANCH, f"{name} is another name for {other}")
                reasons.setdefault(other, reasons[name])
            # One of two such is packed. Git would delete both, and follows the other where it is checked out.
            if (twin := first.setdefault(self._key(name), name)) != name:
                said = f"this file system cannot tell the branches {twin} and {name} apart"
                reasons.setdefault(name, Reason(Why.SYMBOLIC_BRANCH, said))
        for spelled in filter(None, (*(unit.target_branch for unit in units), main_target)):
            name = target.local_name(spelled, state.refs)
            reasons[name] = Reason(Why.TARGET_BRANCH, f"work is merged into {name}")
        self._branches = {self._key(name): reason for name, reason in reasons.items()}

    def of(self, branch: str | None, path: Path | None = None) -> list[Obstacle]:
        """A worktree shares the protection of its branch."""
        if branch and (reason := self._branches.get(self._key(branch))):
            return [Obstacle(reason)]
        return _matched(self._patterns, [branch] if branch else [], self._key) or _of_path(
            self._patterns, path
        )


def by_pattern(patterns: Iterable[str], path: Path) -> list[Obstacle]:
    """For a folder that has no repository."""
    return _of_path({pattern: _spelled_in_full(pattern, path.parent) for pattern in patterns}, path)


def _of_path(patterns: Mapping[str, tuple[str, ...]], path: Path | None) -> list[Obstacle]:
    if not (path and patterns):
        return []
    ways = (path, *spelling.aliases(path))
    names = [path.name, *(folder.as_posix() for way in ways for folder in (way, *way.parents))]
    return _matched(patterns, names, spelling.key_at(path))


def _matched(patterns: Mapping[str, tuple[str, ...]], names: Iterable[str], key: Key) -> list[Obstacle]:
    names = list(map(key, names))
    return [
        Obstacle(Reason(Why.PROTECTED_BY_SETTING, f"it matches the protect pattern {pattern}"))
        for pattern, spellings in patterns.items()
        if any(name == each or fnmatchcase(name, each) for name in names for each in map(key, spellings))
    ][:1]


def _spelled_in_full(pattern: str, root: Path) -> tuple[str, ...]:
    """A pattern may mean a branch, a folder's name, or a path from the main checkout."""
    path = os.path.join(root, os.path.expanduser(pattern))
    paths = (os.path.normpath(path), spelling.real(path)) if "/" in pattern or os.sep in pattern else ()
    return pattern.removeprefix(HEADS).rstrip("/"), *(Path(each).as_posix() for each in paths)
