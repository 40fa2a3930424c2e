"""Reads other programs' SQLite databases, and neither changes nor creates a file beside them."""

import contextlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from worktidy.agents.structured import MAX_VALUES, timestamp
from worktidy.core.errors import DamagedFile
from worktidy.core.value import Value
from worktidy.system.files import fs, own_folders, path_identity

if TYPE_CHECKING:
    from sqlite3 import Connection

Row = dict[str, str]  # every value as text, and "" for NULL or a column that is missing

LARGEST_COPY = 64 * 2**20  # a larger database is copied only if nothing else gives all its committed rows
_LONGEST_VALUE = 4097  # one more than a path may have
_LOG_HEADER_BYTES = 32
_BUSY_SECONDS = 2
_ATTEMPTS = 3


class Table(Value):
    """The columns and rows to read from one table. If it or a required column is missing, it has no rows."""

    name: str
    required: str  # column names, separated by spaces
    optional: str = ""  # "name=column.key" reads one key of a column that holds JSON
    where: str = "1"
    newest_by: str = ""  # the column with a time, by which the rows are sorted
    must_exist: bool = False  # a database without it is damaged


def is_set(value: str) -> bool:
    """Say whether a column that holds a flag or a date is true or filled in."""
    return value.lower() not in ("", "0", "false")


def with_wal(database: Path) -> list[Path]:
    """Return the files that change when a database does: itself, and its write-ahead log."""
    target = path_identity.real(database) if os.path.islink(database) else database
    return [database, Path(f"{target}-wal")]


def read_tables(
    path: Path, *tables: Table, label: str = "the database", may_lock: bool = False
) -> list[list[Row]]:
    """Return each table's rows, or raise DamagedFile. `may_lock` allows a lock that stops no writer."""
    if not os.path.lexists(path):
        return [[] for _ in tables]
    if not os.path.isfile(path):
        raise DamagedFile(path, "it is not a regular file")
    try:
        return _read_while_unchanged(path_identity.real(path), tables, may_lock=may_lock)
    except (OSError, ImportError, UnicodeError, MemoryError) as error:
        raise DamagedFile(path, f"{label} cannot be read: {error or 'out of memory'}") from None


def _read_while_unchanged(path: Path, tables: Sequence[Table], *, may_lock: bool) -> list[list[Row]]:
    for _ in range(_ATTEMPTS):
        before = _change_marks(path)
        is_open = os.path.isfile(f"{path}-wal") and os.path.isfile(f"{path}-shm")
        try:
            if is_open and (may_lock or os.path.getsize(path) > LARGEST_COPY):
                return _query(path, "mode=ro&readonly_shm=1", tables)
            answer = _read_unlocked(path, tables)
        except OSError:
            if _change_marks(path) == before:
                raise
        else:
            if _change_marks(path) == before:
                return answer
    raise OSError("it keeps changing")


def _read_unlocked(path: Path, tables: Sequence[Table]) -> list[list[Row]]:
    # Only a write-ahead log holds committed rows. A rollback journal is no reason to copy gigabytes.
    beside = [f"{path}-wal"] if os.path.getsize(path) > LARGEST_COPY else [f"{path}-wal", f"{path}-journal"]
    logs = [log for log in beside if os.path.isfile(log) and os.path.getsize(log)]
    if not logs:
        # Opened in any other way, even read-only, it would be locked and gain a -wal and a -shm file.
        return _query(path, "immutable=1", tables)
    # SQLite must replay the log, which it can do only by writing.
    with own_folders.temporary() as folder:
        for file in (path, *map(Path, logs)):
            shutil.copyfile(file, folder / file.name)
        return _query(folder / path.name, "mode=rw", tables)


def _change_marks(path: Path) -> tuple[fs.Stamp, fs.Stamp, bytes]:
    """Return what changes when a write may have spoiled a read. A log that only grows spoils none."""
    log, header = f"{path}-wal", b""
    if os.path.isfile(log):
        with contextlib.suppress(FileNotFoundError), open(log, "rb") as file:
            header = file.read(_LOG_HEADER_BYTES)
    return fs.stamp(path), fs.stamp(f"{path}-journal"), header


def _query(path: Path, options: str, tables: Sequence[Table]) -> list[list[Row]]:
    import sqlite3  # most machines have no such database, and some builds of Python lack the module

    try:
        connection = sqlite3.connect(f"{path.as_uri()}?{options}", uri=True, timeout=_BUSY_SECONDS)
        with contextlib.closing(connection):
            connection.text_factory = fs.decode
            return [_rows(connection, table) for table in tables]
    except sqlite3.Error as error:
        raise OSError(str(error)) from error


def _rows(connection: "Connection", table: Table) -> list[Row]:
    # A view does not count, since reading it could take for ever.
    named = connection.execute("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?", (table.name,))
    described = connection.execute(f"PRAGMA table_info({table.name})") if named.fetchone() else ()
    known = {column[1].lower() for column in described}
    if not known.issuperset(table.required.split()):
        if table.must_exist:
            raise OSError(f"it has no table of {table.name}")
        return []
    columns = f"{table.required} {table.optional}".split()
    names = [column.partition("=")[0] for column in columns]
    texts = (_as_text(column.rpartition("=")[2], known) for column in columns)
    values = ", ".join(f"ifnull(substr({text}, 1, {_LONGEST_VALUE}), '')" for text in texts)
    query = f"SELECT {values} FROM {table.name} WHERE {table.where} LIMIT {MAX_VALUES + 1}"
    found = connection.execute(query).fetchall()
    if len(found) > MAX_VALUES:
        raise OSError(f"it holds more than the limit of {MAX_VALUES:,} {table.name}")
    rows = [dict(zip(names, row, strict=True)) for row in found]
    return sorted(rows, key=lambda row: -timestamp(row[table.newest_by])) if table.newest_by else rows


def _as_text(source: str, known_columns: set[str]) -> str:
    """Return SQL that reads a column as text. A binary id becomes hex, or it would end at a zero byte."""
    column, _, key = source.partition(".")
    if column not in known_columns:
        return "NULL"
    if key:
        return f"json_extract(CAST({column} AS TEXT), '$.{key}')"
    is_binary = f"typeof({column}) = 'blob' AND instr({column}, x'00')"
    return f"CASE WHEN {is_binary} THEN hex({column}) ELSE CAST({column} AS TEXT) END"
