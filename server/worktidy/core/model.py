"""The vocabulary that every layer shares: what harnesses record, and what users are shown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from worktidy.core.errors import DamagedFile
from worktidy.core.hints import Hint
from worktidy.core.reasons import Reason

Json = dict[str, Any]


class Kind(StrEnum):
    WORKTREE = "worktree"
    BRANCH = "branch"
    FOLDER = "folder"
    STATE = "state"


class Verdict(StrEnum):
    PROTECTED = "protected"
    IN_USE = "in-use"
    ACTIVE = "active"
    HAS_WORK = "has-work"
    SAFE = "safe"


@dataclass(frozen=True)
class Owner:
    tool: str
    unit: str


@dataclass(frozen=True)
class Anchor:
    """A line, counted from 1, of a real text file: never a folder or a database."""

    path: Path
    line: int = 1


@dataclass(frozen=True)
class Problem:
    """Something that could not be read."""

    path: Path
    message: str
    line: int | None = None
    column: int | None = None

    @classmethod
    def of(cls, error: DamagedFile) -> "Problem":
        return cls(error.path, error.cause, error.line, error.column)


class Stage(StrEnum):
    FINISHED = "finished"
    FAILED = "failed"  # counts as finished only with --failed
    UNFINISHED = "unfinished"
    SILENT = "silent"  # the harness does not say: landing or idleness decides


@dataclass(frozen=True)
class Litter:
    """Runtime files that are not work, as globs relative to the worktree. `*` also matches `/`."""

    untracked: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    by_repository: tuple[str, ...] = ()  # these quieten a verdict, but are work when space is freed


@dataclass(frozen=True)
class Unit:
    """A phase, task, plan, cycle or session."""

    owner: Owner
    label: str  # "phase 3", "task TASK-007"
    stage: Stage
    note: str = ""  # a clause that explains the stage: "task TASK-007 is running"
    anchor: Anchor | None = None
    executor_pid: int | None = None  # 0 where there should be an executor and none is recorded
    target_branch: str | None = None  # where its work lands, besides the repository's target
    litter: Litter = Litter()
    by_location: bool = False  # owned by place and naming alone: never removed automatically
    gives_no_sign_of_life: bool = False  # needs quiet minutes before it counts as finished
    cleans_up_when_finished: bool = False  # the harness's own config asks for it


@dataclass(frozen=True)
class RegistryEntry:
    key: str  # the phase as the file spells it
    fields: Mapping[str, Any] = field(hash=False)  # the whole entry, unknown fields too


@dataclass(frozen=True)
class Claim:
    """A record's word that a unit owns a worktree, a branch, or both. Either may be gone."""

    owner: Owner
    worktree: Path | None = None  # absolute, with the symlinks among its parents resolved
    branch: str | None = None  # without refs/heads/
    anchor: Anchor | None = None
    entry: RegistryEntry | None = None  # dropped once the worktree and the branch are both gone


class StateRole(StrEnum):
    FOLLOWS_UNIT = "follows-unit"  # goes when all of its unit's worktrees and branches go
    STALE = "stale"  # its unit is done or gone
    CYCLE = "cycle"  # goes only with `cleanup --state`
    MEMORY = "memory"  # goes only with `cleanup --state --memory`


@dataclass(frozen=True)
class StateFiles:
    """A harness's own files or folders, which go together."""

    owner: Owner
    key: str  # tells it from the unit's other groups, and stays the same from scan to scan
    label: str  # "merge signals of phase 3"
    role: StateRole
    paths: tuple[Path, ...] = ()  # they exist, and their parents resolve inside the harness's folder
    anchor: Anchor | None = None
    entries: tuple[RegistryEntry, ...] = ()
    destination: Path | None = None  # the one path moves here, not to the trash
    replacement: bytes | None = None  # written in place of the one path
    holds: str | None = None  # a clause, if it holds work: then it needs force, and never expires


@dataclass(frozen=True)
class Records:
    """All that a harness has recorded. Each claim and state group has its unit here."""

    units: tuple[Unit, ...] = ()
    claims: tuple[Claim, ...] = ()
    state: tuple[StateFiles, ...] = ()
    problems: tuple[Problem, ...] = ()
    sources: tuple[Path, ...] = ()  # files and folders, present or not, whose change outdates this


@dataclass(frozen=True)
class Checkout:
    """What a harness may know of a linked worktree, or of a folder that git has forgotten."""

    path: Path
    branch: str | None
    entry: Path | None  # .git/worktrees/<id>; None for a forgotten folder
    lock_reason: str | None = None


@dataclass(frozen=True)
class Layout:
    """What a harness matches its records against."""

    root: Path
    checkouts: tuple[Checkout, ...]
    branches: frozenset[str]
    tracks: Callable[[Path, str], bool]  # whether git tracks this relative path in that checkout


@dataclass(frozen=True)
class Merged:
    target: str  # "main" or "origin/main"
    commit: str
    by_ancestry: bool


@dataclass(frozen=True)
class Item:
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


@dataclass(frozen=True)
class Inventory:
    root: Path
    target: str | None
    items: tuple[Item, ...]
    units: tuple[Unit, ...]
    problems: tuple[Problem, ...]


@dataclass(frozen=True)
class Selection:
    """What a cleanup asks for. With nothing named, it asks for every owned item."""

    phase: str | None = None
    task: str | None = None
    owner: Owner | None = None  # any harness's unit, named
    ids: tuple[str, ...] = ()  # named items; a worktree brings its branch
    only: frozenset[str] | None = None  # narrows the rest to these ids, and names nothing
    keep_branches: bool = False
    failed: bool = False
    unowned: bool = False
    state: bool = False
    memory: bool = False
    force: bool = False
    even_if_in_use: bool = False
    spare_caller: bool = False  # the calling shell or agent does not make a worktree in-use
    automatic: bool = False  # nobody asked: skips what was restored or is owned by location only
    lookalikes: frozenset[str] = frozenset()  # ids of branches that are only named like the phase's

    @property
    def names_something(self) -> bool:
        return bool(self.phase is not None or self.task is not None or self.owner or self.ids or self.state)


@dataclass(frozen=True)
class Outcome:
    """What a plan would do, or did."""

    removed: tuple[Item, ...] = ()
    kept: tuple[Item, ...] = ()
    failed: tuple[Item, ...] = ()
    operation: str | None = None
    dry_run: bool = False
    named_kept: bool = False
    cancelled: bool = False
    notes: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class UndoOutcome:
    operation: str | None = None
    restored: tuple[Item, ...] = ()
    kept: tuple[Item, ...] = ()  # still in the trash, because something newer is in the way
    failed: tuple[Item, ...] = ()
    notes: tuple[str, ...] = ()
    cancelled: bool = False


@dataclass(frozen=True)
class DiskOutcome:
    """What would be deleted for good, or was."""

    removed: tuple[Item, ...] = ()
    kept: tuple[Item, ...] = ()
    failed: tuple[Item, ...] = ()
    freed: int = 0
    held: int = 0  # what the trash still holds for undo
    dry_run: bool = False
    named_kept: bool = False
    cancelled: bool = False


@dataclass(frozen=True)
class Control:
    """How a front end follows long work, and stops it between items. Called from any thread."""

    progress: Callable[[str, int, int], None] = lambda message, done, total: None
    cancelled: Callable[[], bool] = lambda: False
