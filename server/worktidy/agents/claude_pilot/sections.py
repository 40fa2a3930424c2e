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

_HEADING = re.compile(r"worktree[ \t\xa0]{1,9}(?:info|metadata)", re.IGNORECASE)
_WHOLE_HEADING = re.compile(r"[\W\d_]*+worktree\s++(?:info(?:rmation)?|metadata)[\W_]*+", re.IGNORECASE)
_BULLET = re.compile(r"\s*+(?:[-*+•]|[0-9]{1,3}[.)])\s++")
_FIELD = re.compile(r"\s*+[*_`]*+([A-Za-z][A-Za-z _\xa0-]{0,30})[*`]*+\s*+[:：](?:[*_`]++(?=\s|$))?(.*)")  # noqa: RUF001
_TABLE_ROW = re.compile(r"\s*+\|\s*+[*_`]*+([A-Za-z][A-Za-z _-]{0,30})[*`:\s]*+\|(.*)\|\s*+")
_LOOKS_LIKE_A_PATH = re.compile(r"(?:~|\.\.?|[A-Za-z]:)?[/\\]")
_KEYS = {
    **dict.fromkeys(("branch", "branch name", "worktree branch"), "branch"),
    **dict.fromkeys(("worktree path", "worktree", "worktree directory", "worktree dir", "path"), "path"),
    **dict.fromkeys(("main branch", "base branch"), "base"),
}

_MAX_LINES = 20_000
_LONGEST_LINE = 5_000  # more than any path; the rest of a line is ignored
# A tag would hide the heading that follows it, and a pile of bullets would cost much memory.
_TREATED_AS_TEXT = re.compile(r"^(\s*+)(?:<(?!!--)|(?:(?:[-*+]|[0-9]++[.)])\s++){3})")
# Pasted text has no-break spaces, with which a heading or a bullet would be none.
_LINE_START = re.compile(r"[\s#*+-]*+")


class Section(Value):
    worktree: Path | None
    branch: str | None
    base: str | None
    line: int


def parse(document: Document, root: Path) -> list[Section]:
    """Return the worktree sections outside code blocks and comments, in the order of the file."""
    if not _HEADING.search(document.source):
        return []
    chapters = (each for each in _outline(document).chapters if _WHOLE_HEADING.fullmatch(each.heading))
    return list(filter(None, (_section(chapter.lines, root) for chapter in chapters)))


def mentions(document: Document, root: Path) -> Iterator[Section]:
    """Yield every path and branch that `parse` could find, and quoted ones too. It is far quicker."""
    if heading := _HEADING.search(document.text):
        lines = document.text[heading.end() :].split("\n", _MAX_LINES)
        for key, number, text in _fields({n: line[:_LONGEST_LINE] for n, line in enumerate(lines) if line}):
            if key == "path":
                yield Section(recorded_worktree(_unquote(text), root), None, None, number)
            elif key == "branch":
                yield Section(None, _first_word(_unquote(text)), None, number)


def parse_active_worktree(document: Document, root: Path) -> Section | None:
    """Parse `worktree_active.txt`, which holds a path and then the same fields as a plan."""
    lines = document.text.strip().split("\n", 20)[:20]
    lines[0] = f"Worktree Path: {lines[0]}"
    return _section({number: line[:_LONGEST_LINE] for number, line in enumerate(lines, 1)}, root)


def title(document: Document) -> str | None:
    """Return the text of a plan's top heading."""
    return next((each.heading for each in _outline(document).chapters if each.level == 1), None) or None


def appended(document: Document, fields: Mapping[str, str]) -> bytes:
    """Return the plan with a new section at its end, in its own encoding and line ends."""
    lines = [
        "",
        "## Worktree Info",
        "",
        *(f"- {key}: {_quote_if_needed(value)}" for key, value in fields.items()),
    ]
    if closer := _outline(document).closer:
        lines.insert(0, closer)
    if document.source and not document.source.endswith("\n"):
        lines.insert(0, "")
    source = document.source + "".join(line + document.newline for line in lines)
    written = parse(Document(document.path, source), document.path.parent)
    if not written or written[-1].branch != fields["Branch"]:
        raise DamagedFile(document.path, "its lists are nested so deeply that a new section would be lost")
    return document.encode(source)


def _quote_if_needed(value: str) -> str:
    return value if value.isprintable() and _unquote(value) == value else json.dumps(value)


def _section(body: Mapping[int, str], root: Path) -> Section | None:
    fields: dict[str, tuple[int, str]] = {}
    for key, number, text in _fields(body):
        fields.setdefault(key, (number, _unquote(text)))
    path_line, path = fields.get("path", (0, ""))
    branch_line, branch = fields.get("branch", (0, ""))
    section = Section(
        recorded_worktree(path, root),
        _first_word(branch),
        _first_word(fields.get("base", (0, ""))[1]),
        path_line or branch_line,
    )
    return section if section.worktree or section.branch else None


def _fields(body: Mapping[int, str]) -> Iterator[tuple[str, int, str]]:
    for number, line in body.items():
        bullet = _BULLET.match(line)
        field = _FIELD.fullmatch(line, bullet.end() if bullet else 0) or _TABLE_ROW.fullmatch(line)
        key = _KEYS.get(" ".join(re.findall("[a-z]+", field[1].lower()))) if field else None
        if field and key:
            yield (key, *(_path_line(body, number, field[2]) if key == "path" else (number, field[2])))


def _path_line(body: Mapping[int, str], number: int, text: str) -> tuple[int, str]:
    """Return the line that holds the path. claude-pilot may write git's progress lines before it."""
    chosen = number, text
    for following in range(number + 1, number + 20):
        line = body.get(following)
        if line is None or _BULLET.match(line):
            break
        if _LOOKS_LIKE_A_PATH.match(_unquote(line)):
            chosen = following, line
    return chosen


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


class _Outline(Value):
    chapters: list[_Chapter]
    closer: str | None  # what would end the code block or comment in which the file ends


def _outline(document: Document) -> _Outline:
    """Split Markdown at its headings, leaving out what code blocks and comments only quote."""
    lines = [_with_plain_spaces(line[:_LONGEST_LINE]) for line in document.text.split("\n", _MAX_LINES)]
    if len(lines) > _MAX_LINES:
        raise DamagedFile(document.path, f"it is longer than the limit of {_MAX_LINES:,} lines", _MAX_LINES)
    tokens = _parser().parse("\n".join((*(_TREATED_AS_TEXT.sub(r"\1x", line) for line in lines), "", "#")))
    chapters: list[_Chapter] = []
    for previous, token in pairwise(tokens):
        if previous.type == "heading_open":
            chapters.append(_Chapter(len(previous.markup), token.content, {}))
        elif chapters and token.map and token.type in ("inline", "code_block"):
            chapters[-1].lines.update((index + 1, lines[index]) for index in range(*token.map))
    # The heading that was added above is the last token, unless something swallowed it.
    return _Outline(chapters, {"fence": tokens[-1].markup, "html_block": "-->"}.get(tokens[-1].type))


def _with_plain_spaces(line: str) -> str:
    return (
        _LINE_START.sub(lambda lead: lead[0].replace("\xa0", " "), line, count=1) if "\xa0" in line else line
    )


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # slow to import, and most repositories have no plan

    unwanted = ["inline", "text_join", "reference", "lheading", "blockquote"]
    return MarkdownIt("commonmark", {"maxNesting": 100}).disable(unwanted)
