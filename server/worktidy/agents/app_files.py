"""Reads parts of an app's own files, which are large, often half-written, and of no promised format."""

import contextlib
import json
import os
import time
from codecs import BOM_UTF8
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from worktidy.agents import paths
from worktidy.agents.structured import json_object, value_at
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Json
from worktidy.system.files import fs, textfile

_END_BYTES = 64 * 2**10


def read_ends(path: Path, head: int = _END_BYTES, tail: int = _END_BYTES) -> list[bytes]:
    """Return a short file whole, or the start and end of a long one. Anything else gives []."""
    if os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size <= head + tail:
                return [file.read(head + tail)]
            first = file.read(head)
            file.seek(size - tail)
            return [first, file.read(tail)]
    return []


def json_lines(parts: Iterable[bytes], *keywords: bytes) -> list[Json]:
    """Parse the lines that hold one of the keywords, and skip those that are not whole JSON objects."""
    found = []
    for line in (line for part in parts for line in part.split(b"\n")):
        if any(word in line for word in keywords):
            with contextlib.suppress(ValueError, RecursionError):
                found.append(json.loads(line.removeprefix(BOM_UTF8).decode(errors="replace")))
    return objects_in(found)


def read_or_empty(path: Path) -> bytes:
    """Return a file's bytes, or b"" if it is missing, too large or unreadable."""
    with contextlib.suppress(DamagedFile):
        return textfile.read_bytes(path) or b""
    return b""


def read_json_or_empty(path: Path) -> Json:
    """Return the JSON object in a file, or {} if the file is missing or damaged."""
    with contextlib.suppress(DamagedFile):
        return json_object(textfile.decode(read_or_empty(path), path))
    return {}


def folder_setting(file: Path, *keys: str) -> list[Path]:
    """Return the absolute folder that a JSON file has under these nested keys, as a list of none or one."""
    folder = paths.folder_from_setting(value_at(read_json_or_empty(file), *keys))
    return [folder] if folder else []


def newest_first(folder: Path, prefix: str = "", suffix: str = "", most: int | None = None) -> list[Path]:
    """Return a folder's entries with this prefix and suffix, the last modified first."""
    files = (e.path for e in fs.children(folder) if e.name.startswith(prefix) and e.name.endswith(suffix))
    dated = sorted(((fs.modified_at(file) or 0, file) for file in files), reverse=True)
    return [Path(file) for _, file in dated[:most]]


def objects_in(value: Any) -> list[Json]:
    """Return the JSON objects in a list, or among the values of an object."""
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [member for member in members if isinstance(member, dict)]


def first_text(*values: object) -> str:
    """Return the first value that is a string and not blank, or else an empty one."""
    return next((value for value in values if isinstance(value, str) and value.strip()), "")


def typed_prompt(content: object) -> str:
    """Return what the user typed in a message. Text that the app adds begins with a tag or a bracket."""
    texts = _message_parts(content)
    return first_text(
        *(each for each in texts if not each.lstrip().startswith(("<", "[Request interrupted")))
    )


def message_text(content: object) -> str:
    return "\n".join(_message_parts(content))


def _message_parts(content: object) -> list[str]:
    """Return the texts of a message, which is a string or a list of blocks."""
    return list(
        filter(None, map(first_text, (content, *(block.get("text") for block in objects_in(content)))))
    )


def is_set(value: str | None) -> bool:
    """Say whether a column that holds a flag or a date is true or filled in."""
    return (value or "").lower() not in ("", "0", "false")


def timestamp(value: object) -> float:
    """Convert seconds, milliseconds or an ISO date to seconds. Anything else, or the future, gives 0."""
    try:
        seconds = float(str(value))
        seconds /= 1000 if seconds > 1e11 else 1
    except ValueError:
        try:
            date = datetime.fromisoformat(str(value))
            seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return 0
    return seconds if 0 < seconds < time.time() + 60 else 0
