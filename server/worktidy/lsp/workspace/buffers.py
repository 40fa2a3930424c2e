"""Tracks the editor's open and unsaved documents."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from worktidy.core.errors import DamagedFile
from worktidy.core.value import Value
from worktidy.lsp.client import uris
from worktidy.system.files import fs, textfile

_LINE_STARTS = re.compile("(?<=\n)|(?<=\r)(?!\n)")


class Buffer(Value):
    uri: str
    text: str
    edited: bool


class Buffers:
    """The documents. They change on the event loop, but `get` and `unsaved` may be called from any thread."""

    def __init__(self) -> None:
        self._open: dict[Path, Buffer] = {}
        self._reported: frozenset[Path] | None = None

    @property
    def is_reported(self) -> bool:
        return self._reported is not None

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
    """Return whether the file has this text, or None if it cannot be told. `stamp` is the cache's key."""
    try:
        saved = (textfile.read_bytes(path) or b"").decode()
    except (DamagedFile, UnicodeDecodeError):
        return None
    return _normalised(saved) == _normalised(text)


def _normalised(text: str) -> str:
    """Return the text without what editors add or drop when they load a file."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n")
