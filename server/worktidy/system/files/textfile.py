"""Reads and decodes the text files that people and other programs save."""

import json
import os
import re
import stat
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from worktidy.core.errors import DamagedFile
from worktidy.core.value import Value

T = TypeVar("T")

MAX_BYTES = 8 * 2**20
_SETTLE_SECONDS = 1.0  # a file that changed more recently may still be in the middle of a write
_POLL_SECONDS = 0.05
_BYTE_ORDER_MARK = "\ufeff"
_JSON_STRING = r'("(?:[^"\\]++|\\.)*+"?)'


class Document(Value):
    """A file's text with its own line ends, and what it takes to save it the same way."""

    path: Path
    source: str
    encoding: str = "utf-8"
    mark: str = ""  # the byte-order mark, if the file had one

    @property
    def text(self) -> str:
        """Return the source with every line end as a line feed."""
        return self.source.replace("\r\n", "\n").replace("\r", "\n")

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.source else "\n"

    def encode(self, source: str) -> bytes:
        errors = "surrogateescape" if self.encoding == "utf-8" else "surrogatepass"
        return (self.mark + source).encode(self.encoding, errors)

    def damaged(self, cause: str, offset: int) -> DamagedFile:
        """Return the error for a fault at this offset in the source."""
        before = Document(self.path, self.source[:offset]).text
        return DamagedFile(self.path, cause, before.count("\n") + 1, len(before) - before.rfind("\n"))


def read_text(path: Path) -> str | None:
    """Return a file's text with line feeds for line ends, or None if it is missing."""
    return read_parsed(path, lambda document: document.text)


def read_parsed(path: Path, parse: Callable[[Document], T]) -> T | None:
    """Parse a file, or return None if it is missing. `parse` raises DamagedFile.

    Agent tools write in place, so a fresh file that is empty or damaged is read again until it settles.
    """
    deadline = time.monotonic() + 2 * _SETTLE_SECONDS
    while (raw := read_bytes(path)) is not None:
        last_try = time.monotonic() > deadline
        try:
            if raw or last_try or _has_settled(path):
                return parse(decode(raw, path))
        except DamagedFile:
            if last_try or (_has_settled(path) and read_bytes(path) == raw):
                raise
        except MemoryError:
            raise DamagedFile(path, "there is not enough memory to read it") from None
        time.sleep(_POLL_SECONDS)
    return None


def read_bytes(path: Path) -> bytes | None:
    """Return a regular file's content, or None if it is missing. Pipes and devices are never opened."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise DamagedFile(path, "it is not a regular file")
        check_size(status.st_size, path)
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise DamagedFile(path, f"it cannot be read ({error.strerror})") from None


def check_size(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise DamagedFile(path, f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")


def decode(raw: bytes, path: Path) -> Document:
    """Decode UTF-8, UTF-16 or UTF-32. Bytes that are not UTF-8 survive, as they do in file names."""
    check_size(len(raw), path)
    encoding = json.detect_encoding(raw).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):  # these names leave out the byte order, which a write must keep
        encoding += "-le" if raw.startswith(b"\xff") else "-be"
    try:
        text = raw.decode(encoding, "surrogateescape" if encoding == "utf-8" else "strict")
    except UnicodeDecodeError as error:
        readable = raw[: error.start].decode(encoding).removeprefix(_BYTE_ORDER_MARK)
        raise Document(path, readable).damaged(f"it is not valid {encoding.upper()}", len(readable)) from None
    source = text.removeprefix(_BYTE_ORDER_MARK)
    document = Document(path, source, encoding, _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else "")
    if "\0" in source:
        raise document.damaged("it holds a NUL byte, so it is not text", source.index("\0"))
    return document


def without_json_comments(text: str) -> str:
    """Drop the comments and trailing commas that editors and agent tools allow in their JSON settings."""
    for extra in (r"//[^\r\n]*|/\*.*?(?:\*/|\Z)", r",(?=\s*[]}])"):
        text = re.sub(f"{_JSON_STRING}|{extra}", r"\1", text, flags=re.DOTALL)
    return text


def _has_settled(path: Path) -> bool:
    try:
        return abs(time.time() - os.stat(path).st_mtime) > _SETTLE_SECONDS
    except OSError:
        return False
