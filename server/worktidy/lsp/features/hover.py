"""What a hover, or a tooltip in the view, says about a claim."""

import re
import time
from collections.abc import Sequence

from lsprotocol import types

from worktidy.core import wording
from worktidy.core.model import Item, Kind, Unit, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory
from worktidy.lsp.workspace.sizes import Sizes
from worktidy.lsp.workspace.snapshot import Page
from worktidy.present import phrases

ITEMS_SHOWN = 8


def items_at(page: Page, row: int, inventory: Inventory) -> list[Item]:
    """The items claimed on this line, with their branches; on a unit's line, all of its items."""
    ids = {item.id for item in page.items if item.anchor and page.row(item.anchor.line) == row}
    ids |= {i.id for each in page.findings if page.row(each.anchor.line) == row for i in each.items}
    owners = {unit.owner for unit in page.units if unit.anchor and page.row(unit.anchor.line) == row}
    branches = {item.branch for item in inventory.items if item.id in ids and item.branch}
    items = [
        item for item in inventory.items if item.id in ids or item.owner in owners or item.branch in branches
    ]
    return sorted(items, key=phrases.beside_its_branch)


def text(items: Sequence[Item], inventory: Inventory, sizes: Sizes) -> str:
    units = {unit.owner: unit for unit in inventory.units}
    parts = []
    for item in items[:ITEMS_SHOWN]:
        known = sizes.of(item)
        size = (
            wording.size(known)
            if known is not None
            else "being measured"
            if sizes.is_measuring(item)
            else None
        )
        parts.append(describe(item, units.get(item.owner) if item.owner else None, size))
    if len(items) > ITEMS_SHOWN:
        parts.append(f"and {len(items) - ITEMS_SHOWN:,} more")
    return "\n\n".join(parts)


def contents(plain: str, client: types.ClientCapabilities) -> types.MarkupContent:
    wishes = client.text_document and client.text_document.hover and client.text_document.hover.content_format
    if wishes and types.MarkupKind.Markdown not in wishes:
        return types.MarkupContent(types.MarkupKind.PlainText, plain)
    # Inside a fence nothing becomes a link, not even a bare address.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", plain))])
    return types.MarkupContent(types.MarkupKind.Markdown, f"{fence}text\n{plain}\n{fence}")


def describe(item: Item, unit: Unit | None, size: str | None) -> str:
    merged = item.merged
    rows = {
        "Title": item.title,
        "Why": phrases.clauses(
            reason for reason in item.reasons if reason not in item.work and reason.code != Why.MERGED
        ),
        "Owner": f"{item.owner.tool}, {unit.label if unit else item.owner.unit}" if item.owner else "none",
        "Path": item.path,
        "Branch": item.branch if item.kind is not Kind.BRANCH else None,
        "Merged": f"into {merged.target} at {merged.commit[:7]}" if merged else None,
        "Touched": _ago(item.touched) if item.touched else None,
        "Size": size,
        "Would lose": phrases.clauses(item.work) or "nothing",
    }
    if item.verdict is Verdict.PROTECTED and not item.work:
        del rows["Would lose"]  # its contents may not have been read
    title = f"{wording.capitalize(phrases.named(item))}: {phrases.VERDICTS[item.verdict]}"
    lines = [title, *(f"{label + ':':<12}{value}" for label, value in rows.items() if value)]
    return "\n".join(map(wording.printable, lines))


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    return "just now" if seconds < 60 else f"{wording.age(seconds)} ago"
