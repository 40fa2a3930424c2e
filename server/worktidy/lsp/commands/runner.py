"""Runs commands, and tells the user how they went."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from lsprotocol import types

from worktidy.app.batch.running import Batch
from worktidy.core import wording
from worktidy.core.errors import BadRequest, WorktidyError
from worktidy.core.model import Json
from worktidy.core.results import Details, DiskOutcome, FileContent, Outcome, TrashContents
from worktidy.lsp.client.editor import Editor
from worktidy.lsp.commands import definitions, messages, next_steps
from worktidy.lsp.commands.arguments import camel_case
from worktidy.lsp.commands.asking_window import SaveFirst, wait_for_save
from worktidy.lsp.commands.call import Call
from worktidy.lsp.commands.next_steps import Button
from worktidy.lsp.features import reasons
from worktidy.lsp.tasks import Tasks, first_of
from worktidy.present import json_output
from worktidy.present.summary import is_trouble

log = logging.getLogger(__name__)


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
        call: Call,
        message: str,
        buttons: Sequence[Button],
        level: types.MessageType = types.MessageType.Info,
    ) -> None:
        """Show a message, with buttons that act on the call's repositories."""
        message = f"{call.place}: {message}" if call.place else message
        undo = next((button for button in buttons if button.reverses), None)
        if self._editor.custom_messages:
            buttons = next_steps.one_per_title(buttons)
        elif undo and not (call.was_asked_for or call.preface):
            buttons = [Button("OK"), undo]
        else:
            # In other editors an offer is a prompt that blocks, right after the one just answered.
            where = "" if call.live else " with everywhere"
            message += f" To bring it back, run {definitions.undo.name}{where}." if undo else ""
            message += "".join(button.in_words for button in buttons if button is not undo)
            buttons = []
        if buttons:
            self._offers.spawn(self._offer(call, message, buttons, level))
        else:
            self._editor.tell(message, level)

    def fail(self, error: Exception, call: Call | None = None) -> WorktidyError:
        if not isinstance(error, WorktidyError | OSError):
            log.error("A command failed", exc_info=error)
            error = WorktidyError(f"worktidy met an unexpected error, which is in its log: {error!r}")
        if isinstance(error, BadRequest):
            error = BadRequest(
                error.format_options(lambda name: "merge: false" if name == "no_merge" else camel_case(name))
            )
        said = wording.sentence(str(error))
        if call is None:
            self._editor.tell(said, types.MessageType.Error)
        elif isinstance(error, SaveFirst) and error.uri:
            self.announce(call, said, [Button("Save and go on", save=error.uri)], types.MessageType.Warning)
        else:
            buttons = next_steps.of_hints(getattr(error, "hints", ()), call.single[0])
            self.announce(call, said, buttons, types.MessageType.Error)
        return error if isinstance(error, WorktidyError) else WorktidyError(str(error))

    async def _run(self, call: Call) -> Json | WorktidyError | None:
        reply: Json | WorktidyError | None
        only_looked = False
        try:
            batch = await call.run()
            result, members = batch.unwrapped, batch.by_repository.values()
            only_looked = isinstance(result, Details | TrashContents | FileContent)
            if not call.was_declined and (message := messages.of(batch)):
                level = types.MessageType.Warning if is_trouble(batch) else types.MessageType.Info
                self.announce(call, message, next_steps.after(batch), level)
            if isinstance(call.single[1], definitions.ShowInEditor) and isinstance(result, Details):
                await self._editor.show_text(f"{result.item.name}.diff", messages.report_of(result))
            if any(isinstance(e, DiskOutcome) or (isinstance(e, Outcome) and e.freed) for e in members):
                for live in call.lives:
                    live.sizes.forget()
            reply = await asyncio.to_thread(json_output.result_to_json, result, declined=call.was_declined)
        except Exception as error:
            reply = self.fail(error, call)
        self._calls.remove(call)
        # So that the client's diagnostics are current by the time it has the reply.
        for live in () if self._is_closed or only_looked else call.lives:
            await live.catch_up()
        await self._publish()
        return reply

    async def _offer(
        self, call: Call, message: str, buttons: Sequence[Button], level: types.MessageType
    ) -> None:
        by_title = {button.title: button for button in buttons}
        more = {title: button.for_the_client for title, button in by_title.items()}
        pressed = by_title.get(await self._editor.offer(message, list(by_title), level, more) or "")
        if pressed is None:
            return
        if pressed.reasons:
            await self._editor.show_text(f"{reasons.TITLE}.md", reasons.as_markdown(pressed.reasons))
        if pressed.save:
            await wait_for_save(call.workspace, pressed.save)
            await self.run(Call(call.workspace, call.batch, call.live))
        requests = [(step.root, step.command.make(step.root, **step.values)) for step in pressed.steps]
        if isinstance(call.batch, Batch) and call.batch.project:
            for root, request in requests:  # in turn, since they are all for the one repository
                await self.run(Call(call.workspace, replace(call.batch, requests={root: request}), call.live))
        elif requests:
            await self.run(Call(call.workspace, Batch(dict(requests), shared_undo=True)))
