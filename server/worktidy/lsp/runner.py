"""Runs commands, and tells the user how they went."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from lsprotocol import types

from worktidy.app.undo import Undo
from worktidy.core import wording
from worktidy.core.errors import BadRequest, WorktidyError
from worktidy.core.model import Json
from worktidy.core.results import DiskOutcome, Outcome, Several
from worktidy.lsp import commands, messages
from worktidy.lsp.arguments import camel_case
from worktidy.lsp.call import Call
from worktidy.lsp.editor import Editor
from worktidy.lsp.live import Live
from worktidy.lsp.tasks import Tasks, first_of
from worktidy.present import json_output

log = logging.getLogger(__name__)

_UNDO = "Undo"


class Runner:
    def __init__(self, editor: Editor, publish: Callable[[], Awaitable[None]]) -> None:
        self._editor = editor
        self._publish = publish
        self._calls: list[Call] = []
        self._running = Tasks()
        self._offers = Tasks()
        self._is_closed = False

    async def run(self, call: Call) -> Json | WorktidyError | None:
        """Cancelling this stops the command between items, and the user still hears what it did."""
        self._calls.append(call)
        if self._is_closed:
            call.withdraw()
        task = self._running.spawn(self._run(call))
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

    def announce(
        self,
        live: Live | None,
        message: str,
        undoable: Sequence[str],
        *,
        warning: bool = False,
        was_asked_for: bool = True,
    ) -> None:
        level = types.MessageType.Warning if warning else types.MessageType.Info
        if not undoable:
            self._editor.tell(message, level)
        elif live is None:
            self._editor.tell(f"{message} To bring it back, run {commands.undo.name} with everywhere.", level)
        elif self._editor.custom_messages:
            self._offers.spawn(self._offer_undo(live, message, [_UNDO], level, undoable))
        elif was_asked_for:
            # In other editors an offer is a prompt that blocks, right after the one just answered.
            self._editor.tell(f"{message} To bring it back, run {commands.undo.name}.", level)
        else:
            self._offers.spawn(self._offer_undo(live, message, ["OK", _UNDO], level, undoable))

    def fail(self, error: Exception) -> WorktidyError:
        if not isinstance(error, WorktidyError | OSError):
            log.error("A command failed", exc_info=error)
            error = WorktidyError(f"worktidy met an unexpected error, which is in its log: {error!r}")
        if isinstance(error, BadRequest):
            error = BadRequest(
                error.spelled(lambda name: "merge: false" if name == "no_merge" else camel_case(name))
            )
        self._editor.tell(wording.sentence(str(error)), types.MessageType.Error)
        return error if isinstance(error, WorktidyError) else WorktidyError(str(error))

    async def _run(self, call: Call) -> Json | WorktidyError | None:
        reply: Json | WorktidyError | None
        try:
            result = await call.run()
            members = list(result.by_repository.values()) if isinstance(result, Several) else [result]
            if not call.was_declined and (message := messages.of(result)):
                operations = [
                    each.operation
                    for each in members
                    if isinstance(each, Outcome) and each.operation and each.removed
                ]
                self.announce(call.live, message, operations, warning=messages.is_warning(result))
            if any(isinstance(e, DiskOutcome) or (isinstance(e, Outcome) and e.freed) for e in members):
                for live in call.lives:
                    live.sizes.forget()
            reply = await asyncio.to_thread(json_output.of, result, declined=call.was_declined)
        except Exception as error:
            reply = self.fail(error)
        self._calls.remove(call)
        # So that the client's diagnostics are current by the time it has the reply.
        for live in () if self._is_closed else call.lives:
            await live.catch_up()
        await self._publish()
        return reply

    async def _offer_undo(
        self, live: Live, message: str, titles: list[str], level: types.MessageType, operations: Sequence[str]
    ) -> None:
        if await self._editor.offer(message, titles, level) == _UNDO:
            for operation in reversed(operations):
                await self.run(Call(self._editor, live, Undo(operation)))
