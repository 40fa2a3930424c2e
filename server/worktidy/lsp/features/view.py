"""Turns a snapshot into one repository of `worktidy/inventory`, and nests its rows in sections."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.app.project import Project
from worktidy.core import rows, wording
from worktidy.core.hints import RepairHint
from worktidy.core.model import Json, Kind, Owner, Problem, Unit, Verdict
from worktidy.core.results import Inventory
from worktidy.core.rows import Group, Row
from worktidy.lsp.client import uris
from worktidy.lsp.commands import next_steps
from worktidy.lsp.features import row_json, trash_view
from worktidy.lsp.protocol import PHASE
from worktidy.lsp.workspace.sizes import Sizes
from worktidy.lsp.workspace.snapshot import Snapshot
from worktidy.present import phrases

Units = Mapping[Owner | None, Unit]

_HEADINGS = {
    "ready": Group.READY.value,
    "needsALook": Group.NEEDS_A_LOOK.value,
    "state": "State files",
    "inUse": Group.IN_USE.value,
    "protected": "Protected",
}
_CLOSED_AT_FIRST = ("branches", "more", "protected")
_FEWEST_FOLDED = 4
_MOST_ROWS_OPEN = 10


def repository(snapshot: Snapshot, sizes: Sizes, is_unsettled: Callable[[Path | None], bool]) -> Json:
    inventory = snapshot.inventory
    units: Units = {unit.owner: unit for unit in inventory.units}
    listed = rows.countable_rows(replace(item, size=sizes.of(item)) for item in snapshot.items)
    # The user's own merged branches are listed, but alone they are no reason for a badge.
    finished = [r for r in listed if r.verdict in (Verdict.SAFE, Verdict.HAS_WORK) and snapshot.findings]
    verdicts = Counter(row.verdict for row in finished)
    return {
        "root": uris.reference(inventory.root),
        "name": wording.printable(inventory.root.name),
        "cleanable": verdicts[Verdict.SAFE],
        "withWork": verdicts[Verdict.HAS_WORK],
        "summary": _tally(finished) or "nothing to clean",
        "rows": [
            row_json.describe(
                row,
                units.get(row.lead.owner),
                inventory.root,
                is_checking=row.verdict is Verdict.SAFE and is_unsettled(row.lead.path),
            )
            for row in listed
        ],
        "byAction": _nest_by_action(listed, units),
        "byOwner": _nest_by_owner(listed, units),
        "phases": _phases(listed, units),
        "plans": [
            {"file": uris.reference(file), "title": wording.printable(title)}
            for file, title in snapshot.plans
        ],
        "problems": [
            {
                "path": wording.printable(str(p.path)),
                "line": p.line,
                "message": wording.printable(next_steps.worded(p)),
                "isRepairable": isinstance(p.hint, RepairHint),
            }
            for p in inventory.problems
        ],
        **trash_view.describe(snapshot.trash, sizes.trash),
    }


def unreadable(project: Project, cause: str, sizes: Sizes) -> Json:
    problem = Problem(project.git_dir / "HEAD", cause)
    inventory = Inventory(project.root, None, (), (), (problem,))
    return repository(Snapshot(inventory), sizes, lambda path: False) | {"summary": "cannot be read"}


def _phases(listed: Sequence[Row], units: Units) -> list[Json]:
    """List the phases that have rows, beginning with those that have something to clean."""
    phases: dict[Owner | None, list[Row]] = {}
    for row in listed:
        if (unit := units.get(row.lead.owner)) and unit.noun == PHASE:
            phases.setdefault(unit.owner, []).append(row)
    return [
        {
            "phase": units[owner].owner.unit,
            "label": wording.printable(units[owner].label),
            "tally": _tally(phases[owner]),
            "names": [wording.printable(row.lead.name) for row in phases[owner]],
        }
        for owner in sorted(phases, key=lambda owner: not any(row.lead.is_cleanable for row in phases[owner]))
    ]


def _nest_by_action(listed: Sequence[Row], units: Units) -> list[Json]:
    groups: dict[str, list[Row]] = {kind: [] for kind in _HEADINGS}
    for row in listed:
        groups[_heading_kind(row, units.get(row.lead.owner))].append(row)
    return [
        _section(kind, kind, _HEADINGS[kind], members, _children(kind, members, units))
        for kind, members in groups.items()
        if members
    ]


def _heading_kind(row: Row, unit: Unit | None) -> str:
    if row.group is Group.READY:
        return "ready" if row.is_ready else "state"
    if row.group is Group.NEEDS_A_LOOK or row_json.has_failed(row, unit):
        return "needsALook"
    return "protected" if row.verdict is Verdict.PROTECTED else "inUse"


def _nest_by_owner(listed: Sequence[Row], units: Units) -> list[Json]:
    tools: dict[str, list[Row]] = {}
    for row in sorted(listed, key=lambda row: row.lead.owner is None):
        tools.setdefault(row.lead.owner.tool if row.lead.owner else "", []).append(row)
    return [
        _section(
            f"owner/{tool}", "owner", tool or "No owner", members, _children(f"owner/{tool}", members, units)
        )
        for tool, members in tools.items()
    ]


def _children(parent: str, members: Sequence[Row], units: Units) -> list[Json | str]:
    """Nest a section's rows: the units that have several here, then single rows, then loose branches."""
    by_owner: dict[Owner | None, list[Row]] = {}
    ordered = [row for group in rows.grouped(members).values() for row in group]
    for row in ordered:
        if (unit := units.get(row.lead.owner)) and not unit.by_location:
            by_owner.setdefault(unit.owner, []).append(row)
    together = {owner: own for owner, own in by_owner.items() if len(own) > 1}
    single = [row for row in ordered if row.lead.owner not in together]
    branches = [row for row in single if row.is_loose_branch]
    others = [row for row in single if not row.is_loose_branch]
    shown = len(others) if len(others) <= _MOST_ROWS_OPEN + _FEWEST_FOLDED else _MOST_ROWS_OPEN
    return [
        *(_unit_section(parent, units[owner], own) for owner, own in together.items()),
        *(row.lead.id for row in others[:shown]),
        *_folded(parent, "more", f"{len(others) - shown:,} more", others[shown:]),
        *_folded(parent, "branches", f"{len(branches):,} branches", branches),
    ]


def _unit_section(parent: str, unit: Unit, members: Sequence[Row]) -> Json:
    label = f"{unit.label}: {title}" if (title := wording.one_line(unit.title)) else unit.label
    ids = [row.lead.id for row in members]
    return _section(f"{parent}/{unit.owner.tool}/{unit.owner.unit}", "unit", label, members, ids)


def _folded(parent: str, kind: str, label: str, members: Sequence[Row]) -> Sequence[Json | str]:
    """Fold many rows into one section, so that a long group does not push the next out of sight."""
    ids = [row.lead.id for row in members]
    return [_section(f"{parent}/{kind}", kind, label, members, ids)] if len(ids) >= _FEWEST_FOLDED else ids


def _section(
    identity: str, kind: str, label: str, members: Sequence[Row], children: Sequence[Json | str]
) -> Json:
    sizes = [row.size for row in members if row.size is not None]
    leads = [row.lead for row in members]
    is_mixed = len({lead.kind for lead in leads}) > 1
    return {
        "id": wording.printable(identity),
        "kind": kind,
        "label": wording.printable(label),
        "count": len(members),
        "amount": wording.count(len(members), "item") if is_mixed else phrases.counted(leads),
        "size": sum(sizes) if sizes else None,
        "tally": _tally(members),
        "action": _action(kind, members),
        "isOpen": len(members) <= _MOST_ROWS_OPEN if kind == "unit" else kind not in _CLOSED_AT_FIRST,
        "children": list(children),
    }


def _tally(members: Sequence[Row]) -> str:
    return phrases.tally_of_rows(item for row in members for item in row.items)


def _action(kind: str, members: Sequence[Row]) -> str:
    if all(row.lead.kind is Kind.STATE and row.lead.needs_request for row in members):
        return "cleanupState"
    if any(row.is_ready for row in members):
        return "cleanup"
    if any(row.verdict is Verdict.HAS_WORK and row.is_archivable for row in members):
        return "archive"
    is_choosable = any(row.verdict in (Verdict.SAFE, Verdict.HAS_WORK) for row in members)
    return (
        "choose" if is_choosable or (kind == "needsALook" and any(r.may_go for r in members)) else "refresh"
    )
