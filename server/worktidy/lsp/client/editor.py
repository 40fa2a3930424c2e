"""Talks to the user through whatever the client offers: messages, questions, progress and documents."""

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
from dataclasses import asdict, field
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcMethodNotFound
from pygls.lsp.server import LanguageServer

from worktidy.core.errors import BadInput
from worktidy.core.model import Control, Json
from worktidy.core.value import Value
from worktidy.lsp.protocol import Method
from worktidy.present import phrases
from worktidy.system.files import own_folders

log = logging.getLogger(__name__)

# Called if the client cannot show the question. It is None for a question that the user did not ask for.
OnParked = Callable[[], None] | None

_PARKED_SECONDS = 120
_CANCEL = "Cancel"
_ONE_BY_ONE = "Choose file by file"
_LOG_LEVELS = {types.MessageType.Error: logging.ERROR, types.MessageType.Warning: logging.WARNING}
_SECONDS_BETWEEN_REPORTS = 0.1
_SECONDS_TO_CREATE = 10  # without its answer, the work has no Cancel


@functools.cache
def _folder() -> Path:
    """Return a folder that only the user can read, and that is deleted when the server ends."""
    atexit.register((stack := contextlib.ExitStack()).close)
    return stack.enter_context(own_folders.temporary())


def write_temporary_file(name: str, text: str) -> Path:
    """Write a text for the editor to open. The path is new, or an editor would show an earlier text."""
    path = Path(tempfile.mkdtemp(dir=_folder()), re.sub(r"[^\w .-]", "_", name)[-60:])
    path.write_text(text, encoding="utf-8")
    return path


class ActionItem(types.MessageActionItem):
    """A message's button with further fields, which LSP allows but lsprotocol has no place for."""

    def __init__(self, title: str, more: dict[str, Any]) -> None:
        super().__init__(title)
        self.fields = {"title": title, **more}


class Choice(Value):
    id: str
    label: str
    description: str
    picked: bool


class Inspectable(Value):
    root: str
    id: str
    title: str


class Question(Value):
    title: str
    summary: Sequence[str]
    actions: dict[str, str]  # titles by id; the first goes ahead
    details: Sequence[str] = ()
    choices: Sequence[Choice] = ()
    at_risk: Sequence[Inspectable] = ()  # what holds work, for the user to look at first
    is_final: bool = False  # it cannot be undone


class Pressed(Value):
    action: str
    choices: frozenset[str] = frozenset()


class Parked(Value):
    """A question that the client could not show. Code actions answer it instead."""

    title: str
    actions: Sequence[str]
    was_asked_for: bool
    answer: asyncio.Future[str] = field(default_factory=asyncio.Future)


class Editor:
    def __init__(self, server: LanguageServer) -> None:
        self.server = server
        self.custom_messages = False
        self.parked: dict[str, Parked] = {}
        self.places: Mapping[Path, str] = {}  # the repositories' names, while there are several
        self._said: set[str] = set()

    def supports(self, capability: str) -> bool:
        found: object = self.server.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return bool(found)

    def tell(self, message: str, level: types.MessageType = types.MessageType.Info) -> None:
        log.log(_LOG_LEVELS.get(level, logging.INFO), "%s", phrases.plain(message))
        self.server.window_show_message(types.ShowMessageParams(type=level, message=phrases.plain(message)))

    def warn_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.tell(message, types.MessageType.Warning)

    async def offer(
        self,
        message: str,
        actions: Sequence[str],
        level: types.MessageType,
        more: Mapping[str, Json] | None = None,
    ) -> str | None:
        """Show a message, and return the button pressed. `more` has buttons' fields for a custom client."""
        log.log(_LOG_LEVELS.get(level, logging.INFO), "%s", phrases.plain(message))
        return await self._pick([message], actions, level, None, more if self.custom_messages else None)

    async def show_text(self, name: str, text: str) -> None:
        """Open the text in the editor, as a temporary file: standard LSP has no other way."""
        path = await asyncio.to_thread(write_temporary_file, name, text)
        if not await self.show_document(path.as_uri()):
            self.tell(f"This editor cannot be asked to open a file. The text is in {path}")

    async def show_document(self, uri: str, row: int | None = None) -> bool:
        """Ask the editor to open a file, and return whether it did."""
        if self.supports("window.show_document.support"):
            at = None if row is None else types.Range(types.Position(row, 0), types.Position(row, 0))
            with contextlib.suppress(JsonRpcException):
                params = types.ShowDocumentParams(uri=uri, take_focus=True, selection=at)
                return (await self.server.window_show_document_async(params)).success
        return False

    async def ask(self, question: Question, on_parked: OnParked) -> Pressed | None:
        """Ask in the best way that the client has. Return None if the user declines."""
        if self.custom_messages:
            return await self._ask_in_dialog(question)
        if question.details:
            whole = phrases.plain_lines([question.title, *question.details])
            self.server.window_log_message(types.LogMessageParams(type=types.MessageType.Info, message=whole))
        ids = {title: action for action, title in question.actions.items()}
        titles = [*ids, *([_ONE_BY_ONE] if question.choices else []), _CANCEL]
        title = await self._pick(
            [question.title, *question.summary], titles, types.MessageType.Warning, on_parked
        )
        if title == _ONE_BY_ONE:
            return await self._ask_one_by_one(question, on_parked)
        picked = frozenset(choice.id for choice in question.choices if choice.picked)
        return Pressed(ids[title], picked) if title in ids else None

    def answer(self, question: str, action: str) -> None:
        parked = self.parked.get(question)
        if parked is None or parked.answer.done() or action not in parked.actions:
            raise BadInput("that question is no longer open; run the command again")
        parked.answer.set_result(action)

    async def _ask_in_dialog(self, question: Question) -> Pressed | None:
        params = {
            "title": phrases.plain(question.title),
            "summary": phrases.plain_lines(question.summary),
            "details": phrases.plain_lines(question.details) or None,
            "actions": [{"id": action, "title": title} for action, title in question.actions.items()],
            "choices": [
                asdict(c) | {"label": phrases.plain(c.label), "description": phrases.plain(c.description)}
                for c in question.choices
            ]
            or None,
            "atRisk": [asdict(each) | {"title": phrases.plain(each.title)} for each in question.at_risk],
            "isFinal": question.is_final,
        }
        try:
            result = await self.server.protocol.send_request_async(Method.CONFIRM.value, params)
        except JsonRpcException as error:
            log.warning("The client could not ask: %s", error)
            return None
        if not isinstance(result, dict) or result.get("action") not in list(question.actions):
            return None
        picked = result["choices"] if isinstance(result.get("choices"), list) else []
        return Pressed(result["action"], frozenset(c.id for c in question.choices if c.id in picked))

    async def _ask_one_by_one(self, question: Question, on_parked: OnParked) -> Pressed | None:
        picked = set()
        for choice in question.choices:
            lines = [f"Remove {choice.label}?", choice.description]
            title = await self._pick(lines, ["Remove", "Keep", _CANCEL], types.MessageType.Warning, on_parked)
            if title == "Remove":
                picked.add(choice.id)
            elif title != "Keep":
                return None
        return Pressed(next(iter(question.actions)), frozenset(picked))

    async def _pick(
        self,
        lines: Sequence[str],
        titles: Sequence[str],
        level: types.MessageType,
        on_parked: OnParked,
        more: Mapping[str, Json] | None = None,
    ) -> str | None:
        params = types.ShowMessageRequestParams(
            type=level,
            message=phrases.plain_lines(lines),
            actions=[ActionItem(title, (more or {}).get(title, {})) for title in titles],
        )
        try:
            picked = await self.server.window_show_message_request_async(params)
        except JsonRpcMethodNotFound:
            if on_parked:
                on_parked()
            return await self._park(Parked(lines[0], titles, on_parked is not None), lines[1:], level)
        except JsonRpcException as error:
            log.warning("The client could not ask: %s", error)
            return None
        return picked.title if picked and picked.title in titles else None

    async def _park(self, parked: Parked, rest: Sequence[str], level: types.MessageType) -> str | None:
        """Ask through code actions, in a client such as Helix that lacks `window/showMessageRequest`."""
        for older in self.parked.values():
            if parked.was_asked_for and older.was_asked_for and not older.answer.done():
                older.answer.set_result(_CANCEL)
        key = uuid.uuid4().hex
        self.parked[key] = parked
        words = [parked.title, "(Answer in the code actions.)", *map(str.strip, filter(None, rest))]
        message = phrases.plain(" ".join(words))
        self.server.window_show_message(types.ShowMessageParams(type=level, message=message))
        try:
            return await asyncio.wait_for(parked.answer, _PARKED_SECONDS)
        except TimeoutError:
            return None
        finally:
            del self.parked[key]


@contextlib.asynccontextmanager
async def show_progress(
    editor: Editor, title: str, stop: threading.Event | None, token: types.ProgressToken | None = None
) -> AsyncIterator[Control]:
    """Show a progress bar while the block runs. With `stop`, it has a Cancel button that sets the event."""
    bars = editor.server.work_done_progress
    bar = token if token is not None else await _new_token(editor)
    if bar is None:
        yield Control(cancelled=stop.is_set) if stop else Control()
        return
    loop = asyncio.get_running_loop()
    next_report = 0.0

    def report(message: str, done: int, total: int) -> None:
        nonlocal next_report
        if time.monotonic() >= next_report:
            next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            percentage = min(100, 100 * done // max(total, 1))
            value = types.WorkDoneProgressReport(message=phrases.plain(message), percentage=percentage)
            with contextlib.suppress(RuntimeError):  # the loop has ended, and the work goes on to its end
                loop.call_soon_threadsafe(bars.report, bar, value)

    bars.begin(
        bar, types.WorkDoneProgressBegin(title=phrases.plain(title), cancellable=bool(stop), percentage=0)
    )
    if stop:
        bars.tokens[bar].add_done_callback(lambda _: stop.set())
    try:
        yield Control(report, stop.is_set) if stop else Control(report)
    finally:
        bars.end(bar, types.WorkDoneProgressEnd())


async def _new_token(editor: Editor) -> str | None:
    if not editor.supports("window.work_done_progress"):
        return None
    token = uuid.uuid4().hex
    try:
        await asyncio.wait_for(editor.server.work_done_progress.create_async(token), _SECONDS_TO_CREATE)
    except (JsonRpcException, TimeoutError):
        return None
    return token
