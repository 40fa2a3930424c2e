"""The hover of a row in the view, and of a line that claims a worktree or a branch."""

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lsprotocol import types

from worktidy.core import rows, wording
from worktidy.core.model import Item, Kind, Owner, Unit, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import Inventory
from worktidy.core.rows import Row
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.present import details, phrases

_ITEMS_SHOWN = 8
_SECONDS_FOR_SIZES = 0.3
# What can begin emphasis, a link, HTML, an entity or a block, and what makes a bare address a link.
_SPECIAL = re.compile(
    r"[\\`*\[\]<>&~|#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= |$)", re.I
)


class PlainText:
    """Writes a hover. Here and in Markdown, a name or a title stays text."""

    def text(self, text: str) -> str:
        return wording.printable(text)

    strong = code = text

    def lines(self, *lines: str | None) -> str:
        return "\n".join(filter(None, lines))

    def bullets(self, texts: Iterable[str]) -> str:
        return "\n".join(f"- {self.text(text)}" for text in texts)

    def paragraphs(self, *paragraphs: str | None) -> str:
        return "\n\n".join(filter(None, paragraphs))


class Markdown(PlainText):
    def text(self, text: str) -> str:
        return _SPECIAL.sub(r"\\\g<0>", wording.printable(text).strip())

    def strong(self, text: str) -> str:
        return f"**{self.text(text)}**"

    def code(self, text: str) -> str:
        fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
        padding = " " if "`" in text else ""
        return f"{fence}{padding}{wording.printable(text)}{padding}{fence}"

    def lines(self, *lines: str | None) -> str:
        return "  \n".join(filter(None, lines))


async def contents(items: Sequence[Item], inventory: Inventory, live: LiveRepository) -> types.MarkupContent:
    """Describe these items, in Markdown unless the client has none."""
    wishes = live.editor.capability("text_document.hover.content_format")
    is_plain = wishes and types.MarkupKind.Markdown not in wishes
    units: dict[Owner | None, Unit] = {unit.owner: unit for unit in inventory.units}
    await live.sizes.measure(items[:_ITEMS_SHOWN], _SECONDS_FOR_SIZES)
    parts = []
    for row in rows.from_items(replace(item, size=live.sizes.of(item)) for item in items[:_ITEMS_SHOWN]):
        unit, is_measuring = units.get(row.lead.owner), live.sizes.is_measuring(row.lead)
        parts.append(describe(row, unit, PlainText() if is_plain else Markdown(), is_measuring=is_measuring))
    if len(items) > _ITEMS_SHOWN:
        parts.append(f"and {len(items) - _ITEMS_SHOWN:,} more")
    kind = types.MarkupKind.PlainText if is_plain else types.MarkupKind.Markdown
    return types.MarkupContent(kind, "\n\n---\n\n".join(parts))


def every_reason(row: Row) -> list[Reason]:
    return list(dict.fromkeys((*row.reasons, *row.work)))


def describe(row: Row, unit: Unit | None, markup: PlainText, *, is_measuring: bool = False) -> str:
    """Say what a row is, its verdict with the reasons, and then whose it is and where."""
    lead, reasons = row.lead, every_reason(row)
    if row.verdict is not Verdict.SAFE and lead.merged:  # being merged is no reason to stay
        reasons = [reason for reason in reasons if reason.code is not Why.MERGED]
    merged = None if any(reason.code is Why.MERGED for reason in reasons) else lead.merged
    facts = (
        unit and details.owner(unit),
        merged and f"merged into {merged.target} at {merged.commit[:7]}",
        lead.touched and f"touched {_ago(lead.touched)}",
        wording.size(row.size) if row.size is not None else "being measured" if is_measuring else None,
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


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    return "just now" if seconds < 60 else f"{wording.age(seconds)} ago"
