"""Git keeps a branch as a file. Where the disk ignores case and Unicode form, so do branch names."""

from collections.abc import Iterable

from worktidy.git.repository import Repository
from worktidy.system import spelling
from worktidy.system.spelling import Key


def are_folded(repository: Repository) -> bool:
    return spelling.ignores_case(repository.git_dir / "HEAD") and not repository.reftable


def key(repository: Repository) -> Key:
    """Two names are one branch if this gives the same for both."""
    return spelling.fold if are_folded(repository) else str


def speller(repository: Repository, listed: Iterable[str]) -> Key:
    """It gives a name as git lists it. One that no branch has stays as it is."""
    if not are_folded(repository):
        return str
    names = set(listed)
    by_fold = {spelling.fold(name): name for name in sorted(names)}
    return lambda name: name if name in names else by_fold.get(spelling.fold(name), name)
