"""The hover of a row in the view, and of a line that claims a worktree or a branch."""

import time
from collections.abc import Sequence

from lsprotocol import types

from worktidy.core import rows, wording
from worktidy.core.model import Item, Kind, Owner, Unit, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory
from worktidy.core.rows import Row
from worktidy.lsp.features.markup import Markdown, PlainText
from worktidy.lsp.workspace.sizes import Sizes
from worktidy.lsp.workspace.snapshot import Page
from worktidy.present import details, phrases

ITEMS_SHOWN = 8


def items_at(page: Page, row: int, inventory: Inventory) -> list[Item]:
    """Return the items claimed on this line, with their branches; on a unit's line, all of its items."""
    ids = {item.id for item in page.items if item.anchor and page.row(item.anchor.line) == row}
    ids |= {i.id for each in page.findings if page.row(each.anchor.line) == row for i in each.items}
    owners = {unit.owner for unit in page.units if unit.anchor and page.row(unit.anchor.line) == row}
    branches = {item.branch for item in inventory.items if item.id in ids and item.branch}
    items = [
        item for item in inventory.items if item.id in ids or item.owner in owners or item.branch in branches
    ]
    return sorted(items, key=phrases.beside_its_branch)


def contents(
    items: Sequence[Item], inventory: Inventory, sizes: Sizes, client: types.ClientCapabilities
) -> types.MarkupContent:
    """Describe these items, in Markdown unless the client has none."""
    wishes = client.text_document and client.text_document.hover and client.text_document.hover.content_format
    is_plain = wishes and types.MarkupKind.Markdown not in wishes
    markup = PlainText() if is_plain else Markdown()
    units: dict[Owner | None, Unit] = {unit.owner: unit for unit in inventory.units}
    parts = [
        describe(row, units.get(row.lead.owner), _size(row.lead, sizes), markup)
        for row in rows.from_items(items[:ITEMS_SHOWN])
    ]
    if len(items) > ITEMS_SHOWN:
        parts.append(f"and {len(items) - ITEMS_SHOWN:,} more")
    kind = types.MarkupKind.PlainText if is_plain else types.MarkupKind.Markdown
    return types.MarkupContent(kind, "\n\n---\n\n".join(parts))


def describe(row: Row, unit: Unit | None, size: str | None, markup: PlainText) -> str:
    """Say what a row is, its verdict with the reasons, and then whose it is and where."""
    lead = row.lead
    reasons = list(dict.fromkeys((*row.reasons, *row.work)))
    if row.verdict is not Verdict.SAFE and lead.merged:  # being merged is no reason to stay
        reasons = [reason for reason in reasons if reason.code is not Why.MERGED]
    merged = None if any(reason.code is Why.MERGED for reason in reasons) else lead.merged
    facts = (
        unit and details.owner(unit),
        merged and f"merged into {merged.target} at {merged.commit[:7]}",
        lead.touched and f"touched {_ago(lead.touched)}",
        size,
    )
    return markup.paragraphs(
        markup.lines(markup.strong(row.title) if row.title != lead.name else None, _names(row, markup)),
        markup.strong(wording.capitalize(phrases.VERDICTS[row.verdict])),
        markup.bullets(reason.message for reason in reasons),
        markup.lines(
            markup.text(" · ".join(fact for fact in facts if fact)),
            markup.code(str(lead.path)) if lead.path else None,
        ),
    )


def _names(row: Row, markup: PlainText) -> str:
    lead = row.lead
    if lead.kind is Kind.STATE:
        return markup.text(lead.name)
    noun = f"Deleted {lead.kind}" if lead.gone else wording.capitalize(lead.kind)
    branch = f" on branch {markup.code(lead.branch)}" if lead.branch and lead.kind is Kind.WORKTREE else ""
    return f"{noun} {markup.code(lead.name)}{branch}"


def _size(item: Item, sizes: Sizes) -> str | None:
    if (known := sizes.of(item)) is not None:
        return wording.size(known)
    return "being measured" if sizes.is_measuring(item) else None


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    return "just now" if seconds < 60 else f"{wording.age(seconds)} ago"
