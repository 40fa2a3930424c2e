"""Runs the language server. Each handler translates a message, and passes it on."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from worktidy.app.commands.browse_trash import GetTrashed
from worktidy.app.editor_windows import own_window
from worktidy.app.online import Online
from worktidy.core import wording
from worktidy.core.model import Json
from worktidy.core.results import FileContent
from worktidy.lsp import uris
from worktidy.lsp.commands import arguments, definitions, routing
from worktidy.lsp.commands.automatic import AutomaticWork
from worktidy.lsp.commands.call import Call
from worktidy.lsp.editor import Editor, refusal
from worktidy.lsp.features import annotations, hover, page
from worktidy.lsp.protocol import Method
from worktidy.lsp.session import Session
from worktidy.lsp.workspace import buffers
from worktidy.present import phrases
from worktidy.system.files import own_folders
from worktidy.system.processes.editor_processes import EditorProcess

Handler = TypeVar("Handler", bound=Callable[..., object])

_HANDLERS: dict[str, tuple[Callable[..., object], object]] = {}  # by method, each with its options


def serve() -> None:
    # The protocol gets private copies of both streams, so that no stray print and no child can reach them.
    sys.stdout.flush()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    # Editors start a server in the workspace, which may be a worktree that the user wants gone.
    os.chdir(Path(sys.executable).anchor or os.sep)
    _start_log(_log_file())
    session = Session(on_open=AutomaticWork)
    for method, (handler, options) in _HANDLERS.items():
        session.editor.server.feature(method, options)(partial(handler, session))
    gc.freeze()  # or each full collection would stall a request to walk the protocol's many types
    session.editor.server.serve(requests, replies)
    if not session.is_closed:
        sys.exit(1)  # as the protocol asks, where no `shutdown` came first


def _log_file() -> Path:
    return own_folders.in_home("log") / "server.log"


def _start_log(file: Path) -> None:
    """Log to a rotating file, and warnings to stderr as well."""
    stderr = logging.StreamHandler()
    stderr.setLevel(logging.WARNING)
    logging.basicConfig(format="%(levelname)s %(message)s", handlers=[stderr], force=True)
    ours = logging.getLogger("worktidy")
    ours.handlers.clear()  # the command line's
    ours.setLevel(min(ours.getEffectiveLevel(), logging.INFO))
    # pygls logs a traceback for each refused request. Its real errors reach `report_server_error`.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        rotating = RotatingFileHandler(
            file, maxBytes=1_000_000, backupCount=3, encoding="utf-8", errors="backslashreplace"
        )
    except OSError as error:
        ours.warning("The log cannot be written: %s", error)
        return
    rotating.setFormatter(logging.Formatter("%(asctime)s [%(process)d] %(levelname)s %(message)s"))
    logging.getLogger().addHandler(rotating)


def _handles(method: str, options: object = None) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _HANDLERS[str(method)] = handler, options
        return handler

    return register


@contextlib.contextmanager
def _refusing_on_failure(editor_to_tell: Editor | None = None) -> Iterator[None]:
    """Turn a failure into the request's error."""
    try:
        yield
    except Exception as error:
        refused = refusal(error)
        if editor_to_tell:
            editor_to_tell.tell(refused.message, types.MessageType.Error)
        raise refused from None


@_handles(types.INITIALIZE)
def _initialize(session: Session, params: types.InitializeParams) -> None:
    given = params.initialization_options if isinstance(params.initialization_options, dict) else {}
    session.editor.custom_messages = given.get("customMessages") is True
    session.workspace.set_initial_settings(given.get("settings"))
    folders = [folder.uri for folder in params.workspace_folders or ()]
    session.workspace.change_folders(folders or filter(None, [session.editor.server.workspace.root_uri]))
    own_window.process = process = EditorProcess.find(params.process_id)
    name = params.client_info and wording.one_line(params.client_info.name)
    session.window_name = f"{name or 'an editor'} (pid {process.pid if process else os.getpid()})"
    session.record_window()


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
    session.record_window()


@_handles(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
def _settings_changed(session: Session, params: types.DidChangeConfigurationParams) -> None:
    session.workspace.change_settings(params.settings)


@_handles(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _files_changed(session: Session, params: types.DidChangeWatchedFilesParams) -> None:
    paths = list(filter(None, (uris.to_file(change.uri) for change in params.changes)))
    for live in session.workspace.lives:
        live.touch(paths)


@_handles(types.TEXT_DOCUMENT_DID_OPEN)
@_handles(types.TEXT_DOCUMENT_DID_CHANGE)
@_handles(types.TEXT_DOCUMENT_DID_SAVE)
@_handles(types.TEXT_DOCUMENT_DID_CLOSE)
def _document_changed(session: Session, event: buffers.DocumentEvent) -> None:
    if path := uris.to_file(event.text_document.uri):
        session.editor.buffers.apply(path, event, session.editor.server.workspace.position_codec)
        session.window_changed.set()
        for live in session.workspace.lives:
            if isinstance(event, types.DidSaveTextDocumentParams):
                live.touch([path])
            elif live.is_record(path):
                session.workspace.changed.set()


@_handles(Method.WANT_SIZES)
def _want_sizes(session: Session, params: object) -> None:
    given = arguments.checked(Method.WANT_SIZES, params, "wanted", "everywhere?")
    session.workspace.change_view(is_visible=given["wanted"], everywhere=given.get("everywhere", False))


@_handles(Method.UNSAVED)
def _unsaved(session: Session, params: object) -> None:
    given = arguments.checked(Method.UNSAVED, params, "uris")
    session.editor.buffers.reported = frozenset(filter(None, map(uris.to_file, given["uris"])))
    session.record_window()
    for live in session.workspace.lives:
        live.poll_now()


@_handles(Method.TERMINALS)
def _terminals(session: Session, params: object) -> None:
    given = arguments.checked(Method.TERMINALS, params, "pids", "names?")
    named = zip(given["pids"], given.get("names", ()), strict=False)
    own_window.terminals = dict.fromkeys(given["pids"], "") | dict(named)
    for live in session.workspace.lives:
        live.outdate()


async def _annotations(session: Session, document: types.TextDocumentIdentifier) -> list[annotations.OfFile]:
    path = uris.to_file(document.uri)
    return await asyncio.to_thread(annotations.of, path, session.workspace.lives) if path else []


@_handles(types.TEXT_DOCUMENT_HOVER)
async def _hover(session: Session, params: types.HoverParams) -> types.Hover | None:
    for file in await _annotations(session, params.text_document):
        if items := file.items_at(params.position.line):
            contents = await hover.contents(items, file.inventory, file.live)
            return types.Hover(contents, file.range_of(params.position.line + 1))
    return None


@_handles(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
async def _code_actions(session: Session, params: types.CodeActionParams) -> Sequence[object]:
    if params.context.only and not {"", types.CodeActionKind.QuickFix} & set(params.context.only):
        return []
    start, end = params.range.start, params.range.end
    # A selection of whole lines ends at the start of the next.
    rows = range(start.line, end.line + (end.character > 0 or end.line == start.line))
    # The answers to a command's question come alone, since editors sort a diagnostic's fixes to the top.
    actions = annotations.answers(session.editor.parked, asked_for=True)
    if not actions:
        for file in await _annotations(session, params.text_document):
            actions += file.quick_fixes(rows)
        # Last, so that nobody accepts an offer when they reach for a quick fix.
        actions += annotations.answers(session.editor.parked, asked_for=False)
    if session.editor.capability("text_document.code_action.code_action_literal_support"):
        return actions
    return [action.command for action in actions]


@_handles(types.TEXT_DOCUMENT_CODE_LENS)
async def _code_lenses(session: Session, params: types.CodeLensParams) -> list[types.CodeLens]:
    return [lens for file in await _annotations(session, params.text_document) for lens in file.lenses()]


@_handles(types.WORKSPACE_EXECUTE_COMMAND)
async def _execute(session: Session, params: types.ExecuteCommandParams) -> Json | None:
    with _refusing_on_failure(session.editor):
        command, values = definitions.parse(params.command, params.arguments)
        online = Online(fetch=values.get("fetch"), pull_requests=values.get("pull_requests"))
        if command is definitions.ANSWER:
            session.editor.answer_parked(values["question"], values["action"])
            return None
        if command is definitions.REFRESH:
            await _refresh(session, values.get("root"), online, params.work_done_token)
            return None
        batch = await routing.batch_for(command, values, session.workspace)
    reply = await Call(session, batch, params.work_done_token, online).run()
    if isinstance(reply, JsonRpcException):
        raise reply
    return reply


async def _refresh(session: Session, root: Path | None, online: Online, token: int | str | None) -> None:
    live = await session.workspace.find(root)
    await live.update_from_network(online)
    for warning in online.warnings():
        session.editor.tell(phrases.note(warning), types.MessageType.Warning)
    live.sizes.forget()
    async with session.editor.progress(f"Checking {live.project.root.name}", None, token):
        await live.scan(everything=True)
    await session.publisher.flush()


@_handles(Method.DETAILS)
async def _details(session: Session, params: object) -> Json | None:
    with _refusing_on_failure():
        given = arguments.checked(Method.DETAILS, params, "id", "root?")
        return await page.details_of(await session.workspace.find(given.get("root")), given["id"])


@_handles(Method.LOSS)
async def _loss(session: Session, params: object) -> Json:
    with _refusing_on_failure(session.editor):
        given = arguments.checked(Method.LOSS, params, "id", "root?", "compare?")
        live = await session.workspace.find(given.get("root"))
        return await live.call(page.loss_of, live.project, given["id"], compare=given.get("compare", False))


@_handles(Method.SAVE_TRASHED)
async def _save_trashed(session: Session, params: object) -> None:
    with _refusing_on_failure():
        given = arguments.checked(Method.SAVE_TRASHED, params, "operation", "item", "file", "to", "root?")
        live = await session.workspace.find(given.get("root"))
        request = GetTrashed(given["item"], given["file"], live.project.root, given["operation"])
        await live.call(lambda: _write_new_file(given["to"], request.begin(live.project)))


def _write_new_file(path: Path, content: FileContent) -> None:
    with contextlib.closing(content.pieces) as pieces, path.open("xb") as file:
        file.writelines(pieces)


@_handles(Method.LOG_FILE)
def _log_file_uri(session: Session, params: object) -> Json:
    return {"uri": _log_file().as_uri()}
