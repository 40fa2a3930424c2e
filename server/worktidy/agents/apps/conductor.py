"""Conductor: workspaces, and the setting that moves them, in one database."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import app_files, databases, paths
from worktidy.agents.databases import Table
from worktidy.agents.sessions import PINNED, RUNNING, AppSession, RepositoryIndex
from worktidy.core.errors import DamagedFile
from worktidy.system.files import fs

_ROOT = Table("settings", "key value", where="key = 'conductor_root_path'")
_TABLES = (
    Table("workspaces", "workspace_path", "id repository_id workspace_name branch state pinned_at"),
    Table("repos", "id root_path"),
    Table("sessions", "workspace_id", "title status"),
)


def _database() -> Path:
    return paths.mac_support() / "com.conductor.app/conductor.db"


def folders() -> list[Path]:
    database = _database()
    roots = _chosen_roots(database, *map(fs.stamp, databases.with_wal(database)))
    return [root / "workspaces" for root in (*roots, paths.home() / "conductor") if root]


@functools.lru_cache(maxsize=1)
def _chosen_roots(database: Path, *version: fs.Stamp) -> list[Path | None]:
    """Return the root folder from its settings. `version` only makes the cache forget an old answer."""
    with contextlib.suppress(DamagedFile):  # `workspaces` reports it
        return [paths.folder_from_setting(row["value"]) for row in databases.read_tables(database, _ROOT)[0]]
    return []


def workspaces(repository: RepositoryIndex) -> Iterator[AppSession]:
    rows, repos, chats = repository.read_tables(_database(), *_TABLES)
    roots = {repo["id"]: repo["root_path"] for repo in repos}
    working = {chat["workspace_id"] for chat in chats if chat.get("status") == "working"}
    titles = {
        chat["workspace_id"]: chat.get("title") for chat in chats[::-1] if chat.get("title") != "Untitled"
    }
    # A workspace takes over the folder of an archived one.
    for row in sorted(rows, key=lambda row: row.get("state") == "archived"):
        state = RUNNING if row.get("id") in working else PINNED if row.get("pinned_at") else None
        yield AppSession(
            row["workspace_path"],
            app_files.first_text(row.get("workspace_name"), titles.get(row.get("id", ""))),
            row.get("branch", ""),
            roots.get(row.get("repository_id", ""), ""),
            None if row.get("state") == "archived" else state,
        )
