"""The picker's list, text pane and dialogs. They draw from plain text, and never from markup."""

import time
from collections.abc import Iterable, Iterator
from typing import ClassVar

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.screen import ModalScreen
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import Static

from worktidy.cli.output import table
from worktidy.cli.picker.row_state import Board, Candidate
from worktidy.core import wording
from worktidy.core.model import Kind
from worktidy.core.wording import printable
from worktidy.present.details import Line, Tone

_TONES = {
    Tone.PLAIN: Style(),
    Tone.HEADING: Style(bold=True),
    Tone.FAINT: Style(dim=True),
    Tone.GOOD: Style(color="green"),
    Tone.CAUTION: Style(color="yellow"),
    Tone.BAD: Style(color="red"),
}
_COLOURS = {verdict: Style(color=colour) for verdict, colour in table.COLOURS.items()}
_TICK_WIDTH, _LEAST_LABEL_WIDTH, _SIZE_WIDTH, _AGE_WIDTH = 4, 7, 9, 5
_ROOM_FOR_NAMES = 80  # with less, a row has its title alone


class RowList(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "turn(-1)"),
        Binding("pagedown", "turn(1)"),
        Binding("home", "move(-1_000_000)"),
        Binding("end", "move(1_000_000)"),
    ]

    class Moved(Message):
        """The cursor may be on another row."""

    def __init__(self, board: Board) -> None:
        super().__init__()
        self._board = board
        self._rows: list[Candidate] = []
        self._cursor = 0
        self._label_width = self._place_width = 0
        self.if_empty = ""

    @property
    def current(self) -> Candidate | None:
        return self._rows[self._cursor] if self._rows else None

    def follow_board(self, *, to_top: bool = False) -> None:
        """The cursor stays on its row, wherever that has gone."""
        key = self.current.key if self.current else None
        self._rows = self._board.shown
        self._label_width = max([_LEAST_LABEL_WIDTH, *(len(each.label) + 1 for each in self._rows)])
        places = [cell_len(each.place) + 1 for each in self._rows] if len(self._board.roots) > 1 else []
        self._place_width = max(places, default=0)
        self.virtual_size = Size(0, len(self._rows))
        found = (index for index, each in enumerate(self._rows) if each.key == key)
        self._go(0 if to_top else next(found, self._cursor))

    def action_move(self, rows: int) -> None:
        self._go(self._cursor + rows)

    def action_turn(self, pages: int) -> None:
        self._go(self._cursor + pages * self.size.height)

    def on_click(self, event: events.Click) -> None:
        self._go(self.scroll_offset.y + event.y)

    def _go(self, index: int) -> None:
        self._cursor = max(min(index, len(self._rows) - 1), 0)
        self.scroll_to_region(Region(0, self._cursor, 1, 1), animate=False, force=True, immediate=True)
        self.refresh()
        self.post_message(self.Moved())

    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        segments = [Segment(f" {self.if_empty}", _TONES[Tone.FAINT])] if y == 0 else []
        if self._rows:
            segments = list(self._segments(self._rows[index], width)) if index < len(self._rows) else []
        if self._rows and index == self._cursor:
            mark = Style(reverse=True) if self.has_focus else Style(underline=True)
            segments = [Segment(segment.text, mark) for segment in segments]
        return Strip(segments).apply_style(self.rich_style).crop_extend(0, width, self.rich_style)

    def _segments(self, each: Candidate, width: int) -> Iterator[Segment]:
        board, lead, faint = self._board, each.row.lead, _TONES[Tone.FAINT]
        yield Segment("[x] " if board.is_ticked(each) else "[ ] " if each.row.may_go else " -  ", Style())
        yield Segment(each.label.ljust(self._label_width), _COLOURS[each.verdict])
        room = max(width - _TICK_WIDTH - self._label_width - _SIZE_WIDTH - _AGE_WIDTH, 1)
        if self._place_width:
            place = _fitted(each.place, min(room // 4, self._place_width) - 1) + " "
            room -= cell_len(place)
            yield Segment(place, faint)
        name_room = room * 2 // 5 if room >= _ROOM_FOR_NAMES else 0
        request = lead.pull_request
        title = f"#{request.number} {request.state}: {request.title}" if request else each.row.title
        yield Segment(_fitted(title, room - name_room), Style())
        if name_room:
            yield Segment(" " + _fitted("" if lead.name == title else lead.name, name_room - 1), faint)
        size = board.sizes.get(each.key)
        unmeasured = "branch" if lead.kind is Kind.BRANCH else ""
        amount = "gone" if lead.gone else unmeasured if size is None else wording.size(size)
        yield Segment(amount.rjust(_SIZE_WIDTH) + _age(each.touched).rjust(_AGE_WIDTH), faint)


def _fitted(text: str, width: int) -> str:
    text, width = printable(text), max(width, 1)
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def _age(touched: float | None) -> str:
    if touched is None:
        return ""
    seconds = max(time.time() - touched, 0)
    units = ((365 * 86400, "y"), (86400, "d"), (3600, "h"), (60, "m"))
    return next((f"{int(seconds // length)}{unit}" for length, unit in units if seconds >= length), "now")


class TextPane(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("k", "scroll_up"), Binding("j", "scroll_down")]

    def __init__(self, lines: Iterable[Line] = ()) -> None:
        super().__init__()
        self.lines = list(lines)
        self._rows: list[tuple[str, str, Tone]] = []
        self._width = 0

    def show(self, lines: Iterable[Line]) -> None:
        self.lines = list(lines)
        self._wrap()
        self.scroll_to(y=0, animate=False, immediate=True)

    def on_resize(self) -> None:
        if self._width != self.scrollable_content_region.width:
            self._wrap()

    def _wrap(self) -> None:
        self._width = self.scrollable_content_region.width
        self._rows = (
            [row for line in self.lines for row in _wrapped(line, self._width)] if self._width else []
        )
        self.virtual_size = Size(0, len(self._rows))
        self.refresh()

    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        label, text, tone = self._rows[index] if index < len(self._rows) else ("", "", Tone.PLAIN)
        segments = [Segment(label, _TONES[tone]), Segment(text, _TONES[Tone.PLAIN if label else tone])]
        return Strip(segments).apply_style(self.rich_style).crop_extend(0, width, self.rich_style)


def _wrapped(line: Line, width: int) -> Iterator[tuple[str, str, Tone]]:
    label, text = printable(line.label), printable(line.text)
    room = max(width - len(label), 8)
    rows = [text]
    if cell_len(text) > room:
        rows = _by_word(text, room) if line.is_prose else chop_cells(text, room)
    return ((" " * len(label) if number else label, row, line.tone) for number, row in enumerate(rows))


def _by_word(text: str, width: int) -> list[str]:
    rows: list[str] = []
    for word in text.split():
        if rows and cell_len(rows[-1]) + 1 + cell_len(word) <= width:
            rows[-1] += f" {word}"
        else:
            rows += chop_cells(word, width)
    return rows


# What is laid over the list: a page to read, and a preview with its question.


class ReadingPage(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,enter,ctrl+c", "dismiss(False)")]

    def __init__(self, heading: str, lines: Iterable[Line], keys: str = "esc back") -> None:
        super().__init__()
        self.heading = printable(heading)
        self.pane = TextPane(lines)
        self._keys = f"{keys}   up down scroll"

    def compose(self) -> ComposeResult:
        yield Static(self.heading, markup=False, classes="bar")
        yield self.pane
        yield Static(self._keys, markup=False, classes="keys")


class QuestionPage(ReadingPage, inherit_bindings=False):
    """Force has a key of its own, so that a habitual `y` never takes work."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,n,ctrl+c", "dismiss(False)"),
        Binding("y", "agree"),
        Binding("f", "force"),
    ]

    def __init__(self, question: str, lines: Iterable[Line], afterwards: str, *, needs_force: bool) -> None:
        super().__init__(question, lines, f"{'f force' if needs_force else 'y yes'}   n no")
        self._needs_force = needs_force
        self._afterwards = afterwards

    def compose(self) -> ComposeResult:
        yield self.pane
        yield Static(self.heading, markup=False, classes="question")
        yield Static(f"{self._keys}   ({self._afterwards})", markup=False, classes="keys")

    def action_agree(self) -> None:
        if not self._needs_force:
            self.dismiss(result=True)

    def action_force(self) -> None:
        if self._needs_force:
            self.dismiss(result=True)
