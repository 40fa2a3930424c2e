"""Records what this window has open and unsaved, for every other worktidy to read."""

import asyncio
import os

from lsprotocol import types

from worktidy.app.editor_windows import Window, own_window
from worktidy.core import wording
from worktidy.lsp.tasks import wait_at_most
from worktidy.lsp.workspace.folders import Workspace
from worktidy.system.processes.editor_processes import EditorProcess

_POLL_SECONDS = 1.0
_SECONDS_TO_RESTORE = 10  # for an editor to bring back its unsaved files, and report them


class Presence:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._name = "an editor"
        self._outdated = asyncio.Event()
        self._is_released = False

    def begin(self, params: types.InitializeParams) -> None:
        own_window.process = process = EditorProcess.find(params.process_id)
        name = params.client_info and wording.one_line(params.client_info.name)
        self._name = f"{name or self._name} (pid {process.pid if process else os.getpid()})"
        self.record()

    def outdate(self) -> None:
        """Have the record written soon. Use this for changes that come with every key press."""
        self._outdated.set()

    def record(self) -> None:
        if self._is_released:
            return
        window = Window(self._name, tuple(self._workspace.folders.values()), tuple(self._workspace.busy()))
        try:
            own_window.record(window)
        except OSError as error:
            self._workspace.editor.warn_once(
                "Other windows and the terminal cannot see what this window has open or unsaved: "
                f"worktidy cannot write to its state folder ({error.strerror})."
            )

    def release(self) -> None:
        self.record()  # the last key press may not be in it yet
        self._is_released = True
        own_window.release()

    async def replace_earlier_windows(self) -> None:
        """Once this window has reported its unsaved files, forget those of its earlier servers."""
        while self._workspace.editor.custom_messages and not self._workspace.buffers.is_reported:
            await asyncio.sleep(_POLL_SECONDS)
        await asyncio.sleep(_SECONDS_TO_RESTORE)
        self.record()
        own_window.replace_earlier_windows()

    async def follow(self) -> None:
        """Keep the record current, and return once the editor has ended."""
        try:
            while not (own_window.process and own_window.process.has_ended()):
                await wait_at_most(_POLL_SECONDS, self._outdated)
                self._outdated.clear()
                self.record()  # a file may have come to match its buffer, too
        finally:
            self.release()  # also when the input ends, and every task is cancelled
