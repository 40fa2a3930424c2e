"""An editor for tests: pytest-lsp's client on a real server process, with a scripted user."""

import asyncio
import copy
import functools
import inspect
import os
import time
from pathlib import Path
from unittest import mock

import pytest_lsp
from lsprotocol import converters, types
from pygls.exceptions import JsonRpcMethodNotFound
from pytest_lsp.client import register_lsp_features

from support import forked
from support.repo import WORKTIDY

PATIENCE = 180
FIRST = object()  # the user picks the first action
UNABLE = object()  # the client cannot show a question


async def until(condition):
    deadline = time.monotonic() + PATIENCE
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, f"never came true: {inspect.getsource(condition).strip()}"
        await asyncio.sleep(0.02)


def line_of(file, text):
    lines = file.read_text().replace("\\\\", "\\").split("\n")  # JSON doubles the backslashes of Windows
    [row] = [row for row, line in enumerate(lines) if text in line]
    return row


def names(result, key="removed"):
    return sorted(f"{item['kind']} {item['name']}" for item in result[key])


_capabilities = functools.cache(pytest_lsp.client_capabilities)


def capabilities_of(client):
    return copy.deepcopy(_capabilities(client))


@functools.cache
def _converter():
    """Keeps custom messages as dictionaries, and mends lsprotocol's reading of a CodeAction."""
    converter = converters.get_converter()
    converter.register_structure_hook(
        types.Command | types.CodeAction, lambda action, _: converter.structure(action, types.CodeAction)
    )
    return converter


class Editor:
    def __init__(self):
        self.client = client = pytest_lsp.LanguageClient(converter_factory=_converter)
        register_lsp_features(client)
        self.answer = FIRST  # to a confirmation: FIRST, None, a title, or a function of the question
        self.questions = []
        self.offers = []  # each with the future that answers it
        self.inventories = []
        self.registrations = []
        self.lens_refreshes = 0
        self._version = 0
        self._sockets = []
        client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)(self._bound(self._on_message_request))
        client.feature("worktidy/confirm")(self._bound(self._on_confirm))
        client.feature("worktidy/inventory")(lambda params: self.inventories.append(params))
        client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda p: self.registrations.extend(p.registrations))
        client.feature(types.CLIENT_UNREGISTER_CAPABILITY)(lambda params: None)
        client.feature(types.WORKSPACE_CODE_LENS_REFRESH)(self._bound(self._on_lens_refresh))

    @staticmethod
    def _bound(method):
        async def handler(params):
            return await method(params)

        return handler

    async def start(self, folders, *, capabilities, custom, settings, env, options, process_id=None):
        self.custom = custom
        self.client.set_configuration(settings, section="worktidy")
        await self._start_server([*WORKTIDY, "serve"], folders[0] if folders else None, os.environ | env)
        self.process = self.client._server
        self.initialized = await self.client.initialize_session(
            types.InitializeParams(
                capabilities=capabilities,
                process_id=process_id,
                workspace_folders=[types.WorkspaceFolder(uri=f.as_uri(), name=f.name) for f in folders],
                initialization_options={"customMessages": custom, **options},
            )
        )

    async def _start_server(self, command, cwd, env):
        if not forked.is_possible(env):
            return await self.client.start_io(*command, env=env, cwd=cwd)
        server = await forked.Server.start("lsp", command, cwd, env, self._connect)
        with mock.patch("asyncio.create_subprocess_exec", return_value=server):
            return await self.client.start_io(*command)

    async def _connect(self, requests, replies):
        _, writer = await asyncio.open_connection(sock=requests)
        reader, unused = await asyncio.open_connection(sock=replies)
        self._sockets = [writer, unused]
        return writer, reader

    async def stop(self):
        try:
            if self.process.returncode is None:
                await self.shut_down()
                assert self.process.returncode == 0
        finally:
            if self.process.returncode is None:
                self.process.kill()
            await self.client.stop()
            for each in self._sockets:
                each.close()

    async def shut_down(self):
        await self.request(types.SHUTDOWN)
        # pygls's client fails on handlers that outlive the server.
        for handler in list(self.client.protocol._request_futures.values()):
            if isinstance(handler, asyncio.Task):
                handler.cancel()
                await asyncio.wait([handler])
        self.client.exit(None)
        await until(lambda: self.process.returncode is not None)

    async def _decide(self, question):
        self.questions.append(question)
        answer = self.answer(question) if callable(self.answer) else self.answer
        return await answer if inspect.isawaitable(answer) else answer

    async def _on_message_request(self, params):
        if self.answer is UNABLE:
            raise JsonRpcMethodNotFound()
        titles = [action.title for action in params.actions]
        if self.custom or "Undo" in titles:
            self.offers.append((params, picked := asyncio.Future()))
            title = await picked
        else:
            title = await self._decide(params)
        return title and types.MessageActionItem(title=titles[0] if title is FIRST else title)

    async def _on_confirm(self, params):
        answer = await self._decide(params)
        if answer is FIRST:
            picked = [choice["id"] for choice in params["choices"] or () if choice["picked"]]
            return {"action": params["actions"][0]["id"], "choices": picked}
        return answer

    async def _on_lens_refresh(self, params):
        self.lens_refreshes += 1

    async def offer(self, text):
        """The open offer whose message holds this text, and a function that answers it."""
        params, picked = await until(
            lambda: next((o for o in self.offers if text in o[0].message and not o[1].done()), None)
        )
        return params, picked.set_result

    async def request(self, method, params=None, msg_id=None):
        return await asyncio.wait_for(
            self.client.protocol.send_request_async(method, params, msg_id), PATIENCE
        )

    def notify(self, method, params):
        self.client.protocol.notify(method, params)

    async def execute(self, command, *arguments, msg_id=None, token=None):
        params = types.ExecuteCommandParams(command=command, arguments=list(arguments), work_done_token=token)
        return await self.request(types.WORKSPACE_EXECUTE_COMMAND, params, msg_id)

    async def run(self, name, /, **values):
        return await self.execute(f"worktidy.{name}", values)

    async def take(self, action):
        return await self.execute(action.command.command, *action.command.arguments)

    def configure(self, **settings):
        self.client.set_configuration(settings, section="worktidy")
        self.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings=None))

    @property
    def messages(self):
        return [each.message for each in self.client.messages]

    def diagnostics(self, file=None):
        if file:
            return list(self.client.diagnostics.get(file.as_uri(), ()))
        return [each for found in self.client.diagnostics.values() for each in found]

    def warns_of(self, text):
        return [each for each in self.diagnostics() if text in each.message]

    @property
    def repositories(self):
        return self.inventories[-1]["repositories"] if self.inventories else []

    def row(self, name, kind="worktree"):
        rows = (row for each in self.repositories for row in each["rows"])
        return next((row for row in rows if (row["name"], row["kind"]) == (name, kind)), {})

    def open(self, file, text=None):
        text = file.read_bytes().decode() if text is None else text
        item = types.TextDocumentItem(uri=file.as_uri(), language_id="text", version=0, text=text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, file, text, start=(0, 0), end=None):
        self._version += 1
        span = types.Range(types.Position(*start), types.Position(*(end or start)))
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                text_document=types.VersionedTextDocumentIdentifier(uri=file.as_uri(), version=self._version),
                content_changes=[types.TextDocumentContentChangePartial(range=span, text=text)],
            )
        )

    def save(self, file):
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(_document(file)))

    def close(self, file):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(_document(file)))

    def report_change(self, *files):
        events = [types.FileEvent(uri=file.as_uri(), type=types.FileChangeType.Changed) for file in files]
        self.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams(events))

    async def fixes(self, file, row=0, only=None):
        at = types.Position(row, 0)
        context = types.CodeActionContext(diagnostics=[], only=only)
        params = types.CodeActionParams(
            text_document=_document(file), range=types.Range(at, at), context=context
        )
        return {
            action.title: action for action in await self.request(types.TEXT_DOCUMENT_CODE_ACTION, params)
        }

    async def hover(self, file, row=0):
        params = types.HoverParams(text_document=_document(file), position=types.Position(row, 0))
        found = await self.request(types.TEXT_DOCUMENT_HOVER, params)
        return found.contents.value if found else ""

    async def lenses(self, file):
        return await self.request(
            types.TEXT_DOCUMENT_CODE_LENS, types.CodeLensParams(text_document=_document(file))
        )


def _document(file: Path):
    return types.TextDocumentIdentifier(uri=file.as_uri())
