"""Reads a batch's results: each repository's own, and what to call the repository."""

from pathlib import Path

from worktidy.core.model import Problem
from worktidy.core.results import BatchResult, Report, Result
from worktidy.present import hints
from worktidy.system.files import fs, path_identity

STRAYS = "Strays, whose repository is gone"


def members(batch: BatchResult) -> dict[Path, Result]:
    """Return each repository's result. In a batch of many, its hints name that repository."""
    if batch.is_single:
        return dict(batch.by_repository)
    return {root: hints.in_folder(each, root) for root, each in batch.by_repository.items()}


def reports(batch: BatchResult) -> dict[Path, Report]:
    return {root: each for root, each in members(batch).items() if isinstance(each, Report)}


def problems(batch: BatchResult) -> list[Problem]:
    """Return those that kept a repository out, and then those within one. None is repeated."""
    within = (problem for each in members(batch).values() for problem in getattr(each, "problems", ()))
    return list(dict.fromkeys([*(hints.in_folder(each, each.path) for each in batch.problems), *within]))


def place(root: Path, batch: BatchResult | None = None) -> str:
    if batch and root == batch.strays_root:
        return STRAYS
    home = path_identity.real(Path.home())
    return str(Path("~", root.relative_to(home)) if fs.is_inside(root, home) else root)
