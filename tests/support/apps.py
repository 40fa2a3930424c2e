"""Agent apps' worktrees and records, in the forms that the apps write."""

import contextlib
import json
import re
import sqlite3
from pathlib import Path

from support.repo import days_ago

CODEX_DB = ".codex/state_5.sqlite"
CONDUCTOR_DB = "Library/Application Support/com.conductor.app/conductor.db"
VIBE_DB = ".local/share/vibe-kanban/db.v2.sqlite"
T3_DB = ".t3/userdata/state.sqlite"
SQUAD_STATE = ".claude-squad/state.json"
DESKTOP_LIST = ".config/Claude/git-worktrees.json"

# From the folder that holds the repository and the home folder.
PLACES = {
    "claude-code": ("shop/.claude/worktrees/vat", "worktree-vat"),
    "claude-desktop": ("shop/.claude/worktrees/calm-owl", "claude/calm-owl"),
    "codex": ("home/.codex/worktrees/0a1f/shop", "codex/vat"),
    "cursor": ("home/.cursor/worktrees/shop/abc", "cursor/abc"),
    "copilot": ("shop.worktrees/fix-vat", "agents/fix-vat"),
    "gemini-cli": ("shop/.gemini/worktrees/vat", "worktree-vat"),
    "opencode": ("home/.local/share/opencode/worktree/9f2c/calm-owl", "opencode/calm-owl"),
    "conductor": ("home/conductor/workspaces/shop/lisbon", "dev/lisbon"),
    "claude-squad": ("home/.claude-squad/worktrees/dev/vat_18c2f0", "dev/vat"),
    "vibe-kanban": ("boards/.vibe-kanban-workspaces/1a2b-vat/shop", "vk/1a2b-vat"),
    "t3-code": ("home/.t3/worktrees/shop/t3code-1f9c02ab", "t3code/1f9c02ab"),
    "zed": ("worktrees/shop/calm-owl/shop", None),
    "windsurf": ("home/.windsurf/worktrees/shop/shop-1a2b", "cascade/shop-1a2b"),
    "kilo": ("shop/.kilo/worktrees/fix-vat", "fix-vat"),
}


def merged_worktree(repo, app, at=None):
    place, branch = PLACES[app]
    path, env = at or repo.path.parent / place, days_ago(9)
    if app == "vibe-kanban":
        config = {"workspace_dir": str(repo.path.parent / "boards")}
        write(Path.home() / ".local/share/vibe-kanban/config.json", config)
    if branch:
        return repo.worktree("vat", branch, at=path, merged="squash", env=env)
    repo.git("worktree", "add", "-q", "--detach", path, env=env)
    tree = type(repo)(path)
    repo.land(tree.commit({"vat.txt": "vat\n"}, "Add vat", env))
    return tree


def write(file, *lines):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return file


def connect(file, **tables):
    """A database with a write-ahead log, which holds every row for as long as it stays open."""
    file.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(file, isolation_level=None, timeout=0)
    connection.execute("PRAGMA synchronous = OFF")
    connection.execute("PRAGMA journal_mode = WAL")
    for name, rows in tables.items():
        connection.execute(f"DROP TABLE IF EXISTS {name}")
        connection.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
        marks = ", ".join("?" * len(rows[0]))
        connection.executemany(f"INSERT INTO {name} VALUES ({marks})", [list(row.values()) for row in rows])
    return connection


def database(file, **tables):
    with contextlib.closing(connect(file, **tables)):
        return file


def transcript(folder, *lines, name="5b1e", config=None):
    project = (config or Path.home() / ".claude") / "projects" / re.sub("[^A-Za-z0-9]", "-", str(folder))
    return write(project / f"{name}.jsonl", *lines)


def prompt(folder, content):
    return {"type": "user", "cwd": str(folder), "message": {"role": "user", "content": content}}


def record(app, root, tree, title, state=None):
    """Write a session's record. `state` is running, pinned, paused or archived, where the app has it."""
    home, path, root, branch = Path.home(), str(tree.path), str(root), tree.branch
    running, pinned, archived = (state == each for each in ("running", "pinned", "archived"))
    date = "2026-03-01T09:00:00Z"
    match app:
        case "claude-code":
            return transcript(path, prompt(path, "hello"), {"type": "ai-title", "aiTitle": title})
        case "claude-desktop":
            session = {"cwd": path, "originCwd": root, "branch": branch, "title": title}
            session |= {"isArchived": archived, "isStarred": pinned}
            write(home / ".config/Claude/claude-code-sessions/a/b/local_77.json", session)
            entry = {"path": path, "baseRepo": root, "branch": branch, "leasedBy": None}
            entry |= {"leasedBy": "local_77"} if running else {} if pinned or not state else {"pooledAt": 1}
            return write(home / DESKTOP_LIST, {"worktrees": {"calm-owl": entry}})
        case "codex":
            row = {"id": "t1", "cwd": path, "title": title, "is_pinned": pinned, "archived": archived}
            return database(home / CODEX_DB, threads=[row])
        case "cursor":
            chat = json.dumps({"name": title, "gitWorktree": {"worktreePath": path}})
            rows = [
                {"key": "composerData:1", "value": chat},
                {"key": "composerData:2", "value": '"worktreePath" {'},
            ]
            return database(home / ".config/Cursor/User/globalStorage/state.vscdb", cursorDiskKV=rows)
        case "copilot":
            values = {"path": tree.path.as_uri(), "branchName": branch, "repositoryRoot": Path(root).as_uri()}
            rows = [{"key": f"copilot.worktree.{key}", "value": value} for key, value in values.items()]
            rows.append({"key": "customTitle", "value": title})
            return database(home / ".config/Code/agentSessionData/1/session.db", session_metadata=rows)
        case "gemini-cli":
            write(home / ".gemini/projects.json", {"projects": {path: "vat"}})
            lines = ({"$set": {"summary": summary}} for summary in ("Earlier", title))
            return write(home / ".gemini/tmp/vat/chats/session-1.jsonl", *lines)
        case "opencode":
            rows = [{"directory": path, "title": "Explore", "parent_id": "1"}]
            rows.append({"directory": path, "title": title, "parent_id": None})
            return database(home / ".local/share/opencode/opencode.db", session=rows)
        case "conductor":
            row = {"id": "w", "workspace_path": path, "workspace_name": title, "branch": branch}
            row |= {"state": "archived" if archived else "ready", "pinned_at": date if pinned else None}
            chat = {"workspace_id": "w", "status": "working" if running else "idle"}
            return database(home / CONDUCTOR_DB, workspaces=[row], sessions=[chat])
        case "claude-squad":
            worktree = {"repo_path": root, "worktree_path": path, "is_existing_branch": False}
            instance = {"title": title, "branch": branch, "status": 0 if running else 3, "worktree": worktree}
            return write(home / SQUAD_STATE, {"instances": [instance]})
        case "vibe-kanban":
            row = {"id": b"\xff\0a", "name": title, "branch": branch, "container_ref": str(tree.path.parent)}
            other = row | {"id": b"\xff\0b", "branch": "vk/ffff-other", "container_ref": "/elsewhere"}
            return database(
                home / VIBE_DB,
                workspaces=[each | {"pinned": pinned, "archived": archived} for each in (row, other)],
                sessions=[
                    {"id": b"\0\1", "workspace_id": row["id"]},
                    {"id": b"\0\2", "workspace_id": other["id"]},
                ],
                execution_processes=[
                    {"session_id": b"\0\1", "completed_at": None if running else date},
                    {"session_id": b"\0\2", "completed_at": None},
                ],
            )
        case "t3-code":
            row = {
                "thread_id": "t",
                "project_id": "p",
                "title": title,
                "branch": branch,
                "worktree_path": path,
            }
            row |= {"pinned_at": date if pinned else None, "archived_at": date if archived else None}
            return database(
                home / T3_DB,
                projection_threads=[row],
                projection_projects=[{"project_id": "p", "workspace_root": root}],
                projection_thread_sessions=[{"thread_id": "t", "status": "running" if running else "ready"}],
            )
        case "zed":
            rows = [{"title": title, "folder_paths": f"/elsewhere\n{path}"}]
            return database(home / ".local/share/zed/db/0-stable/db.sqlite", sidebar_threads=rows)
        case "kilo":
            entry = {"path": path, "branch": branch, "label": title}
            return write(Path(root, ".kilo/agent-manager.json"), {"worktrees": {"wt-1": entry}})
    raise ValueError(app)
