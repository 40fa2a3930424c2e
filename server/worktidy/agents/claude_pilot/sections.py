"""The part of a plan that names its worktree. A model writes it, so it comes in many forms."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from worktidy.agents.claude_pilot.markdown import LONGEST_LINE, MAX_LINES, outline
from worktidy.agents.paths import branch_name, recorded_worktree
from worktidy.core.errors import DamagedFile
from worktidy.core.value import Value
from worktidy.system.textfile import Document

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


class Section(Value):
    worktree: Path | None
    branch: str | None
    base: str | None
    line: int


def parse(document: Document, root: Path) -> list[Section]:
    """The sections outside code blocks and comments, in the order of the file."""
    if not _HEADING.search(document.source):
        return []
    chapters = (each for each in outline(document).chapters if _WHOLE_HEADING.fullmatch(each.heading))
    return list(filter(None, (_section(chapter.lines, root) for chapter in chapters)))


def mentions(document: Document, root: Path) -> Iterator[Section]:
    """All that `parse` could find, and decoys too, one name at a time. It is far quicker."""
    if heading := _HEADING.search(document.text):
        lines = document.text[heading.end() :].split("\n", MAX_LINES)
        for key, number, text in _fields({n: line[:LONGEST_LINE] for n, line in enumerate(lines) if line}):
            if key == "path":
                yield Section(recorded_worktree(_value(text), root), None, None, number)
            elif key == "branch":
                yield Section(None, _first_word(_value(text)), None, number)


def parse_active_worktree(document: Document, root: Path) -> Section | None:
    """`worktree_active.txt`: a path, and then the same fields as in a plan."""
    lines = document.text.strip().split("\n", 20)[:20]
    lines[0] = f"Worktree Path: {lines[0]}"
    return _section({number: line[:LONGEST_LINE] for number, line in enumerate(lines, 1)}, root)


def title(document: Document) -> str | None:
    """The text of a plan's top heading."""
    return next((each.heading for each in outline(document).chapters if each.level == 1), None) or None


def appended(document: Document, fields: Mapping[str, str]) -> bytes:
    """The plan with a new section at its end, saved as it was before."""
    lines = ["", "## Worktree Info", "", *(f"- {key}: {_spelled(value)}" for key, value in fields.items())]
    if closer := outline(document).closer:
        lines.insert(0, closer)
    if document.source and not document.source.endswith("\n"):
        lines.insert(0, "")
    source = document.source + "".join(line + document.newline for line in lines)
    written = parse(Document(document.path, source), document.path.parent)
    if not written or written[-1].branch != fields["Branch"]:
        raise DamagedFile(document.path, "its lists are nested so deeply that a new section would be lost")
    return document.encode(source)


def _spelled(value: str) -> str:
    return value if value.isprintable() and _value(value) == value else json.dumps(value)


def _section(body: Mapping[int, str], root: Path) -> Section | None:
    fields: dict[str, tuple[int, str]] = {}
    for key, number, text in _fields(body):
        fields.setdefault(key, (number, _value(text)))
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
    """claude-pilot captures git's progress along with the path, which then is the last line."""
    chosen = number, text
    for following in range(number + 1, number + 20):
        line = body.get(following)
        if line is None or _BULLET.match(line):
            break
        if _LOOKS_LIKE_A_PATH.match(_value(line)):
            chosen = following, line
    return chosen


def _value(text: str) -> str:
    text = text.strip()
    if text.startswith('"') and not re.match(r'"([A-Za-z]:|\.\.?)\\[^\\]', text):
        with contextlib.suppress(ValueError):
            return str(json.loads(text))
    quoted = re.match(r"""(?:\*\*)?`([^`]++)`|\*\*(.+)\*\*$|"([^"]++)"$|'([^']++)'$""", text)
    return quoted[quoted.lastindex or 0].strip() if quoted else text


def _first_word(text: str) -> str | None:
    words = text.split(maxsplit=1)
    return branch_name(words[0]) if words else None
