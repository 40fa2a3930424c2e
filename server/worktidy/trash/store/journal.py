"""What one operation took, as the journal records it.

`codec` stores an Operation as one JSON object in ASCII, with these classes' fields, a `version`, and a `type`
in each record. The last key, `sha256`, holds the checksum of all the bytes before its comma.

A path is `git:` or `root:` plus a path inside that folder, or else absolute. Bytes are read
as Latin-1, and a byte of a name that is not UTF-8 is a lone surrogate. A reason is [code, message], an owner
[tool, unit], `merged` [target, commit, by ancestry], a registry entry [phase, entry], and `litter`
[untracked, modified, the repository's own]. Times are seconds since 1970; expiry counts from the operation's.

Records are in the order of removal, and one with any `work` never expires. A deleted record keeps its packs
for 90 days. A journal of only deleted items is dropped after that, unless it is the newest.
"""

import hashlib
from dataclasses import field, fields, replace
from enum import StrEnum
from pathlib import Path

from worktidy.core import model
from worktidy.core.model import Item, Kind, Litter, PullRequest, RegistryEntry, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.git.refs import HEADS

SIDE_TRASH = ".worktidy-trash"  # for what is on another file system than the repository
HIDDEN = "node_modules"  # in either trash, the folder for what test runners must not find; see `recording`


class State(StrEnum):
    TRASHED = "trashed"
    RESTORED = "restored"
    DELETED = "deleted"


class Move(Value):
    """A planned rename to one of some places. The disk alone tells whether it was made, and to which."""

    origin: Path
    places: tuple[Path, ...]

    @property
    def link_folders(self) -> list[Path]:
        """For each hidden place, the folder with hard links to the files that lie there."""
        hidden = (place for place in self.places if place.parent.name == HIDDEN)
        return [place.parent.with_name(f"{place.name}-work") for place in hidden]


class RecordedItem(Value):
    """An item as it was at its removal. It copies `Item`, so that `Item` can change and the format not."""

    id: str
    kind: Kind
    name: str
    verdict: Verdict
    reasons: tuple[Reason, ...]
    work: tuple[Reason, ...]
    path: Path | None
    branch: str | None
    owner: model.Owner | None
    merged: model.Merged | None
    touched: float | None
    gone: bool
    files: tuple[Path, ...]
    role: model.StateRole | None
    title: str | None = None
    pull_request: PullRequest | None = None

    @classmethod
    def of(cls, item: Item) -> "RecordedItem":
        return cls(**{each.name: getattr(item, each.name) for each in fields(cls)})

    def shown(self) -> Item:
        return Item(**vars(self))


class Part(Value):
    """What goes into one pack: a file or folder, git's entry for a worktree, or both."""

    files: Move | None
    entry: Move | None = None

    @property
    def moves(self) -> list[Move]:
        return list(filter(None, (self.files, self.entry)))


class Packed(Value):
    sha256: str
    place: int  # the one of its move's places that it was packed from
    dropped: tuple[tuple[str, str | None], ...]  # folders, each with the command that makes it again


class SavedDependencies(Value):
    """What was saved from folders of dependencies whose other files were dropped.

    Such a folder would come back broken, so these files have a pack of their own, which an undo leaves alone.
    """

    folders: tuple[str, ...]
    work: tuple[str, ...]  # the first of the files that a person changed or added; then it never expires


class Borrowed(Value):
    """A tracked file that was dropped to make room on a full disk. An undo writes it back from git."""

    name: str
    blob: str
    mode: int
    mtime_ns: int


class Record(Value, kw_only=True, frozen=False):
    item: RecordedItem
    state: State = State.TRASHED
    moves: list[Move] = field(default_factory=list)
    entries: list[RegistryEntry] = field(default_factory=list)
    objects: list[str] = field(default_factory=list)  # all that the object pack must keep for it
    # One for each part, or none. Once there are packs, whatever is still at its places is garbage.
    packs: list[Packed] = field(default_factory=list)
    dependencies: SavedDependencies | None = None  # it stays when the item is restored or deleted
    archived: bool = False
    merged_by: list[PullRequest] = field(default_factory=list)  # so that expiry need not ask the server

    @property
    def id(self) -> str:
        return self.item.id

    @property
    def has_saved_files(self) -> bool:
        """Whether a pack holds files of it, which `trash get` reads even if it cannot be restored."""
        return bool(self.packs or self.dependencies)

    @property
    def has_edited_dependencies(self) -> bool:
        return bool(self.dependencies and self.dependencies.work)

    @property
    def all_moves(self) -> list[Move]:
        return self.moves

    @property
    def parts(self) -> list[Part]:
        return [Part(move) for move in self.moves]

    @property
    def link_folders(self) -> list[Path]:
        return [folder for part in self.parts if part.files for folder in part.files.link_folders]

    @property
    def trash_places(self) -> list[Path]:
        return [*(place for move in self.all_moves for place in move.places), *self.link_folders]

    def mark_as_work(self, work: tuple[Reason, ...]) -> None:
        """Record that it has turned out to hold work, so that it never expires."""
        # This reason marks a tool's folder, so it stays.
        kind = [each for each in self.item.reasons if each.code is Why.REBUILDABLE]
        self.item = replace(self.item, verdict=Verdict.HAS_WORK, reasons=(*work, *kind), work=work)


class WorktreeRecord(Record, kw_only=True, frozen=False):
    """A worktree and git's entry for it. It has no move if its folder was gone already."""

    entry: Move
    tip: str | None = None  # of its branch
    loose_tips: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)  # where its owners merge their work
    litter: Litter = field(default_factory=Litter)
    sharers: list[Path] = field(default_factory=list)  # other checkouts that had its branch
    new_branches: dict[str, str] = field(default_factory=dict)  # refs for an archive's detached commits
    borrowed: list[Borrowed] = field(default_factory=list)

    @property
    def ref(self) -> str | None:
        return self.item.branch and f"{HEADS}{self.item.branch}"

    @property
    def all_moves(self) -> list[Move]:
        return [*self.moves, self.entry]

    @property
    def parts(self) -> list[Part]:
        return [Part(next(iter(self.moves), None), self.entry)]


class BranchRecord(Record, kw_only=True, frozen=False):
    tip: str
    targets: list[str] = field(default_factory=list)
    reflog: str = ""
    config: list[tuple[str, str]] = field(default_factory=list)

    @property
    def ref(self) -> str:
        return f"{HEADS}{self.item.branch}"


class FilesRecord(Record, kw_only=True, frozen=False):
    """A folder that git has forgotten, or state files."""


class ToolFolderRecord(Record, kw_only=True, frozen=False):
    """A folder that a tool kept for a worktree, outside it."""

    tool: str
    worktree: Path


class MoveRecord(Record, kw_only=True, frozen=False):
    """A file that was moved to another place among the user's files, from where it is never deleted."""

    @property
    def parts(self) -> list[Part]:
        return []

    @property
    def trash_places(self) -> list[Path]:
        return []


class RewriteRecord(Record, kw_only=True, frozen=False):
    replacement: str  # the SHA-256 of what was written in the place of its one file


class EntryRecord(Record, kw_only=True, frozen=False):
    """Only a registry entry was dropped."""


class Operation(Value, frozen=False):
    id: str
    token: str  # repositories that share a folder must not share names in it
    time: float
    title: str
    automatic: bool
    git_dir: Path  # where the repository was at the time
    root: Path  # where its main checkout is
    records: list[Record] = field(default_factory=list)
    registry_before: bytes | None = None
    is_slim: bool = False  # it holds what was saved from worktrees that are still in place
    only: list[str] = field(default_factory=list)  # the ids that an undo under way is limited to
    agent: str | None = None  # the agent that asked for it, by the name that it gave

    @property
    def name(self) -> str:
        return f"{self.id}-{self.token}"

    @property
    def trashed(self) -> list[Record]:
        return [record for record in self.records if record.state is State.TRASHED]

    def record(self, identity: str) -> Record:
        return next(record for record in self.records if record.id == identity)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
