"""Journals as they are stored. Paths inside the repository are relative, so the trash survives a move."""

import contextlib
import functools
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from worktidy.core.changes import Change
from worktidy.core.errors import DamagedFile, NewerFormat
from worktidy.core.model import Json, Kind, Litter, Merged, Owner, RegistryEntry
from worktidy.core.reasons import Reason
from worktidy.git.repository import Repository
from worktidy.system import fs
from worktidy.trash import FOLDER, journal
from worktidy.trash.journal import SIDE_TRASH, Operation, Record, State

if TYPE_CHECKING:
    from cattrs import Converter

VERSION = 2
_RECORDS: dict[str, type[Record]] = {
    "worktree": journal.WorktreeRecord,
    "branch": journal.BranchRecord,
    "files": journal.FilesRecord,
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
        records = map(_from_version_1, stored["records"]) if stored["version"] == 1 else stored["records"]
        checked = {"id": str(int(stored["id"])), "token": bytes.fromhex(stored["token"]).hex()}
        operation = converter.structure(stored | checked | {"root": str(root), "records": []}, Operation)
        operation.records = [converter.structure(each, _RECORDS[each["type"]]) for each in records]
    own = repository.git_dir / FOLDER
    for place in (place for record in operation.records for place in record.trash_places):
        is_trash = place.parent in (own, own / "files") or place.parent.name == SIDE_TRASH
        if not is_trash or operation.name not in place.name:
            raise DamagedFile(path, f"this journal is damaged ({place} is not in a trash folder)")
    return operation


def encode_changes(changes: Sequence[Change], repository: Repository) -> bytes:
    converter = _converter(repository.git_dir, repository.root)
    return _dump({"changes": [_tagged(change, converter) for change in changes]})


def decode_changes(content: bytes, path: Path, repository: Repository) -> list[Change]:
    converter = _converter(repository.git_dir, repository.root)
    with _as_damage(path):
        return [converter.structure(each, _CHANGES[each["type"]]) for each in parse(content, path)["changes"]]


def parse(content: bytes, path: Path) -> Json:
    """Enough to tell a journal that was cut short or is too new, and far quicker than decoding it."""
    with _as_damage(path):
        stored: Json = json.loads(content)
        if stored["version"] not in (1, VERSION):
            raise NewerFormat(
                path, f"it has format version {stored['version']}, so it needs a newer worktidy"
            )
        return stored


def _from_version_1(record: Json) -> Json:
    """It had one type of record, with the fields of all."""
    item = record["item"]
    signs = {
        "worktree": record["entry"],
        "branch": item["kind"] == Kind.BRANCH,
        "move": record["relocated"],
        "rewrite": record["replacement"],
        "files": record["moves"],
    }
    tag = next((tag for tag, sign in signs.items() if sign), "entry")
    return record | {
        "type": tag,
        "item": item | {"merged": item["landing"]},
        "litter": _sourced(*record["litter"]),
    }


def _sourced(untracked: list[str], modified: list[str]) -> list[list[str]]:
    """Version 1 put the settings' patterns at the end of both lists, and a repository may have set them."""
    pairs = zip(reversed(untracked), reversed(modified), strict=False)
    doubtful = [one for one, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]
    # One agent tool's list ends alike too, with a settings file that it rewrites.
    doubtful = [pattern for pattern in doubtful if not re.fullmatch(r"\.[\w-]+/[\w-]+\.json", pattern)]
    return [*([p for p in patterns if p not in doubtful] for patterns in (untracked, modified)), doubtful]


def _tagged(value: Record | Change, converter: "Converter") -> Json:
    return {"type": _TAGS[type(value)], **converter.unstructure(value)}


def _dump(stored: Json) -> bytes:
    return json.dumps({"version": VERSION, **stored}).encode() + b"\n"


@contextlib.contextmanager
def _as_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise DamagedFile(path, f"this journal is damaged ({type(error).__name__}: {error})") from None


@functools.lru_cache(maxsize=16)
def _converter(git_dir: Path, root: Path) -> "Converter":
    from cattrs import Converter

    bases = {"git:": git_dir, "root:": root}

    def spell(path: Path) -> str:
        within = (p + path.relative_to(base).as_posix() for p, base in bases.items() if fs.inside(path, base))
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
