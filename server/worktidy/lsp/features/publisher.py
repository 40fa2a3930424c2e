"""Sends diagnostics and the inventory, whenever they differ from what the client has."""

import asyncio
import contextlib
import logging
from dataclasses import dataclass, field

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from worktidy.core import wording
from worktidy.core.model import Json, Kind
from worktidy.lsp.client.editor import Editor
from worktidy.lsp.features import diagnostics, fixes, view
from worktidy.lsp.protocol import Method
from worktidy.lsp.tasks import Tasks
from worktidy.lsp.workspace.buffers import Buffers
from worktidy.lsp.workspace.folders import Workspace
from worktidy.lsp.workspace.live_repository import LiveRepository, RecordFiles

log = logging.getLogger(__name__)

_DEBOUNCE_SECONDS = 0.05


@dataclass
class _Picture:
    diagnostics: dict[str, list[types.Diagnostic]] = field(default_factory=dict)
    lenses: dict[str, list[types.Command | None]] = field(default_factory=dict)
    repositories: list[Json] | None = None


class Publisher:
    def __init__(self, editor: Editor, workspace: Workspace, buffers: Buffers, pages: RecordFiles) -> None:
        self._editor = editor
        self._workspace = workspace
        self._buffers = buffers
        self._pages = pages
        self._sent = _Picture()
        self._outdated = asyncio.Event()
        self._sending = asyncio.Lock()
        self._tasks = Tasks()

    def outdate(self) -> None:
        self._outdated.set()

    async def follow(self) -> None:
        while True:
            await self._outdated.wait()
            await asyncio.sleep(_DEBOUNCE_SECONDS)
            try:
                await self.flush()
            except Exception:
                log.exception("Publishing failed")

    async def flush(self) -> None:
        async with self._sending:
            if self._outdated.is_set():
                self._outdated.clear()
                self._send(
                    await asyncio.to_thread(self._draw, self._workspace.lives, self._workspace.ready.is_set())
                )

    def _draw(self, lives: list[LiveRepository], is_ready: bool) -> _Picture:
        picture = _Picture(repositories=self._sent.repositories)
        codec = self._editor.server.workspace.position_codec
        near = [live for live in lives if not self._workspace.is_elsewhere(live)]
        anchored = [path for live in near if (taken := live.snapshot) for path in taken.pages]
        for path in dict.fromkeys((*anchored, *self._buffers.paths())):
            uri = self._workspace.uri_of(path)
            for shown in self._pages.at(path, near):
                known = picture.diagnostics.get(uri, [])
                found = diagnostics.of_page(shown.page, codec)
                if new := [each for each in found if each not in known]:
                    picture.diagnostics[uri] = known + new
                if self._buffers.get(path) and (lenses := fixes.lenses(shown.page, shown.inventory, codec)):
                    picture.lenses[uri] = [lens.command for lens in lenses]
        rows = [self._row(live) for live in lives] if self._editor.custom_messages else [None]
        # Until a repository is read, an empty list would say that there is none.
        if any(rows) or (is_ready and not rows):
            picture.repositories = list(filter(None, rows))
        return picture

    def _send(self, picture: _Picture) -> None:
        server, sent, self._sent = self._editor.server, self._sent, picture
        # Clear first: two spellings of a URI may be one file to the client.
        for uri in (*(sent.diagnostics.keys() - picture.diagnostics.keys()), *picture.diagnostics):
            now = picture.diagnostics.get(uri, [])
            if now != sent.diagnostics.get(uri):
                server.text_document_publish_diagnostics(
                    types.PublishDiagnosticsParams(uri=uri, diagnostics=now)
                )
        if picture.repositories != sent.repositories:
            server.protocol.notify(Method.INVENTORY.value, {"repositories": picture.repositories})
        if picture.lenses != sent.lenses and self._editor.supports("workspace.code_lens.refresh_support"):
            self._tasks.spawn(self._refresh_lenses())

    async def _refresh_lenses(self) -> None:
        with contextlib.suppress(JsonRpcException):
            await self._editor.server.workspace_code_lens_refresh_async(None)

    def _row(self, live: LiveRepository) -> Json | None:
        if taken := live.snapshot:
            row = view.repository(taken, live.sizes, live.is_unsettled)
        elif cause := live.failure:
            row = view.unreadable(live.project, cause, live.sizes)
        else:
            return None
        paths = (
            [i.path for i in taken.items if i.kind is Kind.WORKTREE and i.path and not i.gone]
            if taken
            else []
        )
        return row | {
            "name": wording.printable(self._editor.places.get(live.project.root, row["name"])),
            "isElsewhere": self._workspace.is_elsewhere(live),
            "nests": self._workspace.nests(paths),
        }
