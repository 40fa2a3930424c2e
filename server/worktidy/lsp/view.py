"""A snapshot as the rows of `worktidy/inventory`."""

from collections.abc import Sequence

from worktidy.core import wording
from worktidy.core.model import Inventory, Item, Json, Kind, Owner, Problem, StateRole, Unit, Verdict
from worktidy.core.reasons import Why
from worktidy.lsp import fixes, hover, phrases, uris
from worktidy.lsp.findings import is_cleanable
from worktidy.lsp.sizes import Sizes
from worktidy.lsp.snapshot import Snapshot
from worktidy.service import report
from worktidy.service.project import Project

_CYCLE_ROLES = (StateRole.CYCLE, StateRole.MEMORY)


def repository(snapshot: Snapshot, sizes: Sizes) -> Json:
    inventory = snapshot.inventory
    units = {unit.owner: unit for unit in inventory.units}
    by_owner: dict[Owner | None, list[Item]] = {}
    for item in sorted(snapshot.items, key=phrases.beside_its_branch):
        by_owner.setdefault(item.owner, []).append(item)
    owners = sorted(by_owner, key=lambda owner: (owner is None, not any(map(is_cleanable, by_owner[owner]))))
    # The user's own merged branches are listed, but are no reason for a badge.
    cleanable = {
        item.id: item for finding in snapshot.findings for item in filter(is_cleanable, finding.items)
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
    is_cycle = all(item.role in _CYCLE_ROLES for item in items)
    action = "cleanupState" if is_cycle else "cleanup"
    return {
        "id": wording.printable(f"{owner.tool}/{owner.unit}") if owner else "unowned",
        "label": wording.printable(unit.label if unit else owner.unit if owner else "No owner"),
        "description": phrases.tally(items),
        "owner": {"harness": owner.tool, "unit": owner.unit} if owner else None,
        "phase": owner.unit if owner and owner.tool == fixes.PHASES else None,
        "actions": [action] if owner and any(map(is_cleanable, items)) else [],
        "items": [_item(item, unit, sizes.of(item)) for item in items],
    }


def _item(item: Item, unit: Unit | None, size: int | None) -> Json:
    anchor = item.anchor
    return report.item(item) | {
        "name": wording.printable(item.name),
        "size": size,
        "anchor": {"path": wording.printable(str(anchor.path)), "line": anchor.line} if anchor else None,
        "reason": wording.printable(item.reasons[0].message) if item.reasons else "",
        "tooltip": hover.describe(item, unit, None if size is None else wording.size(size)),
        "actions": _actions(item),
    }


def _actions(item: Item) -> list[str]:
    if any(reason.code == Why.NOT_CHECKED for reason in item.reasons):
        return []
    may_go = item.verdict not in (Verdict.PROTECTED, Verdict.IN_USE)
    offered = {
        "remove": may_go and not item.work,
        "forceRemove": may_go and bool(item.work),
        "open": item.kind in (Kind.WORKTREE, Kind.FOLDER) and not item.gone,
        "diff": bool(item.work) and item.kind is not Kind.STATE,
        "close": fixes.is_closable(item) and item.verdict is not Verdict.SAFE,
    }
    return [action for action, applies in offered.items() if applies]


def _operation(operation: Json, sizes: Sizes) -> Json:
    left = [item for item in operation["items"] if item["state"] == "trashed"]
    return {
        "id": operation["id"],
        "title": wording.printable(operation["title"]),
        "time": operation["time"],
        "automatic": operation["automatic"],
        "held": sizes.held.get(operation["id"]),
        "items": [{"id": i["id"], "kind": i["kind"], "name": wording.printable(i["name"])} for i in left],
    }
