"""Tells every other worktidy what this window has open and unsaved, for as long as its editor lives."""

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path

from lsprotocol import types

from worktidy.app import editor_windows
from worktidy.core import wording
from worktidy.lsp.client import uris
from worktidy.lsp.client.editor import Editor
from worktidy.lsp.tasks import wait_at_most
from worktidy.lsp.workspace.buffers import Buffers
from worktidy.system.files import path_identity
from worktidy.system.processes.editor_processes import EditorProcess

_POLL_SECONDS = 1.0


class Presence:
    def __init__(self, editor: Editor, buffers: Buffers) -> None:
        self.folders: dict[str, Path] = {}  # by the client's URI
        self._editor = editor
        self._buffers = buffers
        self._name = "an editor"
        self._outdated = asyncio.Event()
        self._is_released = False

    def begin(self, params: types.InitializeParams, folders: Iterable[str]) -> None:
        editor_windows.own_window.process = process = EditorProcess.find(params.process_id)
        name = params.client_info and wording.one_line(params.client_info.name)
        self._name = f"{name or self._name} (pid {process.pid if process else os.getpid()})"
        self.change_folders(folders)

    def change_folders(self, added: Iterable[str], removed: Iterable[str] = ()) -> None:
        gone = set(map(uris.to_path, removed))
        self.folders = {uri: path for uri, path in self.folders.items() if uris.to_path(uri) not in gone}
        self.folders |= {uri: path_identity.real(path) for uri in added if (path := uris.to_path(uri))}
        self.record()

    def outdate(self) -> None:
        """For changes that come with every key."""
        self._outdated.set()

    def record(self) -> None:
        if self._is_released:
            return
        unsaved = tuple(sorted(self._buffers.unsaved()))
        try:
            editor_windows.own_window.record(
                editor_windows.Window(self._name, tuple(self.folders.values()), unsaved)
            )
        except OSError as error:
            self._editor.warn_once(
                "Other windows and the terminal cannot see what this window has open or unsaved: "
                f"worktidy cannot write to its state folder ({error.strerror})."
            )

    def release(self) -> None:
        self._is_released = True
        editor_windows.own_window.release()

    async def follow(self) -> None:
        """Returns once the editor has ended. A child of it may keep this server's input open."""
        while not (editor_windows.own_window.process and editor_windows.own_window.process.has_ended()):
            await wait_at_most(_POLL_SECONDS, self._outdated)
            self._outdated.clear()
            self.record()  # a file may have come to match its buffer, too
        self.release()
