"""Lays rows out in columns that fit the terminal."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from worktidy.cli import terminal
from worktidy.cli.terminal import styled, wrapped
from worktidy.core import wording
from worktidy.core.hints import Hint
from worktidy.core.model import Kind, Verdict
from worktidy.core.reasons import Why
from worktidy.core.rows import Row
from worktidy.core.wording import printable
from worktidy.present import hints, phrases

COLOURS = {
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

    def __init__(
        self, rows: Sequence[Row], *, in_full: bool, shows_verdicts: bool = True, one_reason: bool = False
    ) -> None:
        self._in_full, self._shows_verdicts, self._one_reason = in_full, shows_verdicts, one_reason
        self._width = terminal.width()
        self._size = _SIZE_WIDTH if any(row.size is not None for row in rows) else 0
        tools = (len(row.lead.owner.tool) for row in rows if row.lead.owner)
        self._tool = max(tools, default=0) if self._width >= _WIDE else 0
        room = self._width - (self._size and self._size + _GAP)
        share = room * 3 // 10  # of the titles, and of the names
        titled = [row for row in rows if row.title != row.lead.name]
        names = [_cells(_handle(row)) for row in titled or rows]
        self._name = max((width for width in names if width <= share), default=0)
        # What the reasons leave unused goes to the titles. That is all of it, if they go below anyway.
        longest = max((_cells(printable(row.title)) for row in titled), default=0)
        spare = room - share - max(names, default=0) - 2 * _GAP - (self._tool and self._tool + _GAP)
        leading = (_cells(clause) + _GAP for row in rows for clause in self._clauses(row)[:1])
        needed = max((width for width in leading if width <= spare), default=0)
        self._title = min(longest, share + max(spare - needed, 0))
        # A row with no title has both columns for its name, and may widen them to almost half of the room.
        handles = (_cells(_handle(row)) for row in rows if row.title == row.lead.name)
        widest = max((width for width in handles if width <= room * 9 // 20), default=0)
        self._name = max(self._name, widest - (self._title and self._title + _GAP))

    def lines(
        self, rows: Sequence[Row], *, fold: bool = True, suggest: Callable[[Row], list[Hint]] | None = None
    ) -> Iterator[str]:
        """With `fold`, loose branches share one row. `suggest` returns what to try with a row."""
        loose = [row for row in rows if _is_foldable(row)]
        is_folded = fold and not self._in_full and len(loose) >= _LEAST_FOLDED
        laid_out = [(row, *self._line(row)) for row in rows if not (is_folded and _is_foldable(row))]
        repeats = Counter(each for row, _, rest in laid_out if row.verdict is Verdict.SAFE for each in rest)
        shared = {} if self._in_full else {clause: n for clause, n in repeats.items() if n >= _LEAST_SHARED}
        advised: set[Hint] = set()
        for row, line, rest in laid_out:
            yield from line.split("\n")
            own = [clause for clause in rest if row.verdict is not Verdict.SAFE or clause not in shared]
            yield from wrapped("; ".join(own), _INDENT)
            is_misplaced = row.lead.has(Why.MOVED, Why.NOT_THIS_REPOSITORY)
            ways = suggest(row) if suggest else hints.for_row(row) if is_misplaced else ()
            yield from _suggestions([hint for hint in ways if hint not in advised])
            advised.update(ways)
        if is_folded:
            yield from _folded(loose)
        for clause, number in shared.items():
            yield from wrapped(f"For {number:,} of these, {clause}.", _GAP, "dim")

    def _columns(self, row: Row) -> Iterator[tuple[str, int]]:
        """Yield the text and the width of each column before the reasons."""
        if row.title == row.lead.name:
            yield _handle(row), (self._title and self._title + _GAP) + self._name
        else:
            yield _shortened(printable(row.title), self._title), self._title
            yield _handle(row), self._name
        if self._tool:
            yield row.lead.owner.tool if row.lead.owner else "", self._tool
        if self._size:
            yield ("" if row.size is None else wording.size(row.size)).rjust(self._size), self._size

    def _line(self, row: Row) -> tuple[str, list[str]]:
        """Return a row's line, and the clauses that did not fit on it."""
        columns = list(self._columns(row))
        line, used, edge = "", 0, 0  # a text that is too long uses cells beyond its column's edge
        for number, (text, width) in enumerate(columns, 1):
            if number == len(columns) and row.size is not None and used > edge:  # sizes stay in their column
                line, used = f"{line}\n", 0
            if text.strip():  # a long name may run on through an empty column
                start = max(edge, used) + _GAP
                line += " " * (start - used) + (text if line else styled(text, COLOURS[row.verdict], "bold"))
                used = start + _cells(text)
            edge += _GAP + width
        start = max(edge, used) + _GAP
        said: list[str] = []
        rest = self._clauses(row)
        while rest and start + _cells("; ".join([*said, rest[0]])) <= self._width:
            said.append(rest.pop(0))
        if row.verdict is Verdict.SAFE and not self._in_full:
            minor = {printable(reason.message) for reason in row.reasons[1:] if reason.code in _MINOR}
            rest = [clause for clause in rest if clause not in minor]
        return (line + " " * (start - used) + "; ".join(said)).rstrip(), rest

    def _clauses(self, row: Row) -> list[str]:
        clauses = [r.message for r in row.reasons if self._shows_verdicts or r.code is not Why.ARCHIVED]
        clauses = clauses[:1] if self._one_reason else clauses
        is_unsaid = clauses and not clauses[0].startswith(phrases.VERDICTS[row.verdict])
        if self._shows_verdicts and row.verdict is not Verdict.SAFE and is_unsaid:
            clauses[0] = f"{row.verdict}: {clauses[0]}"
        if row.branch and self._in_full:
            clauses.append(f"with branch {row.branch.name}")
        return [printable(clause) for clause in clauses]


def _folded(rows: Sequence[Row]) -> list[str]:
    worst = min((row.verdict for row in rows), key=list(Verdict).index)
    label = wording.count(len(rows), "branch", "branches")
    names = wording.short_list([row.lead.name for row in rows])
    first, *rest = wrapped(f"{label}: {names} (--all says more)", _GAP, hanging=_INDENT)
    return [first.replace(label, styled(label, COLOURS[worst], "bold"), 1), *rest]


def _suggestions(ways: Sequence[Hint]) -> Iterator[str]:
    for label, hint in zip(("try", " or"), ways, strict=False):
        for number, step in enumerate(hints.command(hint, for_display=True).split("\n")):
            yield " " * _INDENT + styled(f"{'then' if number else label}: {step}", "dim")


def _is_foldable(row: Row) -> bool:
    """Return whether a row may be folded with others. One with a pull request never is."""
    return row.is_loose_branch and not row.lead.pull_request


def _handle(row: Row) -> str:
    """Return the name to use in a command. A branch or a folder is led by its kind."""
    kind = row.lead.kind
    return printable(f"{kind} {row.lead.name}" if kind in (Kind.BRANCH, Kind.FOLDER) else row.lead.name)


def _cells(text: str) -> int:
    """Return how many columns printable text takes. ASCII is spared the import of rich."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _shortened(text: str, cells: int) -> str:
    if _cells(text) <= cells:
        return text
    if text.isascii():
        return f"{text[: max(cells - 3, 0)].rstrip()}..."
    from rich.cells import set_cell_size

    return f"{set_cell_size(text, cells - 3).rstrip()}..."
