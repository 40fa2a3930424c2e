"""`show`, as text."""

import textwrap
from collections.abc import Iterator
from typing import Any

from worktidy.cli.output import terminal
from worktidy.core.results import Details
from worktidy.core.wording import printable
from worktidy.present import details
from worktidy.present.details import Tone

_STYLES: dict[Tone, dict[str, Any]] = {
    Tone.HEADING: {"bold": True},
    Tone.FAINT: {"dim": True},
    Tone.GOOD: {"fg": "green"},
    Tone.CAUTION: {"fg": "yellow"},
    Tone.BAD: {"fg": "red"},
}


def lines(shown: Details) -> Iterator[str]:
    """A name or a path is never broken, so that it can be copied."""
    width = terminal.width()
    for line in details.lines(shown, commands=True):
        rows = [printable(line.text)]
        if line.is_prose:
            room = width - len(line.label)
            rows = textwrap.wrap(rows[0], room, break_on_hyphens=False, break_long_words=False) or [""]
        if line.label:
            yield _toned(line.label, line.tone) + rows[0]
            yield from (" " * len(line.label) + row for row in rows[1:])
        else:
            yield from (_toned(row, line.tone) for row in rows)


def _toned(text: str, tone: Tone) -> str:
    return terminal.styled(text, **_STYLES[tone]) if tone in _STYLES else text
