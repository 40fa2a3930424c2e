"""Runs the language server. Each handler translates a message, and passes it on."""

import asyncio
import contextlib
import gc
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from worktidy.app import editor_windows
from worktidy.app.commands.browse_trash import GetTrashed
from worktidy.app.online import Online
from worktidy.core import wording
from worktidy.core.errors import BadRequest, WorktidyError
from worktidy.core.model import Json
from worktidy.lsp import log
from worktidy.lsp.client import editor, uris
from worktidy.lsp.commands import arguments, definitions, online, routing
from worktidy.lsp.connection import Server
from worktidy.lsp.features import fixes, hover, page, trash_view
from worktidy.lsp.features.diagnostics import line_range
from worktidy.lsp.protocol import Method
from worktidy.lsp.session import Session
from worktidy.lsp.workspace import editor_settings
from worktidy.lsp.workspace.live_repository import Shown, pages_at
from worktidy.present import phrases

Handler = TypeVar("Handler", bound=Callable[..., object])

_SECONDS_FOR_SIZES = 0.3
_HANDLERS: dict[str, tuple[Callable[..., object], object]] = {}  # by method, each with its options


def _handles(method: str, options: object = None) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _HANDLERS[str(method)] = handler, options
        return handler

    return register


def _notification(method: Method) -> Callable[[Callable[..., None]], object]:
    """Register the handler of a custom notification, whose keys are its keyword-only parameters."""
    return lambda handler: _handles(method)(
        lambda session, params: handler(session, **arguments.checked(method, params, handler))
    )


def _request(
    method: Method, *, tells_user: bool = False
) -> Callable[[Callable[..., Awaitable[object]]], object]:
    """Register the handler of a custom request, as `_notification` does. A failure becomes its error."""

    async def answer(handler: Callable[..., Awaitable[object]], session: Session, params: object) -> object:
        with _refusing_on_failure(session if tells_user else None):
            return await handler(session, **arguments.checked(method, params, handler))

    return lambda handler: _handles(method)(partial(answer, handler))


def create_server() -> Session:
    session = Session(Server())
    for method, (handler, options) in _HANDLERS.items():
        session.server.feature(method, options)(partial(handler, session))
    return session


def serve() -> None:
    # The protocol gets private copies of both streams, so that no stray print and no child can reach them.
    sys.stdout.flush()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    # Editors start a server in the workspace, which may be a worktree that the user wants gone.
    os.chdir(Path(sys.executable).anchor or os.sep)
    log.start()
    session = create_server()
    gc.freeze()  # or each full collection would stall a request to walk the protocol's many types
    session.server.start_io(requests, replies)
    if not session.is_closed:
        sys.exit(1)  # as the protocol asks, where no `shutdown` came first


@_handles(types.INITIALIZE)
def _initialize(session: Session, params: types.InitializeParams) -> None:
    given = params.initialization_options if isinstance(params.initialization_options, dict) else {}
    session.editor.custom_messages = given.get("customMessages") is True
    session.workspace.initial_settings = editor_settings.read(editor_settings.section(given.get("settings")))
    folders = [folder.uri for folder in params.workspace_folders or ()]
    session.workspace.change_folders(folders or filter(None, [session.server.workspace.root_uri]))
    session.presence.begin(params)


@_handles(types.INITIALIZED)
def _initialized(session: Session, params: types.InitializedParams) -> None:
    session.start()
    with contextlib.suppress(NotImplementedError):  # Windows
        # An editor sends this if `shutdown` takes too long.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, session.end, 128 + signal.SIGTERM)


@_handles(types.SHUTDOWN)
async def _shutdown(session: Session, params: None) -> None:
    await session.close()


@_handles(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def _folders_changed(session: Session, params: types.DidChangeWorkspaceFoldersParams) -> None:
    event = params.event
    session.workspace.change_folders([f.uri for f in event.added], [f.uri for f in event.removed])
    session.presence.record()


@_handles(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
def _settings_changed(session: Session, params: types.DidChangeConfigurationParams) -> None:
    session.workspace.change_settings(params.settings)


@_handles(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _files_changed(session: Session, params: types.DidChangeWatchedFilesParams) -> None:
    paths = list(filter(None, (uris.to_file(change.uri) for change in params.changes)))
    for live in session.workspace.lives:
        live.touch(paths)


@_notification(Method.WANT_SIZES)
def _want_sizes(session: Session, *, wanted: bool, everywhere: bool = False) -> None:
    session.workspace.change_view(wants_sizes=wanted, everywhere=everywhere)


@_notification(Method.UNSAVED)
def _unsaved(session: Session, *, uris: list[str]) -> None:
    session.buffers.report(uris)
    session.presence.record()
    for live in session.workspace.lives:
        live.poll_now()


@_notification(Method.TERMINALS)
def _terminals(session: Session, *, pids: list[int], names: list[str] | None = None) -> None:
    editor_windows.own_window.terminals = dict.fromkeys(pids, "") | dict(zip(pids, names or (), strict=False))
    for live in session.workspace.lives:
        live.outdate()


@_handles(types.TEXT_DOCUMENT_DID_OPEN)
def _opened(session: Session, params: types.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    if path := uris.to_file(document.uri):
        session.buffers.opened(path, document.uri, document.text)
        session.buffer_changed(path)


@_handles(types.TEXT_DOCUMENT_DID_CHANGE)
def _changed(session: Session, params: types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    if path := uris.to_file(uri):
        session.buffers.changed(path, uri, params.content_changes, session.server.workspace.position_codec)
        session.buffer_changed(path)


@_handles(types.TEXT_DOCUMENT_DID_SAVE)
def _saved(session: Session, params: types.DidSaveTextDocumentParams) -> None:
    if path := uris.to_file(params.text_document.uri):
        session.buffers.saved(path)
        session.presence.outdate()
        for live in session.workspace.lives:
            live.touch([path])


@_handles(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(session: Session, params: types.DidCloseTextDocumentParams) -> None:
    if path := uris.to_file(params.text_document.uri):
        session.buffers.closed(path)
        session.buffer_changed(path)


async def _pages_of(session: Session, document: types.TextDocumentIdentifier) -> list[Shown]:
    path = uris.to_file(document.uri)
    return await asyncio.to_thread(pages_at, path, session.workspace.lives) if path else []


@_handles(types.TEXT_DOCUMENT_HOVER)
async def _hover(session: Session, params: types.HoverParams) -> types.Hover | None:
    row, server = params.position.line, session.server
    for shown in await _pages_of(session, params.text_document):
        if items := hover.items_at(shown.page, row, shown.inventory):
            await shown.live.sizes.measure(items[: hover.ITEMS_SHOWN], _SECONDS_FOR_SIZES)
            contents = hover.contents(items, shown.inventory, shown.live.sizes, server.client_capabilities)
            return types.Hover(contents, line_range(shown.page, row + 1, server.workspace.position_codec))
    return None


@_handles(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
async def _code_actions(
    session: Session, params: types.CodeActionParams
) -> Sequence[types.CodeAction | types.Command]:
    if params.context.only and not {"", types.CodeActionKind.QuickFix} & set(params.context.only):
        return []
    start, end = params.range.start, params.range.end
    # A selection of whole lines ends at the start of the next.
    rows = range(start.line, end.line + (end.character > 0 or end.line == start.line))
    # The answers to a command's question come alone, since editors sort a diagnostic's fixes to the top.
    actions = fixes.answers(session.editor.parked, asked_for=True)
    if not actions:
        codec = session.server.workspace.position_codec
        for shown in await _pages_of(session, params.text_document):
            actions += fixes.quick_fixes(shown.page, rows, shown.inventory, codec)
        # Last, so that nobody accepts an offer when they reach for a quick fix.
        actions += fixes.answers(session.editor.parked, asked_for=False)
    if session.editor.supports("text_document.code_action.code_action_literal_support"):
        return actions
    return [action.command for action in actions if action.command]


@_handles(types.TEXT_DOCUMENT_CODE_LENS)
async def _code_lenses(session: Session, params: types.CodeLensParams) -> list[types.CodeLens]:
    pages, codec = await _pages_of(session, params.text_document), session.server.workspace.position_codec
    return [lens for shown in pages for lens in fixes.lenses(shown.page, shown.inventory, codec)]


@_handles(types.WORKSPACE_EXECUTE_COMMAND)
async def _execute(session: Session, params: types.ExecuteCommandParams) -> Json | None:
    with _refusing_on_failure(session):
        command, values = definitions.parse(params.command, params.arguments)
        if command is definitions.answer:
            session.editor.answer(values["question"], values["action"])
            return None
        network = Online(fetch=values.get("fetch"), pull_requests=values.get("pull_requests"))
        if command is definitions.refresh:
            await _refresh(session, values.get("root"), network, params.work_done_token)
            return None
        call = await routing.call_for(command, values, session.workspace)
    reply = await session.runner.run(replace(call, token=params.work_done_token, online=network))
    if isinstance(reply, WorktidyError):
        raise _refusal(reply)
    return reply


async def _refresh(
    session: Session, root: str | None, network: Online, token: types.ProgressToken | None
) -> None:
    live = await session.workspace.find(root)
    await online.update(session.editor, live, network)
    online.warn(session.editor, network)
    live.sizes.forget()
    async with editor.show_progress(session.editor, f"Checking {live.project.root.name}", None, token):
        await live.scan(everything=True)
    await session.publisher.flush()


@_request(Method.DETAILS)
async def _details(session: Session, *, id: str, root: str | None = None) -> Json | None:
    return await page.details_of(await session.workspace.find(root), id)


@_request(Method.SAVE_TRASHED)
async def _save_trashed(
    session: Session, *, operation: str, item: str, file: str, to: str, root: str | None = None
) -> None:
    live = await session.workspace.find(root)
    request = GetTrashed(item, file, live.project.root, operation)
    await live.call(trash_view.save_file, live.project, request, Path(to))


@_request(Method.LOSS, tells_user=True)
async def _loss(session: Session, *, id: str, root: str | None = None, compare: bool = False) -> Json:
    live = await session.workspace.find(root)
    return await live.call(page.loss_of, live.project, id, compare=compare)


@_handles(Method.LOG_FILE)
def _log_file(session: Session, params: object) -> Json:
    return {"uri": log.file().as_uri()}


@contextlib.contextmanager
def _refusing_on_failure(session: Session | None) -> Iterator[None]:
    """Turn a failure into the request's error. With a session, also tell the user of it."""
    try:
        yield
    except (WorktidyError, OSError) as error:
        raise _refusal(session.runner.fail(error) if session else error) from None


def _refusal(error: WorktidyError | OSError) -> JsonRpcException:
    message = phrases.plain(wording.sentence(wording.cause(error)))
    if isinstance(error, BadRequest):
        return JsonRpcInvalidParams(message)
    return JsonRpcException(message, types.LSPErrorCodes.RequestFailed.value)
