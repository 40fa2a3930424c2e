"""Turns a snapshot into the rows of `worktidy/inventory`, nested by action or by owner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.app.project import Project
from worktidy.core import rows, wording
from worktidy.core.model import Item, Json, Kind, Owner, Problem, Unit, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory, PastOperation, TrashedItem
from worktidy.core.rows import Group, Row
from worktidy.lsp.client import uris
from worktidy.lsp.commands import next_steps, tickets
from worktidy.lsp.features import fixes, hover
from worktidy.lsp.protocol import PHASE
from worktidy.lsp.workspace.sizes import Sizes
from worktidy.lsp.workspace.snapshot import Snapshot
from worktidy.present import item_json, phrases

Units = Mapping[Owner, Unit]

_KINDS = {Group.READY: "ready", Group.NEEDS_A_LOOK: "needsALook", Group.IN_USE: "inUse"}
_MOST_PRESSING_FIRST = (Group.NEEDS_A_LOOK, Group.IN_USE, Group.READY)
_FEWEST_FOLDED = 4
_MOST_ROWS_OPEN = 10
_FINISHED = (Verdict.SAFE, Verdict.HAS_WORK)


# The two ways in which a view nests its rows: by what to do, and by owner.


def group_of(row: Row) -> Group:
    """State that goes only on request needs a choice, so no sweep is ready for it."""
    return Group.NEEDS_A_LOOK if row.group is Group.READY and row.lead.needs_request else row.group


def nest_by_action(pieces: Sequence[Row], units: Units) -> list[Json]:
    """A unit stays together, in the most pressing group of its rows."""
    together = _of_units(pieces, units)
    homes = {
        owner: min(map(group_of, members), key=_MOST_PRESSING_FIRST.index)
        for owner, members in together.items()
    }
    groups: dict[Group, list[Row]] = {group: [] for group in Group}
    for row in pieces:
        groups[homes.get(row.lead.owner) or group_of(row)].append(row)
    return [
        _section(_KINDS[group], _KINDS[group], group.value, members, _nested(_KINDS[group], members, units))
        for group, members in groups.items()
        if members
    ]


def nest_by_owner(pieces: Sequence[Row], units: Units) -> list[Json]:
    tools: dict[str, list[Row]] = {}
    for row in sorted(pieces, key=lambda row: row.lead.owner is None):
        tools.setdefault(row.lead.owner.tool if row.lead.owner else "", []).append(row)
    return [
        _section(
            f"owner/{tool}", "owner", tool or "No owner", members, _nested(f"owner/{tool}", members, units)
        )
        for tool, members in tools.items()
    ]


def _of_units(pieces: Sequence[Row], units: Units) -> dict[Owner | None, list[Row]]:
    found: dict[Owner | None, list[Row]] = {}
    for row in pieces:
        if row.lead.owner in units and row.lead.owner and not units[row.lead.owner].by_location:
            found.setdefault(row.lead.owner, []).append(row)
    return {owner: members for owner, members in found.items() if len(members) > 1}


def _ordered(pieces: Sequence[Row]) -> list[Row]:
    return [row for members in rows.grouped(pieces).values() for row in members]


def _nested(parent: str, pieces: Sequence[Row], units: Units) -> list[Json | str]:
    """Units, single rows, and then the loose branches."""
    together = _of_units(pieces, units)
    children: list[Json | str] = []
    for owner, members in together.items():
        assert owner
        unit = units[owner]
        label = f"{unit.label}: {title}" if (title := wording.one_line(unit.title)) else unit.label
        ids = [row.lead.id for row in _ordered(members)]
        children.append(_section(f"{parent}/{owner.tool}/{owner.unit}", "unit", label, members, ids))
    single = _ordered([row for row in pieces if row.lead.owner not in together])
    others = [row for row in single if not row.is_loose_branch]
    shown = len(others) if len(others) <= _MOST_ROWS_OPEN + _FEWEST_FOLDED else _MOST_ROWS_OPEN
    branches = [row for row in single if row.is_loose_branch]
    return [
        *children,
        *(row.lead.id for row in others[:shown]),
        *_folded(parent, "more", f"{len(others) - shown:,} more", others[shown:]),
        *_folded(parent, "branches", f"{len(branches):,} branches", branches),
    ]


def _folded(parent: str, kind: str, label: str, members: Sequence[Row]) -> Sequence[Json | str]:
    """So that a long group does not push the next out of sight."""
    ids = [row.lead.id for row in members]
    return [_section(f"{parent}/{kind}", kind, label, members, ids)] if len(ids) >= _FEWEST_FOLDED else ids


def _section(
    identity: str, kind: str, label: str, members: Sequence[Row], children: Sequence[Json | str]
) -> Json:
    sizes = [row.size for row in members if row.size is not None]
    is_open = {"branches": False, "more": False, "unit": len(members) <= _MOST_ROWS_OPEN}.get(kind, True)
    return {
        "id": wording.printable(identity),
        "kind": kind,
        "label": wording.printable(label),
        "count": len(members),
        "size": sum(sizes) if sizes else None,
        "tally": phrases.tally_of_rows(item for row in members for item in row.items),
        "action": _action(kind, members),
        "isOpen": is_open,
        "children": list(children),
    }


def _action(kind: str, members: Sequence[Row]) -> str:
    if all(row.lead.kind is Kind.STATE and row.lead.needs_request for row in members):
        return "cleanupState"
    can_be_archived = any(row.verdict is Verdict.HAS_WORK and row.is_archivable for row in members)
    is_ready = any(row.is_ready for row in members)
    if can_be_archived and (kind == "needsALook" or not is_ready):
        return "archive"
    if is_ready and kind != "inUse":
        return "cleanup"
    return "choose" if any(row.verdict in (Verdict.SAFE, Verdict.HAS_WORK) for row in members) else "refresh"


def repository(snapshot: Snapshot, sizes: Sizes, is_unsettled: Callable[[Path | None], bool]) -> Json:
    inventory = snapshot.inventory
    units = {unit.owner: unit for unit in inventory.units}
    by_owner: dict[Owner | None, list[Item]] = {}
    for item in sorted(snapshot.items, key=phrases.beside_its_branch):
        by_owner.setdefault(item.owner, []).append(item)
    owners = sorted(
        by_owner, key=lambda owner: (owner is None, not any(item.is_cleanable for item in by_owner[owner]))
    )
    pieces = rows.countable_rows(replace(item, size=sizes.of(item)) for item in snapshot.items)
    # The user's own merged branches are listed, but alone they are no reason for a badge.
    cleanable = [row for row in pieces if row.verdict in _FINISHED] if snapshot.findings else []
    return {
        "root": uris.reference(inventory.root),
        "name": wording.printable(inventory.root.name),
        "cleanable": len(cleanable),
        "summary": phrases.tally_of_rows(item for row in cleanable for item in row.items)
        or "nothing to clean",
        "groups": [
            _group(owner, units.get(owner) if owner else None, by_owner[owner], sizes) for owner in owners
        ],
        "rows": [
            _row(row, units.get(row.lead.owner) if row.lead.owner else None, inventory.root)
            | {"isChecking": row.verdict is Verdict.SAFE and is_unsettled(row.lead.path)}
            for row in pieces
        ],
        "byAction": nest_by_action(pieces, units),
        "byOwner": nest_by_owner(pieces, units),
        "plans": [
            {"file": uris.reference(file), "title": wording.printable(title)}
            for file, title in snapshot.plans
        ],
        "trash": [row for operation in snapshot.operations if (row := _operation(operation, sizes))["items"]],
        "problems": [
            {
                "path": wording.printable(str(p.path)),
                "line": p.line,
                "message": wording.printable(next_steps.worded(p)),
            }
            for p in inventory.problems
        ],
    }


def unreadable(project: Project, cause: str, sizes: Sizes) -> Json:
    problem = Problem(project.git_dir / "HEAD", cause)
    inventory = Inventory(project.root, None, (), (), (problem,))
    return repository(Snapshot(inventory), sizes, lambda path: False) | {"summary": "cannot be read"}


def _group(owner: Owner | None, unit: Unit | None, items: Sequence[Item], sizes: Sizes) -> Json:
    action = "cleanupState" if all(item.needs_request for item in items) else "cleanup"
    return {
        "id": wording.printable(f"{owner.tool}/{owner.unit}") if owner else "unowned",
        "label": wording.printable(unit.label if unit else owner.unit if owner else "No owner"),
        "description": phrases.tally_of_rows(items),
        "owner": item_json.owner(owner),
        "phase": unit.owner.unit if unit and unit.noun == PHASE else None,
        "actions": [action] if owner and any(item.is_cleanable for item in items) else [],
        "items": [_item(item, unit, sizes.of(item)) for item in items],
    }


def _item(item: Item, unit: Unit | None, size: int | None) -> Json:
    anchor = item.anchor
    return item_json.item(item) | {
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
    may_go = Row(item).may_go
    offered = {
        "remove": may_go and not item.work,
        "forceRemove": may_go and bool(item.work),
        "open": item.kind in (Kind.WORKTREE, Kind.FOLDER) and not item.gone,
        "diff": bool(item.work) and item.kind is not Kind.STATE,
        "close": fixes.is_closable(item, unit) and item.verdict is not Verdict.SAFE,
    }
    return [action for action, applies in offered.items() if applies]


def _row(row: Row, unit: Unit | None, root: Path) -> Json:
    lead = row.lead
    size = None if row.size is None else wording.size(row.size)
    said = [
        hover.describe(lead, unit, size),
        *([hover.describe(row.branch, unit, None)] if row.branch and row.branch.work else []),
    ]
    return {
        "id": lead.id,
        "ticket": tickets.write(row.choice(root)),
        "title": wording.printable(row.title),
        "name": wording.printable(lead.name),
        "kind": lead.kind.value,
        "verdict": row.verdict.value,
        "reason": wording.printable(row.reasons[0].message) if row.reasons else "",
        "path": lead.path and uris.reference(lead.path),
        "size": row.size,
        "touched": item_json.timestamp(lead.touched),
        "tooltip": "\n\n".join(said),
        "isReady": row.is_ready,
        "actions": _row_actions(row),
    }


def _row_actions(row: Row) -> list[str]:
    lead = row.lead
    if lead.has(Why.NOT_CHECKED):
        return []
    is_there = row.is_archivable
    offered = {
        "remove": row.may_go and not row.work,
        "forceRemove": row.may_go and bool(row.work),
        "archive": is_there and Row(lead).may_go,
        "open": is_there,
        "close": is_there
        and lead.kind is Kind.WORKTREE
        and lead.branch
        and row.verdict is not Verdict.PROTECTED,
    }
    return [action for action, applies in offered.items() if applies]


def _trashed(row: Row, stage: TrashedItem) -> Json:
    return {
        "id": row.lead.id,
        "title": wording.printable(row.title),
        "name": wording.printable(wording.join_with_and([phrases.named(item) for item in row.items])),
        "kind": row.lead.kind.value,
        "work": wording.printable(phrases.clauses(row.work)) or None,
        "stage": "archived" if stage.archived else "packed" if stage.packed else "trashed",
        "hasFiles": row.lead.kind is not Kind.BRANCH and row.lead.path is not None and not row.lead.gone,
    }


def _operation(operation: PastOperation, sizes: Sizes) -> Json:
    stages = {each.item.id: each for each in operation.items if each.state == "trashed"}
    left = [each.item for each in stages.values()]
    return {
        "id": operation.id,
        "title": wording.printable(operation.title),
        "time": item_json.timestamp(operation.time),
        "automatic": operation.automatic,
        "held": sizes.held.get(operation.id),
        "rows": [_trashed(row, stages[row.lead.id]) for row in rows.from_items(left)],
        "items": [
            {"id": item.id, "kind": item.kind.value, "name": wording.printable(item.name)} for item in left
        ],
    }
