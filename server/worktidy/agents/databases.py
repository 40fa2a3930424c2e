"""Reads other programs' SQLite databases, and neither changes nor creates a file beside them."""

import contextlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from worktidy.agents.app_files import timestamp
from worktidy.agents.structured import MAX_VALUES
from worktidy.core.errors import DamagedFile
from worktidy.system.files import fs, own_folders, path_identity

if TYPE_CHECKING:
    from sqlite3 import Connection

T = TypeVar("T")
Row = dict[str, str]
Query = Callable[["Connection"], T]

LARGEST_COPY = 64 * 2**20  # a larger database is read under a reader's lock, while its app has it open
_LONGEST_VALUE = 4097  # one more than a path may have
_LOG_HEADER_BYTES = 32
_BUSY_SECONDS = 2
_ATTEMPTS = 3


class Table(NamedTuple):
    """The columns and rows to read from one table."""

    name: str
    required: str  # column names, separated by spaces
    optional: str = ""  # "column.key" reads one key of a column that holds JSON
    where: str = "1"
    newest_by: str = ""  # the column with a time, by which the rows are sorted


def read_tables(path: Path, *tables: Table) -> list[list[Row]]:
    """Return each table's rows. A missing database, table or required column gives no rows."""
    if not os.path.lexists(path):
        return [[] for _ in tables]
    return read(path, lambda connection: [rows(connection, table) or [] for table in tables])


def with_wal(database: Path) -> list[Path]:
    """Return the files that change when a database does: itself, and its write-ahead log."""
    return [database, _beside(path_identity.real(database), "-wal")]


def read(path: Path, query: Query[T], label: str = "the database", *, may_lock: bool = False) -> T:
    """Run a query, or raise DamagedFile. With `may_lock` it takes a reader's lock, which stops no writer."""
    if not os.path.isfile(path):
        raise DamagedFile(path, "it is not a regular file")
    try:
        return _read_while_unchanged(path_identity.real(path), query, may_lock=may_lock)
    except (OSError, ImportError, UnicodeError, MemoryError) as error:
        raise DamagedFile(path, f"{label} cannot be read: {error or 'out of memory'}") from None


def _read_while_unchanged(path: Path, query: Query[T], *, may_lock: bool) -> T:
    for _ in range(_ATTEMPTS):
        before = _change_marks(path)
        is_open = all(os.path.isfile(_beside(path, end)) for end in ("-wal", "-shm"))
        try:
            if is_open and (may_lock or os.path.getsize(path) > LARGEST_COPY):
                return _run(path, "mode=ro&readonly_shm=1", query)
            answer = _read_unlocked(path, query)
        except OSError:
            if _change_marks(path) == before:
                raise
        else:
            if _change_marks(path) == before:
                return answer
    raise OSError("it keeps changing")


def _read_unlocked(path: Path, query: Query[T]) -> T:
    beside = (_beside(path, "-wal"), _beside(path, "-journal"))
    logs = [log for log in beside if os.path.isfile(log) and os.path.getsize(log)]
    if not logs:
        # Opened in any other way, even read-only, it would be locked and gain a -wal and a -shm file.
        return _run(path, "immutable=1", query)
    # SQLite must replay the log, which it can do only by writing.
    with own_folders.temporary() as folder:
        for file in (path, *logs):
            shutil.copyfile(file, folder / file.name)
        return _run(folder / path.name, "mode=rw", query)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def _change_marks(path: Path) -> tuple[fs.Stamp, fs.Stamp, bytes]:
    """Return what changes when a write may have spoiled a read. A log that only grows spoils none."""
    log, header = _beside(path, "-wal"), b""
    if os.path.isfile(log):
        with contextlib.suppress(FileNotFoundError), open(log, "rb") as file:
            header = file.read(_LOG_HEADER_BYTES)
    return fs.stamp(path), fs.stamp(_beside(path, "-journal")), header


def _run(path: Path, options: str, query: Query[T]) -> T:
    import sqlite3  # most machines have no such database, and some builds of Python lack the module

    try:
        connection = sqlite3.connect(f"{path.as_uri()}?{options}", uri=True, timeout=_BUSY_SECONDS)
        with contextlib.closing(connection):
            connection.text_factory = fs.decode
            return query(connection)
    except sqlite3.Error as error:
        raise OSError(str(error)) from error


def columns_of(connection: "Connection", table: str) -> set[str]:
    """Return a table's column names. A view has none here, since reading it could take for ever."""
    is_table = connection.execute("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?", (table,))
    if not is_table.fetchone():
        return set()
    return {row[1].lower() for row in connection.execute(f"PRAGMA table_info({table})")}


def _as_text(column: str) -> str:
    """Return SQL that reads a column as text. A binary id becomes hex, or it would end at a zero byte."""
    if "." in column:
        column = "json_extract({}, '$.{}')".format(*column.split(".", 1))
    is_binary = f"typeof({column}) = 'blob' AND instr({column}, x'00')"
    return f"CASE WHEN {is_binary} THEN hex({column}) ELSE CAST({column} AS TEXT) END"


def rows(connection: "Connection", table: Table) -> list[Row] | None:
    """Return a table's rows as text, or None if it is missing or lacks a required column."""
    known = columns_of(connection, table.name)
    if not known.issuperset(table.required.split()):
        return None
    columns = [
        column for column in f"{table.required} {table.optional}".split() if column.split(".")[0] in known
    ]
    values = ", ".join(f"ifnull(substr({_as_text(column)}, 1, {_LONGEST_VALUE}), '')" for column in columns)
    found = connection.execute(
        f"SELECT {values} FROM {table.name} WHERE {table.where} LIMIT {MAX_VALUES + 1}"
    ).fetchall()
    if len(found) > MAX_VALUES:
        raise OSError(f"it holds more than the limit of {MAX_VALUES:,} {table.name}")
    named = [dict(zip(columns, row, strict=True)) for row in found]
    return sorted(named, key=lambda row: -timestamp(row.get(table.newest_by))) if table.newest_by else named
