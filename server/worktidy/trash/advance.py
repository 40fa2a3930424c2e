"""Advances a branch to a squash commit, with the files of its checkout. It mends a failed try."""

import contextlib
import os
from pathlib import Path

from worktidy.core.changes import AdvanceBranch
from worktidy.git import refs, switching
from worktidy.git.checkouts import squash
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import Git
from worktidy.system.files import fs


def advance_branch(repository: Repository, change: AdvanceBranch) -> None:
    git = _git_in(change)
    if git:
        switching.switch_files(git, change.old, change.new)
    squash.move_branch(git or repository.git, change)
    # Git writes a deleted file anew if it changed. A plan that has left `pending/` must not reappear there.
    for name in change.absent if git else ():
        with contextlib.suppress(OSError):
            _unlink(name, change)


def is_advanced(repository: Repository, change: AdvanceBranch) -> bool:
    return HEADS + change.branch in refs.refs_containing(repository.git, change.new)


def settle_advance(change: AdvanceBranch) -> None:
    """Make the checkout agree with its branch, wherever that is now: someone may have committed meanwhile.

    Only what git can write again is touched, so the user's own edits stay.
    """
    git = _git_in(change)
    if git is None or not git.folder.is_dir() or refs.head_ref(git) != HEADS + change.branch:
        return
    half_way = switching.find_partial_switch(git, change.old, change.new, change.absent)
    for name in half_way.files:  # first, since the disk may be full
        _unlink(name, change)
    switching.finish_at_head(git, half_way)


def _git_in(change: AdvanceBranch) -> Git | None:
    return Git.for_git_dir(change.entry, change.checkout) if change.entry else None


def _unlink(name: str, change: AdvanceBranch) -> None:
    assert change.checkout
    path = change.checkout / name
    if fs.canonical(path) == path and os.path.lexists(path):
        path.unlink()
        with contextlib.suppress(OSError):
            for folder in Path(name).parents[:-1]:
                (change.checkout / folder).rmdir()
