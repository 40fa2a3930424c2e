"""The picker's screen, and what each key does."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import TypeVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from worktidy.app.batch.running import or_problem
from worktidy.app.commands import status
from worktidy.app.commands.show import ShowItem
from worktidy.cli.picker import words
from worktidy.cli.picker.actions import Actions, Offer, Verb
from worktidy.cli.picker.row_state import Board, Candidate, Order, RowKey
from worktidy.cli.picker.widgets import QuestionPage, ReadingPage, RowList, TextPane
from worktidy.core import wording
from worktidy.core.model import Control, Kind, Problem
from worktidy.core.results import BatchResult, Inventory
from worktidy.present import details, phrases
from worktidy.present.details import Line, Tone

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
    Binding("f", "free"),
    Binding("u", "undo"),
    Binding("g", "scan"),
    Binding("exclamation_mark", "problems"),
    Binding("question_mark", "keys"),
    Binding("q,ctrl+c", "quit"),
]
_LAYOUTS = [(0, "-narrow"), (130, "-wide")]  # if it is narrow, the details go below, so that titles fit
T = TypeVar("T")
Source = Callable[[Control], Iterable[Inventory | Problem]]

_SECONDS_BEFORE_DETAILS = 0.15  # the cursor passes over most rows
_SECONDS_BETWEEN_UPDATES = 0.2


# Slow work, off the screen's loop. Textual's own threads would keep the process alive until they end.


async def run_in_thread(work: Callable[[], T], *, must_finish: bool = False) -> T:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=not must_finish).start()
    return await asyncio.wrap_future(future)


class Picker(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = SCREEN_CSS
    BINDINGS = KEY_BINDINGS
    HORIZONTAL_BREAKPOINTS = _LAYOUTS

    def __init__(self, source: Source, actions: Actions, place: str) -> None:
        super().__init__()
        self.animation_level = "none"
        self.board, self.actions = Board(), actions
        self.rows, self.pane = RowList(self.board), TextPane()
        self.news = ""
        self.is_scanning = self.is_busy = False
        self._source, self._place = source, place
        self._bar = Static(markup=False, classes="bar")
        self._news = Static(markup=False, classes="news")
        self._search = Input(placeholder="Search", compact=True, select_on_focus=False)
        self._activity = ""  # written from threads
        self._stop_job, self._leaving = threading.Event(), threading.Event()
        self._has_new_sizes = self._is_measuring = self._is_describing = False
        self._described: Candidate | None = None
        self._measured: set[RowKey] = set()

    def compose(self) -> ComposeResult:
        yield self._bar
        yield Horizontal(self.rows, self.pane)
        yield self._search
        yield self._news
        yield Static(KEY_LINE, markup=False, classes="keys")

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
        board = self.board
        board.arrange()
        nothing = "No row matches." if board.search else "There is nothing to pick."
        self.rows.if_empty = "Scanning..." if self.is_scanning else nothing
        self.rows.follow_board(to_top=to_top)
        self._bar.update(words.bar(board, self._place, is_scanning=self.is_scanning))

    def _load(self, found: Inventory | Problem) -> None:
        self.board.load(found)
        self._arrange()
        if not self._is_measuring:
            self._is_measuring = True
            self.run_worker(self._measure())

    async def _measure(self) -> None:
        sizes, tried = self.board.sizes, self._measured
        while pending := [
            each
            for each in self.board.every
            if each.key not in tried and each.row.lead.kind is not Kind.BRANCH
        ]:
            for each in pending:
                tried.add(each.key)
                measured = await run_in_thread(partial(status.measure_sizes, [each.row.lead]))
                sizes |= {RowKey(each.root, identity): size for identity, size in measured.items()}
                self._has_new_sizes = True
        self._is_measuring = False

    def on_row_list_moved(self) -> None:
        current = self.rows.current
        if current is not self._described:
            self._described = current
            self.pane.show(words.at_a_glance(current) if current else ())
            if not self._is_describing:
                self._is_describing = True
                self.run_worker(self._describe())

    async def _describe(self) -> None:
        """One row at a time, so that a held key does not start a walk of every worktree."""
        done = None
        while (wanted := self._described) and wanted is not done and self.pane.display:
            await asyncio.sleep(_SECONDS_BEFORE_DETAILS)
            done = None
            if wanted is self._described:
                lines = await run_in_thread(partial(self._details, wanted, diff=False))
                if wanted is self._described:
                    self.pane.show(lines)
                    done = wanted
        self._is_describing = False

    def _details(self, each: Candidate, *, diff: bool) -> list[Line]:
        request = ShowItem(each.key.id, each.root, diff)
        found = or_problem(each.root, lambda: request.begin(self.actions.open(each.root)))
        if isinstance(found, Problem):
            return [*words.at_a_glance(each), Line(), Line(found.message, tone=Tone.BAD, is_prose=True)]
        return list(details.lines(found) if diff else details.for_a_pane(found))

    # Keys that change nothing on the disk

    def action_scan(self) -> None:
        if not self.is_scanning and not self.is_busy:
            self.is_scanning = True
            self._measured.clear()
            self._arrange()
            self.run_worker(self._scan())

    async def _scan(self) -> None:
        results = await run_in_thread(lambda: iter(self._source(Control(cancelled=self._leaving.is_set))))
        while found := await run_in_thread(lambda: next(results, None)):
            self._load(found)
        if warnings := self.actions.online.warnings():
            self._say(" ".join(map(phrases.note, warnings)))
        self.is_scanning = False
        self._arrange()

    def action_tick(self) -> None:
        if (each := self.rows.current) is None:
            return
        if not each.row.may_go:
            self._say(f"It is {phrases.VERDICTS[each.verdict]}: {phrases.clauses(each.row.reasons)}.")
            return
        self.board.set_ticks([each.key], is_ticked=not self.board.is_ticked(each))
        self._say("")
        self._arrange()

    def action_tick_the_safe(self) -> None:
        self.board.tick_the_safe()
        self._arrange()

    def action_tick_none(self) -> None:
        self.board.set_ticks((each.key for each in self.board.shown), is_ticked=False)
        self._arrange()

    def action_sort(self) -> None:
        orders = list(Order)
        self.board.order = orders[(orders.index(self.board.order) + 1) % len(orders)]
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
            lines = await run_in_thread(partial(self._details, each, diff=True))
            if page.is_attached:
                page.pane.show(lines)

        if self.rows.current and not self.is_busy:
            self.run_worker(show(self.rows.current))

    def action_keys(self) -> None:
        self.push_screen(ReadingPage("Keys", words.keys()))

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

    def action_remove(self) -> None:
        self._one_at_a_time(partial(self._act, Verb.REMOVE, self.board.ticked, self.board.ticked_by_hand))

    def action_archive(self) -> None:
        self._one_at_a_time(partial(self._act, Verb.ARCHIVE, self.board.ticked, self.board.ticked_by_hand))

    def action_free(self) -> None:
        self._one_at_a_time(self._free)

    def action_undo(self) -> None:
        self._one_at_a_time(self._undo)

    def _one_at_a_time(self, action: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            await action()
            self.is_busy = False
            if self._leaving.is_set():
                self.exit()
            self._catch_up()

        if not self.is_busy:
            self.is_busy, self._activity = True, ""
            self._stop_job.clear()
            self.run_worker(run())

    async def _act(self, verb: Verb, ticked: list[Candidate], by_hand: frozenset[RowKey]) -> None:
        if not ticked:
            self._say("No row that is shown is ticked. Space ticks one.")
            return
        self._activity = "Checking the ticked rows again..."
        offer = await run_in_thread(partial(self.actions.offer, verb, ticked, by_hand))
        for scan in offer.scans:
            self._load(scan)
        await self._propose(offer)

    async def _free(self) -> None:
        self._activity = "Measuring what can be freed..."
        await self._propose(await run_in_thread(partial(self.actions.offer_to_free, self.board.roots)))

    async def _propose(self, offer: Offer) -> None:
        self._say("Nothing was changed.")
        if self._stop_job.is_set():
            return
        question, lines, needs_force = words.question(offer, names_places=len(self.board.roots) > 1)
        if offer.proposal is None:
            self.push_screen(ReadingPage(f"Nothing to {offer.verb.value.lower()}", lines))
            return
        afterwards = "no work is lost" if offer.verb is Verb.FREE else "u undoes it afterwards"
        if await self.push_screen_wait(QuestionPage(question, lines, afterwards, needs_force=needs_force)):
            deed = await self._job(partial(self.actions.accept, offer))
            self.board.set_ticks(
                offer.chosen, is_ticked=False
            )  # so that what an undo brings back is not ticked
            await self._report(deed.result, " u undoes it." * bool(deed.undoable))

    async def _undo(self) -> None:
        if (deed := self.actions.last_undoable) is None:
            self._say("Nothing that was done here is left to undo. `worktidy undo` reaches further back.")
            return
        result = await self._job(partial(self.actions.undo, deed))
        await self._report(result)

    async def _job(self, work: Callable[[Control], T]) -> T:
        def progress(message: str, done: int, total: int) -> None:
            self._activity = message + (f" ({done + 1:,} of {total:,})" if total > 1 else "") + "; esc stops"

        self._activity = "Working..."
        return await run_in_thread(partial(work, Control(progress, self._stop_job.is_set)), must_finish=True)

    async def _report(self, result: BatchResult, ending: str = "") -> None:
        summary = self.news = words.news(result, ending)
        self._activity = "Scanning again..."  # the news would invite a key, which is ignored until then
        self._measured.clear()
        changed: list[Path] = [*result.by_repository, *(problem.path for problem in result.problems)]
        for root in changed:
            if not self._leaving.is_set():
                self._load(await run_in_thread(partial(self.actions.scan, root)))
        if (lines := words.surprises(result)) and not self._leaving.is_set():
            self.push_screen(ReadingPage(summary, lines))
