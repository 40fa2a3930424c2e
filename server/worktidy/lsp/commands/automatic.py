"""What the server does in a repository without being asked. Failures are only logged.

A unit finishes when one scan finds it unfinished and a later one finished. A worktree that held work at that
moment never goes unasked, and one that is open as a workspace folder is only offered.
"""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Sequence

from lsprotocol.types import MessageType

from worktidy.app import automatic, expiry
from worktidy.app.automatic import FinishedUnit, FinishTracker
from worktidy.app.commands.cleanup import CleanUp
from worktidy.app.commands.undo import Undo
from worktidy.app.flow import Batch
from worktidy.app.online import Online
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Control, StateRole, UnitStatus, Verdict
from worktidy.core.results import Inventory, Outcome
from worktidy.core.rows import Row
from worktidy.core.selection import OwnedAmong, StateOnRequest
from worktidy.lsp.commands import messages
from worktidy.lsp.commands.asking_window import needs_consent
from worktidy.lsp.commands.call import Call
from worktidy.lsp.session import Session
from worktidy.lsp.tasks import logging_failure, wait_at_most
from worktidy.lsp.workspace.live_repository import LiveRepository, Origin
from worktidy.present import phrases

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_EXPIRIES = 3600


class AutomaticWork:
    def __init__(self, session: Session, live: LiveRepository) -> None:
        """Start the work for a repository that has joined the workspace."""
        self._session, self._live, self._project = session, live, live.project
        self._tracker = FinishTracker()
        self._state_was_offered = False
        live.tasks.spawn(self._follow_scans())
        live.tasks.spawn(self._follow_network_settings())

    async def _follow_scans(self) -> None:
        has_started = False
        while True:
            inventory = await self._live.scans.get()
            finished = self._tracker.newly_finished(inventory)
            if not await self._is_allowed():
                self._tracker.mark_handled(item for each in finished for item in each.items)
                continue
            if not has_started:
                has_started = True
                await self._clear_deleted(inventory)
                self._live.tasks.spawn(self._expire_now_and_then())
            await self._clean_or_offer(finished)
            await self._offer_state(inventory)

    async def _follow_network_settings(self) -> None:
        """Go online once whenever a scan finds that the network settings have changed."""
        lookups = (False, False)
        while await self._live.was_scanned.wait():
            self._live.was_scanned.clear()
            online = Online()
            before, lookups = lookups, await asyncio.to_thread(online.enabled_lookups, self._project)
            if lookups != before:
                with contextlib.suppress(WorktidyError, OSError):  # it was stopped, or the scan reports it
                    await self._live.update_from_network(online)
                for warning in online.warnings():
                    self._session.editor.warn_once(phrases.note(warning))
                await self._live.catch_up()

    async def _is_allowed(self) -> bool:
        with contextlib.suppress(WorktidyError):  # the scan reports it
            if self._live.origin is Origin.OPEN:
                return (await asyncio.to_thread(self._project.settings)).auto_cleanup is not False
        return False

    async def _clear_deleted(self, inventory: Inventory) -> None:
        if any(item.gone for item in inventory.items):
            with logging_failure("Clearing the entries of deleted worktrees"):
                outcome = await self._live.call(automatic.trash_deleted_worktrees, self._project)
                await self._announce("Some worktrees had been deleted by hand.", [outcome])

    async def _clean_or_offer(self, finished: Sequence[FinishedUnit]) -> None:
        cleaned, outcomes, to_offer = [], [], []
        for each in finished:
            # What is still in use gets its turn later.
            self._tracker.mark_handled(item for item in each.items if item.is_cleanable)
            with logging_failure(f"Cleaning up {each.unit.label}"):
                if await self._may_clean(each):
                    outcome = await self._live.call(automatic.clean_up_unit, self._project, each.unit.owner)
                    outcomes.append(outcome)
                    cleaned.append(each)
                else:
                    self._tracker.mark_handled(each.items)
                    to_offer.append(each)
        if cleaned:
            await self._announce(_have_finished(cleaned), outcomes)
        if to_offer:
            items = [item for each in to_offer for item in each.items]
            safe = phrases.these([item for item in items if item.verdict is Verdict.SAFE])
            subject = to_offer[0].unit.label if len(to_offer) == 1 else None
            cleanup = CleanUp(OwnedAmong(frozenset(item.id for item in items)), subject=subject)
            self._live.tasks.spawn(self._offer(_have_finished(to_offer), safe, cleanup))

    async def _may_clean(self, finished: FinishedUnit) -> bool:
        workspace, root = self._session.workspace, self._project.root
        checkouts = (item.path for item in finished.items if item.path)
        if finished.needs_consent or any(needs_consent(workspace, root, each) for each in checkouts):
            return False
        return await asyncio.to_thread(automatic.is_enabled_for, self._project, finished.unit)

    async def _offer_state(self, inventory: Inventory) -> None:
        files = [item for item in inventory.items if item.role is StateRole.ON_REQUEST]
        unit = next((unit for unit in inventory.units if files and unit.owner == files[0].owner), None)
        if unit and unit.stage is not UnitStatus.FINISHED:
            self._state_was_offered = False
        elif unit and unit.anchor and not self._state_was_offered and any(f.is_cleanable for f in files):
            self._state_was_offered = True
            if await asyncio.to_thread(automatic.is_first_offer, unit.anchor.path):
                offer = self._offer(phrases.note(unit.note), "its state files", CleanUp(StateOnRequest()))
                self._live.tasks.spawn(offer)

    async def _offer(self, news: str, what_can_go: str, cleanup: CleanUp) -> None:
        editor = self._session.editor
        call = Call(self._session, Batch.of_one(self._project, cleanup), was_asked_for=False)
        said = call.located(f"{news} {wording.capitalize(what_can_go)} can go.")
        if not editor.custom_messages:
            call.preface = news  # the question is only a message there, so it serves as the offer
        elif not await editor.offer(said, {"Clean up…": {}}, MessageType.Info):
            return
        await call.run()

    async def _announce(self, news: str, outcomes: Sequence[Outcome]) -> None:
        for item in (item for outcome in outcomes for item in outcome.failed):
            log.warning("Could not remove %s", wording.printable(phrases.explained(Row(item))))
        if removed := [item for outcome in outcomes for item in outcome.removed]:
            undo = messages.undo_button((self._project.root, each) for each in reversed(outcomes))
            call = Call(self._session, Batch.of_one(self._project, Undo()), was_asked_for=False)
            call.announce(f"{news} Removed {phrases.these(removed)}.", undo, MessageType.Info)
            await self._live.catch_up()

    async def _expire_now_and_then(self) -> None:
        stop = threading.Event()
        try:
            while True:
                self._live.expiry_is_wanted.clear()
                with logging_failure("Deleting what has expired in the trash"):
                    await asyncio.to_thread(expiry.expire, self._project, Control(cancelled=stop.is_set))
                await wait_at_most(_SECONDS_BETWEEN_EXPIRIES, self._live.expiry_is_wanted)
        finally:
            stop.set()


def _have_finished(finished: Sequence[FinishedUnit]) -> str:
    labels = wording.short_list([each.unit.label for each in finished])
    return f"{wording.capitalize(labels)} {'has' if len(finished) == 1 else 'have'} finished."
