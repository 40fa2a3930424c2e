"""Writes hovers as Markdown or as plain text. In both, a name or a title stays text."""

import re
from collections.abc import Iterable

from worktidy.core import wording

# What can begin emphasis, a link, HTML, an entity or a block, and what makes a bare address a link.
_SPECIAL = re.compile(
    r"[\\`*\[\]<>&~|#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= |$)", re.I
)


class PlainText:
    def text(self, text: str) -> str:
        return wording.printable(text)

    def strong(self, text: str) -> str:
        return self.text(text)

    def code(self, text: str) -> str:
        return wording.printable(text)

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
