"""Journals as they are stored. Paths inside the repository are relative, so the trash survives a move."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from worktidy.core.changes import Change
from worktidy.core.errors import DamagedFile, NewerFormat
from worktidy.core.model import Json, Litter, Merged, Owner, RegistryEntry
from worktidy.core.reasons import Reason
from worktidy.git.repository import Repository
from worktidy.system.files import fs
from worktidy.trash import FOLDER
from worktidy.trash.store import journal, old_journals
from worktidy.trash.store.journal import HIDDEN, SIDE_TRASH, Operation, Record, State

if TYPE_CHECKING:
    from cattrs import Converter

VERSION = 3
_CHECKSUM = b', "sha256": "'
_OWN_TRASH = rf"git:{FOLDER}/(?:files/|{HIDDEN}/|entry-)"
_SIDE_TRASH = rf".*[:/\\]{re.escape(SIDE_TRASH)}[/\\](?:{HIDDEN}[/\\])?"
_PLACE = re.compile(rf"(?s)(?:{_OWN_TRASH}|{_SIDE_TRASH})([0-9]+-[0-9a-f]+)-[0-9a-f-]+")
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


def encode(operation: Operation, repository: Repository) -> bytes:
    converter = _converter(repository.git_dir, operation.root)
    before = operation.registry_before if operation.trashed else None
    stored = converter.unstructure(replace(operation, records=[], registry_before=before))
    root = operation.git_dir if operation.root == repository.git_dir else operation.root
    records = [_tagged(record, converter) for record in operation.records]
    for record in (record for record in records if record["state"] != State.TRASHED):
        for bulky in ("objects", "reflog", "config"):  # only its return would need these
            record.pop(bulky, None)
    return _dump(stored | {"git_dir": str(operation.git_dir), "root": str(root), "records": records})


def decode(content: bytes, path: Path, repository: Repository) -> Operation:
    with _as_damage(path):
        stored = parse(content, path)
        # Under --separate-git-dir, a linked worktree cannot tell where the main checkout is.
        is_root_unknown = repository.bare and stored["root"] != stored["git_dir"]
        root = Path(stored["root"]) if is_root_unknown else repository.root
        converter = _converter(repository.git_dir, root)
        operation = converter.structure(stored | {"root": str(root), "records": []}, Operation)
        operation.records = [converter.structure(each, _RECORDS[each["type"]]) for each in stored["records"]]
    return operation


def encode_changes(changes: Sequence[Change], repository: Repository) -> bytes:
    converter = _converter(repository.git_dir, repository.root)
    return _dump({"changes": [_tagged(change, converter) for change in changes]})


def decode_changes(content: bytes, path: Path, repository: Repository) -> list[Change]:
    converter = _converter(repository.git_dir, repository.root)
    with _as_damage(path):
        return [converter.structure(each, _CHANGES[each["type"]]) for each in parse(content, path)["changes"]]


def parse(content: bytes, path: Path) -> Json:
    """Check a journal and return it as JSON in the current shape. This is far quicker than decoding it."""
    with _as_damage(path):
        stored: Json = json.loads(content)
        version = stored["version"]
        if version > VERSION:
            raise NewerFormat(path, f"it has format version {version}, so it needs a newer worktidy")
        if version in old_journals.VERSIONS:
            stored = old_journals.upgrade(stored)
        elif content != _with_checksum(content.rpartition(_CHECKSUM)[0]):
            raise ValueError("it does not match its checksum")
        if "changes" not in stored:
            _require_own_name(stored, path)
            _require_own_places(stored)
        return stored


def _require_own_name(stored: Json, path: Path) -> None:
    """Refuse a journal under another operation's number, since saving it would overwrite that one's."""
    if stored["id"] != re.findall(r"[0-9]+", path.name)[0]:
        raise ValueError(f"it says that it is operation {stored['id']}")
    if not re.fullmatch(r"[0-9a-f]{8}", stored["token"]):
        raise ValueError(f"{stored['token']!r} is not a token")


def _require_own_places(stored: Json) -> None:
    """Refuse a journal that would have anything deleted outside the trash, or of another operation."""
    for record in (record for record in stored["records"] if record["type"] != "move"):
        for place in (place for move in old_journals.moves_of(record) for place in move["places"]):
            match = _PLACE.fullmatch(place)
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


@functools.lru_cache(maxsize=16)
def _converter(git_dir: Path, root: Path) -> "Converter":
    from cattrs import Converter

    bases = {"git:": git_dir, "root:": root}

    def spell(path: Path) -> str:
        within = (
            p + path.relative_to(base).as_posix() for p, base in bases.items() if fs.is_inside(path, base)
        )
        return next(within, str(path))

    def locate(spelled: str, _: Any) -> Path:
        within = (base / spelled.removeprefix(p) for p, base in bases.items() if spelled.startswith(p))
        return next(within, None) or Path(spelled)

    converter = Converter(detailed_validation=False)
    converter.register_unstructure_hook(Path, spell)
    converter.register_structure_hook(Path, locate)
    converter.register_unstructure_hook(bytes, lambda content: content.decode("latin-1"))
    converter.register_structure_hook(bytes, lambda text, _: text.encode("latin-1"))
    for short in (Reason, Owner, Merged, RegistryEntry, Litter):
        converter.register_unstructure_hook(short, astuple)
        converter.register_structure_hook(short, converter.structure_attrs_fromtuple)
    return converter
