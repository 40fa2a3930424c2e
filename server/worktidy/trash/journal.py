"""What one operation took, and its stored form. docs/stored-formats.md describes the format."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from worktidy.core.errors import DamagedFile
from worktidy.core.model import Item, Json, Kind, Litter, Merged, Owner, RegistryEntry, StateRole, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.git.branch_config import Section
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.system import fs

VERSION = 1
SIDE_TRASH = ".worktidy-trash"  # for what is on another file system than the repository


class State(StrEnum):
    TRASHED = "trashed"
    RESTORED = "restored"
    DELETED = "deleted"


@dataclass(frozen=True)
class Move:
    """It is planned before it is made, so the disk alone tells whether it was, and to which place."""

    origin: Path
    places: tuple[Path, ...]


@dataclass
class Record:
    item: Item
    state: State = State.TRASHED
    moves: list[Move] = field(default_factory=list)
    entry: Move | None = None  # git's entry for a worktree
    tip: str | None = None  # of the item's branch
    objects: list[str] = field(default_factory=list)  # all that its pin must hold
    loose_tips: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)  # where its owners land their work
    reflog: str = ""
    config: Section = field(default_factory=list)
    entries: list[RegistryEntry] = field(default_factory=list)
    litter: Litter = field(default_factory=Litter)
    replacement: str | None = None  # the SHA-256 of what was written in the place of its one file
    relocated: bool = False  # its place is among the user's files, not in the trash

    @property
    def ref(self) -> str | None:
        return self.item.branch and f"{HEADS}{self.item.branch}"

    @property
    def all_moves(self) -> list[Move]:
        return [*self.moves, *filter(None, [self.entry])]

    @property
    def trash_places(self) -> list[Path]:
        return [] if self.relocated else [place for move in self.all_moves for place in move.places]


@dataclass
class Operation:
    id: str
    token: str  # repositories that share a folder or a mirror must not share names in it
    time: float
    title: str
    automatic: bool
    git_dir: Path  # where the repository was at the time
    root: Path  # where its main checkout is
    records: list[Record] = field(default_factory=list)
    registry_before: bytes | None = None

    @property
    def name(self) -> str:
        return f"{self.id}-{self.token}"

    @property
    def trashed(self) -> list[Record]:
        return [record for record in self.records if record.state is State.TRASHED]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def encode(operation: Operation, repository: Repository) -> bytes:
    return json.dumps(_Codec(repository.git_dir, operation.root).encode(operation)).encode() + b"\n"


def decode(content: bytes, path: Path, repository: Repository) -> Operation:
    try:
        stored = json.loads(content)
        if stored["version"] != VERSION:
            raise DamagedFile(
                path, f"it has format version {stored['version']}, so it needs a newer worktidy"
            )
        # Under --separate-git-dir, a linked worktree cannot tell where the main checkout is.
        is_root_unknown = repository.bare and stored["root"] != stored["git_dir"]
        root = Path(stored["root"]) if is_root_unknown else repository.root
        operation = _Codec(repository.git_dir, root).decode(stored)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise DamagedFile(path, f"this journal is damaged ({type(error).__name__}: {error})") from None
    own = repository.git_dir / "worktidy"
    for place in (place for record in operation.records for place in record.trash_places):
        is_trash = place.parent in (own, own / "files") or place.parent.name == SIDE_TRASH
        if not is_trash or operation.name not in place.name:
            raise DamagedFile(path, f"this journal is damaged ({place} is not in a trash folder)")
    return operation


class _Codec:
    """Paths inside the repository are stored relative to it, so that the trash survives a move."""

    def __init__(self, git_dir: Path, root: Path) -> None:
        self._bases = {"git:": git_dir, "root:": root}

    def encode(self, operation: Operation) -> Json:
        before = operation.registry_before if operation.trashed else None
        return {
            "version": VERSION,
            "id": operation.id,
            "token": operation.token,
            "time": operation.time,
            "title": operation.title,
            "automatic": operation.automatic,
            "git_dir": str(operation.git_dir),
            "root": str(operation.git_dir if operation.root == self._bases["git:"] else operation.root),
            "registry_before": None if before is None else before.decode("latin-1"),
            "records": [self._record_json(record) for record in operation.records],
        }

    def decode(self, stored: Json) -> Operation:
        before = stored["registry_before"]
        return Operation(
            str(int(stored["id"])),
            bytes.fromhex(stored["token"]).hex(),
            float(stored["time"]),
            str(stored["title"]),
            bool(stored["automatic"]),
            Path(stored["git_dir"]),
            self._bases["root:"],
            [self._record(record) for record in stored["records"]],
            None if before is None else before.encode("latin-1"),
        )

    def _record_json(self, record: Record) -> Json:
        if record.state is not State.TRASHED:  # what only its return would need can be large
            record = replace(record, objects=[], reflog="", config=[])
        return {
            "item": self._item_json(record.item),
            "state": record.state,
            "moves": [self._move_json(move) for move in record.moves],
            "entry": record.entry and self._move_json(record.entry),
            "tip": record.tip,
            "objects": record.objects,
            "loose_tips": record.loose_tips,
            "targets": record.targets,
            "reflog": record.reflog,
            "config": record.config,
            "entries": [[entry.key, entry.fields] for entry in record.entries],
            "litter": [record.litter.untracked, record.litter.modified],
            "replacement": record.replacement,
            "relocated": record.relocated,
        }

    def _record(self, stored: Json) -> Record:
        return Record(
            self._item(stored["item"]),
            State(stored["state"]),
            [self._move(move) for move in stored["moves"]],
            stored["entry"] and self._move(stored["entry"]),
            stored["tip"],
            list(stored["objects"]),
            list(stored["loose_tips"]),
            list(stored["targets"]),
            stored["reflog"],
            [(variable, value) for variable, value in stored["config"]],
            [RegistryEntry(key, fields) for key, fields in stored["entries"]],
            Litter(*map(tuple, stored["litter"])),
            stored["replacement"],
            stored["relocated"],
        )

    def _item_json(self, item: Item) -> Json:
        landing = item.merged
        return {
            "id": item.id,
            "kind": item.kind,
            "name": item.name,
            "verdict": item.verdict,
            "reasons": [[reason.code, reason.message] for reason in item.reasons],
            "work": [[reason.code, reason.message] for reason in item.work],
            "path": item.path and self._spell(item.path),
            "branch": item.branch,
            "owner": item.owner and [item.owner.tool, item.owner.unit],
            "landing": landing and [landing.target, landing.commit, landing.by_ancestry],
            "touched": item.touched,
            "gone": item.gone,
            "files": [self._spell(file) for file in item.files],
            "role": item.role,
        }

    def _item(self, stored: Json) -> Item:
        return Item(
            stored["id"],
            Kind(stored["kind"]),
            stored["name"],
            Verdict(stored["verdict"]),
            tuple(Reason(Why(code), said) for code, said in stored["reasons"]),
            stored["path"] and self._path(stored["path"]),
            stored["branch"],
            stored["owner"] and Owner(*stored["owner"]),
            work=tuple(Reason(Why(code), said) for code, said in stored["work"]),
            merged=stored["landing"] and Merged(*stored["landing"]),
            touched=stored["touched"],
            gone=stored["gone"],
            files=tuple(map(self._path, stored["files"])),
            role=stored["role"] and StateRole(stored["role"]),
        )

    def _move_json(self, move: Move) -> Json:
        return {"origin": self._spell(move.origin), "places": [self._spell(place) for place in move.places]}

    def _move(self, stored: Any) -> Move:
        return Move(self._path(stored["origin"]), tuple(map(self._path, stored["places"])))

    def _spell(self, path: Path) -> str:
        for prefix, base in self._bases.items():
            if fs.inside(path, base):
                return prefix + path.relative_to(base).as_posix()
        return str(path)

    def _path(self, spelled: str) -> Path:
        for prefix, base in self._bases.items():
            if spelled.startswith(prefix):
                return base / spelled.removeprefix(prefix)
        return Path(spelled)
