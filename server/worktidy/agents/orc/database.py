"""The tasks in orc's SQLite database."""

import sqlite3
from pathlib import Path

from worktidy.agents import databases
from worktidy.agents.databases import Row

# A task with no target branch of its own inherits one, in this order.
_INHERITED_TARGETS = (
    ("workflow_id", "workflows", "target_branch"),
    ("initiative_id", "initiatives", "branch_base"),
)
_COLUMNS = (
    *("title", "branch", "branch_name", "target_branch", "worktree_path", "executor_pid"),
    *(link for link, _, _ in _INHERITED_TARGETS),
)


def read_rows(path: Path) -> list[Row]:
    """The tasks, with those of the columns that this database has. Raises DamagedFile."""
    return databases.read(path, _tasks, "orc's database", may_share=True)


def _tasks(connection: sqlite3.Connection) -> list[Row]:
    tasks = databases.rows(connection, "tasks", _COLUMNS, required=("id", "status"))
    if tasks is None:
        raise sqlite3.DatabaseError("it has no table of tasks")
    for link, table, column in _INHERITED_TARGETS:
        rows = databases.rows(connection, table, (), required=("id", column)) or ()
        targets = {row["id"]: row[column] for row in rows if row["id"]}
        for task in tasks:
            inherited = targets.get(task.get(link, ""), "")
            task["target_branch"] = task.get("target_branch", "").strip() or inherited
    return tasks
