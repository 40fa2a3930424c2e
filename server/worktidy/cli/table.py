"""Lays items out in columns that fit the terminal. `--json` never waits for the import of rich."""

import io
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from worktidy.cli import terminal
from worktidy.cli.terminal import styled
from worktidy.core import wording
from worktidy.core.model import Item, Kind, Verdict
from worktidy.core.wording import printable
from worktidy.present import hints, phrases

_COLOURS = {
    Verdict.SAFE: "green",
    Verdict.HAS_WORK: "yellow",
    Verdict.ACTIVE: "cyan",
    Verdict.IN_USE: "blue",
    Verdict.PROTECTED: "magenta",
}
_ALIKE_SHOWN = 8
_LEAST_FOLDED = 5
_KIND_WIDTH = 9
_SIZE_WIDTH = 10


class ItemTable:
    """Columns: verdict, kind, name, size where known, and why."""

    def __init__(self, items: Sequence[Item], *, verdicts: bool = True, fold: bool = True) -> None:
        from rich.cells import cell_len
        from rich.console import Console

        self._fold = fold
        self._console = Console(
            file=io.StringIO(), width=terminal.width(), color_system="standard", no_color=False
        )
        self._verdict = max((len(item.verdict) + 2 for item in items), default=0) if verdicts else 0
        self._size = _SIZE_WIDTH if any(item.size is not None for item in items) else 0
        self._lead = 2 + self._verdict + _KIND_WIDTH
        room = terminal.width() - self._lead - self._size
        widths = (cell_len(printable(item.name)) for item in items)
        self._name = max((width for width in widths if width <= room * 2 // 5), default=room * 2 // 5) + 2
        self._why = room - self._name

    def rows(
        self, items: Sequence[Item], why: Callable[[Item], str] | None = None, *, commands: bool = False
    ) -> Iterator[str]:
        """Long runs of branches with one verdict are cut short. With `commands`, rows say what to try."""
        totals = Counter(item.verdict for item in items if item.kind is Kind.BRANCH)
        folded = [
            verdict for verdict, n in totals.items() if self._fold and n >= _ALIKE_SHOWN + _LEAST_FOLDED
        ]
        shown: Counter[Verdict] = Counter()
        advised = set()
        for item in items:
            shown[item.verdict] += item.kind is Kind.BRANCH
            if item.kind is Kind.BRANCH and item.verdict in folded and shown[item.verdict] > _ALIKE_SHOWN:
                continue
            yield from self._row(item, why(item) if why else phrases.clauses(item.reasons))
            if commands and item.hint and item.hint not in advised:
                advised.add(item.hint)
                yield " " * 4 + styled(f"try: {hints.command(item.hint)}", dim=True)
        for verdict in folded:
            rest = wording.count(totals[verdict] - _ALIKE_SHOWN, "more branch", "more branches")
            yield self._label(verdict) + styled(f"and {rest} (--all lists them)", dim=True)

    def _label(self, verdict: Verdict) -> str:
        return "  " + (styled(verdict.ljust(self._verdict), fg=_COLOURS[verdict]) if self._verdict else "")

    def _row(self, item: Item, why: str) -> Iterator[str]:
        """A name or a path is never cut, so that it can be copied: one that is too long gets more room."""
        from rich.cells import cell_len
        from rich.table import Column, Table
        from rich.text import Text

        name, size = printable(item.name), "" if item.size is None else f"{wording.size(item.size):>8}"
        start = (
            self._label(item.verdict)
            + styled(item.kind.ljust(_KIND_WIDTH), dim=True)
            + styled(name, bold=True)
        )
        start += " " * max(self._name - cell_len(name), 1) + size
        clauses = _by_clause(printable(why), self._why)
        if any(len(row) > self._why for row in clauses):
            yield from (start.rstrip(), *wrapped(why, self._lead))
            return
        if cell_len(name) + 2 > self._name:
            yield start.rstrip()
            start = ""
        grid = Table.grid(Column(width=self._lead + self._name + self._size), Column(overflow="fold"))
        grid.add_row(Text.from_ansi(start), Text("\n".join(clauses)))
        with self._console.capture() as captured:
            self._console.print(grid)
        yield from filter(None, (row.rstrip() for row in captured.get().split("\n")))


def _by_clause(text: str, width: int) -> list[str]:
    """A clause that does not fit on the line begins the next."""
    lines: list[str] = []
    for clause in re.split("(?<=;) ", text):
        if lines and len(lines[-1]) + len(clause) < width:
            lines[-1] += f" {clause}"
        else:
            lines += textwrap.wrap(clause, width, break_on_hyphens=False, break_long_words=False)
    return lines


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
