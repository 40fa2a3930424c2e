"""What each use case gives back, for every front end to show."""

from collections.abc import Generator, Mapping
from dataclasses import field
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from worktidy.core.facts import FileKind
from worktidy.core.hints import Note
from worktidy.core.model import Conversation, Item, LeftoverProcess, Owner, Problem, Registered, Unit
from worktidy.core.reasons import Reason
from worktidy.core.value import Value

R = TypeVar("R")


class Result(Value):
    """The base of what a request ends in."""


class UnattendedCleanup(Value):
    """What a hook or a nightly job did."""

    time: float
    operation: str | None  # None if nothing of it is in the trash
    removed: tuple[Item, ...]
    archived: tuple[Item, ...]
    freed: int | None
    failed: int  # how many items


class Inventory(Result):
    root: Path
    target: str | None
    items: tuple[Item, ...]
    units: tuple[Unit, ...]
    problems: tuple[Problem, ...]
    registrable: Mapping[str, Unit] = field(default_factory=dict)  # by id, the unit that could register it
    freeable: int | None = None  # what a cleanup that frees space would give back, if that was asked
    of_strays: bool = False  # its root is no repository of the user's
    last_unattended: UnattendedCleanup | None = None
    processes: tuple[LeftoverProcess, ...] = ()  # of its items, and of worktrees that were removed earlier


class DroppedFolder(Value):
    """A tool's output that an undo does not bring back."""

    item: str  # the name of its worktree
    folder: str
    path: Path
    remake: str | None  # None for a cache that refills itself


class Report(Result, kw_only=True):
    """What a command would do to some items, or did."""

    kept: tuple[Item, ...] = ()
    failed: tuple[Item, ...] = ()
    operation: str | None = None
    dry_run: bool = False
    named_kept: bool = False
    cancelled: bool = False
    notes: tuple[Note, ...] = ()
    dropped: tuple[DroppedFolder, ...] = ()


class Outcome(Report, kw_only=True):
    freed: int | None = None  # None unless space was to be freed
    held: int | None = None
    removed: tuple[Item, ...] = ()
    stopped: tuple[LeftoverProcess, ...] = ()
    problems: tuple[Problem, ...] = ()
    subject: str | None = None  # "phase 3"
    passed_over: tuple[Item, ...] = ()  # it stays too: no agent tool owns it, or it is an archive's branch
    left_to_git: tuple[Note, ...] = ()  # stashes and merged remote branches, which are never touched

    @property
    def has_something_to_undo(self) -> bool:
        """Whether it changed anything but tools' folders, which an undo does not bring back."""
        dropped = {each.path for each in self.dropped}
        only_dropped = bool(self.removed) and all(item.path in dropped for item in self.removed)
        return bool(self.operation) and not only_dropped


class Unregistered(Outcome):
    """What is `removed` are registry entries."""


class Repaired(Outcome):
    """What is `removed` is the damaged registry, which has been written anew."""


class Squashing(Value):
    commits: int
    message: str
    commit: str | None = None  # once it is made


class Closed(Outcome, kw_only=True):
    """With conflicts, a close does nothing."""

    name: str  # of the plan, worktree or branch
    argument: str  # what names it in a command
    worktree: Path | None
    base: str | None
    branch: str | None
    has_commits: bool
    wants_merge: bool
    merged_into: str | None  # the base branch or its remote-tracking branch, if it has the work already
    squash: Squashing | None = None
    conflicts: tuple[str, ...] = ()
    is_resolving: bool = False  # the conflicts now show in the worktree's files


class UndoOutcome(Report, kw_only=True):
    """What is `kept` is still in the trash, because something newer is in the way."""

    restored: tuple[Item, ...] = ()


class DiskOutcome(Report, kw_only=True):
    """What would be deleted for good, or was."""

    removed: tuple[Item, ...] = ()
    freed: int = 0
    held: int = 0  # what the trash still holds


class Slimmed(DiskOutcome):
    """What is `removed` has given its space back, and can still be undone."""


class Started(Result):
    path: Path
    branch: str
    base: str
    owner: Owner | None
    plan: Path | None = None  # the file that says what to do there
    notes: tuple[Note, ...] = ()


class TrashedItem(Value):
    item: Item
    state: str  # "trashed", "restored" or "deleted"
    packed: bool = False
    archived: bool = False
    expires: float | None = None  # when it can no longer be restored; None for never
    kept_until: float | None = None  # of a deleted one, when its incidental files go
    remains: tuple[Path, ...] = ()  # what could not be deleted
    has_saved_files: bool = False  # of a restored or deleted one: `trash get` still reads some
    commits_until: float | None = None  # of a deleted one, when its commits go

    @property
    def holds_space(self) -> bool:
        return self.state == "trashed" or self.has_saved_files


class PastOperation(Value):
    id: str
    title: str
    time: float
    automatic: bool
    held: int | None
    items: tuple[TrashedItem, ...]
    agent: str | None = None


class UnreadableOperation(Value):
    """An operation whose journal is damaged or missing, and whose files are still in the trash."""

    id: str
    problem: Problem
    held: int | None


class TrashListing(Result):
    operations: tuple[PastOperation, ...]
    problems: tuple[Problem, ...] = ()
    unreadable: tuple[UnreadableOperation, ...] = ()  # each is among the problems too


class KeptFile(Value):
    name: str  # ".git/NAME" for one of git's entry
    kind: FileKind | None  # None for one of git's entry
    size: int
    from_git: bool = False


class TrashContents(Result):
    operation: str
    subject: TrashedItem
    files: tuple[KeptFile, ...]
    dropped: tuple[DroppedFolder, ...]
    pack: Path | None
    commit: str | None


class FileContent(Result):
    name: str
    pieces: Generator[bytes, None, None]  # of any size; close it if it is not read to its end


class RegistryListing(Result):
    path: Path
    entries: tuple[Registered, ...]


class Registration(Result):
    entry: Registered
    is_new: bool


class BatchResult(Result):
    """The results of a batch, by repository. An item's id is unique only within its repository."""

    by_repository: Mapping[Path, Result]
    problems: tuple[Problem, ...] = ()
    strays_root: Path | None = None  # the key of the strays' result, which stands for no repository
    notes: tuple[Note, ...] = ()
    cancelled: bool = False
    is_single: bool = False  # the user asked about one repository, so it need not be named

    @property
    def unwrapped(self) -> Result:
        """The one repository's own result if the user asked about no other, and otherwise the whole batch."""
        return next(iter(self.by_repository.values())) if self.is_single else self

    def all_of(self, kind: type[R]) -> dict[Path, R]:
        """Return the results of one class, by repository."""
        return {root: each for root, each in self.by_repository.items() if isinstance(each, kind)}

    @property
    def repositories(self) -> list[Result]:
        return [each for root, each in self.by_repository.items() if root != self.strays_root]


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
    conversation: Conversation | None = None  # never passed to another agent
    files: tuple[FileAtRisk, ...]
    diff: str | None = None
    gaps: tuple[str, ...]  # a clause for each thing that could not be read, or that the diff leaves out
    has_unread_files: bool = False
