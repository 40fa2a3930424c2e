"""Tracks the editor's open and unsaved documents."""

import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from worktidy.core.errors import DamagedFile
from worktidy.core.value import Value
from worktidy.system.files import fs, textfile

DocumentEvent = (
    types.DidOpenTextDocumentParams
    | types.DidChangeTextDocumentParams
    | types.DidSaveTextDocumentParams
    | types.DidCloseTextDocumentParams
)


class Buffer(Value):
    uri: str
    text: str
    edited: bool


class Buffers(dict[Path, Buffer]):
    """The open documents. They change on the event loop, but any thread may look one up."""

    reported: frozenset[Path] | None = None  # once the client says what is unsaved, only that counts

    def apply(self, path: Path, event: DocumentEvent, codec: PositionCodec) -> None:
        match event:
            case types.DidOpenTextDocumentParams(document):
                # A buffer can be edited before the server starts. Other encodings cannot be compared.
                edited = self.reported is None and _matches_disk(path, document.text, fs.stamp(path)) is False
                self[path] = Buffer(document.uri, document.text, edited)
            case types.DidChangeTextDocumentParams():
                text = self[path].text if path in self else ""
                for change in event.content_changes:
                    text = _changed(text, change, codec)
                self[path] = Buffer(event.text_document.uri, text, edited=True)
            case types.DidSaveTextDocumentParams() if path in self:
                self[path] = replace(self[path], edited=False)
            case types.DidCloseTextDocumentParams():
                self.pop(path, None)

    def unsaved(self) -> tuple[Path, ...]:
        """Return the files that have unsaved changes. Any thread may call this."""
        if self.reported is not None:
            return tuple(sorted(self.reported))
        # A reload, or an undo back to the saved text, arrives as a change like any other.
        edited = sorted((path, buffer.text) for path, buffer in self.copy().items() if buffer.edited)
        return tuple(path for path, text in edited if not _matches_disk(path, text, fs.stamp(path)))


def _changed(text: str, change: types.TextDocumentContentChangeEvent, codec: PositionCodec) -> str:
    if not isinstance(change, types.TextDocumentContentChangePartial):
        return change.text
    start, end = (_offset(text, at, codec) for at in (change.range.start, change.range.end))
    return text[:start] + change.text + text[end:]


def _offset(text: str, position: types.Position, codec: PositionCodec) -> int:
    lines = re.split("(?<=\n)|(?<=\r)(?!\n)", text, maxsplit=position.line + 1)
    if position.line >= len(lines):
        return len(text)
    line = lines[position.line].rstrip("\r\n")
    within = types.Position(0, min(position.character, codec.client_num_units(line)))
    return sum(map(len, lines[: position.line])) + codec.position_from_client_units([line], within).character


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
