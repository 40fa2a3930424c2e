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
from collections.abc import Iterable
from functools import singledispatch

from worktidy.core import results
from worktidy.core.errors import BadInput
from worktidy.core.model import Json, LeftoverProcess, Problem, Registered
from worktidy.core.results import Details
from worktidy.core.rows import Row
from worktidy.present import batch_results, details, hints, item_json, phrases
from worktidy.present.item_json import item, items, owner, path_text, timestamp

SCHEMA = 1
_OF_STRAYS = ("operation", "dry_run", "cancelled", "notes", "dropped", "freed", "held", "freeable")
_LARGEST_FILE = 16 * 2**20


def details_fields(shown: Details) -> Json:
    row = Row(shown.item, shown.branch)
    return {
        "repository": str(shown.root),
        "title": row.title,
        "verdict": row.verdict.value,
        "item": item_json.item(shown.item),
        "branch": shown.branch and item_json.item(shown.branch),
        "checks": [
            {
                "check": check.topic.value,
                "passed": check.passed,
                "codes": [reason.code.value for reason in check.reasons],
                "message": details.finding(check),
            }
            for check in shown.checks
        ],
        "commits": [
            {
                "id": each.id,
                "subject": each.subject,
                "author": each.author,
                "time": timestamp(each.time),
                "on_no_branch": each.is_loose,
            }
            for each in shown.commits
        ],
        "diffstat": [{"name": f.name, "added": f.added, "removed": f.removed} for f in shown.diffstat],
        "pushed": None if shown.pushed_to is None else bool(shown.pushed_to),
        "pushed_to": list(shown.pushed_to or ()),
        "stashes": [
            {"name": each.name, "commit": each.commit, "message": each.message, "time": timestamp(each.time)}
            for each in shown.stashes
        ],
        "conversation": shown.conversation
        and vars(shown.conversation) | {"time": timestamp(shown.conversation.time)},
        "files_at_risk": [{"name": f.name, "state": f.state.value, "size": f.size} for f in shown.files],
        "diff": shown.diff,
        "gaps": list(shown.gaps),
    }


def result_to_json(result: results.Result, *, declined: bool = False) -> Json:
    return {"schema": SCHEMA, **_fields(result), **({"declined": True} if declined else {})}


@singledispatch
def _fields(result: results.Result) -> Json:
    raise TypeError(result)


_fields.register(Details, details_fields)


@_fields.register
def _inventory(result: results.Inventory) -> Json:
    return {
        "repository": str(result.root),
        "target": result.target,
        "items": items(result.items),
        "processes": _processes(result.processes),
        "units": [
            {"owner": owner(unit.owner), "label": unit.label, "stage": unit.stage.value, "note": unit.note}
            for unit in result.units
        ],
        "problems": _problems(result.problems),
        "last_unattended": result.last_unattended and _unattended(result.last_unattended),
    }


def _unattended(cleanup: results.UnattendedCleanup) -> Json:
    return {
        "time": timestamp(cleanup.time),
        "operation": cleanup.operation,
        "removed": items(cleanup.removed),
        "archived": items(cleanup.archived),
        "freed": cleanup.freed,
        "failed": cleanup.failed,
    }


def _report(result: results.Report, done: Json) -> Json:
    return {
        "operation": result.operation,
        "dry_run": result.dry_run,
        **done,
        "kept": items(result.kept),
        "failed": items(result.failed),
        "cancelled": result.cancelled,
        "notes": list(map(hints.of_note, result.notes)),
        "dropped": _dropped(result.dropped),
    }


@_fields.register
def _outcome(result: results.Outcome) -> Json:
    return _report(result, {"removed": items(result.removed)}) | {
        "stopped": _processes(result.stopped),
        "problems": _problems(result.problems),
        "freed": result.freed,
        "held": result.held,
    }


@_fields.register
def _closed(result: results.Closed) -> Json:
    return _outcome(result) | {
        "base": result.base,
        "branch": result.branch,
        "commit": result.squash and result.squash.commit,
        "message": result.squash and result.squash.message,
        "conflicts": list(result.conflicts),
    }


@_fields.register
def _undone(result: results.UndoOutcome) -> Json:
    return _report(result, {"restored": items(result.restored)})


@_fields.register
def _deleted(result: results.DiskOutcome) -> Json:
    return _report(result, {"removed": items(result.removed)}) | {"freed": result.freed, "held": result.held}


@_fields.register
def _started(result: results.Started) -> Json:
    return {
        "path": str(result.path),
        "branch": result.branch,
        "base": result.base,
        "owner": owner(result.owner),
        "plan": path_text(result.plan),
        "notes": list(map(hints.of_note, result.notes)),
    }


@_fields.register
def _trash(result: results.TrashListing) -> Json:
    listed = [
        {
            "id": each.id,
            "title": each.title,
            "time": timestamp(each.time),
            "automatic": each.automatic,
            "agent": each.agent,
            "held": each.held,
            "items": list(map(_trashed, each.items)),
        }
        for each in result.operations
    ]
    return {"operations": listed, "problems": _problems(result.problems)}


@_fields.register
def _contents(result: results.TrashContents) -> Json:
    files = [
        {
            "name": file.name,
            "kind": file.kind.value if file.kind else "git-entry",
            "size": file.size,
            "from_git": file.from_git,
        }
        for file in result.files
    ]
    return {
        "operation": result.operation,
        "item": _trashed(result.subject),
        "commit": result.commit,
        "pack": path_text(result.pack),
        "files": files,
        "dropped": _dropped(result.dropped),
    }


@_fields.register
def _file(result: results.FileContent) -> Json:
    content = bytearray()
    for piece in result.pieces:
        content += piece
        if len(content) > _LARGEST_FILE:
            result.pieces.close()
            raise BadInput(f"{result.name} is too large for JSON; without JSON, a file may have any size")
    try:
        return {"name": result.name, "encoding": "utf-8", "content": content.decode()}
    except UnicodeDecodeError:
        return {"name": result.name, "encoding": "base64", "content": base64.b64encode(content).decode()}


@_fields.register
def _registry(result: results.RegistryListing) -> Json:
    return {"path": str(result.path), "entries": list(map(_registered, result.entries))}


@_fields.register
def _registration(result: results.Registration) -> Json:
    return {"added": result.is_new, "entry": _registered(result.entry)}


@_fields.register
def _batch(result: results.BatchResult) -> Json:
    if result.is_single:
        return _fields(result.unwrapped)
    each = {root: result_to_json(member) for root, member in batch_results.members(result).items()}
    for root, member in result.by_repository.items():
        if isinstance(member, results.Inventory) and member.freeable is not None:
            each[root]["freeable"] = member.freeable
    strays = each.pop(result.strays_root, {}) if result.strays_root else {}
    return {
        "repositories": [member | {"repository": str(root)} for root, member in each.items()],
        "strays": _strays(strays),
        "strays_report": {key: strays[key] for key in _OF_STRAYS if key in strays} or None,
        "problems": _problems(result.problems) + strays.get("problems", []),
        "notes": list(map(hints.of_note, result.notes)),
        "cancelled": result.cancelled,
    }


def _strays(usual: Json) -> list[Json]:
    """The items of a usual result, each with what that says of it."""
    if "item" in usual:
        return [usual["item"] | {"contents": usual}]
    outcomes = ("removed", "restored", "kept", "failed")
    return [
        *usual.get("items", ()),
        *(each | {"outcome": key} for key in outcomes for each in usual.get(key, ())),
        *(each | {"operation": past["id"]} for past in usual.get("operations", ()) for each in past["items"]),
    ]


def _trashed(each: results.TrashedItem) -> Json:
    return item(each.item) | {
        "state": each.state,
        "packed": each.packed,
        "archived": each.archived,
        "expires": timestamp(each.expires),
        "kept_until": timestamp(each.kept_until),
        "remains": list(map(str, each.remains)),
    }


def _processes(processes: Iterable[LeftoverProcess]) -> list[Json]:
    return [{"pid": each.pid, "command": each.command, "path": str(each.path)} for each in processes]


def _dropped(outputs: Iterable[results.DroppedFolder]) -> list[Json]:
    return [{"path": str(each.path), "remake": each.remake} for each in outputs]


def _registered(each: Registered) -> Json:
    return {
        "phase": each.unit,
        "path": path_text(each.worktree),
        "branch": each.branch,
        "created_at": each.created_at,
        "line": each.line,
    }


def _problems(problems: Iterable[Problem]) -> list[Json]:
    return [
        {"path": str(each.path), "line": each.line, "message": phrases.with_remedy(each)} for each in problems
    ]
