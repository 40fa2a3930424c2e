"""Takes one request through its flow: it asks in the editor, shows the progress, and tells how it went."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from lsprotocol.types import MessageType, ProgressToken
from pygls.exceptions import JsonRpcException

from worktidy.app.flow import Answer, Batch, BatchJob, BatchProposal, BatchState, InScope
from worktidy.app.online import Online
from worktidy.core.model import Json
from worktidy.core.results import BatchResult, Details, DiskOutcome, FileContent, TrashContents
from worktidy.lsp.commands import asking_window, definitions, dialogs, messages
from worktidy.lsp.commands.messages import Button
from worktidy.lsp.editor import refusal
from worktidy.lsp.features import page
from worktidy.lsp.session import Session
from worktidy.lsp.tasks import first_of
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.present import json_output, phrases
from worktidy.present.summary import is_trouble


@dataclass(eq=False)
class Call:
    session: Session
    batch: Batch | InScope
    token: ProgressToken | None = None
    online: Online = field(default_factory=Online)
    was_asked_for: bool = field(default=True, kw_only=True)
    preface: str | None = None  # news to put before the question

    def __post_init__(self) -> None:
        self._editor, self._workspace = self.session.editor, self.session.workspace
        # These are set if the call is for just one repository, and `_live` only if the workspace has that.
        self._project, self._request = None, None
        if isinstance(self.batch, Batch) and self.batch.project:
            self._project, self._request = self.batch.project, self.batch.requests[self.batch.project.root]
        self._live = next((live for live in self._workspace.lives if live.project is self._project), None)
        self._was_declined = False
        self._stop = threading.Event()
        self._withdrawn: asyncio.Future[None] = asyncio.Future()
        # For the client, which should not be kept waiting on a question that it could not show.
        self._early_reply: asyncio.Future[Json] = asyncio.Future()

    async def run(self) -> Json | JsonRpcException:
        """Return the reply. Cancelling this stops it between items, and the user still hears the result."""
        self.session.on_close.add(self._withdraw)
        if self.session.is_closed:
            self._withdraw()
        task = self.session.commands.spawn(self._run_and_tell())
        try:
            await first_of(task, self._early_reply)
        except asyncio.CancelledError:
            self._withdraw()
            self._stop.set()
            raise
        return task.result() if task.done() else self._early_reply.result()

    def located(self, text: str) -> str:
        """Put the repository's name before a text, if the user could take it for another."""
        name = self._live and self._workspace.names.get(self._live.project.root)
        return f"{name}: {text}" if name else text

    def announce(self, message: str, buttons: Sequence[Button], level: MessageType) -> None:
        """Show a message, with buttons that act on the call's repositories."""
        message = self.located(message)
        undo = next((button for button in buttons if button.reverses), None)
        if self._editor.custom_messages:
            buttons = messages.one_per_title(buttons)
        elif undo and not (self.was_asked_for or self.preface):
            buttons = [Button("OK"), undo]
        else:
            # In other editors an offer is a prompt that blocks, right after the one just answered.
            where = "" if self._live else " with everywhere"
            message += f" To bring it back, run {definitions.UNDO.name}{where}." if undo else ""
            message += "".join(button.in_words for button in buttons if button is not undo)
            buttons = []
        if buttons:
            self.session.tasks.spawn(self._offer(message, buttons, level))
        else:
            self._editor.tell(message, level)

    @property
    def _lives(self) -> list[LiveRepository]:
        """The workspace's repositories that it may change."""
        return [self._live] if self._live else self._workspace.lives

    def _withdraw(self) -> None:
        """Take any open question, and every later one, as answered with no."""
        self.online.stop()
        self._withdrawn.cancel()

    async def _run_and_tell(self) -> Json | JsonRpcException:
        reply: Json | JsonRpcException
        result = None
        try:
            batch = await self._follow_flow()
            result = batch.unwrapped
            await self._tell(batch)
            reply = await asyncio.to_thread(json_output.result_to_json, result, declined=self._was_declined)
        except Exception as error:
            reply = refusal(error)
            if isinstance(error, asking_window.SaveFirst) and error.uri:
                self.announce(reply.message, [Button("Save and go on", save=error.uri)], MessageType.Warning)
            else:
                hints = getattr(error, "hints", ())
                buttons = messages.buttons_for(hints, self._project.root) if self._project else []
                self.announce(reply.message, buttons, MessageType.Error)
        self.session.on_close.remove(self._withdraw)
        # So that the client's diagnostics are current by the time it has the reply.
        if not (self.session.is_closed or isinstance(result, Details | TrashContents | FileContent)):
            for live in self._lives:
                await live.catch_up()
        await self.session.publisher.flush()
        return reply

    async def _follow_flow(self) -> BatchResult:
        if self._live:
            asking_window.require_saved_registry(self._workspace, self._request, self._live.project.root)
        try:
            state = await self._begin()
        finally:
            self.online.stop()  # it goes to the network only before it asks
        for warning in self.online.warnings():
            self._editor.tell(phrases.note(warning), MessageType.Warning)
        while not isinstance(state, BatchResult):
            if isinstance(state, BatchJob):
                state = await self._work(state)
            elif answer := await self._ask(state):
                state = state.accept(answer)
            else:
                state, self._was_declined = state.unchanged, True
        return state

    async def _begin(self) -> BatchState:
        title, is_stoppable = "Looking for repositories", True
        if self._live:
            title = f"Checking {self._live.project.root.name}"
            is_stoppable = any(await asyncio.to_thread(self.online.enabled_lookups, self._live.project))
        context = replace(self._workspace.context(), online=self.online)
        async with self._editor.progress(title, self._stop if is_stoppable else None) as self.online.control:
            return await self._in_thread(self.batch.begin, context, self.online.control)

    async def _ask(self, proposal: BatchProposal) -> Answer | None:
        def reply_early() -> None:
            if not self._early_reply.done():
                self._early_reply.set_result(json_output.result_to_json(proposal.unchanged, declined=True))

        if self._withdrawn.done():
            return None
        context = self._workspace.context()
        question = await asyncio.to_thread(dialogs.question_of, proposal, self.preface, self._lives, context)
        question = replace(question, title=self.located(question.title))
        question = asking_window.with_warning(self._workspace, question, proposal.preview)
        asking = asyncio.create_task(question.ask(self._editor, reply_early if self.was_asked_for else None))
        try:
            await first_of(asking, self._withdrawn)
            return None if self._withdrawn.done() else asking.result()
        finally:
            asking.cancel()

    async def _work(self, job: BatchJob) -> BatchState:
        # A client's token serves once, and only while its request is open.
        token, self.token = None if self._early_reply.done() else self.token, None
        async with self._editor.progress(job.title, self._stop if job.stoppable else None, token) as control:
            return await self._in_thread(job.run, control)

    async def _in_thread(self, work: Callable[..., BatchState], *args: object) -> BatchState:
        return await (self._live.call(work, *args) if self._live else asyncio.to_thread(work, *args))

    async def _tell(self, batch: BatchResult) -> None:
        result, members = batch.unwrapped, batch.by_repository.values()
        asking_window.leave_if_removed(self._workspace, batch)
        await asking_window.show_conflict(self._workspace, result)
        if not self._was_declined and (message := messages.of(batch)):
            level = MessageType.Warning if is_trouble(batch) else MessageType.Info
            self.announce(message, messages.buttons_after(batch), level)
        if isinstance(self._request, definitions.ShowInEditor) and isinstance(result, Details):
            await self._editor.show_text(f"{result.item.name}.diff", page.report_of(result))
        if any(isinstance(each, DiskOutcome) or getattr(each, "freed", None) for each in members):
            for live in self._lives:
                live.sizes.forget()

    async def _offer(self, message: str, buttons: Sequence[Button], level: MessageType) -> None:
        title = await self._editor.offer(message, {each.title: each.fields for each in buttons}, level)
        pressed = next((each for each in buttons if each.title == title), None)
        if pressed is None:
            return
        if pressed.reasons:
            await self._editor.show_text(f"{messages.KEPT}.md", messages.reasons_as_markdown(pressed.reasons))
        if pressed.save:
            await asking_window.wait_for_save(self._workspace, pressed.save)
            await Call(self.session, self.batch).run()
        requests = [(step.root, step.command.make(step.root, step.values)) for step in pressed.steps]
        if isinstance(self.batch, Batch) and self._project:
            for root, request in requests:  # in turn, since they are all for the one repository
                await Call(self.session, replace(self.batch, requests={root: request})).run()
        elif requests:
            await Call(self.session, Batch(dict(requests), shared_undo=True)).run()
