"""The picker's screen, and what each key does."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import ClassVar, TypeVar

from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from worktidy.app.commands import status
from worktidy.app.flow import BatchProposal
from worktidy.cli import terminal
from worktidy.cli.picker import words
from worktidy.cli.picker.actions import Actions, Offer, Verb
from worktidy.cli.picker.row_state import NEXT_ORDER, Board, Candidate, RowKey
from worktidy.cli.picker.widgets import QuestionPage, ReadingPage, RowList, TextPane
from worktidy.core import wording
from worktidy.core.model import Control, Problem
from worktidy.core.results import BatchResult, Inventory
from worktidy.present import details, phrases
from worktidy.present.details import Line, Tone

T = TypeVar("T")

KEY_LINE = "space tick  r remove  a archive  f free space  u undo  / search  ? keys  q quit"
SCREEN_CSS = """
RowList { width: 4fr; scrollbar-size: 0 1; overflow-x: hidden; }
TextPane { height: 1fr; padding: 0 1; scrollbar-gutter: stable; scrollbar-size: 0 1; overflow-x: hidden; }
Horizontal { height: 1fr; }
Horizontal > TextPane { width: 3fr; padding: 0; border-left: solid $panel; }
Horizontal > TextPane:focus { border-left: heavy $primary; }
.-narrow Horizontal { layout: vertical; }
.-narrow RowList { width: 1fr; height: 3fr; }
.-narrow Horizontal > TextPane { width: 1fr; height: 2fr; border: none; border-top: solid $panel; }
.-narrow Horizontal > TextPane:focus { border: none; border-top: heavy $primary; }
ModalScreen { background: $background; }
Input { display: none; }
.bar, .keys, .news { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
.bar, .question { background: $panel; text-style: bold; }
.question { height: auto; padding: 0 1; }
.news { height: auto; max-height: 2; text-wrap: wrap; }
.keys { color: $text-muted; padding: 0 0 0 1; }
"""
# The page of keys lists those that have a description.
KEYS = [
    Binding("space", "tick", "tick or untick the row. What is in use or protected cannot be ticked"),
    Binding("t", "tick_the_safe", "tick just the safe rows; tick none", key_display="t  n"),
    Binding("n", "tick_none"),
    Binding(
        "/",
        "search",
        "search titles, names, branches, owners and verdicts. Escape clears it",
        priority=True,  # or what is typed right after it would be commands
    ),
    Binding("escape", "escape"),
    Binding("s", "sort", "sort by verdict, size or age"),
    Binding("enter", "open_row", "show the row in full, with its diff"),
    Binding("p", "toggle_pane", "scroll the details; hide or show them", key_display="tab  p"),
    Binding("r", "take('remove')", "remove the ticked rows that are shown, after a preview"),
    Binding("a", "take('archive')", "archive them instead: their work is saved, and their branches stay"),
    Binding("f", "free", "free the space of the trash and of finished worktrees, after a preview"),
    Binding("u", "undo", "undo the last removal or archive made here, in every repository"),
    Binding("g", "scan", "scan again"),
    Binding("!", "problems", "list what could not be read"),
    Binding("?", "keys"),
    Binding("q,ctrl+c", "quit", "quit", key_display="q"),
]
_LAYOUTS = [(0, "-narrow"), (130, "-wide")]  # if it is narrow, the details go below, so that titles fit
_SECONDS_BEFORE_DETAILS = 0.15  # the cursor passes over most rows
_SECONDS_BETWEEN_UPDATES = 0.2


async def _in_thread(call: Callable[[], T], *, must_finish: bool = False) -> T:
    """Run slow work off the screen's loop. Textual's threads would keep the process alive until they end."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=not must_finish).start()
    return await asyncio.wrap_future(future)


class Picker(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = SCREEN_CSS
    BINDINGS: ClassVar[list[BindingType]] = [*KEYS]
    HORIZONTAL_BREAKPOINTS = _LAYOUTS

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.animation_level = "none"
        self.board, self.actions = Board(), actions
        self.rows, self.pane = RowList(self.board), TextPane()
        self.news = self._activity = ""  # the activity is written from threads, and shown while it is busy
        self.is_scanning = self.is_busy = self._has_new_sizes = False
        self._bar, self._news = Static(markup=False, classes="bar"), Static(markup=False, classes="news")
        self._search = Input(placeholder="Search", compact=True, select_on_focus=False)
        self._stop_job, self._leaving = threading.Event(), threading.Event()
        # Each reads one row at a time, so that a held key does not start a walk of every worktree.
        self._measuring, self._describing = asyncio.Lock(), asyncio.Lock()
        self._described: Candidate | None = None
        self._measured: set[RowKey] = set()

    def compose(self) -> ComposeResult:
        yield from (self._bar, Horizontal(self.rows, self.pane), self._search, self._news)
        yield Static(KEY_LINE, classes="keys")

    def on_mount(self) -> None:
        self.rows.focus()
        self.set_interval(_SECONDS_BETWEEN_UPDATES, self._catch_up)
        self.action_scan()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "search" or self.focused in (self.rows, self.pane)

    # What is shown

    def _say(self, news: str) -> None:
        self.news = news
        self._catch_up()

    def _catch_up(self) -> None:
        if self._has_new_sizes:
            self._has_new_sizes = False
            self._arrange()
        said = wording.printable(self._activity if self.is_busy else self.news)
        if said != self._news.content:
            self._news.update(said)

    def _arrange(self, *, to_top: bool = False) -> None:
        self.board.arrange()
        nothing = "No row matches." if self.board.search else "There is nothing to pick."
        self.rows.if_empty = "Scanning..." if self.is_scanning else nothing
        self.rows.follow_board(to_top=to_top)
        self._bar.update(words.bar(self.board, self.actions.place, is_scanning=self.is_scanning))

    def _load(self, found: Inventory | Problem) -> None:
        self.board.load(found)
        self._arrange()
        self._measure()

    @work
    async def _measure(self) -> None:
        async with self._measuring:
            for each in self.board.every:
                if each.key not in self._measured and not each.row.is_loose_branch:
                    self._measured.add(each.key)
                    measured = await _in_thread(partial(status.measure_sizes, [each.row.lead]))
                    self.board.sizes |= {(each.root, identity): size for identity, size in measured.items()}
                    self._has_new_sizes = True

    def on_row_list_moved(self) -> None:
        if (current := self.rows.current) is not self._described:
            self._described = current
            self.pane.show(words.brief_details(current.row) if current else ())
            if current and self.pane.display:
                self._describe(current)

    @work
    async def _describe(self, each: Candidate) -> None:
        await asyncio.sleep(_SECONDS_BEFORE_DETAILS)
        async with self._describing:
            lines = await self._details(each, diff=False) if each is self._described else None
            if lines and each is self._described:
                self.pane.show(lines)

    async def _details(self, each: Candidate, *, diff: bool) -> list[Line]:
        found = await _in_thread(partial(self.actions.details, each, diff=diff))
        if isinstance(found, Problem):
            return [*words.brief_details(each.row), Line(), Line(found.message, tone=Tone.BAD, is_prose=True)]
        return list(details.lines(found) if diff else details.for_a_pane(found))

    # Keys that change nothing on the disk

    def action_scan(self) -> None:
        if not self.is_scanning and not self.is_busy:
            self.is_scanning = True
            self._measured.clear()
            self._arrange()
            self._scan()

    @work
    async def _scan(self) -> None:
        results = self.actions.scan_all(Control(cancelled=self._leaving.is_set))
        while found := await _in_thread(lambda: next(results, None)):
            self._load(found)
        if warnings := self.actions.online.warnings():
            self._say(" ".join(map(phrases.note, warnings)))
        self.is_scanning = False
        self._arrange()

    def action_tick(self) -> None:
        if (each := self.rows.current) and each.row.may_go:
            self.board.set_ticks([each.key], is_ticked=not self.board.is_ticked(each))
            self._say("")
            self._arrange()
        elif each:
            self._say(f"It is {phrases.VERDICTS[each.row.verdict]}: {phrases.clauses(each.row.reasons)}.")

    def action_tick_the_safe(self) -> None:
        self.board.tick_the_safe()
        self._arrange()

    def action_tick_none(self) -> None:
        self.board.set_ticks((each.key for each in self.board.shown), is_ticked=False)
        self._arrange()

    def action_sort(self) -> None:
        self.board.order = NEXT_ORDER[self.board.order]
        self._arrange(to_top=True)

    def action_search(self) -> None:
        self._search.display = True
        self.screen.set_focus(self._search)

    def on_input_changed(self, event: Input.Changed) -> None:
        self.board.search = event.value.strip()
        self._arrange(to_top=True)

    def on_input_submitted(self) -> None:
        self._search.display = bool(self.board.search)
        self.screen.set_focus(self.rows)

    def action_escape(self) -> None:
        if self.is_busy:
            self._stop_job.set()
            return
        self._search.value, self._search.display = "", False
        self.screen.set_focus(self.rows)

    def action_toggle_pane(self) -> None:
        self.pane.display = not self.pane.display
        self.screen.set_focus(self.rows)
        self._described = None
        self.on_row_list_moved()

    def action_open_row(self) -> None:
        async def show(each: Candidate) -> None:
            page = ReadingPage(each.row.lead.name, [Line("Reading...", tone=Tone.FAINT)])
            await self.push_screen(page)
            lines = await self._details(each, diff=True)
            if page.is_attached:
                page.pane.show(lines)

        if self.rows.current and not self.is_busy:
            self.run_worker(show(self.rows.current))

    def action_keys(self) -> None:
        keys = {"up down": "move; j, k, PageUp, PageDown, Home and End work too"}
        keys |= {each.key_display or each.key: each.description for each in KEYS if each.description}
        lines = (Line(text, f"{key:<9}", Tone.HEADING, is_prose=True) for key, text in keys.items())
        self.push_screen(ReadingPage("Keys", lines))

    def action_problems(self) -> None:
        self.push_screen(ReadingPage("Problems", words.problems(self.board.problems) or [Line("None.")]))

    async def action_quit(self) -> None:
        """A job stops between items, and is waited for."""
        self._leaving.set()
        self._stop_job.set()
        if isinstance(self.screen, ReadingPage):
            self.screen.dismiss(result=False)
        if not self.is_busy:
            self.exit()

    # Keys that do

    def action_take(self, verb: str) -> None:
        if ticked := self.board.ticked:
            offer = partial(self.actions.offer, Verb(verb), ticked, self.board.ticked_by_hand)
            self._start("Checking the ticked rows again...", partial(self._propose, offer))
        elif not self.is_busy:
            self._say("No row that is shown is ticked. Space ticks one.")

    def action_free(self) -> None:
        offer = partial(self.actions.offer_to_free, list(self.board.by_root))
        self._start("Measuring what can be freed...", partial(self._propose, offer))

    def action_undo(self) -> None:
        async def undo() -> None:
            if done := next((each for each in reversed(self.actions.history) if each.undoable), None):
                await self._report(await self._job(partial(self.actions.undo, done)))
            else:
                self._say("Nothing that was done here is left to undo. `worktidy undo` reaches further back.")

        self._start("", undo)

    def _start(self, activity: str, action: Callable[[], Awaitable[None]]) -> None:
        """Start an action, unless another is under way."""

        async def run() -> None:
            await action()
            self.is_busy = False
            if self._leaving.is_set():
                self.exit()
            self._catch_up()

        if not self.is_busy:
            self.is_busy, self._activity = True, activity
            self._stop_job.clear()
            self.run_worker(run())

    async def _propose(self, make_offer: Callable[[], Offer]) -> None:
        offer = await _in_thread(make_offer)
        for scan in offer.scans:
            self._load(scan)
        self._say("Nothing was changed.")
        if self._stop_job.is_set():
            return
        question, lines, needs_force = words.question(offer, names_places=len(self.board.by_root) > 1)
        afterwards = "no work is lost" if offer.verb is Verb.FREE else "u undoes it afterwards"
        if not isinstance(offer.state, BatchProposal):
            self.push_screen(ReadingPage(f"Nothing to {offer.verb}", lines))
        elif await self.push_screen_wait(QuestionPage(question, lines, afterwards, needs_force=needs_force)):
            done = await self._job(partial(self.actions.accept, offer.state))
            self.board.set_ticks(offer.chosen, is_ticked=False)  # or an undo would bring them back ticked
            await self._report(done.result, " u undoes it." if done.undoable else "")

    async def _job(self, run: Callable[[Control], T]) -> T:
        def progress(message: str, done: int, total: int) -> None:
            self._activity = f"{terminal.progress_text(message, done, total)}; esc stops"

        self._activity = "Working..."
        return await _in_thread(partial(run, Control(progress, self._stop_job.is_set)), must_finish=True)

    async def _report(self, result: BatchResult, ending: str = "") -> None:
        summary = self.news = words.news(result, ending)
        self._activity = "Scanning again..."  # the news would invite a key, which is ignored until then
        self._measured.clear()
        for root in (*result.by_repository, *(problem.path for problem in result.problems)):
            if not self._leaving.is_set():
                self._load(await _in_thread(partial(self.actions.scan, root)))
        if (lines := words.exceptions_of(result)) and not self._leaving.is_set():
            self.push_screen(ReadingPage(summary, lines))
