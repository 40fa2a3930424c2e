"""Lists all that a command kept, with every reason, since its message has room for only a few."""

from collections.abc import Iterator
from pathlib import Path

from worktidy.core.model import Json
from worktidy.core.rows import Row
from worktidy.lsp.client import uris
from worktidy.lsp.commands import messages
from worktidy.lsp.features import page, row_json
from worktidy.lsp.features.markup import Markdown
from worktidy.present import phrases
from worktidy.present.summary import Summary

TITLE = "What was kept"


def as_markdown(summary: Summary) -> str:
    """For an editor with only standard messages, which can only open a file."""
    text = Markdown().text
    lines = [f"# {TITLE}", ""]
    for section in messages.kept_in(summary):
        lines += [f"## {text(section.heading.removesuffix(':'))}", ""]
        for root, row in section.every_row:
            place = f"{summary.places[root]}: " if summary.places else ""
            lines.append(f"- {text(place + phrases.titled(row))}")
            lines += (f"  - {text(reason)}" for reason in _reasons(row))
        lines.append("")
    lines += (f"{text(remark)}\n" for remark in messages.remarks_in(summary))
    return "\n".join(lines)


def as_page(summary: Summary) -> Json:
    """Return the `Reasons` of client-vscode/src/protocol.ts."""
    return {"title": TITLE, "sentence": phrases.plain(summary.sentence), "sections": list(_sections(summary))}


def _sections(summary: Summary) -> Iterator[Json]:
    def entry(root: Path, row: Row) -> page.Entry:
        address = {"root": uris.reference(root), "id": row.lead.id}
        reasons, place = "\n".join(_reasons(row)), summary.places.get(root, "")
        return page.Entry(row.lead.kind.value, row_json.title(row), reasons, place, row=address)

    for number, section in enumerate(messages.kept_in(summary)):
        entries = [entry(root, row) for root, row in section.every_row]
        yield page.section(str(number), section.heading.removesuffix(":"), entries)
    if remarks := messages.remarks_in(summary):
        yield page.section("notes", "Notes", [page.Entry("note", remark) for remark in remarks])


def _reasons(row: Row) -> list[str]:
    return [reason.message for reason in dict.fromkeys((*row.reasons, *row.work))]
