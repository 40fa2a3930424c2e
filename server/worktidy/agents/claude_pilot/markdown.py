"""The outline of a Markdown file: its headings, and what is only quoted in code blocks and comments."""

import functools
import re
from itertools import pairwise
from typing import TYPE_CHECKING

from worktidy.core.errors import DamagedFile
from worktidy.core.value import Value
from worktidy.system.textfile import Document

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_LINES = 20_000
LONGEST_LINE = 5_000  # more than any path; the rest of a line is of no account to the outline
# A tag would hide the heading that follows it, and a pile of bullets would cost much memory.
_PLAIN_AFTER_ALL = re.compile(r"^(\s*+)(?:<(?!!--)|(?:(?:[-*+]|[0-9]++[.)])\s++){3})")
# Pasted text has no-break spaces, with which a heading or a bullet would be none.
_LEAD = re.compile(r"[\s#*+-]*+")


class Chapter(Value):
    level: int
    heading: str
    lines: dict[int, str]  # by number, up to the next heading, without blank and quoted ones


class MarkdownOutline(Value):
    chapters: list[Chapter]
    closer: str | None  # what would end the code block or comment in which the file ends


def outline(document: Document) -> MarkdownOutline:
    lines = [_plain_lead(line[:LONGEST_LINE]) for line in document.text.split("\n", MAX_LINES)]
    if len(lines) > MAX_LINES:
        raise DamagedFile(document.path, f"it is longer than the limit of {MAX_LINES:,} lines", MAX_LINES)
    tokens = _parser().parse("\n".join((*(_PLAIN_AFTER_ALL.sub(r"\1x", line) for line in lines), "", "#")))
    chapters: list[Chapter] = []
    for previous, token in pairwise(tokens):
        if previous.type == "heading_open":
            chapters.append(Chapter(len(previous.markup), token.content, {}))
        elif chapters and token.map and token.type in ("inline", "code_block"):
            chapters[-1].lines.update((index + 1, lines[index]) for index in range(*token.map))
    # The heading that was added above is the last token, unless something swallowed it.
    return MarkdownOutline(chapters, {"fence": tokens[-1].markup, "html_block": "-->"}.get(tokens[-1].type))


def _plain_lead(line: str) -> str:
    return _LEAD.sub(lambda lead: lead[0].replace("\xa0", " "), line, count=1) if "\xa0" in line else line


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    unwanted = ["inline", "text_join", "reference", "lheading", "blockquote"]
    return MarkdownIt("commonmark", {"maxNesting": 100}).disable(unwanted)
