"""The types that every layer shares: what agent tools record, and what users are shown."""

from collections.abc import Callable, Mapping
from dataclasses import field
from enum import StrEnum
from pathlib import Path
from typing import Any

from worktidy.core.errors import DamagedFile
from worktidy.core.hints import Hint
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value

Json = dict[str, Any]


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


class PullRequest(Value):
    number: int
    state: PullState
    title: str  # someone else's text
    url: str
    base: str
    head: str
    merged_as: str | None = None  # this commit may not have been fetched
    tip: str | None = None  # the local commit that its head is, or contains
    is_proof: bool = False  # it merged `tip` into a long-lived branch

    @property
    def is_open(self) -> bool:
        return self.state is PullState.OPEN

    @property
    def reason(self) -> Reason:
        is_elsewhere = self.state is PullState.MERGED and not self.is_proof
        state = f"merged into {self.base}, which does not last" if is_elsewhere else self.state
        said = f"pull request #{self.number} ({state})" + (f": {self.title}" if self.title else "")
        return Reason(Why.OPEN_PULL_REQUEST if self.is_open else Why.PULL_REQUEST, said)


class Kind(StrEnum):
    WORKTREE = "worktree"
    BRANCH = "branch"
    FOLDER = "folder"
    STATE = "state"

    @property
    def is_checkout(self) -> bool:
        return self in (Kind.WORKTREE, Kind.FOLDER)


class Verdict(StrEnum):
    PROTECTED = "protected"
    IN_USE = "in-use"
    ACTIVE = "active"
    HAS_WORK = "has-work"
    SAFE = "safe"


class Owner(Value):
    """The agent tool, and its unit of work, that an item belongs to."""

    tool: str
    unit: str


class Anchor(Value):
    """The line of a text file, counted from 1, at which an item is shown. It is never in a database."""

    path: Path
    line: int = 1


class Problem(Value):
    """Something that could not be read."""

    path: Path
    message: str
    line: int | None = None
    column: int | None = None
    hint: Hint | None = None

    @classmethod
    def from_error(cls, error: DamagedFile, hint: Hint | None = None) -> "Problem":
        return cls(error.path, error.cause, error.line, error.column, hint or next(iter(error.hints), None))

    @property
    def hints(self) -> tuple[Hint, ...]:
        return (self.hint,) if self.hint else ()


class UnitStatus(StrEnum):
    FINISHED = "finished"
    FAILED = "failed"  # counts as finished only with --failed
    UNFINISHED = "unfinished"
    SILENT = "silent"  # the tool does not say: a merge or idleness decides


class Litter(Value):
    """Runtime files that are not work, as globs relative to the worktree. `*` also matches `/`."""

    untracked: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    by_repository: tuple[str, ...] = ()  # from the repository: not work for a verdict, but never destroyed


class Unit(Value):
    """An agent tool's unit of work: a phase, task, plan, cycle or session."""

    owner: Owner
    label: str  # "phase 3", "task TASK-007"
    stage: UnitStatus
    note: str = ""  # a clause that explains the stage: "task TASK-007 is running"
    anchor: Anchor | None = None
    executor_pid: int | None = None  # 0 where there should be an executor and none is recorded
    target_branch: str | None = None  # where its work is merged, besides the repository's target
    litter: Litter = Litter()
    by_location: bool = False  # owned by place and naming alone: never removed automatically
    gives_no_sign_of_life: bool = False  # needs quiet minutes before it counts as finished
    cleans_up_when_finished: bool = False  # the tool's own config asks for it
    noun: str = "session"  # what its tool calls it
    is_group: bool = False  # it has several pieces of work, which share its state files
    is_closable: bool = False  # its worktrees are meant to end in a `close`
    title: str | None = None  # of the session, task or plan: someone else's text


class RegistryEntry(Value):
    key: str  # the unit as the file spells it
    fields: Mapping[str, Any]  # the whole entry, unknown fields too

    def __hash__(self) -> int:
        return hash((self.key, frozenset(value for value in self.fields.values() if isinstance(value, str))))


class Registered(Value):
    """What a registry entry says."""

    unit: str
    worktree: Path | None  # None for the main checkout
    branch: str | None
    created_at: object
    line: int
    entry: RegistryEntry


class Claim(Value):
    """A record's statement that a unit owns a worktree, a branch, or both. Either may be gone."""

    owner: Owner
    worktree: Path | None = None  # absolute, with the symlinks among its parents resolved
    branch: str | None = None  # without refs/heads/
    anchor: Anchor | None = None
    entry: RegistryEntry | None = None  # dropped once the worktree and the branch are both gone
    litter: Litter = Litter()  # in this worktree alone, besides its unit's


class AgentActivity(Value):
    """An agent's recorded activity on a worktree or a branch, whoever owns that."""

    subject: Path | str
    in_use_reason: Reason | None = None  # why it is in use
    pid: int | None = None  # it is in use only while this process runs
    active_at: float = 0
    title: str | None = None  # someone else's text
    remark: Reason | None = None
    started: str = ""  # when that process began, as the record has it


class Conversation(Value):
    """How the latest agent session in a worktree began and ended. The texts are someone else's."""

    app: str  # "Claude Code" or "Codex"
    first_prompt: str
    last_words: str
    resume: str | None  # a shell command
    time: float  # of its last activity


class StateRole(StrEnum):
    """When state files may be removed. The values are public."""

    FOLLOWS_UNIT = "follows-unit"  # with the last of its unit's worktrees and branches
    STALE = "stale"  # at any time, since its unit is done or gone
    ON_REQUEST = "cycle"  # only when state is asked for
    OPT_IN = "memory"  # only when, besides, it is asked for in particular

    @property
    def needs_request(self) -> bool:
        return self in (StateRole.ON_REQUEST, StateRole.OPT_IN)


class StateFiles(Value):
    """A group of an agent tool's own files or folders, which are removed together."""

    owner: Owner
    key: str  # tells it from the unit's other groups, and stays the same from scan to scan
    label: str  # "merge signals of phase 3"
    role: StateRole
    paths: tuple[Path, ...] = ()  # they exist, and their parents resolve inside the tool's folder
    anchor: Anchor | None = None


class FileMove(StateFiles, kw_only=True):
    """A state file that is to be moved to `destination`, among the user's files."""

    destination: Path


class FileRewrite(StateFiles, kw_only=True):
    """A state file that is to get new content. The trash keeps the old file as work."""

    content: bytes
    loss: str  # what the old file may hold that the new one does not


class EntryDrop(StateFiles, kw_only=True):
    """A registry entry that is to be removed."""

    entry: RegistryEntry


class Records(Value):
    """All that an agent tool has recorded. Each claim and state group has its unit here."""

    units: tuple[Unit, ...] = ()
    claims: tuple[Claim, ...] = ()
    state: tuple[StateFiles, ...] = ()
    problems: tuple[Problem, ...] = ()
    sources: tuple[Path, ...] = ()  # files and folders, present or not, whose change outdates this
    activities: tuple[AgentActivity, ...] = ()


class Checkout(Value):
    """What an agent tool may know of a linked worktree, or of a folder that git has forgotten."""

    path: Path
    branch: str | None
    entry: Path | None  # .git/worktrees/<id>; None for a forgotten folder
    lock_reason: str | None = None
    former_names: tuple[str, ...] = ()  # of its branch, before that was renamed
    visited: tuple[str, ...] = ()  # the branches and commits that it was switched from or to
    created: tuple[str, ...] = ()  # the branches that were made in it, as by `git switch -c`

    @property
    def branch_names(self) -> tuple[str, ...]:
        return (self.branch, *self.former_names) if self.branch else ()


class FormerWorktree(Value):
    """A worktree that an earlier cleanup removed, and the branch that it was on."""

    owner: Owner
    branch: str
    tip: str
    removed_at: float


class RepositoryLayout(Value):
    """The repository's checkouts and branches, which an agent tool matches its records against."""

    root: Path
    checkouts: tuple[Checkout, ...]
    branches: frozenset[str] = frozenset()
    # Whether git tracks this relative path in that checkout
    tracks: Callable[[Path, str], bool] = lambda checkout, name: False
    renamed: Mapping[str, str] = field(default_factory=dict)  # from a branch's former name to today's
    caller: Path | None = None  # the folder that worktidy was called from
    branch_as_listed: Callable[[str], str] = str  # a record may spell it in another case

    @property
    def has_worktrees_or_branches(self) -> bool:
        """Return whether there is more than the main checkout and one branch."""
        return bool(self.checkouts) or len(self.branches) > 1


class Merged(Value):
    target: str  # "main" or "origin/main"
    commit: str
    by_ancestry: bool


class LeftoverProcess(Value):
    """A process that an agent which has ended left running in a finished worktree."""

    pid: int
    started: str  # tells it from a later process with its pid
    name: str  # of its program or script
    command: str
    path: Path  # of its worktree
    folder: Path  # where that worktree's files are, which may be in the trash
    is_server: bool = field(default=False, compare=False)  # it listens on a port

    @property
    def label(self) -> str:
        return f"{self.name} (pid {self.pid})"


class Item(Value):
    """One thing that could be cleaned up, with its verdict."""

    id: str
    kind: Kind
    name: str  # a short name for people
    verdict: Verdict
    reasons: tuple[Reason, ...]
    path: Path | None = None
    branch: str | None = None
    owner: Owner | None = None
    anchor: Anchor | None = None
    hint: Hint | None = None
    work: tuple[Reason, ...] = ()  # what exists only here, whatever the verdict
    merged: Merged | None = None
    touched: float | None = None
    size: int | None = None
    gone: bool = False  # only git's entry or a registry entry is left
    files: tuple[Path, ...] = ()  # of a state item
    role: StateRole | None = None  # of a state item
    title: str | None = None  # what it was for, where that is known
    pull_request: PullRequest | None = None
    processes: tuple[LeftoverProcess, ...] = ()
    has_fresh_work: bool = False  # it was touched in the last day, so it is archived only by name

    def has(self, *codes: Why) -> bool:
        return any(reason.code in codes for reason in self.reasons)

    @property
    def is_cleanable(self) -> bool:
        return self.verdict in (Verdict.SAFE, Verdict.HAS_WORK)

    @property
    def is_always_there(self) -> bool:
        """Whether lists leave it out: it is the main checkout, or a trunk branch that no record names."""
        is_trunk = self.kind is Kind.BRANCH and self.has(Why.TARGET_BRANCH, Why.DEFAULT_BRANCH)
        return self.has(Why.MAIN_CHECKOUT) or (is_trunk and self.owner is None)

    @property
    def is_held_back(self) -> bool:
        """Return whether the item stays only because another one does."""
        return self.has(Why.CHECKED_OUT, Why.WAITING)

    @property
    def needs_request(self) -> bool:
        return self.role is not None and self.role.needs_request


class Control(Value):
    """Callbacks by which a front end follows long work, and stops it between items, from any thread."""

    progress: Callable[[str, int, int], None] = lambda message, done, total: None
    cancelled: Callable[[], bool] = lambda: False
