"""Runs commands, and tells the user how they went."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence

from lsprotocol import types

from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Json
from worktidy.lsp.commands import inventory, lifecycle, registry, removal, trash
from worktidy.lsp.commands.call import Call, Result
from worktidy.lsp.editor import Editor
from worktidy.lsp.live import Live
from worktidy.lsp.protocol import Command
from worktidy.lsp.tasks import Tasks, first_of

log = logging.getLogger(__name__)

Handler = Callable[[Call], Awaitable[Result]]

HANDLERS: Mapping[Command, Handler] = {
    Command.STATUS: inventory.status,
    Command.REFRESH: inventory.refresh,
    Command.CLEANUP_PHASE: removal.cleanup_phase,
    Command.CLEANUP: removal.cleanup,
    Command.CLEANUP_STATE: removal.cleanup_state,
    Command.REMOVE: removal.remove,
    Command.UNDO: trash.undo,
    Command.START: lifecycle.start,
    Command.CLOSE: lifecycle.close,
    Command.SLIM: trash.slim,
    Command.TRASH_LIST: trash.listing,
    Command.TRASH_EMPTY: trash.empty,
    Command.REGISTRY_LIST: registry.listing,
    Command.REGISTRY_ADD: registry.add,
    Command.REGISTRY_REMOVE: registry.remove,
    Command.REGISTRY_REPAIR: registry.repair,
}
_UNDO = "Undo"


class Runner:
    def __init__(self, editor: Editor, publish: Callable[[], Awaitable[None]]) -> None:
        self._editor = editor
        self._publish = publish
        self._calls: list[Call] = []
        self._running = Tasks()
        self._offers = Tasks()
        self._is_closed = False

    async def run(self, handler: Handler, call: Call) -> Json | WorktidyError | None:
        """Cancelling this stops the command between items, and the user still hears what it did."""
        self._calls.append(call)
        if self._is_closed:
            call.withdraw()
        task = self._running.spawn(self._run(handler, call))
        try:
            await first_of(task, call.early_reply)
        except asyncio.CancelledError:
            call.cancel()
            raise
        return task.result() if task.done() else call.early_reply.result()

    async def close(self) -> None:
        """Withdraw the open questions, and let what was approved run to its end."""
        self._is_closed = True
        for call in self._calls:
            call.withdraw()
        await self._running.finish()
        self._offers.cancel()

    def announce(self, live: Live, result: Result, *, was_asked_for: bool = True) -> None:
        if result.message is None:
            return
        level = types.MessageType.Warning if result.warning else types.MessageType.Info
        if not result.undoable:
            self._editor.tell(result.message, level)
        elif self._editor.custom_messages:
            self._offers.spawn(self._offer_undo(live, result.message, [_UNDO], level, result.undoable))
        elif was_asked_for:
            # In other editors an offer is a prompt that blocks, right after the one just answered.
            self._editor.tell(f"{result.message} To bring it back, run {Command.UNDO}.", level)
        else:
            self._offers.spawn(self._offer_undo(live, result.message, ["OK", _UNDO], level, result.undoable))

    def fail(self, error: Exception) -> WorktidyError:
        if not isinstance(error, WorktidyError | OSError):
            log.error("A command failed", exc_info=error)
            error = WorktidyError(f"worktidy met an unexpected error, which is in its log: {error!r}")
        self._editor.tell(wording.sentence(str(error)), types.MessageType.Error)
        return error if isinstance(error, WorktidyError) else WorktidyError(str(error))

    async def _run(self, handler: Handler, call: Call) -> Json | WorktidyError | None:
        reply: Json | WorktidyError | None
        try:
            result = await handler(call)
            self.announce(call.live, result)
            reply = result.json
        except Exception as error:
            reply = self.fail(error)
        self._calls.remove(call)
        # So that the client's diagnostics are current by the time it has the reply.
        if call.outdates_the_scan and not self._is_closed:
            await call.live.catch_up()
        await self._publish()
        return reply

    async def _offer_undo(
        self, live: Live, message: str, titles: list[str], level: types.MessageType, operations: Sequence[str]
    ) -> None:
        if await self._editor.offer(message, titles, level) == _UNDO:
            for operation in reversed(operations):
                await self.run(trash.undo, Call(self._editor, live, {"operation": operation}))
