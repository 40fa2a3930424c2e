"""Reads and writes the section of a plan that names its worktree. A model writes it, in many forms."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from worktidy.agents.paths import branch_name, recorded_worktree
from worktidy.core.errors import DamagedFile
from worktidy.core.value import Value
from worktidy.system.files.textfile import Document

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_HEADING = r"(?i)worktree[ \t\xa0]{1,9}(?:info|metadata)"
_WHOLE_HEADING = r"(?i)[\W\d_]*+worktree\s++(?:info(?:rmation)?|metadata)[\W_]*+"
_BULLET = r"\s*+(?:[-*+•]|[0-9]{1,3}[.)])\s++"
_FIELD_BODY = r"\s*+[*_`]*+([A-Za-z][A-Za-z _\xa0-]{0,30})[*`]*+\s*+[:：](?:[*_`]++(?=\s|$))?(.*)"  # noqa: RUF001
_FIELD = f"(?:{_BULLET})?{_FIELD_BODY}"
_TABLE_ROW = r"\s*+\|\s*+[*_`]*+([A-Za-z][A-Za-z _-]{0,30})[*`:\s]*+\|(.*)\|\s*+"
_LOOKS_LIKE_A_PATH = r"(?:~|\.\.?|[A-Za-z]:)?[/\\]"
_KEYS = {
    **dict.fromkeys(("branch", "branch name", "worktree branch"), "branch"),
    **dict.fromkeys(("worktree path", "worktree", "worktree directory", "worktree dir", "path"), "path"),
    **dict.fromkeys(("main branch", "base branch"), "base"),
}

_MAX_LINES = 20_000
_LONGEST_LINE = 5_000  # more than any path; the rest of a line is ignored
# A tag would hide the heading that follows it, and a pile of bullets would cost much memory.
_TREATED_AS_TEXT = r"^(\s*+)(?:<(?!!--)|(?:(?:[-*+]|[0-9]++[.)])\s++){3})"
_LINE_START = r"^[\s#*+-]*+"


class Section(Value):
    worktree: Path | None
    branch: str | None
    base: str | None
    line: int

    @property
    def target_branch(self) -> str | None:
        return self.base if self.base != self.branch else None


def parse(document: Document, root: Path) -> list[Section]:
    """Return the worktree sections outside code blocks and comments, in the order of the file."""
    if not re.search(_HEADING, document.source):
        return []
    chapters = (each for each in _chapters(document) if re.fullmatch(_WHOLE_HEADING, each.heading))
    return list(filter(None, (_section(chapter.lines, root) for chapter in chapters)))


def mentions(document: Document, root: Path) -> Iterator[Section]:
    """Yield every path and branch that `parse` could find, and quoted ones too. It is far quicker."""
    if heading := re.search(_HEADING, document.text):
        lines = document.text[heading.end() :].split("\n", _MAX_LINES)
        for key, number, text in _fields({n: line[:_LONGEST_LINE] for n, line in enumerate(lines) if line}):
            if key == "path":
                yield Section(recorded_worktree(text, root), None, None, number)
            elif key == "branch":
                yield Section(None, _first_word(text), None, number)


def parse_active_worktree(document: Document, root: Path) -> Section | None:
    """Parse `worktree_active.txt`, which holds a path and then the same fields as a plan."""
    lines = document.text.strip().split("\n", 20)[:20]
    lines[0] = f"Worktree Path: {lines[0]}"
    return _section({number: line[:_LONGEST_LINE] for number, line in enumerate(lines, 1)}, root)


def title(document: Document) -> str | None:
    """Return the text of a plan's top heading."""
    return next((each.heading for each in _chapters(document) if each.level == 1), None) or None


def appended(document: Document, fields: Mapping[str, str]) -> bytes:
    """Return the plan with a new section at its end, in its own encoding and line ends."""
    lines = ["", "## Worktree Info", "", *(f"- {key}: {_quoted(value)}" for key, value in fields.items())]
    last = _tokens(document)[0][-1]
    if closer := {"fence": last.markup, "html_block": "-->"}.get(last.type):
        lines.insert(0, closer)  # the plan ends inside a code block or a comment
    if document.source and not document.source.endswith("\n"):
        lines.insert(0, "")
    source = document.source + "".join(line + document.newline for line in lines)
    written = parse(Document(document.path, source), document.path.parent)
    if not written or written[-1].branch != fields["Branch"]:
        raise DamagedFile(document.path, "its lists are nested so deeply that a new section would be lost")
    return document.encode(source)


def _quoted(value: str) -> str:
    """Quote a value if it would not be read back as it is."""
    return value if value.isprintable() and _unquote(value) == value else json.dumps(value)


def _section(body: Mapping[int, str], root: Path) -> Section | None:
    first = {key: (number, text) for key, number, text in reversed(list(_fields(body)))}
    path_line, path = first.get("path", (0, ""))
    branch_line, branch_text = first.get("branch", (0, ""))
    worktree, branch = recorded_worktree(path, root), _first_word(branch_text)
    base = _first_word(first.get("base", (0, ""))[1])
    return Section(worktree, branch, base, path_line or branch_line) if worktree or branch else None


def _fields(body: Mapping[int, str]) -> Iterator[tuple[str, int, str]]:
    """Yield the key, the line's number and the unquoted text of each field that is known."""
    for number, line in body.items():
        field = re.fullmatch(_FIELD, line) or re.fullmatch(_TABLE_ROW, line)
        if field and (key := _KEYS.get(" ".join(re.findall("[a-z]+", field[1].lower())))):
            chosen = number, _unquote(field[2])
            # claude-pilot may write git's progress lines before the path.
            for following in range(number + 1, number + 20) if key == "path" else ():
                if following not in body or re.match(_BULLET, body[following]):
                    break
                if re.match(_LOOKS_LIKE_A_PATH, text := _unquote(body[following])):
                    chosen = following, text
            yield key, *chosen


def _unquote(text: str) -> str:
    text = text.strip()
    if text.startswith('"') and not re.match(r'"([A-Za-z]:|\.\.?)\\[^\\]', text):
        with contextlib.suppress(ValueError):
            return str(json.loads(text))
    quoted = re.match(r"""(?:\*\*)?`([^`]++)`|\*\*(.+)\*\*$|"([^"]++)"$|'([^']++)'$""", text)
    return quoted[quoted.lastindex or 0].strip() if quoted else text


def _first_word(text: str) -> str | None:
    words = text.split(maxsplit=1)
    return branch_name(words[0]) if words else None


class _Chapter(Value):
    level: int
    heading: str
    lines: dict[int, str]  # by number, up to the next heading, without blank and quoted ones


def _chapters(document: Document) -> list[_Chapter]:
    """Split Markdown at its headings, leaving out what code blocks and comments only quote."""
    tokens, lines = _tokens(document)
    chapters: list[_Chapter] = []
    for previous, token in pairwise(tokens):
        if previous.type == "heading_open":
            chapters.append(_Chapter(len(previous.markup), token.content, {}))
        elif chapters and token.map and token.type in ("inline", "code_block"):
            chapters[-1].lines.update((index + 1, lines[index]) for index in range(*token.map))
    return chapters


def _tokens(document: Document) -> tuple[list["Token"], list[str]]:
    """Return the tokens and the lines. An added heading is the last token, unless a block swallows it."""
    lines = [_with_plain_spaces(line[:_LONGEST_LINE]) for line in document.text.split("\n", _MAX_LINES)]
    if len(lines) > _MAX_LINES:
        raise DamagedFile(document.path, f"it is longer than the limit of {_MAX_LINES:,} lines", _MAX_LINES)
    text = "\n".join((*(re.sub(_TREATED_AS_TEXT, r"\1x", line) for line in lines), "", "#"))
    return _parser().parse(text), lines


def _with_plain_spaces(line: str) -> str:
    """Replace the no-break spaces of pasted text, with which a heading or a bullet would be none."""
    return re.sub(_LINE_START, lambda lead: lead[0].replace("\xa0", " "), line) if "\xa0" in line else line


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # slow to import, and most repositories have no plan

    unwanted = ["inline", "text_join", "reference", "lheading", "blockquote"]
    return MarkdownIt("commonmark", {"maxNesting": 100}).disable(unwanted)
