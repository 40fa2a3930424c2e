"""Runs the language server. Each handler translates a message, and passes it on."""

import asyncio
import contextlib
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from worktidy.app import editor_windows
from worktidy.app.flow import Request
from worktidy.app.online import Online
from worktidy.core import wording
from worktidy.core.errors import BadRequest, WorktidyError
from worktidy.core.model import Json
from worktidy.lsp import log
from worktidy.lsp.client import editor, uris
from worktidy.lsp.commands import arguments, definitions, online, routing
from worktidy.lsp.commands.call import Call
from worktidy.lsp.connection import Server
from worktidy.lsp.features import fixes, hover, losses
from worktidy.lsp.features.diagnostics import line_range
from worktidy.lsp.protocol import Method
from worktidy.lsp.session import Session
from worktidy.lsp.workspace import editor_settings
from worktidy.lsp.workspace.live_repository import LiveRepository, Shown, is_record
from worktidy.present import phrases

_SECONDS_FOR_SIZES = 0.3


def create_server() -> tuple[Server, Session]:
    server = Server()
    session = Session(server)
    for add_handlers in (_life, _changes, _documents, _features, _requests):
        add_handlers(server, session)
    return server, session


def _life(server: Server, session: Session) -> None:
    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        given = params.initialization_options if isinstance(params.initialization_options, dict) else {}
        session.editor.custom_messages = given.get("customMessages") is True
        session.workspace.initial_settings = editor_settings.read(
            editor_settings.section(given.get("settings"))
        )
        folders = [folder.uri for folder in params.workspace_folders or ()]
        folders = folders or list(filter(None, [server.workspace.root_uri]))
        session.workspace.change_folders(folders)
        session.presence.begin(params, folders)

    @server.feature(types.INITIALIZED)
    def initialized(params: types.InitializedParams) -> None:
        session.start()
        with contextlib.suppress(NotImplementedError):  # Windows
            # Editors that tire of waiting send this.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, session.end, 128 + signal.SIGTERM)

    @server.feature(types.SHUTDOWN)
    async def shutdown(params: None) -> None:
        await session.close()


def _changes(server: Server, session: Session) -> None:
    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def folders_changed(params: types.DidChangeWorkspaceFoldersParams) -> None:
        added, removed = [f.uri for f in params.event.added], [f.uri for f in params.event.removed]
        session.workspace.change_folders(added, removed)
        session.presence.change_folders(added, removed)

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def settings_changed(params: types.DidChangeConfigurationParams) -> None:
        session.workspace.change_settings(params.settings)

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def files_changed(params: types.DidChangeWatchedFilesParams) -> None:
        paths = list(filter(None, (uris.to_file(change.uri) for change in params.changes)))
        for live in session.workspace.lives:
            live.touch(paths)

    @server.feature(Method.WANT_SIZES.value)
    @_with_keys(Method.WANT_SIZES)
    def want_sizes(*, wanted: bool, everywhere: bool = False) -> None:
        session.want_sizes(wanted)
        session.workspace.want_everywhere(everywhere)

    @server.feature(Method.UNSAVED.value)
    @_with_keys(Method.UNSAVED)
    def unsaved(*, uris: list[str]) -> None:
        session.buffers.report(uris)
        session.presence.record()
        for live in session.workspace.lives:
            live.hint()

    @server.feature(Method.TERMINALS.value)
    @_with_keys(Method.TERMINALS)
    def terminals(*, pids: list[int]) -> None:
        editor_windows.own_window.terminals = frozenset(pids)
        for live in session.workspace.lives:
            live.outdate()


def _documents(server: Server, session: Session) -> None:
    def redraw(uri: str) -> None:
        session.presence.outdate()
        path = uris.to_file(uri)
        if path and any(is_record(path, live) for live in session.workspace.lives):
            session.publisher.outdate()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        document = params.text_document
        if path := uris.to_file(document.uri):
            session.buffers.opened(path, document.uri, document.text)
            redraw(document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        uri = params.text_document.uri
        if path := uris.to_file(uri):
            session.buffers.changed(path, uri, params.content_changes, server.workspace.position_codec)
            redraw(uri)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        if path := uris.to_file(params.text_document.uri):
            session.buffers.saved(path)
            session.presence.outdate()
            for live in session.workspace.lives:
                live.touch([path])

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        if path := uris.to_file(params.text_document.uri):
            session.buffers.closed(path)
            session.pages.forget(path)
            redraw(params.text_document.uri)


def _features(server: Server, session: Session) -> None:
    async def pages_of(document: types.TextDocumentIdentifier) -> list[Shown]:
        path = uris.to_file(document.uri)
        return await asyncio.to_thread(session.pages.at, path, session.workspace.lives) if path else []

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def describe(params: types.HoverParams) -> types.Hover | None:
        row = params.position.line
        for shown in await pages_of(params.text_document):
            if items := hover.items_at(shown.page, row, shown.inventory):
                await shown.live.sizes.measure(items[: hover.ITEMS_SHOWN], _SECONDS_FOR_SIZES)
                text = hover.text(items, shown.inventory, shown.live.sizes)
                contents = hover.contents(text, server.client_capabilities)
                return types.Hover(contents, line_range(shown.page, row + 1, server.workspace.position_codec))
        return None

    kinds = types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix])

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, kinds)
    async def code_actions(params: types.CodeActionParams) -> Sequence[types.CodeAction | types.Command]:
        actions = await actions_for(params)
        if session.editor.supports("text_document.code_action.code_action_literal_support"):
            return actions
        return [action.command for action in actions if action.command]

    async def actions_for(params: types.CodeActionParams) -> list[types.CodeAction]:
        if params.context.only and not {"", types.CodeActionKind.QuickFix} & set(params.context.only):
            return []
        start, end = params.range.start, params.range.end
        # A selection of whole lines ends at the start of the next.
        rows = range(start.line, end.line + (end.character > 0 or end.line == start.line))
        # Alone, since editors sort fixes for a diagnostic to the top.
        if answers := fixes.answers(session.editor.parked, asked_for=True):
            return answers
        actions = []
        for shown in await pages_of(params.text_document):
            actions += fixes.quick_fixes(shown.page, rows, shown.inventory, server.workspace.position_codec)
        # Last, so that nobody accepts an offer when they reach for a quick fix.
        return actions + fixes.answers(session.editor.parked, asked_for=False)

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    async def code_lenses(params: types.CodeLensParams) -> list[types.CodeLens]:
        pages, codec = await pages_of(params.text_document), server.workspace.position_codec
        return [lens for shown in pages for lens in fixes.lenses(shown.page, shown.inventory, codec)]


def _requests(server: Server, session: Session) -> None:
    @server.feature(types.WORKSPACE_EXECUTE_COMMAND)
    async def execute(params: types.ExecuteCommandParams) -> Json | None:
        try:
            command, values = definitions.parse(params.command, params.arguments)
            root = values.pop("root", None)
            if command is definitions.answer:
                session.editor.answer(**values)
                return None
            call = await call_of(command, values, root, params.work_done_token)
            if call is None:
                return None
        except (WorktidyError, OSError) as error:
            raise _refusal(session.runner.fail(error)) from None
        reply = await session.runner.run(call)
        if isinstance(reply, WorktidyError):
            raise _refusal(reply)
        return reply

    async def call_of(
        command: definitions.Command, values: Json, root: str | None, token: types.ProgressToken | None
    ) -> Call | None:
        workspace, network = session.workspace, Online(values.get("fetch"), values.get("pull_requests"))
        if batch := await routing.beyond_one_repository(command, values, root, workspace):
            return Call(
                session.editor, batch, workspace.context(), workspace.lives, token=token, online=network
            )
        live = await workspace.find(root)
        places = definitions.Places(live.project.root, workspace.folder_of(live, root) or live.project.root)
        if isinstance(request := command.make(places, **values), Request):
            return replace(Call.in_repository(session.editor, live, request), token=token, online=network)
        await online.update(session.editor, live, network)
        online.warn(session.editor, network)
        await refresh(live, token)
        return None

    async def refresh(live: LiveRepository, token: types.ProgressToken | None) -> None:
        live.sizes.forget()
        async with editor.show_progress(session.editor, f"Checking {live.project.root.name}", None, token):
            await live.scan(everything=True)
        await session.publisher.flush()

    async def show_loss(*, id: str, root: str | None = None, compare: bool = False) -> Json:
        live = await session.workspace.find(root)
        return await live.call(losses.of, live.project, id, compare)

    @server.feature(Method.LOSS.value)
    async def loss(params: Any) -> Json:
        try:
            return await show_loss(**arguments.checked(Method.LOSS, params, show_loss))
        except (WorktidyError, OSError) as error:
            raise _refusal(session.runner.fail(error)) from None

    @server.feature(Method.LOG_FILE.value)
    def log_file(params: Any) -> Json:
        return {"uri": log.file().as_uri()}


def _with_keys(method: Method) -> Callable[[Callable[..., None]], Callable[[Any], None]]:
    return lambda handle: lambda params: handle(**arguments.checked(method, params, handle))


def _refusal(error: WorktidyError) -> JsonRpcException:
    message = phrases.plain(wording.sentence(str(error)))
    if isinstance(error, BadRequest):
        return JsonRpcInvalidParams(message)
    return JsonRpcException(message, types.LSPErrorCodes.RequestFailed.value)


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
    server, session = create_server()
    gc.freeze()  # or each full collection would stall a request to walk the protocol's many types
    server.start_io(requests, replies)
    if not session.closing.is_set():
        sys.exit(1)  # as the protocol asks, where no `shutdown` came first
