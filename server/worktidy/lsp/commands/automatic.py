"""What the server does in a repository without being asked.

A unit finishes when one scan finds it unfinished and a later one finished. A worktree that held work at that
moment never goes unasked, and one that is open as a workspace folder is only offered. Failures are logged.
"""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Iterator, Sequence

from lsprotocol import types

from worktidy.app import automatic, expiry
from worktidy.app.automatic import FinishedUnit, FinishTracker
from worktidy.app.batch.running import Batch
from worktidy.app.commands.cleanup import CleanUp
from worktidy.app.commands.undo import Undo
from worktidy.app.flow import Request
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Control, StateRole, UnitStatus, Verdict
from worktidy.core.results import Inventory, Outcome
from worktidy.core.selection import OwnedAmong, StateOnRequest
from worktidy.lsp.commands import next_steps
from worktidy.lsp.commands.asking_window import needs_consent
from worktidy.lsp.commands.call import Call
from worktidy.lsp.commands.runner import Runner
from worktidy.lsp.tasks import wait_at_most
from worktidy.lsp.workspace.folders import Workspace
from worktidy.lsp.workspace.live_repository import LiveRepository, Origin
from worktidy.present import phrases

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_EXPIRIES = 3600
_CLEAN_UP = "Clean up…"


class AutomaticWork:
    def __init__(self, live: LiveRepository, workspace: Workspace, runner: Runner) -> None:
        self._live = live
        self._workspace = workspace
        self._runner = runner
        self._tracker = FinishTracker()
        self._state_was_offered = False

    async def follow(self) -> None:
        has_started = False
        while True:
            inventory = await self._live.scans.get()
            finished = self._tracker.newly_finished(inventory)
            if not await self._is_allowed():
                self._tracker.mark_handled(item for each in finished for item in each.items)
                continue
            if not has_started:
                has_started = True
                with _logging_failure("Clearing the entries of deleted worktrees"):
                    await self._clear_deleted(inventory)
                self._live.tasks.spawn(self._expire_now_and_then())
            await self._clean_or_offer(finished)
            await self._offer_state(inventory)

    async def _is_allowed(self) -> bool:
        if self._live.origin is not Origin.OPEN:
            return False
        try:
            return (await asyncio.to_thread(self._live.project.settings)).auto_cleanup is not False
        except WorktidyError:
            return False  # the scan reports it

    async def _clear_deleted(self, inventory: Inventory) -> None:
        if any(item.gone for item in inventory.items):
            outcome = await self._live.call(automatic.trash_deleted_worktrees, self._live.project)
            await self._announce("Some worktrees had been deleted by hand.", [outcome])

    async def _clean_or_offer(self, finished: Sequence[FinishedUnit]) -> None:
        cleaned, outcomes, to_offer = [], [], []
        for each in finished:
            # What is still in use gets its turn later.
            self._tracker.mark_handled(item for item in each.items if item.is_cleanable)
            with _logging_failure(f"Cleaning up {each.unit.label}"):
                if await self._may_clean(each):
                    outcomes.append(
                        await self._live.call(automatic.clean_up_unit, self._live.project, each.unit.owner)
                    )
                    cleaned.append(each)
                else:
                    self._tracker.mark_handled(each.items)
                    to_offer.append(each)
        if cleaned:
            await self._announce(_have_finished(cleaned), outcomes)
        if to_offer:
            items = [item for each in to_offer for item in each.items]
            safe = [item for item in items if item.verdict is Verdict.SAFE]
            subject = to_offer[0].unit.label if len(to_offer) == 1 else None
            cleanup = CleanUp(OwnedAmong(frozenset(item.id for item in items)), subject=subject)
            self._offer(
                _have_finished(to_offer), f"{wording.capitalize(phrases.these(safe))} can go.", cleanup
            )

    async def _may_clean(self, finished: FinishedUnit) -> bool:
        if finished.needs_consent:
            return False
        root = self._live.project.root
        if any(item.path and needs_consent(self._workspace, root, item.path) for item in finished.items):
            return False  # the user is looking at it
        return await asyncio.to_thread(automatic.is_enabled_for, self._live.project, finished.unit)

    async def _offer_state(self, inventory: Inventory) -> None:
        files = [item for item in inventory.items if item.role is StateRole.ON_REQUEST]
        unit = next((unit for unit in inventory.units if files and unit.owner == files[0].owner), None)
        if unit and unit.stage is not UnitStatus.FINISHED:
            self._state_was_offered = False
        elif (
            unit and unit.anchor and not self._state_was_offered and any(item.is_cleanable for item in files)
        ):
            self._state_was_offered = True
            if await asyncio.to_thread(automatic.is_first_offer, unit.anchor.path):
                self._offer(phrases.note(unit.note), "Its state files can go.", CleanUp(StateOnRequest()))

    def _call(self, request: Request) -> Call:
        return Call(
            self._workspace, Batch.of_one(self._live.project, request), self._live, was_asked_for=False
        )

    def _offer(self, news: str, benefit: str, cleanup: CleanUp) -> None:
        async def offer() -> None:
            call = self._call(cleanup)
            said = f"{call.place}: {news} {benefit}" if call.place else f"{news} {benefit}"
            if not self._workspace.editor.custom_messages:
                call.preface = news  # the question is only a message there, so it serves as the offer
            elif not await self._workspace.editor.offer(said, [_CLEAN_UP], types.MessageType.Info):
                return
            await self._runner.run(call)

        self._live.tasks.spawn(offer())

    async def _announce(self, news: str, outcomes: Sequence[Outcome]) -> None:
        for item in (item for outcome in outcomes for item in outcome.failed):
            log.warning("Could not remove %s", wording.printable(phrases.explained(item)))
        if removed := [item for outcome in outcomes for item in outcome.removed]:
            operations = [outcome.operation for outcome in outcomes if outcome.operation and outcome.removed]
            message = f"{news} Removed {phrases.these(removed)}."
            undo = next_steps.undo([(self._live.project.root, each) for each in reversed(operations)])
            self._runner.announce(self._call(Undo()), message, undo)
            await self._live.catch_up()

    async def _expire_now_and_then(self) -> None:
        stop = threading.Event()
        try:
            while True:
                self._live.expiry_is_wanted.clear()
                with _logging_failure("Deleting what has expired in the trash"):
                    await asyncio.to_thread(expiry.expire, self._live.project, Control(cancelled=stop.is_set))
                await wait_at_most(_SECONDS_BETWEEN_EXPIRIES, self._live.expiry_is_wanted)
        finally:
            stop.set()


def _have_finished(finished: Sequence[FinishedUnit]) -> str:
    labels = [each.unit.label for each in finished]
    return (
        f"{wording.capitalize(wording.short_list(labels))} {'has' if len(labels) == 1 else 'have'} finished."
    )


@contextlib.contextmanager
def _logging_failure(step: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        is_a_bug = not isinstance(error, WorktidyError | OSError)
        log.warning(
            "%s failed: %s", wording.printable(step), wording.printable(str(error)), exc_info=is_a_bug
        )
