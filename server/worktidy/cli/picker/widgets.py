"""The picker's list, text pane and dialogs. They draw from plain text, and never from markup."""

import time
from collections.abc import Iterable, Iterator
from typing import ClassVar

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.screen import ModalScreen
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import Static

from worktidy.cli import table
from worktidy.cli.picker.row_state import Board, Candidate
from worktidy.core import wording
from worktidy.core.wording import printable
from worktidy.present.details import Line

_Piece = tuple[str, str]  # a text, and the name of its style
_TICK_WIDTH, _LEAST_LABEL_WIDTH, _SIZE_WIDTH, _AGE_WIDTH = 4, 7, 9, 5
_ROOM_FOR_NAMES = 80  # with less, a row has its title alone


def _strip(view: ScrollView, pieces: Iterable[_Piece]) -> Strip:
    """Return one line of a view, in its full width."""
    strip = Strip(Segment(text, Style.parse(style)) for text, style in pieces).apply_style(view.rich_style)
    return strip.crop_extend(0, view.scrollable_content_region.width, view.rich_style)


class RowList(ScrollView, can_focus=True):
    """Draws only the rows that are in sight, so that thousands cost nothing."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("up,k", "move(-1)"),
        ("down,j", "move(1)"),
        ("pageup", "turn(-1)"),
        ("pagedown", "turn(1)"),
        ("home", "move(-1_000_000)"),
        ("end", "move(1_000_000)"),
    ]

    class Moved(Message):
        """The cursor may be on another row."""

    def __init__(self, board: Board) -> None:
        super().__init__()
        self._board = board
        self._cursor = self._label_width = self._place_width = 0
        self.current: Candidate | None = None
        self.if_empty = ""

    def follow_board(self, *, to_top: bool) -> None:
        """The cursor stays on its row, wherever that has gone."""
        shown = self._board.shown
        self._label_width = max([_LEAST_LABEL_WIDTH, *(len(each.label) + 1 for each in shown)])
        places = [cell_len(each.place) + 1 for each in shown] if len(self._board.by_root) > 1 else []
        self._place_width = max(places, default=0)
        self.virtual_size = Size(0, len(shown))
        found = (index for index, each in enumerate(shown) if self.current and each.key == self.current.key)
        self._go(0 if to_top else next(found, self._cursor))

    def action_move(self, rows: int) -> None:
        self._go(self._cursor + rows)

    def action_turn(self, pages: int) -> None:
        self._go(self._cursor + pages * self.size.height)

    def on_click(self, event: events.Click) -> None:
        self._go(self.scroll_offset.y + event.y)

    def _go(self, index: int) -> None:
        shown = self._board.shown
        self._cursor = max(min(index, len(shown) - 1), 0)
        self.current = shown[self._cursor] if shown else None
        self.scroll_to_region(Region(0, self._cursor, 1, 1), animate=False, force=True, immediate=True)
        self.refresh()
        self.post_message(self.Moved())

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        if index >= len(self._board.shown):
            return _strip(self, [(f" {self.if_empty}", "dim")] if y == 0 and not self.current else [])
        mark = ("reverse" if self.has_focus else "underline") if index == self._cursor else None
        return _strip(self, ((text, mark or style) for text, style in self._pieces(self._board.shown[index])))

    def _pieces(self, each: Candidate) -> Iterator[_Piece]:
        row, lead, width = each.row, each.row.lead, self.scrollable_content_region.width
        yield "[x] " if self._board.is_ticked(each) else "[ ] " if row.may_go else " -  ", ""
        yield each.label.ljust(self._label_width), table.COLOURS[row.verdict]
        room = max(width - _TICK_WIDTH - self._label_width - _SIZE_WIDTH - _AGE_WIDTH, 1)
        if self._place_width:
            place = _fitted(each.place, min(room // 4, self._place_width) - 1) + " "
            room -= cell_len(place)
            yield place, "dim"
        name_room = room * 2 // 5 if room >= _ROOM_FOR_NAMES else 0
        request = lead.pull_request
        title = f"#{request.number} {request.state}: {request.title}" if request else row.title
        yield _fitted(title, room - name_room), ""
        if name_room:
            yield " " + _fitted("" if lead.name == title else lead.name, name_room - 1), "dim"
        size = self._board.sizes.get(each.key)
        unmeasured = "branch" if row.is_loose_branch else ""
        amount = "gone" if lead.gone else unmeasured if size is None else wording.size(size)
        age = _age(each.touched) if each.touched else ""
        yield amount.rjust(_SIZE_WIDTH) + age.rjust(_AGE_WIDTH), "dim"


def _fitted(text: str, width: int) -> str:
    text, width = printable(text), max(width, 1)
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def _age(touched: float) -> str:
    seconds = time.time() - touched
    units = ((365 * 86400, "y"), (86400, "d"), (3600, "h"), (60, "m"))
    return next((f"{int(seconds // length)}{unit}" for length, unit in units if seconds >= length), "now")


class TextPane(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [("k", "scroll_up"), ("j", "scroll_down")]

    def __init__(self, lines: Iterable[Line] = ()) -> None:
        super().__init__()
        self.lines = list(lines)
        self._rows: list[list[_Piece]] = []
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
        self._rows = [row for line in self.lines for row in self._rows_of(line)] if self._width else []
        self.virtual_size = Size(0, len(self._rows))
        self.refresh()

    def _rows_of(self, line: Line) -> Iterator[list[_Piece]]:
        label, text = printable(line.label), printable(line.text)
        room, rows = max(self._width - len(label), 8), [text]
        if cell_len(text) > room and line.is_prose:
            rows = [row.plain for row in Text(text).wrap(self.app.console, room)]
        elif cell_len(text) > room:
            rows = chop_cells(text, room)
        for number, row in enumerate(rows):
            yield [(" " * len(label) if number else label, line.tone), (row, "" if label else line.tone)]

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        return _strip(self, self._rows[index] if index < len(self._rows) else [])


class ReadingPage(ModalScreen[bool]):
    """A page that is laid over the list."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape,q,enter,ctrl+c", "dismiss(False)")]

    def __init__(self, heading: str, lines: Iterable[Line]) -> None:
        super().__init__()
        self.heading, self.pane = printable(heading), TextPane(lines)

    def compose(self) -> ComposeResult:
        yield Static(self.heading, markup=False, classes="bar")
        yield self.pane
        yield Static("esc back   up down scroll", classes="keys")


class QuestionPage(ReadingPage, inherit_bindings=False):
    """A preview with its question. Force has a key of its own, so that a habitual `y` never takes work."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("escape,q,n,ctrl+c", "dismiss(False)"),
        ("y", "agree('y')"),
        ("f", "agree('f')"),
    ]

    def __init__(self, question: str, lines: Iterable[Line], afterwards: str, *, needs_force: bool) -> None:
        super().__init__(question, lines)
        self._key = "f" if needs_force else "y"
        self._keys = f"{'f force' if needs_force else 'y yes'}   n no   up down scroll   ({afterwards})"

    def compose(self) -> ComposeResult:
        yield self.pane
        yield Static(self.heading, markup=False, classes="question")
        yield Static(self._keys, classes="keys")

    def action_agree(self, key: str) -> None:
        if key == self._key:
            self.dismiss(result=True)
