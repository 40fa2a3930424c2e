"""The two ways in which a view nests its rows: by what to do, and by owner."""

from collections.abc import Mapping, Sequence

from worktidy.core import rows, wording
from worktidy.core.model import Json, Kind, Owner, Unit, Verdict
from worktidy.core.rows import Group, Row
from worktidy.present import phrases

Units = Mapping[Owner, Unit]

_KINDS = {Group.READY: "ready", Group.NEEDS_A_LOOK: "needsALook", Group.IN_USE: "inUse"}
_MOST_PRESSING_FIRST = (Group.NEEDS_A_LOOK, Group.IN_USE, Group.READY)
_FEWEST_FOLDED = 4
_MOST_ROWS_OPEN = 10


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
