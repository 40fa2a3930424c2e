"""Reads other programs' SQLite databases, and neither changes nor creates a file beside them."""

import contextlib
import os
import shutil
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from worktidy.agents.structured import MAX_VALUES
from worktidy.core.errors import DamagedFile
from worktidy.system import fs, scratch, spelling

T = TypeVar("T")
Row = dict[str, str]
Query = Callable[[sqlite3.Connection], T]

LARGEST_COPY = 64 * 2**20
_LONGEST_VALUE = 4097  # one more than a path may have
_LOG_HEADER_BYTES = 32
_BUSY_SECONDS = 2
_ATTEMPTS = 3


def read(path: Path, query: Query[T], what: str, *, may_share: bool = False) -> T:
    """Raises DamagedFile. Only with `may_share` does it take a lock: a reader's, which stops no writer."""
    if not os.path.isfile(path):
        raise DamagedFile(path, "it is not a regular file")
    try:
        return _read(spelling.real(path), query, may_share)
    except (sqlite3.Error, OSError, UnicodeError, MemoryError) as error:
        raise DamagedFile(path, f"{what} cannot be read: {error or 'out of memory'}") from None


def _read(path: Path, query: Query[T], may_share: bool) -> T:
    for _ in range(_ATTEMPTS):
        before = _version(path)
        is_shared = may_share and all(os.path.isfile(_beside(path, end)) for end in ("-wal", "-shm"))
        try:
            if is_shared:
                return _ask(path, "mode=ro&readonly_shm=1", query)
            answer = _read_unlocked(path, query, None if may_share else LARGEST_COPY)
        except (sqlite3.Error, OSError):
            if _version(path) == before:
                raise
        else:
            if _version(path) == before:
                return answer
    raise sqlite3.OperationalError("it keeps changing")


def _read_unlocked(path: Path, query: Query[T], largest_copy: int | None) -> T:
    beside = (_beside(path, "-wal"), _beside(path, "-journal"))
    logs = [log for log in beside if os.path.isfile(log) and os.path.getsize(log)]
    if not logs or (largest_copy and sum(map(os.path.getsize, (path, *logs))) > largest_copy):
        # Opened in any other way, even read-only, it would be locked and gain a -wal and a -shm file.
        return _ask(path, "immutable=1", query)
    # SQLite must replay the log, which it can do only by writing.
    with scratch.folder() as folder:
        for file in (path, *logs):
            shutil.copyfile(file, folder / file.name)
        return _ask(folder / path.name, "mode=rw", query)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def _version(path: Path) -> tuple[fs.Stamp, fs.Stamp, bytes]:
    """A log that only grew spoils no read. One that was begun anew has another header."""
    log, header = _beside(path, "-wal"), b""
    if os.path.isfile(log):
        with contextlib.suppress(FileNotFoundError), open(log, "rb") as file:
            header = file.read(_LOG_HEADER_BYTES)
    return fs.stamp(path), fs.stamp(_beside(path, "-journal")), header


def _ask(path: Path, options: str, query: Query[T]) -> T:
    connection = sqlite3.connect(f"{path.as_uri()}?{options}", uri=True, timeout=_BUSY_SECONDS)
    with contextlib.closing(connection):
        connection.text_factory = fs.decode
        return query(connection)


def columns_of(connection: sqlite3.Connection, table: str) -> set[str]:
    """Empty unless it is a table. A view could compute for ever."""
    is_table = connection.execute("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?", (table,))
    if not is_table.fetchone():
        return set()
    return {row[1].lower() for row in connection.execute(f"PRAGMA table_info({table})")}


def _as_text(column: str) -> str:
    """As text, a binary id would end at its first zero byte."""
    is_binary = f"typeof({column}) = 'blob' AND instr({column}, x'00')"
    return f"CASE WHEN {is_binary} THEN hex({column}) ELSE CAST({column} AS TEXT) END"


def rows(
    connection: sqlite3.Connection,
    table: str,
    wanted: Sequence[str],
    required: Sequence[str],
    where: str = "1",
) -> list[Row] | None:
    """Those of the wanted columns that the table has, as text. None if it lacks a required one."""
    known = columns_of(connection, table)
    if not known.issuperset(required):
        return None
    columns = [column for column in dict.fromkeys((*required, *wanted)) if column in known]
    values = ", ".join(f"ifnull(substr({_as_text(column)}, 1, {_LONGEST_VALUE}), '')" for column in columns)
    found = connection.execute(
        f"SELECT {values} FROM {table} WHERE {where} LIMIT {MAX_VALUES + 1}"
    ).fetchall()
    if len(found) > MAX_VALUES:
        raise sqlite3.DataError(f"it holds more than the limit of {MAX_VALUES:,} {table}")
    return [dict(zip(columns, row, strict=True)) for row in found]
