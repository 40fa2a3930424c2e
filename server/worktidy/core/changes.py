"""The steps of a `start`, and the squash of a `close`. They happen whole or not at all.

Their journal is {"version": 3, "changes": [...], "sha256": ...}, with each class's fields and its name as
`type`. It is written before the first change and deleted after the last. A killed `start` is rolled back,
unless someone has begun to work in its worktree. A base branch is left as it was or fully merged, and a
second `close` does the rest.
"""

from pathlib import Path

from worktidy.core.value import Value


class MakeFolder(Value):
    """It fails if the folder exists, so it can serve as a lock."""

    path: Path


class Rename(Value):
    source: Path
    destination: Path


class WriteFile(Value):
    path: Path
    content: bytes
    before: bytes | None = None  # filled in when it is journalled


class CreateWorktree(Value):
    path: Path
    branch: str
    base: str
    commit: str


class AdvanceBranch(Value):
    """Move a branch to a new commit, and the files of the checkout that it is in."""

    branch: str
    old: str
    new: str
    subject: str
    checkout: Path | None
    entry: Path | None
    absent: tuple[str, ...]  # tracked files that the user had deleted there


Change = MakeFolder | Rename | WriteFile | CreateWorktree | AdvanceBranch
