"""The JSON that every front end gives. docs/commands.md describes it, but for these values of `show`.

`verdict` is the worse of `item`'s and `branch`'s, and `branch` is null unless it goes with a worktree. `diff`
is null without --diff. `gaps` has a sentence for each thing that could not be read, or that the diff leaves
out.

A `check` is protection, use, finished, commits, edits, new-files, nested-repositories, paused-operation or
other-work. Its `passed` is null if it could not be made. A file's `state` is staged, modified, deleted,
hidden-edit, untracked, ignored, nested, forgotten or state, and its `size` is null if it is not on the disk.
The diffstat's counts are null for a binary file, and `pushed` for an item with no commit.
"""

import base64
from collections.abc import Callable
from datetime import UTC, datetime
from enum import Enum
from pathlib import Path
from typing import Any

from worktidy.core import model, results
from worktidy.core.errors import BadInput
from worktidy.core.hints import Note
from worktidy.core.model import Json
from worktidy.core.reasons import Reason
from worktidy.core.rows import Row
from worktidy.present import batch_results, hints, phrases

SCHEMA = 1
_LARGEST_FILE = 16 * 2**20
_LAST_DATE = 253402300799
_TIMES = ("time", "touched", "expires", "kept_until")  # the keys whose seconds are given as a date
_OF_STRAYS = ("operation", "dry_run", "cancelled", "notes", "dropped", "freed", "held", "freeable")


def result_to_json(result: results.Result, *, declined: bool = False) -> Json:
    """Return the whole object that a command prints."""
    result = result.unwrapped if isinstance(result, results.BatchResult) else result
    return {"schema": SCHEMA, **to_json(result), **({"declined": True} if declined else {})}


def to_json(value: object) -> Any:
    """Convert a record of the two tables below, or any value in one."""
    kind = type(value)
    if kind in _PLAIN or kind in _COMPUTED:
        keys = _COMPUTED[kind](value) if kind in _COMPUTED else _fields(value, *_PLAIN[kind])
        return {key: timestamp(part) if key in _TIMES else to_json(part) for key, part in keys.items()}
    match value:
        case tuple() | list():
            return [to_json(each) for each in value]
        case Enum():
            return value.value
        case Path():
            return str(value)
        case Note():
            return hints.of_note(value)
    return value


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(min(max(seconds, 0), _LAST_DATE), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _fields(record: object, *names: str) -> Json:
    """Return those fields of a record that keep their names in JSON."""
    return {name: getattr(record, name) for name in names}


def _item(item: model.Item) -> Json:
    return {
        **_fields(item, "id", "kind", "name"),
        "title": item.title or item.name,
        **_fields(item, "path", "branch", "owner", "verdict", "reasons", "work"),
        "next_command": hints.next_command(item),
        "landed": item.merged,
        **_fields(item, "pull_request", "touched", "size", "gone", "files", "role", "anchor"),
    }


def _status(found: results.Inventory) -> Json:
    fields = _fields(found, "target", "items", "processes", "units", "problems", "last_unattended")
    return {"repository": found.root, **fields}


def _details(shown: results.Details) -> Json:
    return {
        "repository": shown.root,
        **_fields(Row(shown.item, shown.branch), "title", "verdict"),
        **_fields(shown, "item", "branch", "checks", "commits", "diffstat"),
        "pushed": None if shown.pushed_to is None else bool(shown.pushed_to),
        "pushed_to": shown.pushed_to or (),
        **_fields(shown, "stashes", "conversation"),
        "files_at_risk": shown.files,
        **_fields(shown, "diff", "gaps"),
    }


def _check(check: results.Check) -> Json:
    codes = [reason.code for reason in check.reasons]
    return {"check": check.topic, "passed": check.passed, "codes": codes, "message": phrases.finding(check)}


def _report(report: results.Report, done: str, *more: str) -> Json:
    """`done` names the field that has the items which it took or restored."""
    names = ("operation", "dry_run", done, "kept", "failed", "cancelled", "notes", "dropped")
    return _fields(report, *names, *more)


def _removal(outcome: results.Outcome) -> Json:
    return _report(outcome, "removed", "stopped", "problems", "freed", "held")


def _closed(closed: results.Closed) -> Json:
    return _removal(closed) | {
        **_fields(closed, "base", "branch"),
        "commit": closed.squash and closed.squash.commit,
        "message": closed.squash and closed.squash.message,
        "conflicts": closed.conflicts,
    }


def _trashed(each: results.TrashedItem) -> Json:
    return _item(each.item) | _fields(each, "state", "packed", "archived", "expires", "kept_until", "remains")


def _contents(found: results.TrashContents) -> Json:
    fields = _fields(found, "commit", "pack", "files", "dropped")
    return {"operation": found.operation, "item": found.subject, **fields}


def _file(file: results.FileContent) -> Json:
    content = bytearray()
    for piece in file.pieces:
        content += piece
        if len(content) > _LARGEST_FILE:
            file.pieces.close()
            raise BadInput(f"{file.name} is too large for JSON; without JSON, a file may have any size")
    try:
        return {"name": file.name, "encoding": "utf-8", "content": content.decode()}
    except UnicodeDecodeError:
        return {"name": file.name, "encoding": "base64", "content": base64.b64encode(content).decode()}


def _registered(entry: model.Registered) -> Json:
    return {"phase": entry.unit, "path": entry.worktree, **_fields(entry, "branch", "created_at", "line")}


def _many(batch: results.BatchResult) -> Json:
    each = {root: result_to_json(member) for root, member in batch_results.members(batch).items()}
    for root, member in batch.by_repository.items():
        if isinstance(member, results.Inventory) and member.freeable is not None:
            each[root]["freeable"] = member.freeable
    strays = each.pop(batch.strays_root, {}) if batch.strays_root else {}
    return {
        "repositories": [member | {"repository": str(root)} for root, member in each.items()],
        "strays": _strays(strays),
        "strays_report": {key: strays[key] for key in _OF_STRAYS if key in strays} or None,
        "problems": [*batch.problems, *strays.get("problems", ())],
        **_fields(batch, "notes", "cancelled"),
    }


def _strays(usual: Json) -> list[Json]:
    """Return the items in the strays' JSON, each with what that says of it."""
    if "item" in usual:
        return [usual["item"] | {"contents": usual}]
    outcomes = ("removed", "restored", "kept", "failed")
    return [
        *usual.get("items", ()),
        *(each | {"outcome": key} for key in outcomes for each in usual.get(key, ())),
        *(each | {"operation": past["id"]} for past in usual.get("operations", ()) for each in past["items"]),
    ]


# The records whose keys are just these fields of theirs.
_PLAIN: dict[type, tuple[str, ...]] = {
    Reason: ("code", "message"),
    model.Anchor: ("path", "line"),
    model.Conversation: ("app", "first_prompt", "last_words", "resume", "time"),
    model.LeftoverProcess: ("pid", "command", "path"),
    model.Merged: ("target", "commit"),
    model.PullRequest: ("number", "state", "title", "url"),
    model.Unit: ("owner", "label", "stage", "note"),
    results.DroppedFolder: ("path", "remake"),
    results.FileAtRisk: ("name", "state", "size"),
    results.FileStat: ("name", "added", "removed"),
    results.PastOperation: ("id", "title", "time", "automatic", "agent", "held", "items"),
    results.RegistryListing: ("path", "entries"),
    results.Started: ("path", "branch", "base", "owner", "plan", "notes"),
    results.Stash: ("name", "commit", "message", "time"),
    results.TrashListing: ("operations", "problems"),
    results.UnattendedCleanup: ("time", "operation", "removed", "archived", "freed", "failed"),
}
# How to find the keys of each other record. `to_json` converts their values in turn.
_COMPUTED: dict[type, Callable[[Any], Json]] = {
    model.Item: _item,
    model.Owner: lambda it: {"harness": it.tool, "unit": it.unit},
    model.Problem: lambda it: _fields(it, "path", "line") | {"message": phrases.with_remedy(it)},
    model.Registered: _registered,
    results.BatchResult: _many,
    results.Check: _check,
    results.Closed: _closed,
    results.Details: _details,
    results.DiskOutcome: lambda it: _report(it, "removed", "freed", "held"),
    results.FileContent: _file,
    results.Inventory: _status,
    results.KeptFile: lambda it: {
        "name": it.name,
        "kind": it.kind or "git-entry",
        **_fields(it, "size", "from_git"),
    },
    results.Outcome: _removal,
    results.OwnCommit: lambda c: _fields(c, "id", "subject", "author", "time") | {"on_no_branch": c.is_loose},
    results.Registration: lambda it: {"added": it.is_new, "entry": it.entry},
    results.Repaired: _removal,
    results.Slimmed: lambda it: _report(it, "removed", "freed", "held"),
    results.TrashContents: _contents,
    results.TrashedItem: _trashed,
    results.UndoOutcome: lambda it: _report(it, "restored"),
    results.Unregistered: _removal,
}
