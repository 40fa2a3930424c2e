"""The client, and all that the server can show in it: messages, buttons, progress and documents."""

import asyncio
import atexit
import contextlib
import functools
import logging
import re
import tempfile
import threading
import time
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types
from lsprotocol.types import MessageType
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams, JsonRpcMethodNotFound

from worktidy.core import wording
from worktidy.core.errors import BadInput, BadRequest, WorktidyError
from worktidy.core.model import Control, Json
from worktidy.core.value import Value
from worktidy.lsp.commands.arguments import camel_case
from worktidy.lsp.connection import Server
from worktidy.lsp.workspace.buffers import Buffers
from worktidy.present import phrases
from worktidy.system.files import own_folders

log = logging.getLogger(__name__)

# Called if the client cannot show the question. It is None for a question that the user did not ask for.
OnParked = Callable[[], None] | None

_PARKED_SECONDS = 120
_LOG_LEVELS = {MessageType.Error: logging.ERROR, MessageType.Warning: logging.WARNING}
_SECONDS_BETWEEN_REPORTS = 0.1
_SECONDS_TO_CREATE = 10  # without its answer, the work has no Cancel


class Parked(Value):
    """A question that the client could not show. Code actions answer it instead."""

    title: str
    actions: Sequence[str]
    was_asked_for: bool
    answer: asyncio.Future[str | None]


class Editor:
    def __init__(self) -> None:
        self.server = Server()
        self.buffers = Buffers()
        self.custom_messages = False
        self.is_view_visible = False
        self.parked: dict[str, Parked] = {}
        self._warnings: set[str] = set()

    def capability(self, dotted_name: str) -> Any:
        """Return what the client has declared under this name, or None."""
        found: object = self.server.client_capabilities
        for name in dotted_name.split("."):
            found = getattr(found, name, None)
        return found

    async def request(self, method: str, params: object) -> Any:
        """Return the client's answer, or None if it fails."""
        try:
            return await self.server.protocol.send_request_async(method, params)
        except JsonRpcException as error:
            log.warning("The client failed on %s: %s", method, error)
            return None

    def tell(self, message: str, level: MessageType = MessageType.Info) -> None:
        log.log(_LOG_LEVELS.get(level, logging.INFO), "%s", phrases.plain(message))
        self.server.window_show_message(types.ShowMessageParams(level, phrases.plain(message)))

    def warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            self.tell(message, MessageType.Warning)

    async def offer(self, message: str, buttons: Mapping[str, Json], level: MessageType) -> str | None:
        """Show a message, and return the button pressed. Only a custom client gets the buttons' fields."""
        log.log(_LOG_LEVELS.get(level, logging.INFO), "%s", phrases.plain(message))
        return await self.pick([message], list(buttons), None, level, buttons if self.custom_messages else {})

    async def pick(
        self,
        lines: Sequence[str],
        titles: Sequence[str],
        on_parked: OnParked,
        level: MessageType = MessageType.Warning,
        fields: Mapping[str, Json] = {},
    ) -> str | None:
        """Ask with a standard message, and return the title that the user picks."""
        actions = [{"title": title, **fields.get(title, {})} for title in titles]
        params = {"type": level.value, "message": phrases.plain_lines(lines), "actions": actions}
        try:
            picked = await self.server.protocol.send_request_async(types.WINDOW_SHOW_MESSAGE_REQUEST, params)
        except JsonRpcMethodNotFound:
            words = [lines[0], "(Answer in the code actions.)", *map(str.strip, filter(None, lines[1:]))]
            self.server.window_show_message(types.ShowMessageParams(level, phrases.plain(" ".join(words))))
            return await self._park(lines[0], titles, on_parked)
        except JsonRpcException as error:
            log.warning("The client could not ask: %s", error)
            return None
        return picked.title if picked and picked.title in titles else None

    async def _park(self, title: str, actions: Sequence[str], on_parked: OnParked) -> str | None:
        """Wait for a code action, in a client such as Helix that lacks `window/showMessageRequest`."""
        if on_parked:
            on_parked()
            for older in self.parked.values():
                if older.was_asked_for and not older.answer.done():
                    older.answer.set_result(None)
        key = uuid.uuid4().hex
        self.parked[key] = Parked(title, actions, on_parked is not None, asyncio.Future())
        try:
            return await asyncio.wait_for(self.parked[key].answer, _PARKED_SECONDS)
        except TimeoutError:
            return None
        finally:
            del self.parked[key]

    def answer_parked(self, question: str, action: str) -> None:
        parked = self.parked.get(question)
        if parked is None or parked.answer.done() or action not in parked.actions:
            raise BadInput("that question is no longer open; run the command again")
        parked.answer.set_result(action)

    async def show_text(self, name: str, text: str) -> None:
        """Open the text in the editor, as a temporary file: standard LSP has no other way."""
        path = await asyncio.to_thread(_write_temporary_file, name, text)
        if not await self.show_document(path.as_uri()):
            self.tell(f"This editor cannot be asked to open a file. The text is in {path}")

    async def show_document(self, uri: str, row: int | None = None) -> bool:
        """Ask the editor to open a file, and return whether it did."""
        if not self.capability("window.show_document.support"):
            return False
        at = None if row is None else types.Range(types.Position(row, 0), types.Position(row, 0))
        params = types.ShowDocumentParams(uri=uri, take_focus=True, selection=at)
        shown = await self.request(types.WINDOW_SHOW_DOCUMENT, params)
        return bool(shown and shown.success)

    @contextlib.asynccontextmanager
    async def progress(
        self, title: str, stop: threading.Event | None, token: types.ProgressToken | None = None
    ) -> AsyncIterator[Control]:
        """Show a progress bar while the block runs. With `stop`, it has a Cancel button that sets that."""
        bars, loop = self.server.work_done_progress, asyncio.get_running_loop()
        cancelled = stop.is_set if stop else lambda: False
        bar = await self._new_progress_token() if token is None else token
        if bar is None:
            yield Control(cancelled=cancelled)
            return
        next_report = 0.0

        def report(message: str, done: int, total: int) -> None:
            nonlocal next_report
            if time.monotonic() >= next_report:
                next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
                percentage = min(100, 100 * done // max(total, 1))
                value = types.WorkDoneProgressReport(message=phrases.plain(message), percentage=percentage)
                with contextlib.suppress(RuntimeError):  # the loop has ended, and the work goes on to its end
                    loop.call_soon_threadsafe(bars.report, bar, value)

        begin = types.WorkDoneProgressBegin(title=phrases.plain(title), cancellable=bool(stop), percentage=0)
        bars.begin(bar, begin)
        if stop:
            bars.tokens[bar].add_done_callback(lambda _: stop.set())
        try:
            yield Control(report, cancelled)
        finally:
            bars.end(bar, types.WorkDoneProgressEnd())

    async def _new_progress_token(self) -> str | None:
        if self.capability("window.work_done_progress"):
            token = uuid.uuid4().hex
            with contextlib.suppress(JsonRpcException, TimeoutError):
                await asyncio.wait_for(self.server.work_done_progress.create_async(token), _SECONDS_TO_CREATE)
                return token
        return None


@functools.cache
def _temporary_folder() -> Path:
    """Return a folder that only the user can read, and that is deleted when the server ends."""
    atexit.register((stack := contextlib.ExitStack()).close)
    return stack.enter_context(own_folders.temporary())


def _write_temporary_file(name: str, text: str) -> Path:
    # The path is new, or an editor would show an earlier text.
    path = Path(tempfile.mkdtemp(dir=_temporary_folder()), re.sub(r"[^\w .-]", "_", name)[-60:])
    path.write_text(text, encoding="utf-8")
    return path


def refusal(error: Exception) -> JsonRpcException:
    """Return the answer to a request that has failed. Its message is a sentence for the user."""
    if isinstance(error, BadRequest):
        said = error.format_options(lambda name: "merge: false" if name == "no_merge" else camel_case(name))
        return JsonRpcInvalidParams(phrases.plain(wording.sentence(said)))
    said = wording.cause(error)
    if not isinstance(error, WorktidyError | OSError):
        log.error("A request failed", exc_info=error)
        said = f"worktidy met an unexpected error, which is in its log: {error!r}"
    return JsonRpcException(phrases.plain(wording.sentence(said)), types.LSPErrorCodes.RequestFailed.value)
