"""Git keeps a branch as a file. Where the disk ignores case and Unicode form, so do branch names."""

from collections.abc import Iterable

from worktidy.git.repository import Repository
from worktidy.system.files import path_identity
from worktidy.system.files.path_identity import Key


def branch_names_ignore_case(repository: Repository) -> bool:
    """Return whether names that differ only in case or Unicode form are one branch."""
    return path_identity.ignores_case(repository.git_dir / "HEAD") and not repository.reftable


def branch_key(repository: Repository) -> Key:
    """Return a function that gives the same key for all the spellings of one branch."""
    return path_identity.fold_name if branch_names_ignore_case(repository) else str


def branch_name_resolver(repository: Repository, listed: Iterable[str]) -> Key:
    """Return a function that respells a name as it is `listed`, and leaves an unknown name alone."""
    if not branch_names_ignore_case(repository):
        return str
    names = set(listed)
    by_fold = {path_identity.fold_name(name): name for name in sorted(names)}
    return lambda name: name if name in names else by_fold.get(path_identity.fold_name(name), name)
