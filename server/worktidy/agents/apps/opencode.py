"""OpenCode: worktrees and a database in its data folder, which is the same on every system."""

import os
from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import homes, private
from worktidy.agents.private import Table
from worktidy.agents.sessions import AppSession, Lookup

_SESSIONS = Table("session", "directory", "title parent_id time_archived time_updated")
_UNTITLED = "New session - "


def folders() -> list[Path]:
    return [homes.data_home() / "opencode/worktree"]


def sessions(repository: Lookup) -> Iterator[AppSession]:
    database = homes.data_home() / "opencode" / (os.environ.get("OPENCODE_DB") or "opencode.db")
    repository.sources += private.with_log(database)
    [rows] = private.tables(database, _SESSIONS)
    for row in sorted(rows, key=lambda row: -private.moment(row.get("time_updated"))):
        title = row.get("title", "")
        yield AppSession(
            row["directory"],
            "" if row.get("parent_id") or title.startswith(_UNTITLED) else title,
            active_at=0 if row.get("time_archived") else private.moment(row.get("time_updated")),
        )
