"""The apps that manage other agents' sessions. Their records can keep a worktree in use."""

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import app_files, databases, paths
from worktidy.agents.apps import OPEN, PAUSED, PINNED, RUNNING, App, Session, ends_in_name
from worktidy.agents.databases import Table, is_set
from worktidy.agents.structured import first_text, json_object, list_at, objects_in, timestamp, value_at
from worktidy.agents.tool import AgentTool, Reading
from worktidy.core.errors import DamagedFile
from worktidy.core.model import AgentActivity, Json, Litter
from worktidy.core.reasons import Reason, Why
from worktidy.system import traits
from worktidy.system.files import fs, textfile

_CONDUCTOR_DATABASE = f"{paths.MAC_SUPPORT}/com.conductor.app/conductor.db"

_T3_COLUMNS = "thread_id project_id title archived_at deleted_at updated_at"
_T3_PAYLOAD = (
    "worktree_path=payload_json.worktreePath branch=payload_json.branch pinned_at=payload_json.pinnedAt"
)
_T3_IS_LIVE = "status IN ('preparing', 'starting', 'running', 'waiting')"
_T3_PROJECTS = Table("projection_projects", "project_id workspace_root")
# The tables of threads and of live runs in each database. Newer builds copy the old one once, and leave it.
_T3_DATABASES = {
    "statev2.sqlite": (
        Table("orchestration_v2_projection_threads", "payload_json", f"{_T3_COLUMNS} {_T3_PAYLOAD}"),
        Table("orchestration_v2_projection_runs", "thread_id status", where=_T3_IS_LIVE),
    ),
    "state.sqlite": (
        Table("projection_threads", "worktree_path", f"{_T3_COLUMNS} branch pinned_at"),
        Table("projection_thread_sessions", "thread_id status", where="status IN ('starting', 'running')"),
    ),
}


def _conductor_folders() -> list[Path]:
    database = paths.home(_CONDUCTOR_DATABASE)
    roots = _conductor_roots(database, *map(fs.stamp, databases.with_wal(database)))
    return [root / "workspaces" for root in (*roots, paths.home("conductor"))]


@functools.lru_cache(maxsize=1)
def _conductor_roots(database: Path, *version: fs.Stamp) -> list[Path]:
    """Return the root folder from its settings. `version` only makes the cache forget an old answer."""
    setting = Table("settings", "key value", where="key = 'conductor_root_path'")
    with contextlib.suppress(DamagedFile):  # reading its sessions reports it
        [rows] = databases.read_tables(database, setting)
        return [root for row in rows for root in paths.folder_setting(row["value"])]
    return []


def _conductor_sessions(reading: Reading) -> Iterator[Session]:
    rows, repos, chats = reading.tables(
        paths.home(_CONDUCTOR_DATABASE),
        Table("workspaces", "workspace_path", "id repository_id workspace_name branch state pinned_at"),
        Table("repos", "id root_path"),
        Table("sessions", "workspace_id", "title status"),
    )
    roots = {repo["id"]: repo["root_path"] for repo in repos}
    working = {chat["workspace_id"] for chat in chats if chat["status"] == "working"}
    titles = {chat["workspace_id"]: chat["title"] for chat in reversed(chats) if chat["title"] != "Untitled"}
    # A workspace takes over the folder of an archived one.
    for row in sorted(rows, key=lambda row: row["state"] == "archived"):
        state = RUNNING if row["id"] in working else PINNED if row["pinned_at"] else None
        yield Session(
            row["workspace_path"],
            first_text(row["workspace_name"], titles.get(row["id"])),
            row["branch"],
            roots.get(row["repository_id"], ""),
            None if row["state"] == "archived" else state,
        )


def _claude_squad_sessions(reading: Reading) -> Iterator[Session]:
    """Yield the listed sessions. Each lives on in tmux, or is paused and has only its branch."""
    reading.sources.append(file := paths.home(".claude-squad/state.json"))
    for each in objects_in(list_at(textfile.read_parsed(file, json_object) or {}, "instances", file)):
        yield Session(
            first_text(value_at(each, "worktree", "worktree_path")),
            first_text(each.get("title")),
            first_text(value_at(each, "worktree", "branch_name"), each.get("branch")),
            first_text(value_at(each, "worktree", "repo_path"), each.get("path")),
            {"0": RUNNING, "3": PAUSED}.get(str(each.get("status")), OPEN),
            # It also names worktrees after the user's branches, so only its record can tell.
            made_branch=not value_at(each, "worktree", "is_existing_branch"),
            needs_branch=True,
        )


def _vibe_kanban_data() -> list[Path]:
    return paths.existing(
        paths.data_home() / "vibe-kanban",
        paths.home(paths.MAC_SUPPORT) / "ai.bloop.vibe-kanban",
        paths.roaming() / "bloop/vibe-kanban/data",
    )


def _vibe_kanban_folders() -> Iterator[Path]:
    for data in _vibe_kanban_data():
        chosen = paths.folder_setting(app_files.json_or_empty(data / "config.json").get("workspace_dir"))
        yield from (folder / ".vibe-kanban-workspaces" for folder in chosen)
    yield Path(traits.lasting_temporary_folder(), "vibe-kanban/worktrees")


def _vibe_kanban_sessions(reading: Reading) -> Iterator[Session]:
    """Yield the workspaces. Each is a folder with a worktree for each repository, or is the worktree."""
    for data in _vibe_kanban_data():
        rows, sessions, processes = reading.tables(
            data / "db.v2.sqlite",
            Table("workspaces", "container_ref branch", "id name archived pinned", "container_ref != ''"),
            Table("sessions", "id workspace_id"),
            Table("execution_processes", "session_id completed_at", where="completed_at IS NULL"),
        )
        at_work = {process["session_id"] for process in processes}
        busy = {session["workspace_id"] for session in sessions if session["id"] in at_work}
        for row in rows:
            is_pinned = is_set(row["pinned"]) and not is_set(row["archived"])
            folder = row["container_ref"]
            is_worktree = reading.checkout_at(folder) and os.path.isfile(os.path.join(folder, ".git"))
            yield Session(
                folder if is_worktree else os.path.join(folder, reading.root.name),
                row["name"],
                row["branch"],
                state=RUNNING if row["id"] in busy else PINNED if is_pinned else None,
                made_worktree=True,
                made_branch=True,
                needs_branch=True,
            )


def _t3_code_sessions(reading: Reading) -> Iterator[Session]:
    """Yield the threads of the newer database, and those that only the older one has."""
    copied: set[str] = set()
    for name, tables in _T3_DATABASES.items():
        database = paths.home(".t3", moved_by="T3CODE_HOME") / "userdata" / name
        projects, threads, runs = reading.tables(database, _T3_PROJECTS, *tables)
        roots = {project["project_id"]: project["workspace_root"] for project in projects}
        running = {run["thread_id"] for run in runs}
        for thread in sorted(threads, key=lambda row: bool(row["deleted_at"])):
            is_shown = not (thread["archived_at"] or thread["deleted_at"])
            state = RUNNING if thread["thread_id"] in running else PINNED if thread["pinned_at"] else None
            if thread["worktree_path"] and thread["thread_id"] not in copied:
                yield Session(
                    thread["worktree_path"],
                    thread["title"],
                    thread["branch"],
                    roots.get(thread["project_id"], ""),
                    state if is_shown else None,
                    active_at=timestamp(thread["updated_at"]) if is_shown else 0,
                    needs_branch=not thread["deleted_at"],  # it rebuilds the worktree from its branch
                )
        copied.update(thread["thread_id"] for thread in threads if thread["thread_id"])


def _read_treehouse(reading: Reading) -> None:
    """Mark the worktrees that treehouse has lent out as in use. It owns none, since its pools are to last."""
    pools: dict[Path, list[Path]] = {}
    for checkout in reading.layout.checkouts:  # at <pool>/<slot>/<repository>
        pools.setdefault(checkout.path.parent.parent, []).append(checkout.path)
    for pool, worktrees in pools.items():
        slots = reading.parse(file := pool / "treehouse-state.json", _treehouse_slots) or {}
        for worktree in worktrees:
            slot, pid = slots.get(worktree.parts[-2:], {}), None
            if reading.is_damaged(file):
                why = "treehouse's records cannot be read, so it may be leased"
            elif slot.get("leased"):
                why = "it is leased from treehouse, until `treehouse return` releases it"
            elif isinstance(pid := slot.get("owner_pid"), int) and pid > 0:
                why = "a running program has it from treehouse"
            else:
                continue
            reading.activities.append(AgentActivity(worktree, Reason(Why.LIVE_SESSION, why), pid))


def _treehouse_slots(document: textfile.Document) -> dict[tuple[str, ...], Json]:
    """Return each slot by its path below the pool, which is the same through any link to the pool."""
    slots = objects_in(list_at(json_object(document), "worktrees", document.path))
    return {Path(first_text(slot.get("path"))).parts[-2:]: slot for slot in slots}


TOOLS = (
    App(
        "conductor",
        "Conductor",
        makes_branch=ends_in_name,
        home_folders=_conductor_folders,
        sessions=_conductor_sessions,
        may_keep=True,
        label="Conductor workspace",
    ).tool(),
    App(
        "claude-squad",
        "claude-squad",
        home_folders=lambda: [paths.home(".claude-squad/worktrees")],
        path_pattern="(.+_[0-9a-f]+)",
        sessions=_claude_squad_sessions,
        may_keep=True,
    ).tool(),
    App(
        "vibe-kanban",
        "vibe-kanban",
        makes_branch=ends_in_name,
        home_folders=_vibe_kanban_folders,
        path_pattern="((?:vk-)?[0-9a-f]{4}-[^/]*)(?:/[^/]+)?",
        sessions=_vibe_kanban_sessions,
        may_keep=True,
        label="vibe-kanban workspace",
        litter=Litter(untracked=(".vibe-attachments/*",)),
    ).tool(),
    App(
        "t3-code",
        "T3 Code",
        makes_branch=lambda name, branch: branch.startswith("t3code/"),
        home_folders=lambda: [paths.home(".t3", moved_by="T3CODE_HOME") / "worktrees"],
        sessions=_t3_code_sessions,
        may_keep=True,
        label="T3 Code thread",
    ).tool(),
    AgentTool("treehouse", _read_treehouse),
)
