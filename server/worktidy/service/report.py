"""The JSON that the command line prints and the language server returns. docs/commands.md describes it."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from worktidy.core.model import (
    Anchor,
    DiskOutcome,
    Inventory,
    Item,
    Json,
    Outcome,
    Owner,
    Problem,
    UndoOutcome,
)
from worktidy.core.reasons import Reason
from worktidy.present import hints

if TYPE_CHECKING:
    from worktidy.service.history import Entry

SCHEMA = 1
_LAST_DATE = 253402300799


def status(inventory: Inventory) -> Json:
    return {
        "schema": SCHEMA,
        "repository": str(inventory.root),
        "target": inventory.target,
        "items": _items(inventory.items),
        "units": [
            {"owner": _owner(unit.owner), "label": unit.label, "stage": unit.stage.value, "note": unit.note}
            for unit in inventory.units
        ],
        "problems": _problems(inventory.problems),
    }


def outcome(result: Outcome) -> Json:
    return {
        "schema": SCHEMA,
        "operation": result.operation,
        "dry_run": result.dry_run,
        "removed": _items(result.removed),
        "kept": _items(result.kept),
        "failed": _items(result.failed),
        "cancelled": result.cancelled,
        "notes": list(result.notes),
        "problems": _problems(result.problems),
    }


def undo(result: UndoOutcome) -> Json:
    return {
        "schema": SCHEMA,
        "operation": result.operation,
        "restored": _items(result.restored),
        "kept": _items(result.kept),
        "failed": _items(result.failed),
        "cancelled": result.cancelled,
        "notes": list(result.notes),
    }


def disk(result: DiskOutcome) -> Json:
    return {
        "schema": SCHEMA,
        "operation": None,
        "dry_run": result.dry_run,
        "removed": _items(result.removed),
        "kept": _items(result.kept),
        "failed": _items(result.failed),
        "cancelled": result.cancelled,
        "freed": result.freed,
        "held": result.held,
    }


def trash(operations: "Iterable[Entry]") -> Json:
    listed = [
        {
            "id": each.id,
            "title": each.title,
            "time": _time(each.time),
            "automatic": each.automatic,
            "held": each.held,
            "items": [item(member) | {"state": state} for member, state in each.items],
        }
        for each in operations
    ]
    return {"schema": SCHEMA, "operations": listed}


def item(subject: Item) -> Json:
    return {
        "id": subject.id,
        "kind": subject.kind.value,
        "name": subject.name,
        "path": _path(subject.path),
        "branch": subject.branch,
        "owner": _owner(subject.owner),
        "verdict": subject.verdict.value,
        "reasons": _reasons(subject.reasons),
        "work": _reasons(subject.work),
        "next_command": subject.hint and hints.command(subject.hint),
        "landed": subject.merged and {"target": subject.merged.target, "commit": subject.merged.commit},
        "touched": _time(subject.touched),
        "size": subject.size,
        "gone": subject.gone,
        "files": [str(file) for file in subject.files],
        "role": subject.role and subject.role.value,
        "anchor": _anchor(subject.anchor),
    }


def _items(items: Iterable[Item]) -> list[Json]:
    return [item(each) for each in items]


def _problems(problems: Iterable[Problem]) -> list[Json]:
    return [{"path": str(each.path), "line": each.line, "message": each.message} for each in problems]


def _reasons(reasons: Iterable[Reason]) -> list[Json]:
    return [{"code": reason.code, "message": reason.message} for reason in reasons]


def _owner(owner: Owner | None) -> Json | None:
    return {"harness": owner.tool, "unit": owner.unit} if owner else None


def _anchor(anchor: Anchor | None) -> Json | None:
    return {"path": str(anchor.path), "line": anchor.line} if anchor else None


def _path(path: Path | None) -> str | None:
    return str(path) if path else None


def _time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(min(max(seconds, 0), _LAST_DATE), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
