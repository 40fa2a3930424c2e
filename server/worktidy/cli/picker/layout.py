"""Where the parts of the screen lie, and which key starts which action."""

from textual.binding import Binding, BindingType

KEY_LINE = "space tick  / search  s sort  r remove  a archive  u undo  ? keys  q quit"
SCREEN_CSS = """
RowList { width: 4fr; scrollbar-size: 0 1; overflow-x: hidden; }
TextPane { height: 1fr; padding: 0 1; scrollbar-gutter: stable; scrollbar-size: 0 1; overflow-x: hidden; }
Horizontal { height: 1fr; }
Horizontal > TextPane { width: 3fr; padding: 0; border-left: solid $panel; }
Horizontal > TextPane:focus { border-left: heavy $primary; }
ModalScreen { background: $background; }
Input { display: none; }
.bar, .keys, .news { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
.bar, .question { background: $panel; text-style: bold; }
.question { height: auto; padding: 0 1; }
.news { height: auto; max-height: 2; text-wrap: wrap; }
.keys { color: $text-muted; }
"""
KEY_BINDINGS: list[BindingType] = [
    Binding("space", "tick"),
    Binding("t", "tick_the_safe"),
    Binding("n", "tick_none"),
    Binding("slash", "search", priority=True),  # or what is typed right after it would be commands
    Binding("escape", "escape"),
    Binding("s", "sort"),
    Binding("enter", "open_row"),
    Binding("p", "toggle_pane"),
    Binding("r", "remove"),
    Binding("a", "archive"),
    Binding("u", "undo"),
    Binding("g", "scan"),
    Binding("exclamation_mark", "problems"),
    Binding("question_mark", "keys"),
    Binding("q,ctrl+c", "quit"),
]
