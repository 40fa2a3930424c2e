"""Cursor's chats, in the database that holds all of the editor's state."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from worktidy.agents import app_files, databases, paths
from worktidy.agents.sessions import AppSession, RepositoryIndex

if TYPE_CHECKING:
    from sqlite3 import Connection

# The table grows to gigabytes. Its index finds the chats, and a chat that is saved gets a new rowid.
_NEWEST_CHATS = """
    SELECT json_extract(chat, '$.gitWorktree.worktreePath'), substr(json_extract(chat, '$.name'), 1, 1000),
        json_extract(chat, '$.lastUpdatedAt')
    FROM (
        SELECT rowid AS saved, CAST(value AS TEXT) AS chat FROM cursorDiskKV WHERE rowid IN (
            SELECT rowid FROM cursorDiskKV WHERE key > 'composerData:' AND key < 'composerData;'
            ORDER BY rowid DESC LIMIT 300
        )
    )
    WHERE instr(chat, '"worktreePath"') AND json_valid(chat) ORDER BY saved DESC
"""


def chats(repository: RepositoryIndex) -> Iterator[AppSession]:
    files = (folder / "User/globalStorage/state.vscdb" for folder in paths.electron_data("Cursor"))
    for database in filter(os.path.isfile, files):
        for folder, name, updated in databases.read(database, _newest_chats):
            yield AppSession(
                app_files.first_text(folder),
                app_files.first_text(name),
                active_at=app_files.timestamp(updated),
            )


def _newest_chats(connection: "Connection") -> list[Any]:
    has_chats = databases.columns_of(connection, "cursorDiskKV")
    return connection.execute(_NEWEST_CHATS).fetchall() if has_chats else []
