"""What the server does in a repository without being asked."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from lsprotocol import types

from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Control, Inventory, Outcome, Selection, Stage, StateRole, Verdict
from worktidy.lsp import dialogs, offered, phrases
from worktidy.lsp.commands import Handler, Runner, removal
from worktidy.lsp.commands.call import Call, Result
from worktidy.lsp.editor import Editor
from worktidy.lsp.findings import is_cleanable
from worktidy.lsp.finishing import Finished, Finishing
from worktidy.lsp.live import Live
from worktidy.service import automatic, expiry

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_EXPIRIES = 3600
_CLEAN_UP = "Clean up…"


class Caretaker:
    def __init__(self, live: Live, editor: Editor, runner: Runner, is_open: Callable[[Path], bool]) -> None:
        self._live = live
        self._editor = editor
        self._runner = runner
        self._is_open = is_open
        self._finishing = Finishing()
        self._scans: asyncio.Queue[Inventory] = asyncio.Queue()
        self._cycle_was_offered = False

    def scanned(self, inventory: Inventory) -> None:
        self._scans.put_nowait(inventory)

    async def follow(self) -> None:
        has_started = False
        while True:
            inventory = await self._scans.get()
            finished = self._finishing.newly_finished(inventory)
            if not await self._is_allowed():
                self._finishing.settle(item for each in finished for item in each.items)
                continue
            if not has_started:
                has_started = True
                with _only_a_warning("Clearing the entries of deleted worktrees"):
                    await self._clear_deleted(inventory)
                self._live.tasks.spawn(self._expire_now_and_then())
            await self._react(finished)
            await self._offer_cycle(inventory)

    async def _is_allowed(self) -> bool:
        try:
            return (await asyncio.to_thread(self._live.project.settings)).auto_cleanup is not False
        except WorktidyError:
            return False  # the scan reports it

    async def _clear_deleted(self, inventory: Inventory) -> None:
        if any(item.gone for item in inventory.items):
            outcome = await self._live.call(automatic.clear_deleted, self._live.project)
            await self._announce("Some worktrees had been deleted by hand.", [outcome])

    async def _react(self, finished: Sequence[Finished]) -> None:
        cleaned, outcomes, to_offer = [], [], []
        for each in finished:
            # What is still in use gets its turn later.
            self._finishing.settle(filter(is_cleanable, each.items))
            with _only_a_warning(f"Cleaning up {each.unit.label}"):
                if await self._may_clean(each):
                    outcomes.append(
                        await self._live.call(automatic.clean, self._live.project, each.unit.owner)
                    )
                    cleaned.append(each)
                else:
                    self._finishing.settle(each.items)
                    to_offer.append(each)
        if cleaned:
            await self._announce(_news(cleaned), outcomes)
        if to_offer:
            items = [item for each in to_offer for item in each.items]
            safe = [item for item in items if item.verdict is Verdict.SAFE]
            selection = Selection(only=frozenset(item.id for item in items))
            subject = to_offer[0].unit.label if len(to_offer) == 1 else None
            cleanup = partial(removal.remove_selection, selection=selection, subject=subject)
            self._offer(_news(to_offer), f"{wording.capital(phrases.these(safe))} can go.", cleanup)

    async def _may_clean(self, finished: Finished) -> bool:
        if finished.needs_consent:
            return False
        if any(item.path and self._is_open(item.path) for item in finished.items):
            return False  # the user is looking at it
        return await asyncio.to_thread(automatic.may_clean, self._live.project, finished.unit)

    async def _offer_cycle(self, inventory: Inventory) -> None:
        files = [item for item in inventory.items if item.role is StateRole.CYCLE]
        unit = next((unit for unit in inventory.units if files and unit.owner == files[0].owner), None)
        if unit and unit.stage is not Stage.FINISHED:
            self._cycle_was_offered = False
        elif unit and unit.anchor and not self._cycle_was_offered and any(map(is_cleanable, files)):
            self._cycle_was_offered = True
            if await asyncio.to_thread(offered.is_first_time, unit.anchor.path):
                self._offer("The Ralph cycle is complete.", "Its state files can go.", removal.cleanup_state)

    def _offer(self, news: str, benefit: str, cleanup: Callable[..., Awaitable[Result]]) -> None:
        async def offer() -> None:
            handler: Handler = cleanup
            if not self._editor.custom_messages:
                # The question is itself no more than a message, so it serves as the offer.
                handler = partial(cleanup, preface=news)
            elif not await self._editor.offer(f"{news} {benefit}", [_CLEAN_UP], types.MessageType.Info):
                return
            await self._runner.run(handler, Call(self._editor, self._live, was_asked_for=False))

        self._live.tasks.spawn(offer())

    async def _announce(self, news: str, outcomes: Sequence[Outcome]) -> None:
        for item in (item for outcome in outcomes for item in outcome.failed):
            log.warning("Could not remove %s", wording.printable(phrases.explained(item)))
        if removed := [item for outcome in outcomes for item in outcome.removed]:
            operations = [outcome.operation for outcome in outcomes if outcome.operation and outcome.removed]
            message = " ".join([news, *dialogs.result("Removed", removed, (), ())])
            self._runner.announce(self._live, Result(None, message, undoable=operations), was_asked_for=False)
            await self._live.catch_up()

    async def _expire_now_and_then(self) -> None:
        stop = threading.Event()
        try:
            while True:
                if await self._is_allowed():
                    with _only_a_warning("Deleting what has expired in the trash"):
                        await asyncio.to_thread(
                            expiry.expire, self._live.project, Control(cancelled=stop.is_set)
                        )
                await asyncio.sleep(_SECONDS_BETWEEN_EXPIRIES)
        finally:
            stop.set()


def _news(finished: Sequence[Finished]) -> str:
    labels = [each.unit.label for each in finished]
    return f"{wording.capital(wording.listing(labels))} {'has' if len(labels) == 1 else 'have'} finished."


@contextlib.contextmanager
def _only_a_warning(step: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        is_a_bug = not isinstance(error, WorktidyError | OSError)
        log.warning(
            "%s failed: %s", wording.printable(step), wording.printable(str(error)), exc_info=is_a_bug
        )
