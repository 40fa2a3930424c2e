"""Serves an editor's view of the trash: all that takes space there, and copies of its files."""

import contextlib
import time
from collections.abc import Mapping
from pathlib import Path

from worktidy.app.commands.browse_trash import GetTrashed
from worktidy.app.project import Project
from worktidy.core import rows, wording
from worktidy.core.errors import BadRequest
from worktidy.core.model import Json, Kind
from worktidy.core.results import PastOperation, TrashedItem, TrashListing
from worktidy.core.rows import Row
from worktidy.lsp.features import row_json
from worktidy.lsp.features.markup import Markdown
from worktidy.present import json_output, phrases

_MARKDOWN = Markdown()


def describe(listing: TrashListing, measured: TrashListing) -> Json:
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


def save_file(project: Project, request: GetTrashed, target: Path) -> None:
    """Copy a file of any size out of the trash. The target must not exist."""
    if not target.is_absolute():
        raise BadRequest(f"to must be an absolute path, not {target}")
    with contextlib.closing(request.begin(project).pieces) as pieces, target.open("xb") as file:
        file.writelines(pieces)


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
        "rows": [_row(row, holding[row.lead.id], sizes) for row in listed],
    }


def _row(row: Row, trashed: TrashedItem, sizes: Mapping[str, int | None]) -> Json:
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
