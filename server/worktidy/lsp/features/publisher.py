"""Sends diagnostics and the inventory, whenever they differ from what the client has."""

import asyncio
import contextlib
import logging
from dataclasses import dataclass, field

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from worktidy.app.editor_windows import own_window
from worktidy.core import wording
from worktidy.core.model import Json, Kind
from worktidy.lsp.features import diagnostics, fixes, view
from worktidy.lsp.protocol import Method
from worktidy.lsp.tasks import Tasks
from worktidy.lsp.workspace.folders import Workspace
from worktidy.lsp.workspace.live_repository import LiveRepository, Origin, pages_at

log = logging.getLogger(__name__)

_DEBOUNCE_SECONDS = 0.05


@dataclass
class _Published:
    diagnostics: dict[str, list[types.Diagnostic]] = field(default_factory=dict)
    lenses: dict[str, list[types.Command | None]] = field(default_factory=dict)
    repositories: list[Json] | None = None


class Publisher:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._editor = workspace.editor
        self._sent = _Published()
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
                lives, is_ready = self._workspace.lives, self._workspace.ready.is_set()
                self._send(await asyncio.to_thread(self._compute, lives, is_ready=is_ready))

    def _compute(self, lives: list[LiveRepository], *, is_ready: bool) -> _Published:
        state = _Published(repositories=self._sent.repositories)
        codec = self._editor.server.workspace.position_codec
        near = [live for live in lives if live.origin is not Origin.ELSEWHERE]
        anchored = [path for live in near if (taken := live.snapshot) for path in taken.pages]
        for path in dict.fromkeys((*anchored, *self._workspace.buffers.paths())):
            uri = self._workspace.uri_of(path)
            for shown in pages_at(path, near):
                known = state.diagnostics.get(uri, [])
                found = diagnostics.of_page(shown.page, codec)
                if new := [each for each in found if each not in known]:
                    state.diagnostics[uri] = known + new
                if self._workspace.buffers.get(path) and (
                    lenses := fixes.lenses(shown.page, shown.inventory, codec)
                ):
                    state.lenses[uri] = [lens.command for lens in lenses]
        rows = [self._row(live) for live in lives] if self._editor.custom_messages else [None]
        # Until a repository is read, an empty list would say that there is none.
        if any(rows) or (is_ready and not rows):
            state.repositories = list(filter(None, rows))
        return state

    def _send(self, state: _Published) -> None:
        server, sent, self._sent = self._editor.server, self._sent, state
        # Clear first: two spellings of a URI may be one file to the client.
        for uri in (*(sent.diagnostics.keys() - state.diagnostics.keys()), *state.diagnostics):
            now = state.diagnostics.get(uri, [])
            if now != sent.diagnostics.get(uri):
                server.text_document_publish_diagnostics(
                    types.PublishDiagnosticsParams(uri=uri, diagnostics=now)
                )
        if state.repositories != sent.repositories:
            server.protocol.notify(Method.INVENTORY.value, {"repositories": state.repositories})
        if state.lenses != sent.lenses and self._editor.supports("workspace.code_lens.refresh_support"):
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
        items = taken.items if taken else []
        worktrees = {i.id: i.path for i in items if i.kind is Kind.WORKTREE and i.path and not i.gone}
        return row | {
            "name": wording.printable(self._editor.places.get(live.project.root, row["name"])),
            "isElsewhere": live.origin is Origin.ELSEWHERE,
            "ownRows": [key for key, path in worktrees.items() if own_window.window.has_open(path)],
            "nests": self._workspace.nests(worktrees.values()),
        }
