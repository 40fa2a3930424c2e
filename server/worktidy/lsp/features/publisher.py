"""Sends diagnostics and the inventory, whenever they differ from what the client has."""

import asyncio

from lsprotocol import types

from worktidy.core.model import Json
from worktidy.lsp.features import annotations, view
from worktidy.lsp.protocol import Method
from worktidy.lsp.tasks import logging_failure
from worktidy.lsp.workspace.folders import Workspace
from worktidy.lsp.workspace.live_repository import LiveRepository, Origin

_Diagnostics = dict[str, list[types.Diagnostic]]  # by URI
_Lenses = dict[str, list[types.Command | None]]

_DEBOUNCE_SECONDS = 0.05


class Publisher:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._editor = workspace, workspace.editor
        self._sending = asyncio.Lock()
        # What the client has:
        self._diagnostics: _Diagnostics = {}
        self._lenses: _Lenses = {}
        self._repositories: list[Json] | None = None

    async def follow(self) -> None:
        while await self._workspace.changed.wait():
            await asyncio.sleep(_DEBOUNCE_SECONDS)
            with logging_failure("Publishing"):
                await self.flush()

    async def flush(self) -> None:
        """Send what has changed now."""
        workspace, server = self._workspace, self._editor.server
        async with self._sending:
            if not workspace.changed.is_set():
                return
            workspace.changed.clear()
            lives = workspace.lives
            repositories = await asyncio.to_thread(self._describe, lives, is_ready=workspace.ready.is_set())
            diagnostics, lenses = await asyncio.to_thread(self._annotate, lives)
            # Clear first: two spellings of a URI may be one file to the client.
            for uri in (*(self._diagnostics.keys() - diagnostics.keys()), *diagnostics):
                if (now := diagnostics.get(uri, [])) != self._diagnostics.get(uri):
                    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, now))
            if repositories != self._repositories:
                server.protocol.notify(Method.INVENTORY.value, {"repositories": repositories})
            if lenses != self._lenses and self._editor.capability("workspace.code_lens.refresh_support"):
                server.workspace_code_lens_refresh(None)
            self._diagnostics, self._lenses, self._repositories = diagnostics, lenses, repositories

    def _describe(self, lives: list[LiveRepository], *, is_ready: bool) -> list[Json] | None:
        if not self._editor.custom_messages:
            return None
        read = list(filter(None, (view.repository(live, self._workspace) for live in lives)))
        # Until a repository is read, an empty list would say that there is none.
        return read if read or (is_ready and not lives) else self._repositories

    def _annotate(self, lives: list[LiveRepository]) -> tuple[_Diagnostics, _Lenses]:
        diagnostics: _Diagnostics = {}
        lenses: _Lenses = {}
        near = [live for live in lives if live.origin is not Origin.ELSEWHERE]
        anchored = [path for live in near if (taken := live.snapshot) for path in taken.pages]
        for path in dict.fromkeys((*anchored, *self._editor.buffers.copy())):
            uri = self._workspace.uri_of(path)
            for file in annotations.of(path, near):
                known = diagnostics.get(uri, [])
                if new := [each for each in file.diagnostics() if each not in known]:
                    diagnostics[uri] = known + new
                if path in self._editor.buffers and (found := file.lenses()):
                    lenses[uri] = [lens.command for lens in found]
        return diagnostics, lenses
