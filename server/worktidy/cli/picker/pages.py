"""What is laid over the list: a page to read, and a preview with its question."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import Static

from worktidy.cli.picker.widgets import TextPane
from worktidy.core.wording import printable
from worktidy.present.details import Line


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
        Binding("y", "agree(False)"),
        Binding("f", "agree(True)"),
    ]

    def __init__(self, question: str, lines: Iterable[Line], *, needs_force: bool) -> None:
        super().__init__(question, lines, f"{'f force' if needs_force else 'y yes'}   n no")
        self._needs_force = needs_force

    def compose(self) -> ComposeResult:
        yield self.pane
        yield Static(self.heading, markup=False, classes="question")
        yield Static(f"{self._keys}   (u undoes it afterwards)", markup=False, classes="keys")

    def action_agree(self, forced: bool) -> None:
        if forced == self._needs_force:
            self.dismiss(True)
