"""A ticket is a `RowChoice` as text. A client gets one with each row, and hands it back to act on it."""

import json
from collections.abc import Sequence
from pathlib import Path

from worktidy.core.errors import BadRequest
from worktidy.core.rows import Consent, RowChoice
from worktidy.lsp.client import uris


def write(choice: RowChoice) -> str:
    return json.dumps([uris.reference(choice.root), choice.consent.value, *choice.item_ids])


def read(ticket: str) -> RowChoice:
    try:
        match json.loads(ticket):
            case [str(root), consent, *ids] if ids and all(isinstance(each, str) for each in ids):
                return RowChoice(Path(uris.dereference(root)), tuple(ids), Consent(consent))
    except ValueError:
        pass
    raise BadRequest("rows takes only the tickets of the inventory's rows")


def by_root(tickets: Sequence[str]) -> dict[Path, list[str]]:
    if not tickets:
        raise BadRequest("rows must hold one or more tickets")
    found: dict[Path, list[str]] = {}
    for ticket in tickets:
        found.setdefault(read(ticket).root, []).append(ticket)
    return found
