"""All that `show` tells of one piece of work. Only that command loads it."""

from enum import StrEnum
from pathlib import Path

from worktidy.core.model import Item, Unit
from worktidy.core.reasons import Reason
from worktidy.core.results import Result
from worktidy.core.value import Value


class FileState(StrEnum):
    """How a file at risk stands with git. The values are public."""

    STAGED = "staged"
    MODIFIED = "modified"
    DELETED = "deleted"
    HIDDEN_EDIT = "hidden-edit"
    UNTRACKED = "untracked"
    IGNORED = "ignored"
    NESTED = "nested"  # in a submodule, or in another repository inside it
    FORGOTTEN = "forgotten"  # in a folder that git no longer knows
    STATE = "state"


class FileAtRisk(Value):
    name: str  # relative to the checkout, with "/". A nested repository's git folder is one, and ends in "/"
    state: FileState
    size: int | None  # None if it is not on the disk


class OwnCommit(Value):
    id: str
    subject: str
    author: str
    time: float
    is_loose: bool = False  # no branch, tag or remote contains it


class FileStat(Value):
    name: str
    added: int | None  # lines; None for a binary file
    removed: int | None


class Stash(Value):
    name: str  # "stash@{0}"
    commit: str
    parent: str
    message: str
    time: float


class CheckTopic(StrEnum):
    """What a check is about. The values are public."""

    PROTECTION = "protection"
    USE = "use"
    FINISHED = "finished"
    COMMITS = "commits"
    EDITS = "edits"
    NEW_FILES = "new-files"
    NESTED = "nested-repositories"
    PAUSED = "paused-operation"
    OTHER_WORK = "other-work"


class Check(Value):
    topic: CheckTopic
    passed: bool | None  # None if it could not be made
    reasons: tuple[Reason, ...] = ()


class Details(Result, kw_only=True):
    root: Path
    time: float
    item: Item
    branch: Item | None = None  # that of the worktree, where the two go together
    units: tuple[Unit, ...]
    checks: tuple[Check, ...]
    remarks: tuple[Reason, ...] = ()
    commits: tuple[OwnCommit, ...] = ()
    diffstat: tuple[FileStat, ...] = ()
    pushed_to: tuple[str, ...] | None = None  # the remote branches that hold its tip, if it has one
    stashes: tuple[Stash, ...] = ()
    files: tuple[FileAtRisk, ...]
    diff: str | None
    gaps: tuple[str, ...]  # a clause for each thing that could not be read, or that the diff leaves out
    has_unread_files: bool = False
