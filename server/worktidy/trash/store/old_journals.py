"""Reads journals of versions 1 and 2, by turning them into the current shape.

They have no checksum, so damage shows only as a wrong key or a contradiction. Each check raises ValueError.
"""

import itertools
import re
from collections import Counter

from worktidy.core.model import Json, Kind
from worktidy.trash.store.journal import State

VERSIONS = (1, 2)

_OPERATION = "version id token time title automatic git_dir root records registry_before"
_ITEM = "id kind name verdict reasons work path branch owner touched gone files role"
_RECORD_OF_VERSION_1 = (
    "item state moves entry tip objects loose_tips targets reflog config entries litter replacement relocated"
)
_RECORD = "type item state moves entries objects packs archived"
_RECORDS = {
    "worktree": f"{_RECORD} entry tip loose_tips targets litter sharers new_branches borrowed",
    "branch": f"{_RECORD} tip targets reflog config",
    "files": _RECORD,
    "move": _RECORD,
    "rewrite": f"{_RECORD} replacement",
    "entry": _RECORD,
}
_PULL_REQUEST = "number state title url base head merged_as tip is_proof"
_CHANGES = {
    "MakeFolder": "type path",
    "Rename": "type source destination",
    "WriteFile": "type path content before",
    "CreateWorktree": "type path branch base commit",
    "AdvanceBranch": "type branch old new subject checkout entry absent",
}
_YEAR_3000 = 32503680000


def upgrade(stored: Json) -> Json:
    """Check an old journal, and return it in the current shape. It keeps its `version`."""
    if "changes" in stored:
        _require_keys(stored, "version changes")
        for change in stored["changes"]:
            _require_keys(change, _CHANGES[change["type"]])
        return stored
    if stored["version"] == 1:
        _require_keys(stored, _OPERATION)
        stored = stored | {"records": [_from_version_1(record) for record in stored["records"]]}
    else:
        _require_keys(stored, f"{_OPERATION} is_slim only", optional="agent")
    if not 0 <= stored["time"] < _YEAR_3000:
        raise ValueError(f"{stored['time']} is not a time")
    for record in stored["records"]:
        _check_record(record)
    _require_distinct_places([record for record in stored["records"] if record["type"] != "move"])
    return stored


def _require_keys(stored: Json, needed: str, optional: str = "") -> None:
    if unknown := stored.keys() - {*needed.split(), *optional.split()}:
        raise ValueError(f"it has the unknown key {min(unknown)!r}")
    if missing := set(needed.split()) - stored.keys() - set(optional.split()):
        raise ValueError(f"it lacks the key {min(missing)!r}")


def _check_record(record: Json) -> None:
    left_out = "" if record["state"] == State.TRASHED else "objects reflog config"
    _require_keys(record, _RECORDS[record["type"]], optional=f"merged_by {left_out}")
    _require_keys(record["item"], f"{_ITEM} merged", optional="title pull_request")
    for request in filter(None, [record["item"].get("pull_request"), *record.get("merged_by", ())]):
        _require_keys(request, _PULL_REQUEST)
    for move in moves_of(record):
        _require_keys(move, "origin places")
    for borrowed in record.get("borrowed", ()):
        _require_keys(borrowed, "name blob mode mtime_ns")
    for packed in record["packs"]:
        _require_keys(packed, "sha256 place dropped")
        if packed["place"] not in (0, 1):
            raise ValueError(f"a pack has the place {packed['place']}")
    if "entry" in record and not record["entry"]["origin"].startswith("git:worktrees/"):
        raise ValueError(f"{record['entry']['origin']} is not where git keeps a worktree's entry")


def moves_of(record: Json) -> list[Json]:
    """Return a stored record's moves, with that of git's entry for a worktree."""
    return [*record["moves"], record["entry"]] if "entry" in record else record["moves"]


def _require_distinct_places(records: list[Json]) -> None:
    """Refuse a journal in which deleting one item would delete the files or the pack of another."""
    names = Counter(
        name
        for record in records
        for name in {
            re.split(r"[/\\]", place)[-1].removeprefix("entry-")
            for move in moves_of(record)
            for place in move["places"]
        }
    )
    ids = Counter(record["item"]["id"] for record in records)
    if shared := [name for name, count in (names + ids).items() if count > 1]:
        raise ValueError(f"two of its items are both {shared[0]}")


def _from_version_1(record: Json) -> Json:
    """Give its type to a record of version 1, which had one type with the fields of all."""
    _require_keys(record, _RECORD_OF_VERSION_1)
    _require_keys(record["item"], f"{_ITEM} landing")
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
    return {key: whole[key] for key in _RECORDS[tag].split()}


def _split_litter(untracked: list[str], modified: list[str]) -> list[list[str]]:
    """Set apart the patterns that a repository may have set. Version 1 put them at the end of both lists."""
    pairs = zip(reversed(untracked), reversed(modified), strict=False)
    doubtful = [one for one, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]
    # One agent tool's list ends alike too, with a settings file that it rewrites.
    doubtful = [pattern for pattern in doubtful if not re.fullmatch(r"\.[\w-]+/[\w-]+\.json", pattern)]
    return [*([p for p in patterns if p not in doubtful] for patterns in (untracked, modified)), doubtful]
