"""Describes one repository of `worktidy/inventory`: its rows, the sections that nest them, and its trash."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.app.editor_windows import own_window
from worktidy.core import rows, wording
from worktidy.core.hints import RepairHint
from worktidy.core.model import Json, Kind, Owner, Problem, Unit, Verdict
from worktidy.core.results import Inventory, PastOperation, TrashedItem, TrashListing
from worktidy.core.rows import Group, Row
from worktidy.lsp import uris
from worktidy.lsp.commands import messages
from worktidy.lsp.features import hover, row_json
from worktidy.lsp.protocol import PHASE
from worktidy.lsp.workspace.folders import Workspace
from worktidy.lsp.workspace.live_repository import LiveRepository, Origin
from worktidy.lsp.workspace.snapshot import Snapshot
from worktidy.present import json_output, phrases
from worktidy.system.files import fs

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
_MARKDOWN = hover.Markdown()


def repository(live: LiveRepository, workspace: Workspace) -> Json | None:
    """Return the `Repository` of client-vscode/src/protocol.ts, or None until it has been read."""
    root, snapshot, empty_summary = live.project.root, live.snapshot, "nothing to clean"
    if snapshot is None and (cause := live.failure):
        problem = Problem(live.project.git_dir / "HEAD", cause)
        snapshot, empty_summary = Snapshot(Inventory(root, None, (), (), (problem,))), "cannot be read"
    if snapshot is None:
        return None
    units: Units = {unit.owner: unit for unit in snapshot.inventory.units}
    listed = rows.countable_rows(replace(item, size=live.sizes.of(item)) for item in snapshot.items)
    unsettled = {r.lead.id for r in listed if r.verdict is Verdict.SAFE and live.is_unsettled(r.lead.path)}
    worktrees = {i.id: i.path for i in snapshot.items if i.kind is Kind.WORKTREE and i.path and not i.gone}
    # The user's own merged branches are listed, but alone they are no reason for a badge.
    finished = [r for r in listed if r.verdict in (Verdict.SAFE, Verdict.HAS_WORK) and snapshot.findings]
    verdicts = Counter(row.verdict for row in finished)
    return {
        "root": uris.reference(root),
        "name": wording.printable(workspace.names.get(root, root.name)),
        "cleanable": verdicts[Verdict.SAFE],
        "withWork": verdicts[Verdict.HAS_WORK],
        "summary": _tally(finished) or empty_summary,
        "isElsewhere": live.origin is Origin.ELSEWHERE,
        "rows": [
            row_json.describe(row, units.get(row.lead.owner), root, is_checking=row.lead.id in unsettled)
            for row in listed
        ],
        "byAction": _nest_by_action(listed, units),
        "byOwner": _nest_by_owner(listed, units),
        "phases": _phases(listed, units),
        "plans": [{"file": uris.reference(f), "title": wording.printable(t)} for f, t in snapshot.plans],
        "ownRows": [identity for identity, path in worktrees.items() if own_window.window.has_open(path)],
        "nests": _nests(worktrees.values(), workspace),
        "problems": [
            {
                "path": wording.printable(str(problem.path)),
                "line": problem.line,
                "message": wording.printable(messages.with_remedy(problem)),
                "isRepairable": isinstance(problem.hint, RepairHint),
            }
            for problem in snapshot.inventory.problems
        ],
        **_trash(snapshot.trash, live.sizes.trash),
    }


def _nests(worktrees: Iterable[Path], workspace: Workspace) -> list[str]:
    """Return the URIs of the folders inside the workspace that are these worktrees, or only hold them."""
    opened = workspace.folders.values()
    places = {path.parent if path.parent.name.endswith("worktrees") else path for path in worktrees}
    inside = (place for place in places if any(top in place.parents for top in opened))
    return sorted(workspace.uri_of(p) for p in inside if not any(fs.is_inside(top, p) for top in opened))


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
        groups[_heading_kind(row)].append(row)
    return [
        _section(kind, kind, _HEADINGS[kind], members, _children(kind, members, units))
        for kind, members in groups.items()
        if members
    ]


def _heading_kind(row: Row) -> str:
    if row.group is Group.READY:
        return "ready" if row.is_ready else "state"
    if row.group is Group.NEEDS_A_LOOK:
        return "needsALook"
    return "protected" if row.verdict is Verdict.PROTECTED else "inUse"


def _nest_by_owner(listed: Sequence[Row], units: Units) -> list[Json]:
    tools: dict[str, list[Row]] = {}
    for row in sorted(listed, key=lambda row: row.lead.owner is None):
        tools.setdefault(row.lead.owner.tool if row.lead.owner else "", []).append(row)
    return [
        _section(f"owner/{tool}", "owner", tool or "No owner", own, _children(f"owner/{tool}", own, units))
        for tool, own in tools.items()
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
    if any(row.verdict in (Verdict.SAFE, Verdict.HAS_WORK) for row in members):
        return "choose"
    return "choose" if kind == "needsALook" and any(row.may_go for row in members) else "refresh"


def _trash(listing: TrashListing, measured: TrashListing) -> Json:
    """Return the inventory's fields on the trash. `measured` is the last listing that had sizes."""
    sized = {each.id: each for each in measured.operations}
    held = {each.id: each.held for each in measured.unreadable}
    holding = [each for each in listing.operations if any(item.holds_space for item in each.items)]
    restorable = {each.id for each in holding if any(item.state == "trashed" for item in each.items)}
    described = [_operation(each, sized.get(each.id)) for each in holding]
    return {
        "trash": [each for each in described if each["id"] in restorable],
        "remains": [each for each in described if each["id"] not in restorable],
        "unreadableTrash": [
            {
                "id": each.id,
                "path": wording.printable(str(each.problem.path)),
                "message": wording.printable(phrases.note(each.problem.message)),
                "held": held.get(each.id),
            }
            for each in listing.unreadable
        ],
    }


def _operation(operation: PastOperation, measured: PastOperation | None) -> Json:
    holding = {each.item.id: each for each in operation.items if each.holds_space}
    sizes = {each.item.id: each.item.size for each in measured.items} if measured else {}
    listed = rows.from_items(each.item for each in holding.values())
    listed.sort(key=lambda row: (not row.work, row.is_loose_branch, -(sizes.get(row.lead.id) or 0)))
    titles = wording.short_list([row_json.title(row) for row in listed])
    by = f"by the agent {operation.agent}" if operation.agent else "automatic" * operation.automatic
    when = time.strftime("%d %b %Y, %H:%M", time.localtime(operation.time))
    return {
        "id": operation.id,
        "title": wording.printable(operation.title),
        "time": json_output.timestamp(operation.time),
        "automatic": operation.automatic,
        "held": measured and measured.held,
        "markdown": _MARKDOWN.paragraphs(
            _MARKDOWN.strong(operation.title),
            _MARKDOWN.text(titles),
            _MARKDOWN.text(" · ".join(filter(None, (f"Cleanup {operation.id}", when, by)))),
        ),
        "rows": [_trashed_row(row, holding[row.lead.id], sizes) for row in listed],
    }


def _trashed_row(row: Row, trashed: TrashedItem, sizes: Mapping[str, int | None]) -> Json:
    lead, title = row.lead, row_json.title(row)
    names = wording.join_with_and([phrases.named(item) for item in row.items])
    work = row.work if trashed.state == "trashed" else ()
    return {
        "id": lead.id,
        "title": title,
        "name": wording.printable(names),
        "kind": lead.kind.value,
        "work": wording.printable(phrases.clauses(work)) or None,
        "stage": _stage(trashed),
        "size": sizes.get(lead.id) or None,
        "hasFiles": lead.kind is not Kind.BRANCH and bool(lead.path or lead.files) and not lead.gone,
        "markdown": _MARKDOWN.paragraphs(
            _MARKDOWN.lines(_MARKDOWN.strong(title), _MARKDOWN.text(wording.capitalize(names))),
            _MARKDOWN.text(phrases.note(phrases.stage(trashed, time.time()))),
            _MARKDOWN.bullets(reason.message for reason in work),
            _MARKDOWN.code(str(lead.path)) if lead.path else None,
        ),
    }


def _stage(trashed: TrashedItem) -> str:
    if trashed.state != "trashed":
        return "saved"
    return "archived" if trashed.archived else "packed" if trashed.packed else "trashed"
