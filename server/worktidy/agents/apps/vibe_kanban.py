"""vibe-kanban: a workspace is a folder with a worktree for each repository, or once was the worktree."""

import os
from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import app_files, paths
from worktidy.agents.app_files import is_set
from worktidy.agents.databases import Table
from worktidy.agents.sessions import PINNED, RUNNING, AppSession, RepositoryIndex
from worktidy.system import traits

_TABLES = (
    Table("workspaces", "container_ref branch", "id name archived pinned"),
    Table("sessions", "id workspace_id"),
    Table("execution_processes", "session_id completed_at", where="completed_at IS NULL"),
)


def _data() -> list[Path]:
    return paths.existing(
        paths.data_home() / "vibe-kanban",
        paths.mac_support() / "ai.bloop.vibe-kanban",
        paths.roaming() / "bloop/vibe-kanban/data",
    )


def folders() -> list[Path]:
    moved = (
        each for data in _data() for each in app_files.folder_setting(data / "config.json", "workspace_dir")
    )
    return [
        *(each / ".vibe-kanban-workspaces" for each in moved),
        Path(traits.lasting_temporary_folder(), "vibe-kanban/worktrees"),
    ]


def workspaces(repository: RepositoryIndex) -> Iterator[AppSession]:
    for database in (data / "db.v2.sqlite" for data in _data()):
        rows, sessions, processes = repository.read_tables(database, *_TABLES)
        at_work = {process["session_id"] for process in processes}
        busy = {session["workspace_id"] for session in sessions if session["id"] in at_work}
        for row in (row for row in rows if row["container_ref"]):
            is_pinned = is_set(row.get("pinned")) and not is_set(row.get("archived"))
            folder = row["container_ref"]
            is_worktree = repository.checkout_at(folder) and os.path.isfile(os.path.join(folder, ".git"))
            yield AppSession(
                folder if is_worktree else os.path.join(folder, repository.layout.root.name),
                row.get("name", ""),
                row["branch"],
                state=RUNNING if row.get("id") in busy else PINNED if is_pinned else None,
                made_worktree=True,
                made_branch=True,
                needs_branch=True,
            )
