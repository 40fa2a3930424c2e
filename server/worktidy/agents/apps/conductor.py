"""Conductor: workspaces, and the setting that moves them, in one database."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import homes, private
from worktidy.agents.paths import home
from worktidy.agents.private import Table
from worktidy.agents.sessions import PINNED, RUNNING, AppSession, Lookup
from worktidy.core.errors import DamagedFile
from worktidy.system import fs

_ROOT = Table("settings", "key value", where="key = 'conductor_root_path'")
_TABLES = (
    Table("workspaces", "workspace_path", "id repository_id workspace_name branch state pinned_at"),
    Table("repos", "id root_path"),
    Table("sessions", "workspace_id", "title status"),
)


def _database() -> Path:
    return homes.mac_support() / "com.conductor.app/conductor.db"


def folders() -> list[Path]:
    database = _database()
    roots = _chosen_roots(database, *map(fs.stamp, private.with_log(database)))
    return [root / "workspaces" for root in (*roots, home() / "conductor") if root]


@functools.lru_cache(maxsize=1)
def _chosen_roots(database: Path, *version: fs.Stamp) -> list[Path | None]:
    with contextlib.suppress(DamagedFile):  # `workspaces` reports it
        return [homes.chosen(row["value"]) for row in private.tables(database, _ROOT)[0]]
    return []


def workspaces(repository: Lookup) -> Iterator[AppSession]:
    repository.sources += private.with_log(_database())
    rows, repos, chats = private.tables(_database(), *_TABLES)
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
            private.text(row.get("workspace_name"), titles.get(row.get("id", ""))),
            row.get("branch", ""),
            roots.get(row.get("repository_id", ""), ""),
            None if row.get("state") == "archived" else state,
        )
