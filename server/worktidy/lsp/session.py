"""The parts of a running server, joined together."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pygls.lsp.server import LanguageServer

from worktidy.lsp.client.editor import Editor
from worktidy.lsp.commands import online
from worktidy.lsp.commands.automatic import AutomaticWork
from worktidy.lsp.commands.runner import Runner
from worktidy.lsp.features.publisher import Publisher
from worktidy.lsp.tasks import Tasks
from worktidy.lsp.workspace import watching
from worktidy.lsp.workspace.folders import Workspace
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.lsp.workspace.presence import Presence

# Threads start only when needed. With too few, a hover could queue behind slow work.
_THREADS = 64


class Session:
    def __init__(self, server: LanguageServer) -> None:
        self.is_closed = False
        self.server = server
        self.editor = Editor(server)
        self.workspace: Workspace = Workspace(self.editor, self._open, lambda: self.publisher.outdate())
        self.buffers = self.workspace.buffers
        self.publisher: Publisher = Publisher(self.workspace)
        self.presence = Presence(self.workspace)
        self.runner = Runner(self.editor, self.publisher.flush)
        self.tasks = Tasks()

    def start(self) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        self.tasks.spawn(self.workspace.follow())
        self.tasks.spawn(self.publisher.follow())
        self.tasks.spawn(self.presence.replace_earlier_windows())
        self.tasks.spawn(self._end_with_the_editor())

    async def close(self) -> None:
        self.is_closed = True
        await self.runner.close()
        self.tasks.cancel()
        self.presence.release()
        await asyncio.gather(*(live.close() for live in self.workspace.lives))

    def end(self, code: int) -> None:
        """Close, and then exit. The thread that reads stdin would block a normal exit."""
        asyncio.create_task(self.close()).add_done_callback(lambda _: os._exit(code))

    async def _end_with_the_editor(self) -> None:
        await self.presence.follow()  # a child of the editor may keep this server's input open
        self.end(1)

    def buffer_changed(self, path: Path) -> None:
        self.presence.outdate()
        if any(live.is_record(path) for live in self.workspace.lives):
            self.publisher.outdate()

    def _open(self, live: LiveRepository) -> None:
        """Start the background work for a repository that has joined the workspace."""
        is_visible = (lambda: self.workspace.wants_sizes) if self.editor.custom_messages else None
        live.tasks.spawn(live.follow())
        live.tasks.spawn(AutomaticWork(live, self.workspace, self.runner).follow())
        live.tasks.spawn(online.follow_settings(self.editor, live))
        live.tasks.spawn(watching.follow_deep_edits(live, is_visible))
