"""Reads a batch's results: each repository's own, and what to call the repository."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from worktidy.core.model import Problem
from worktidy.core.results import BatchResult, Report, Result
from worktidy.present import hints
from worktidy.system.files import fs, path_identity

STRAYS = "Strays, whose repository is gone"


def members(batch: BatchResult) -> dict[Path, Result]:
    """Return each repository's result. In a batch of many, its hints name that repository."""
    found = batch.by_repository.items()
    return {root: each if batch.is_single else hints.in_folder(each, root) for root, each in found}


def reports(batch: BatchResult) -> dict[Path, Report]:
    return {root: each for root, each in members(batch).items() if isinstance(each, Report)}


def problems(batch: BatchResult) -> list[Problem]:
    """Return the problems that kept a repository out, and then those within one. None is repeated."""
    within = (problem for each in members(batch).values() for problem in getattr(each, "problems", ()))
    return list(dict.fromkeys([*(hints.in_folder(each, each.path) for each in batch.problems), *within]))


def place(root: Path, *, of_strays: bool) -> str:
    """Return what to call a repository in a heading."""
    if of_strays:
        return STRAYS
    home = path_identity.real(Path.home())
    return str(Path("~", root.relative_to(home)) if fs.is_inside(root, home) else root)


def unique_folder_names(roots: Iterable[Path]) -> dict[Path, str]:
    """Return each folder's name, with as many of its parents as it takes to be the only one so called."""
    names = {root: root.name or str(root) for root in roots}
    for depth in range(2, max((len(root.parts) for root in names), default=0) + 1):
        times = Counter(names.values())
        names |= {root: Path(*root.parts[-depth:]).as_posix() for root in names if times[names[root]] > 1}
    return names
