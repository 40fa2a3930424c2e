"""T3 Code: threads, each of which may have a worktree that it rebuilds from its branch."""

from collections.abc import Container, Iterator, Mapping
from pathlib import Path

from worktidy.agents import app_files, paths
from worktidy.agents.databases import Row, Table
from worktidy.agents.sessions import PINNED, RUNNING, AppSession, RepositoryIndex

_PROJECTS = Table("projection_projects", "project_id workspace_root")
_COMMON = "thread_id project_id title archived_at deleted_at updated_at"
_V2_COLUMNS = {
    "payload_json.worktreePath": "worktree_path",
    "payload_json.branch": "branch",
    "payload_json.pinnedAt": "pinned_at",
}
# The tables of threads and of live runs in each database. Newer builds copy the old one once, and leave it.
_DATABASES = {
    "state.sqlite": (
        Table("projection_threads", "worktree_path", f"{_COMMON} branch pinned_at"),
        Table("projection_thread_sessions", "thread_id status", where="status IN ('starting', 'running')"),
    ),
    "statev2.sqlite": (
        Table("orchestration_v2_projection_threads", "payload_json", " ".join([_COMMON, *_V2_COLUMNS])),
        Table(
            "orchestration_v2_projection_runs",
            "thread_id status",
            where="status IN ('preparing', 'starting', 'running', 'waiting')",
        ),
    ),
}


def _home() -> Path:
    return paths.from_variable("T3CODE_HOME", paths.home() / ".t3")


def folders() -> list[Path]:
    return [_home() / "worktrees"]


def threads(repository: RepositoryIndex) -> Iterator[AppSession]:
    """Yield the threads of the newer database, and those that only the older one has."""
    moved: set[str] = set()
    for name, tables in reversed(_DATABASES.items()):
        projects, rows, runs = repository.read_tables(_home() / "userdata" / name, _PROJECTS, *tables)
        roots = {project["project_id"]: project["workspace_root"] for project in projects}
        running = {run["thread_id"] for run in runs}
        for row in sorted(rows, key=lambda row: bool(row.get("deleted_at"))):
            thread = {_V2_COLUMNS.get(column, column): value for column, value in row.items()}
            if thread["worktree_path"] and thread.get("thread_id") not in moved:
                yield _session(thread, roots, running)
        moved.update(row["thread_id"] for row in rows if "thread_id" in row)


def _session(thread: Row, roots: Mapping[str, str], running: Container[str]) -> AppSession:
    is_shown = not (thread.get("archived_at") or thread.get("deleted_at"))
    state = RUNNING if thread.get("thread_id") in running else PINNED if thread.get("pinned_at") else None
    return AppSession(
        thread["worktree_path"],
        thread.get("title", ""),
        thread.get("branch", ""),
        roots.get(thread.get("project_id", ""), ""),
        state if is_shown else None,
        active_at=app_files.timestamp(thread.get("updated_at")) if is_shown else 0,
        needs_branch=not thread.get("deleted_at"),
    )
