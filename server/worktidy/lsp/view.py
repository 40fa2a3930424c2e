"""A snapshot as the rows of `worktidy/inventory`."""

from collections.abc import Sequence

from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.model import Item, Json, Kind, Owner, Problem, Unit, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory, PastOperation
from worktidy.lsp import fixes, hover, uris
from worktidy.lsp.protocol import PHASE
from worktidy.lsp.sizes import Sizes
from worktidy.lsp.snapshot import Snapshot
from worktidy.present import json_output, phrases


def repository(snapshot: Snapshot, sizes: Sizes) -> Json:
    inventory = snapshot.inventory
    units = {unit.owner: unit for unit in inventory.units}
    by_owner: dict[Owner | None, list[Item]] = {}
    for item in sorted(snapshot.items, key=phrases.beside_its_branch):
        by_owner.setdefault(item.owner, []).append(item)
    owners = sorted(
        by_owner, key=lambda owner: (owner is None, not any(item.is_cleanable for item in by_owner[owner]))
    )
    # The user's own merged branches are listed, but are no reason for a badge.
    cleanable = {
        item.id: item for finding in snapshot.findings for item in finding.items if item.is_cleanable
    }
    return {
        "root": uris.reference(inventory.root),
        "name": wording.printable(inventory.root.name),
        "cleanable": len(cleanable),
        "summary": phrases.tally(cleanable.values()) or "nothing to clean",
        "groups": [
            _group(owner, units.get(owner) if owner else None, by_owner[owner], sizes) for owner in owners
        ],
        "trash": [row for operation in snapshot.operations if (row := _operation(operation, sizes))["items"]],
        "problems": [
            {"path": wording.printable(str(p.path)), "line": p.line, "message": wording.printable(p.message)}
            for p in inventory.problems
        ],
    }


def unreadable(project: Project, cause: str, sizes: Sizes) -> Json:
    problem = Problem(project.git_dir / "HEAD", cause)
    inventory = Inventory(project.root, None, (), (), (problem,))
    return repository(Snapshot(inventory), sizes) | {"summary": "cannot be read"}


def _group(owner: Owner | None, unit: Unit | None, items: Sequence[Item], sizes: Sizes) -> Json:
    action = "cleanupState" if all(item.needs_request for item in items) else "cleanup"
    return {
        "id": wording.printable(f"{owner.tool}/{owner.unit}") if owner else "unowned",
        "label": wording.printable(unit.label if unit else owner.unit if owner else "No owner"),
        "description": phrases.tally(items),
        "owner": json_output.owner(owner),
        "phase": unit.owner.unit if unit and unit.noun == PHASE else None,
        "actions": [action] if owner and any(item.is_cleanable for item in items) else [],
        "items": [_item(item, unit, sizes.of(item)) for item in items],
    }


def _item(item: Item, unit: Unit | None, size: int | None) -> Json:
    anchor = item.anchor
    return json_output.item(item) | {
        "name": wording.printable(item.name),
        "size": size,
        "anchor": {"path": wording.printable(str(anchor.path)), "line": anchor.line} if anchor else None,
        "reason": wording.printable(item.reasons[0].message) if item.reasons else "",
        "tooltip": hover.describe(item, unit, None if size is None else wording.size(size)),
        "actions": _actions(item, unit),
    }


def _actions(item: Item, unit: Unit | None) -> list[str]:
    if item.has(Why.NOT_CHECKED):
        return []
    may_go = item.verdict not in (Verdict.PROTECTED, Verdict.IN_USE)
    offered = {
        "remove": may_go and not item.work,
        "forceRemove": may_go and bool(item.work),
        "open": item.kind in (Kind.WORKTREE, Kind.FOLDER) and not item.gone,
        "diff": bool(item.work) and item.kind is not Kind.STATE,
        "close": fixes.is_closable(item, unit) and item.verdict is not Verdict.SAFE,
    }
    return [action for action, applies in offered.items() if applies]


def _operation(operation: PastOperation, sizes: Sizes) -> Json:
    left = [each.item for each in operation.items if each.state == "trashed"]
    return {
        "id": operation.id,
        "title": wording.printable(operation.title),
        "time": json_output.moment(operation.time),
        "automatic": operation.automatic,
        "held": sizes.held.get(operation.id),
        "items": [
            {"id": item.id, "kind": item.kind.value, "name": wording.printable(item.name)} for item in left
        ],
    }
