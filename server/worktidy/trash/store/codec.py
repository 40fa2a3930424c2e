"""Journals as they are stored. Paths inside the repository are relative, so the trash survives a move.

A journal of version 1 or 2 is turned into the current shape as it is read. Those have no checksum, so damage
shows only as a wrong key or a contradiction.
"""

import contextlib
import functools
import itertools
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import fields, replace
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from worktidy.core.changes import Change
from worktidy.core.errors import DamagedFile, NewerFormat
from worktidy.core.model import Json, Kind, Litter, Merged, Owner, PullRequest, RegistryEntry
from worktidy.core.reasons import Reason
from worktidy.git.repository import Repository
from worktidy.system.files import fs
from worktidy.trash import FOLDER
from worktidy.trash.store import journal
from worktidy.trash.store.journal import HIDDEN, SIDE_TRASH, Operation, Record, State

if TYPE_CHECKING:
    from cattrs import Converter

VERSION = 3
_Bases = tuple[tuple[str, Path], ...]  # each folder with the prefix that stands for it
_BASES: ContextVar[_Bases] = ContextVar("bases")
_PATHS_KEPT = 4096  # freeing space reads and writes a journal once for each of its items
_CHECKSUM = b', "sha256": "'
_OWN_TRASH = rf"git:{FOLDER}/(?:files/|{HIDDEN}/|entry-)"
_SIDE_TRASH = rf".*[:/\\]{re.escape(SIDE_TRASH)}[/\\](?:{HIDDEN}[/\\])?"
_PLACE = rf"(?s)(?:{_OWN_TRASH}|{_SIDE_TRASH})([0-9]+-[0-9a-f]+)-[0-9a-f-]+"
_ONLY_WHILE_TRASHED = ("objects", "reflog", "config")  # they are bulky, and only an undo needs them
_YEAR_3000 = 32503680000
_RECORDS: dict[str, type[Record]] = {
    "worktree": journal.WorktreeRecord,
    "branch": journal.BranchRecord,
    "files": journal.FilesRecord,
    "tool-folder": journal.ToolFolderRecord,
    "move": journal.MoveRecord,
    "rewrite": journal.RewriteRecord,
    "entry": journal.EntryRecord,
}
_CHANGES: dict[str, type[Change]] = {kind.__name__: kind for kind in get_args(Change)}
_TAGS = {kind: tag for tag, kind in (_RECORDS | _CHANGES).items()}
_OPTIONAL_IN_OLD_VERSIONS = ("agent", "dependencies", "merged_by", "pull_request", "title")
_KEYS_OF_VERSION_1 = (
    "item state moves entry tip objects loose_tips targets reflog config entries litter replacement relocated"
)


def encode(operation: Operation, repository: Repository) -> bytes:
    converter = _converter_for(repository.git_dir, operation.root)
    before = operation.registry_before if operation.trashed else None
    stored = converter.unstructure(replace(operation, records=[], registry_before=before))
    root = operation.git_dir if operation.root == repository.git_dir else operation.root
    records = [_tagged(record, converter) for record in operation.records]
    for record in records:
        for key in () if record["state"] == State.TRASHED else _ONLY_WHILE_TRASHED:
            record.pop(key, None)
    return _dump(stored | {"git_dir": str(operation.git_dir), "root": str(root), "records": records})


def decode(content: bytes, path: Path, repository: Repository) -> Operation:
    with _as_damage(path):
        stored = parse(content, path)
        # Under --separate-git-dir, a linked worktree cannot tell where the main checkout is.
        is_root_unknown = repository.bare and stored["root"] != stored["git_dir"]
        root = Path(stored["root"]) if is_root_unknown else repository.root
        converter = _converter_for(repository.git_dir, root)
        records = [converter.structure(each, _RECORDS[each["type"]]) for each in stored["records"]]
        operation = converter.structure(stored | {"root": str(root), "records": []}, Operation)
        return replace(operation, records=records)


def encode_changes(changes: Sequence[Change], repository: Repository) -> bytes:
    converter = _converter_for(repository.git_dir, repository.root)
    return _dump({"changes": [_tagged(change, converter) for change in changes]})


def decode_changes(content: bytes, path: Path, repository: Repository) -> list[Change]:
    converter = _converter_for(repository.git_dir, repository.root)
    with _as_damage(path):
        return [converter.structure(each, _CHANGES[each["type"]]) for each in parse(content, path)["changes"]]


def parse(content: bytes, path: Path) -> Json:
    """Check a journal and return it as JSON in the current shape. This is far quicker than decoding it."""
    with _as_damage(path):
        stored: Json = json.loads(content)
        version = stored["version"]
        if version > VERSION:
            raise NewerFormat(path, f"it has format version {version}, so it needs a newer worktidy")
        if version in (1, 2):
            stored = _upgrade(stored)
        elif content != _with_checksum(content.rpartition(_CHECKSUM)[0]):
            raise ValueError("it does not match its checksum")
        if "changes" not in stored:
            _require_own_places(stored, path)
        return stored


def moves_of(record: Json) -> list[Json]:
    """Return a stored record's moves, with that of git's entry for a worktree."""
    return [*record["moves"], record["entry"]] if "entry" in record else record["moves"]


def _trash_places_of(record: Json) -> list[str]:
    return [place for move in moves_of(record) for place in move["places"] if record["type"] != "move"]


def _require_own_places(stored: Json, path: Path) -> None:
    """Refuse a journal that would overwrite another, or have anything deleted but its operation's files."""
    if stored["id"] != re.findall(r"[0-9]+", path.name)[0]:
        raise ValueError(f"it says that it is operation {stored['id']}")
    if not re.fullmatch(r"[0-9a-f]{8}", stored["token"]):
        raise ValueError(f"{stored['token']!r} is not a token")
    for place in (place for record in stored["records"] for place in _trash_places_of(record)):
        match = re.fullmatch(_PLACE, place)
        if not match or match[1] != f"{stored['id']}-{stored['token']}":
            raise ValueError(f"{place} is not in a trash folder of this operation")


def _tagged(value: Record | Change, converter: "Converter") -> Json:
    return {"type": _TAGS[type(value)], **converter.unstructure(value)}


def _dump(stored: Json) -> bytes:
    return _with_checksum(json.dumps({"version": VERSION, **stored}).encode().removesuffix(b"}"))


def _with_checksum(start: bytes) -> bytes:
    """Close a JSON object with a last key, which holds the SHA-256 of every byte before it."""
    return start + _CHECKSUM + journal.digest(start).encode() + b'"}\n'


@contextlib.contextmanager
def _as_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise DamagedFile(path, f"this journal is damaged ({error})") from None
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise DamagedFile(path, f"this journal is damaged ({type(error).__name__}: {error})") from None


def _converter_for(git_dir: Path, root: Path) -> "Converter":
    """Return the converter, which from now on spells this thread's paths relative to these folders."""
    _BASES.set((("git:", git_dir), ("root:", root)))
    return converter()


@functools.lru_cache(_PATHS_KEPT)
def _spell(path: Path, bases: _Bases) -> str:
    within = (
        prefix + path.relative_to(base).as_posix() for prefix, base in bases if fs.is_inside(path, base)
    )
    return next(within, str(path))


@functools.lru_cache(_PATHS_KEPT)
def _locate(spelled: str, bases: _Bases) -> Path:
    within = (base / spelled.removeprefix(prefix) for prefix, base in bases if spelled.startswith(prefix))
    return next(within, None) or Path(spelled)


@functools.cache
def converter() -> "Converter":
    """Return the one converter. It takes 30 ms to compile its classes, so all repositories share it."""
    from cattrs import Converter

    converter = Converter(detailed_validation=False)
    converter.register_unstructure_hook(Path, lambda path: _spell(path, _BASES.get()))
    converter.register_structure_hook(Path, lambda spelled, _: _locate(spelled, _BASES.get()))
    converter.register_unstructure_hook(bytes, lambda content: content.decode("latin-1"))
    converter.register_structure_hook(bytes, lambda text, _: text.encode("latin-1"))
    for short in (Reason, Owner, Merged, RegistryEntry, Litter):
        converter.register_unstructure_hook(short, attrgetter(*_keys_of(short)))
        converter.register_structure_hook(short, converter.structure_attrs_fromtuple)
    return converter


def _upgrade(stored: Json) -> Json:
    """Check a journal of version 1 or 2, and return it in the current shape. It keeps its `version`."""
    if "changes" in stored:
        _require_keys(stored, ("version", "changes"))
        for change in stored["changes"]:
            _require_keys(change, _keys_of(_CHANGES[change["type"]], "type"))
        return stored
    if stored["version"] == 1:
        stored |= {"is_slim": False, "only": [], "records": list(map(_from_version_1, stored["records"]))}
    _require_keys(stored, _keys_of(Operation, "version"))
    if not 0 <= stored["time"] < _YEAR_3000:
        raise ValueError(f"{stored['time']} is not a time")
    # Deleting one item must not delete the files or the pack of another.
    names: Counter[str] = Counter()
    for record in stored["records"]:
        _check_old_record(record)
        own = {re.split(r"[/\\]", place)[-1].removeprefix("entry-") for place in _trash_places_of(record)}
        names.update([*own, record["item"]["id"]] if record["type"] != "move" else [])
    if shared := [name for name, count in names.items() if count > 1]:
        raise ValueError(f"two of its items are both {shared[0]}")
    return stored


def _keys_of(kind: Any, *more: str) -> list[str]:
    return [*(each.name for each in fields(kind)), *more]


def _require_keys(stored: Json, known: Collection[str], optional: Collection[str] = ()) -> None:
    if unknown := stored.keys() - known:
        raise ValueError(f"it has the unknown key {min(unknown)!r}")
    if missing := set(known).difference(stored, optional, _OPTIONAL_IN_OLD_VERSIONS):
        raise ValueError(f"it lacks the key {min(missing)!r}")


def _check_old_record(record: Json) -> None:
    left_out = () if record["state"] == State.TRASHED else _ONLY_WHILE_TRASHED
    _require_keys(record, _keys_of(_RECORDS[record["type"]], "type"), left_out)
    nested = {
        journal.RecordedItem: [record["item"]],
        journal.Move: moves_of(record),
        journal.Packed: record["packs"],
        journal.Borrowed: record.get("borrowed", ()),
        PullRequest: filter(None, [record["item"].get("pull_request"), *record.get("merged_by", ())]),
    }
    for kind, values in nested.items():
        for value in values:
            _require_keys(value, _keys_of(kind))
    if wrong := [packed["place"] for packed in record["packs"] if packed["place"] not in (0, 1)]:
        raise ValueError(f"a pack has the place {wrong[0]}")
    if "entry" in record and not record["entry"]["origin"].startswith("git:worktrees/"):
        raise ValueError(f"{record['entry']['origin']} is not where git keeps a worktree's entry")


def _from_version_1(record: Json) -> Json:
    """Give its type to a record of version 1, which had one type with the fields of all."""
    _require_keys(record, _KEYS_OF_VERSION_1.split())
    item = {"merged" if key == "landing" else key: value for key, value in record["item"].items()}
    signs = {
        "worktree": record["entry"],
        "branch": item["kind"] == Kind.BRANCH,
        "move": record["relocated"],
        "rewrite": record["replacement"],
        "files": record["moves"],
    }
    tag = next((tag for tag, sign in signs.items() if sign), "entry")
    added = {"packs": [], "archived": False, "sharers": [], "new_branches": {}, "borrowed": []}
    whole = record | added | {"type": tag, "item": item, "litter": _split_litter(*record["litter"])}
    return {key: whole[key] for key in _keys_of(_RECORDS[tag], "type") if key in whole}


def _split_litter(untracked: list[str], modified: list[str]) -> list[list[str]]:
    """Set apart the patterns that a repository may have set. Version 1 put them at the end of both lists."""
    pairs = zip(reversed(untracked), reversed(modified), strict=False)
    doubtful = [one for one, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]
    # One agent tool's list ends alike too, with a settings file that it rewrites.
    doubtful = [pattern for pattern in doubtful if not re.fullmatch(r"\.[\w-]+/[\w-]+\.json", pattern)]
    return [*([p for p in patterns if p not in doubtful] for patterns in (untracked, modified)), doubtful]
