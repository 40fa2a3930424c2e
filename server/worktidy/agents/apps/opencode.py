"""OpenCode: worktrees and a database in its data folder, which is the same on every system."""

import os
from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import app_files, paths
from worktidy.agents.databases import Table
from worktidy.agents.sessions import AppSession, RepositoryIndex

_SESSIONS = Table(
    "session", "directory", "title parent_id time_archived time_updated", newest_by="time_updated"
)
_UNTITLED = "New session - "


def folders() -> list[Path]:
    return [paths.data_home() / "opencode/worktree"]


def sessions(repository: RepositoryIndex) -> Iterator[AppSession]:
    name = os.environ.get("OPENCODE_DB", "")  # either a whole path, or a name in the data folder
    usual = paths.data_home() / "opencode" / (name if name and not os.path.isabs(name) else "opencode.db")
    database = paths.from_variable("OPENCODE_DB", usual)
    [rows] = repository.read_tables(database, _SESSIONS)
    for row in rows:
        title = row.get("title", "")
        yield AppSession(
            row["directory"],
            "" if row.get("parent_id") or title.startswith(_UNTITLED) else title,
            active_at=0 if row.get("time_archived") else app_files.timestamp(row.get("time_updated")),
        )
