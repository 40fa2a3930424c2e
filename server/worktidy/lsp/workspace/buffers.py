"""Tracks the editor's open and unsaved documents, and records them for every other worktidy to read."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from worktidy.app import editor_windows
from worktidy.core import wording
from worktidy.core.errors import DamagedFile
from worktidy.core.value import Value
from worktidy.lsp.client import uris
from worktidy.lsp.client.editor import Editor
from worktidy.lsp.tasks import wait_at_most
from worktidy.system.files import fs, path_identity, textfile
from worktidy.system.processes.editor_processes import EditorProcess

_LINE_STARTS = re.compile("(?<=\n)|(?<=\r)(?!\n)")
_POLL_SECONDS = 1.0


class Buffer(Value):
    uri: str
    text: str
    edited: bool


class Buffers:
    """Changed on the event loop. `get` and `unsaved` may be called from any thread."""

    def __init__(self) -> None:
        self._open: dict[Path, Buffer] = {}
        self._reported: frozenset[Path] | None = None

    def get(self, path: Path) -> Buffer | None:
        return self._open.get(path)

    def paths(self) -> list[Path]:
        return list(self._open)

    def opened(self, path: Path, uri: str, text: str) -> None:
        # A buffer can be edited before the server starts. Other encodings cannot be compared.
        edited = self._reported is None and _matches_disk(path, text, fs.stamp(path)) is False
        self._open[path] = Buffer(uri, text, edited)

    def changed(
        self,
        path: Path,
        uri: str,
        changes: Sequence[types.TextDocumentContentChangeEvent],
        codec: PositionCodec,
    ) -> None:
        text = self._open[path].text if path in self._open else ""
        for change in changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = (_offset(text, at, codec) for at in (change.range.start, change.range.end))
                text = text[:start] + change.text + text[end:]
            else:
                text = change.text
        self._open[path] = Buffer(uri, text, edited=True)

    def saved(self, path: Path) -> None:
        if path in self._open:
            self._open[path] = replace(self._open[path], edited=False)

    def closed(self, path: Path) -> None:
        self._open.pop(path, None)

    def report(self, unsaved_uris: Iterable[str]) -> None:
        """Take the client's word for what is unsaved, from now on."""
        self._reported = frozenset(filter(None, map(uris.to_file, unsaved_uris)))

    def unsaved(self, matters: Callable[[Path], bool] = lambda path: True) -> frozenset[Path]:
        if self._reported is not None:
            return frozenset(filter(matters, self._reported))
        # A reload, or an undo back to the saved text, arrives as a change like any other.
        return frozenset(
            path
            for path, buffer in self._open.copy().items()
            if buffer.edited and matters(path) and not _matches_disk(path, buffer.text, fs.stamp(path))
        )


def _offset(text: str, position: types.Position, codec: PositionCodec) -> int:
    lines = _LINE_STARTS.split(text, position.line + 1) if position.line >= 0 else []
    if position.line >= len(lines) or not lines:
        return len(text)
    offset = sum(map(len, lines[: position.line]))
    units = 0
    for character in lines[position.line].rstrip("\r\n"):
        if units >= position.character:
            break
        units += codec.client_num_units(character)
        offset += 1
    return offset


@lru_cache(maxsize=32)
def _matches_disk(path: Path, text: str, stamp: fs.Stamp) -> bool | None:
    """The stamp is only the cache's key: the poll asks again and again."""
    try:
        saved = (textfile.read_bytes(path) or b"").decode()
    except (DamagedFile, UnicodeDecodeError):
        return None
    return _normalised(saved) == _normalised(text)


def _normalised(text: str) -> str:
    """Without what editors add or drop when they load a file."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n")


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
