"""The steps of a `start`, and the squash of a `close`. They happen whole or not at all."""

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
