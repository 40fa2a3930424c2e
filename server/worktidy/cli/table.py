"""Lays items out in columns that fit the terminal."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from worktidy.cli import terminal
from worktidy.cli.terminal import styled
from worktidy.core import wording
from worktidy.core.model import Item, Kind, Problem, Verdict
from worktidy.core.wording import printable
from worktidy.present import hints

_COLOURS = {
    Verdict.SAFE: "green",
    Verdict.HAS_WORK: "yellow",
    Verdict.ACTIVE: "cyan",
    Verdict.IN_USE: "blue",
    Verdict.PROTECTED: "magenta",
}
_ALIKE_SHOWN = 8
_LEAST_FOLDED = 5


class Table:
    """Columns: verdict, kind, name, size where known, and why."""

    def __init__(self, items: Sequence[Item], *, verdicts: bool = True, fold: bool = True) -> None:
        self._fold = fold
        self._width = terminal.width()
        self._verdict = max((len(item.verdict) + 2 for item in items), default=0) if verdicts else 0
        self._size = 10 if any(item.size is not None for item in items) else 0
        self._lead = 2 + self._verdict + 9
        room = (self._width - self._lead - self._size) * 2 // 5
        self._name = (
            max((n for item in items if (n := _cells(printable(item.name))) <= room), default=room) + 2
        )

    def rows(
        self, items: Sequence[Item], why: Callable[[Item], str] | None = None, *, commands: bool = False
    ) -> Iterator[str]:
        """Long runs of branches with one verdict are cut short. With `commands`, rows say what to try."""
        totals = Counter(item.verdict for item in items if item.kind is Kind.BRANCH)
        shown: Counter[Verdict] = Counter()
        advised: set[object] = set()
        for item in items:
            if (
                item.kind is Kind.BRANCH
                and self._fold
                and totals[item.verdict] >= _ALIKE_SHOWN + _LEAST_FOLDED
            ):
                shown[item.verdict] += 1
                if shown[item.verdict] > _ALIKE_SHOWN:
                    continue
            yield from self._row(item, (why or reasons)(item))
            if commands and item.hint and item.hint not in advised:
                advised.add(item.hint)
                yield " " * 4 + styled(f"try: {hints.command(item.hint)}", dim=True)
        for verdict in shown:
            rest = wording.count(totals[verdict] - _ALIKE_SHOWN, "more branch", "more branches")
            yield self._label(verdict) + styled(f"and {rest} (--all lists them)", dim=True)

    def _label(self, verdict: Verdict) -> str:
        return "  " + (styled(verdict.ljust(self._verdict), fg=_COLOURS[verdict]) if self._verdict else "")

    def _row(self, item: Item, why: str) -> Iterator[str]:
        name = printable(item.name)
        start = self._label(item.verdict) + styled(item.kind.ljust(9), dim=True) + styled(name, bold=True)
        size = (wording.size(item.size) if item.size is not None else "").rjust(8).ljust(10)[: self._size]
        column = self._lead + self._name + self._size
        lines = _by_clause(printable(why), self._width - column)
        gap = self._name - _cells(name)
        if any(len(row) > self._width - column for row in lines):  # a long path needs the room
            yield (start + " " * max(gap, 1) + size).rstrip()
            yield from wrapped(why, self._lead)
        else:
            beside = lines.pop(0) if lines and gap >= 2 else ""
            yield (start + " " * max(gap, 1) + size + beside).rstrip()
            yield from (" " * column + row for row in lines)


def _by_clause(text: str, width: int) -> list[str]:
    """A clause that does not fit on the line begins the next."""
    lines: list[str] = []
    for clause in re.split("(?<=;) ", text):
        if lines and len(lines[-1]) + len(clause) < width:
            lines[-1] += f" {clause}"
        else:
            lines += textwrap.wrap(clause, width, break_on_hyphens=False, break_long_words=False)
    return lines


def reasons(item: Item) -> str:
    return "; ".join(reason.message for reason in item.reasons)


def wrapped(text: str, indent: int = 0) -> list[str]:
    margin = " " * indent
    return textwrap.wrap(
        printable(text),
        terminal.width(),
        initial_indent=margin,
        subsequent_indent=margin,
        break_on_hyphens=False,
        break_long_words=False,
    )


def heading(text: str) -> str:
    return styled(text, bold=True)


def counted(items: Iterable[Item]) -> str:
    """Such as "2 worktrees and 1 branch"."""
    kinds = Counter(item.kind for item in items)
    nouns = {Kind.BRANCH: ("branch", "branches"), Kind.STATE: ("state item",)}
    parts = [wording.count(kinds[kind], *nouns.get(kind, (kind.value,))) for kind in Kind if kinds[kind]]
    return wording.joined(parts) or "nothing"


def place_and_cause(problem: Problem) -> str:
    return f"{problem.path}{f':{problem.line}' if problem.line else ''}: {problem.message}"


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text
    )
