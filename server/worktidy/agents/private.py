"""Bounded reads of an app's own files, which are large, often half-written, and of no promised format."""

import contextlib
import json
import os
import time
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from worktidy.agents.structured import json_object
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Json
from worktidy.system import fs, textfile

END_BYTES = 64 * 2**10


class Table(NamedTuple):
    """What to read of one. Without a required column it counts as empty, and others may be missing."""

    name: str
    required: str  # columns, parted by spaces
    wanted: str = ""
    where: str = "1"


def tables(path: Path, *wanted: Table) -> list[list[dict[str, str]]]:
    """The rows of each, and none if the database is missing. Raises DamagedFile."""
    if not os.path.lexists(path):
        return [[] for _ in wanted]
    from worktidy.agents import databases

    return databases.read(
        path,
        lambda connection: [
            databases.rows(connection, each.name, each.wanted.split(), each.required.split(), each.where)
            or []
            for each in wanted
        ],
        "the database",
    )


def with_log(database: Path) -> list[Path]:
    return [database, Path(f"{database}-wal")]


def ends(path: Path, head: int = END_BYTES, tail: int = END_BYTES) -> list[bytes]:
    """A file whole, or its two ends. Nothing if it cannot be read. Pipes and devices are never opened."""
    if os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size <= head + tail:
                return [file.read(head + tail)]
            first = file.read(head)
            file.seek(size - tail)
            return [first, file.read(tail)]
    return []


def json_lines(parts: Iterable[bytes], *marks: bytes) -> list[Json]:
    """The lines that hold one of the marks and are whole objects."""
    found = []
    for part in parts:
        for start, end in sorted({span for mark in marks for span in _lines_with(mark, part)}):
            with contextlib.suppress(ValueError, RecursionError):
                found.append(json.loads(part[start:end].removeprefix(BOM_UTF8).decode(errors="replace")))
    return objects(found)


def _lines_with(mark: bytes, part: bytes) -> Iterator[tuple[int, int]]:
    end = 0
    while (position := part.find(mark, end)) >= 0:
        end = part.find(b"\n", position) + 1 or len(part)
        yield part.rfind(b"\n", 0, position) + 1, end


def json_or_nothing(path: Path) -> Json:
    """For a file whose loss keeps nothing from view but a title or a setting."""
    with contextlib.suppress(DamagedFile):
        if raw := textfile.read_bytes(path):
            return json_object(textfile.decode(raw, path))
    return {}


def newest_first(folder: Path, prefix: str = "", suffix: str = "", most: int | None = None) -> list[Path]:
    files = (e.path for e in fs.children(folder) if e.name.startswith(prefix) and e.name.endswith(suffix))
    dated = sorted(((fs.modified_at(file) or 0, file) for file in files), reverse=True)
    return [Path(file) for _, file in dated[:most]]


def objects(value: Any) -> list[Json]:
    """The objects in a list or among an object's values."""
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [member for member in members if isinstance(member, dict)]


def text(*values: object) -> str:
    """The first that is text and not blank."""
    return next((value for value in values if isinstance(value, str) and value.strip()), "")


def typed(content: object) -> str:
    """What the user wrote in a message. Text that the app adds begins with a tag or a bracket."""
    texts = (text(content), *(text(block.get("text")) for block in objects(content)))
    return text(*(each for each in texts if not each.lstrip().startswith(("<", "[Request interrupted"))))


def is_set(value: str | None) -> bool:
    """For a column that holds a flag or a date."""
    return (value or "").lower() not in ("", "0", "false")


def moment(value: object) -> float:
    """From seconds, milliseconds or an ISO date. 0 if it is none of them, or lies in the future."""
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
