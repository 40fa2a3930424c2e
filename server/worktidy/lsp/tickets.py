"""What a client hands back to act on a row: its repository, its items, and what the user saw of them."""

import json
from collections.abc import Sequence
from pathlib import Path

from worktidy.app.chosen import ArchiveChosen, RemoveChosen
from worktidy.core.errors import BadRequest
from worktidy.core.model import Verdict
from worktidy.lsp import uris
from worktidy.present.rows import Row

_SAFE, _NAMED, _FORCED = _TERMS = ("safe", "named", "forced")


def of(row: Row, root: Path) -> str:
    is_safe = row.verdict is Verdict.SAFE and not row.lead.needs_request
    terms = _FORCED if row.work else _SAFE if is_safe else _NAMED
    return json.dumps([uris.reference(root), terms, *(item.id for item in row.items)])


def by_root(tickets: Sequence[str]) -> dict[str, list[str]]:
    if not tickets:
        raise BadRequest("rows must hold one or more tickets")
    found: dict[str, list[str]] = {}
    for ticket in tickets:
        found.setdefault(_read(ticket)[0], []).append(ticket)
    return found


def removal(tickets: Sequence[str], only_safe: bool) -> RemoveChosen:
    if only_safe:
        return RemoveChosen(_ids(tickets, *_TERMS))
    return RemoveChosen(*(_ids(tickets, terms) for terms in _TERMS))


def archiving(tickets: Sequence[str]) -> ArchiveChosen:
    return ArchiveChosen(_ids(tickets, *_TERMS))


def _ids(tickets: Sequence[str], *wanted: str) -> frozenset[str]:
    return frozenset(each for _, terms, *ids in map(_read, tickets) if terms in wanted for each in ids)


def _read(ticket: str) -> list[str]:
    try:
        words = json.loads(ticket)
    except ValueError:
        words = None
    if (
        isinstance(words, list)
        and len(words) > 2
        and all(isinstance(w, str) for w in words)
        and words[1] in _TERMS
    ):
        return words
    raise BadRequest("rows takes only the tickets of the inventory's rows")
