"""T3 Code: threads, each of which may have a worktree that it rebuilds from its branch."""

from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import app_files, app_folders
from worktidy.agents.databases import Table
from worktidy.agents.paths import home
from worktidy.agents.sessions import PINNED, RUNNING, AppSession, RepositoryIndex

_TABLES = (
    Table(
        "projection_threads",
        "worktree_path",
        "thread_id project_id title branch archived_at deleted_at pinned_at updated_at",
        where="worktree_path IS NOT NULL",
    ),
    Table("projection_projects", "project_id workspace_root"),
    Table("projection_thread_sessions", "thread_id status", where="status IN ('starting', 'running')"),
)


def _home() -> Path:
    return app_folders.from_variable("T3CODE_HOME", home() / ".t3")


def folders() -> list[Path]:
    return [_home() / "worktrees"]


def threads(repository: RepositoryIndex) -> Iterator[AppSession]:
    database = _home() / "userdata/state.sqlite"
    rows, projects, sessions = repository.read_tables(database, *_TABLES)
    roots = {project["project_id"]: project["workspace_root"] for project in projects}
    running = {session["thread_id"] for session in sessions}
    for row in sorted(rows, key=lambda row: bool(row.get("deleted_at"))):
        is_shown = not (row.get("archived_at") or row.get("deleted_at"))
        state = RUNNING if row.get("thread_id") in running else PINNED if row.get("pinned_at") else None
        yield AppSession(
            row["worktree_path"],
            row.get("title", ""),
            row.get("branch", ""),
            roots.get(row.get("project_id", ""), ""),
            state if is_shown else None,
            active_at=app_files.timestamp(row.get("updated_at")) if is_shown else 0,
            needs_branch=not row.get("deleted_at"),
        )
