"""Cursor's chats, in the database that holds all of the editor's state."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from worktidy.agents import homes, private
from worktidy.agents.sessions import AppSession, Lookup

if TYPE_CHECKING:
    import sqlite3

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


def chats(repository: Lookup) -> Iterator[AppSession]:
    files = (folder / "User/globalStorage/state.vscdb" for folder in homes.electron_data("Cursor"))
    for database in filter(os.path.isfile, files):
        from worktidy.agents import databases

        for folder, name, updated in databases.read(database, _newest_chats, "the database"):
            yield AppSession(private.text(folder), private.text(name), active_at=private.moment(updated))


def _newest_chats(connection: "sqlite3.Connection") -> list[Any]:
    from worktidy.agents import databases

    has_chats = databases.columns_of(connection, "cursorDiskKV")
    return connection.execute(_NEWEST_CHATS).fetchall() if has_chats else []
