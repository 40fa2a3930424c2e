"""Lays rows out in columns that fit the terminal."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from worktidy.cli.output import terminal
from worktidy.cli.output.terminal import styled
from worktidy.core import wording
from worktidy.core.hints import Hint, StatusHint
from worktidy.core.model import Kind, Verdict
from worktidy.core.reasons import Why
from worktidy.core.rows import Row
from worktidy.core.wording import printable
from worktidy.present import hints

_COLOURS = {
    Verdict.SAFE: "green",
    Verdict.HAS_WORK: "yellow",
    Verdict.ACTIVE: "cyan",
    Verdict.IN_USE: "blue",
    Verdict.PROTECTED: "magenta",
}
_GAP = 2
_INDENT = 4
_SIZE_WIDTH = 8
_WIDE = 110  # from this width on there is room to name the agent tool
_LEAST_FOLDED = 3
_LEAST_SHARED = 3
# Of a row that can go, these are said only if they fit on its line.
_MINOR = (Why.FINISHED, Why.IDLE, Why.PUSHED, Why.NOT_PUSHED, Why.UPSTREAM_DELETED)


class RowTable:
    """Columns: title, name, agent tool and size where there is room or need, and why.

    A name is never cut, so that it can be copied. Reasons that do not fit go below their row.
    """

    def __init__(self, rows: Sequence[Row], *, in_full: bool = False, were_named: bool = False) -> None:
        self._in_full = in_full
        self._were_named = were_named  # whoever names work means it, and is told how to force it
        self._width = terminal.width()
        self._has_sizes = any(row.size is not None for row in rows)
        room = self._width - self._has_sizes * (_SIZE_WIDTH + _GAP)
        titled = [row for row in rows if row.title != row.lead.name]
        titles = (_cells(printable(row.title)) for row in titled)
        longest = max(titles, default=0)
        self._title = min(longest, room * 3 // 10)
        names = [_cells(_handle(row)) for row in titled or rows]
        self._name = max((width for width in names if width <= room * 3 // 10), default=0)
        tools = (len(row.lead.owner.tool) for row in rows if row.lead.owner)
        self._tool = max(tools, default=0) if self._width >= _WIDE else 0
        # What the reasons leave unused goes to the titles. That is all of it, if they go below anyway.
        spare = room - self._title - max(names, default=0) - 2 * _GAP - (self._tool and self._tool + _GAP)
        leading = (_cells(clause) + _GAP for row in rows for clause in self._clauses(row)[:1])
        needed = max((width for width in leading if width <= spare), default=0)
        self._title = min(longest, self._title + max(spare - needed, 0))

    def lines(self, rows: Sequence[Row], *, fold: bool = True, commands: bool = False) -> Iterator[str]:
        """With `fold`, loose branches share one row. With `commands`, rows say what to try."""
        loose = [row for row in rows if _is_foldable(row)]
        is_folded = fold and not self._in_full and len(loose) >= _LEAST_FOLDED
        laid_out = [(row, *self._line(row)) for row in rows if not (is_folded and _is_foldable(row))]
        repeats = Counter(
            clause for row, _, rest in laid_out for clause in rest if row.verdict is Verdict.SAFE
        )
        shared = {} if self._in_full else {clause: n for clause, n in repeats.items() if n >= _LEAST_SHARED}
        advised = set()
        for row, line, rest in laid_out:
            yield from line.split("\n")
            own = [clause for clause in rest if row.verdict is not Verdict.SAFE or clause not in shared]
            yield from wrapped("; ".join(own), _INDENT)
            hint = row.hint if commands or row.lead.has(Why.MOVED, Why.NOT_THIS_REPOSITORY) else None
            if hint and hint not in advised and not _is_only_a_look(hint):
                advised.add(hint)
                look = None if self._were_named else hints.safer_command("show", row)
                for number, step in enumerate([look] if look else hints.lines(hint)):
                    yield " " * _INDENT + styled(f"{'then' if number else 'try'}: {step}", dim=True)
        if is_folded:
            yield from self._folded(loose)
        for clause, number in shared.items():
            yield from (
                styled(line, dim=True) for line in wrapped(f"For {number:,} of these, {clause}.", _GAP)
            )

    def _line(self, row: Row) -> tuple[str, list[str]]:
        """With the clauses that did not fit on it."""
        title, name, colour = printable(row.title), _handle(row), _COLOURS[row.verdict]
        if row.title == row.lead.name:
            cells = [(name, self._title + _GAP + self._name if self._title else self._name, colour)]
        else:
            if _cells(title) > self._title:
                title = f"{_cut(title, self._title - 3).rstrip()}..."
            cells = [(title, self._title, colour), (name, self._name, "")]
        if self._tool:
            cells.append((row.lead.owner.tool if row.lead.owner else "", self._tool, ""))
        if self._has_sizes:
            cells.append(
                (("" if row.size is None else wording.size(row.size)).rjust(_SIZE_WIDTH), _SIZE_WIDTH, "")
            )
        line, used, edge = "", 0, 0
        for number, (text, width, tint) in enumerate(cells, 1):
            if number == len(cells) and row.size is not None and used > edge:  # sizes stay in their column
                line, used = f"{line}\n", 0
            start = max(edge, used) + _GAP
            line += " " * (start - used) + (styled(text, fg=tint, bold=True) if tint else text)
            used, edge = start + _cells(text), edge + _GAP + width
        start = max(edge, used) + _GAP
        clauses, said = self._clauses(row), ""
        while (
            clauses and start + _cells(longer := "; ".join(filter(None, (said, clauses[0])))) <= self._width
        ):
            said, clauses = longer, clauses[1:]
        if row.verdict is Verdict.SAFE and not self._in_full:
            minor = {printable(reason.message) for reason in row.reasons[1:] if reason.code in _MINOR}
            clauses = [clause for clause in clauses if clause not in minor]
        return (line + " " * (start - used) + said).rstrip(), clauses

    def _clauses(self, row: Row) -> list[str]:
        clauses = [reason.message for reason in row.reasons]
        if clauses and row.verdict is not Verdict.SAFE:
            clauses[0] = f"{row.verdict}: {clauses[0]}"
        if row.branch and self._in_full:
            clauses.append(f"with branch {row.branch.name}")
        return [printable(clause) for clause in clauses]

    def _folded(self, rows: Sequence[Row]) -> Iterator[str]:
        worst = min((row.verdict for row in rows), key=list(Verdict).index)
        label = wording.count(len(rows), "branch", "branches")
        names = wording.short_list([row.lead.name for row in rows])
        first, *rest = wrapped(f"{label}: {names} (--all says more)", _GAP, hanging=_INDENT)
        yield first.replace(label, styled(label, fg=_COLOURS[worst], bold=True), 1)
        yield from rest


def _is_foldable(row: Row) -> bool:
    """Whoever asks about pull requests wants to see them."""
    return row.is_loose_branch and not row.lead.pull_request


def _is_only_a_look(hint: Hint) -> bool:
    """The status would say no more than the row has."""
    return isinstance(hint, StatusHint)


def _handle(row: Row) -> str:
    """What names it in a command, and its kind where that is not the usual one."""
    kind = row.lead.kind
    return printable(f"{kind} {row.lead.name}" if kind in (Kind.BRANCH, Kind.FOLDER) else row.lead.name)


def wrapped(text: str, indent: int = 0, *, hanging: int | None = None) -> list[str]:
    return textwrap.wrap(
        printable(text),
        terminal.width(),
        initial_indent=" " * indent,
        subsequent_indent=" " * (hanging or indent),
        break_on_hyphens=False,
        break_long_words=False,
    )


def heading(text: str) -> str:
    return styled(text, bold=True)


def _cells(text: str) -> int:
    """Of printable text. Plain text never waits for the import of rich."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _cut(text: str, cells: int) -> str:
    if text.isascii():
        return text[: max(cells, 0)]
    from rich.cells import set_cell_size

    return set_cell_size(text, cells)
