"""Recognises a repository inside a checkout."""

import os
from collections.abc import Collection

from worktidy.git.checkouts import worktrees


def is_repository(path: str) -> bool:
    marker = f"{path}{os.sep}.git"
    if not os.access(marker, os.F_OK):
        return False
    return os.path.lexists(os.path.join(marker, "HEAD")) or worktrees.entry_of(path) is not None


def is_bare_repository(members: Collection[str]) -> bool:
    return "HEAD" in members and "objects" in members and "refs" in members
