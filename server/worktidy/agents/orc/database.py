"""Reads orc's SQLite database, and neither changes nor creates a file beside it."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Sequence
from pathlib import Path

from worktidy.agents.paths import real
from worktidy.agents.structured import MAX_VALUES
from worktidy.core.errors import DamagedFile
from worktidy.system import fs

Row = dict[str, str]

# A task with no target branch of its own inherits one, in this order.
_INHERITED_TARGETS = (
    ("workflow_id", "workflows", "target_branch"),
    ("initiative_id", "initiatives", "branch_base"),
)
_COLUMNS = (
    *("id", "status", "branch", "branch_name", "target_branch", "worktree_path", "executor_pid"),
    *(link for link, _, _ in _INHERITED_TARGETS),
)
_LONGEST_VALUE = 4097  # one more than a path may have
_BUSY_SECONDS = 2
_ATTEMPTS = 3


def read_rows(path: Path) -> list[Row]:
    """The tasks, with those of the columns that this database has. Raises DamagedFile."""
    if not os.path.isfile(path):
        raise DamagedFile(path, "it is not a regular file")
    try:
        return _read(real(path))
    except (sqlite3.Error, OSError, UnicodeError, MemoryError) as error:
        raise DamagedFile(path, f"orc's database cannot be read: {error or 'out of memory'}") from None


def _read(path: Path) -> list[Row]:
    for _ in range(_ATTEMPTS):
        before = _stamps(path)
        try:
            rows = _read_once(path)
        except (sqlite3.Error, OSError):
            if _stamps(path) == before:
                raise
        else:
            if _is_shared(path) or _stamps(path) == before:
                return rows
    raise sqlite3.OperationalError("it keeps changing")


def _read_once(path: Path) -> list[Row]:
    if _is_shared(path):
        return _query(path, "mode=ro&readonly_shm=1")
    logs = [log for log in (_beside(path, "-wal"), _beside(path, "-journal")) if os.path.isfile(log)]
    if not logs:
        # Opened in any other way, even read-only, it would gain a -wal and a -shm file.
        return _query(path, "immutable=1")
    # After a crash SQLite must replay the log, which it can do only by writing.
    with tempfile.TemporaryDirectory(prefix="worktidy-") as scratch:
        for file in (path, *logs):
            shutil.copyfile(file, Path(scratch, file.name))
        return _query(Path(scratch, path.name), "mode=rw")


def _is_shared(path: Path) -> bool:
    """Whether SQLite's own locks give a consistent view."""
    return os.path.isfile(_beside(path, "-wal")) and os.path.isfile(_beside(path, "-shm"))


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def _stamps(path: Path) -> list[fs.Stamp]:
    return [fs.stamp(_beside(path, suffix)) for suffix in ("", "-wal", "-journal")]


def _query(path: Path, options: str) -> list[Row]:
    connection = sqlite3.connect(f"{path.as_uri()}?{options}", uri=True, timeout=_BUSY_SECONDS)
    with contextlib.closing(connection):
        connection.text_factory = os.fsdecode
        tasks = _rows(connection, "tasks", _COLUMNS, required="status")
        if tasks is None:
            raise sqlite3.DatabaseError("it has no table of tasks")
        for link, table, column in _INHERITED_TARGETS:
            rows = _rows(connection, table, ("id", column), required=column) or ()
            targets = {row["id"]: row[column] for row in rows if row["id"]}
            for task in tasks:
                inherited = targets.get(task.get(link, ""), "")
                task["target_branch"] = task.get("target_branch", "").strip() or inherited
    return tasks


def _rows(
    connection: sqlite3.Connection, table: str, wanted: Sequence[str], required: str
) -> list[Row] | None:
    """None unless it is a table with ids and the required column. A view could compute for ever."""
    is_table = connection.execute("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?", (table,))
    if not is_table.fetchone():
        return None
    known = {row[1].lower() for row in connection.execute(f"PRAGMA table_info({table})")}
    if not known >= {"id", required}:
        return None
    columns = [column for column in wanted if column in known]
    values = ", ".join(f"ifnull(substr(CAST({c} AS TEXT), 1, {_LONGEST_VALUE}), '')" for c in columns)
    rows = connection.execute(f"SELECT {values} FROM {table} LIMIT {MAX_VALUES + 1}").fetchall()
    if len(rows) > MAX_VALUES:
        raise sqlite3.DataError(f"it holds more than the limit of {MAX_VALUES:,} {table}")
    return [dict(zip(columns, row, strict=True)) for row in rows]
