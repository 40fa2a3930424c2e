"""The agent apps that are known by place, one row each. Their modules read their settings and sessions.

What each app's details rest on. "Run" was seen on Linux, "maker" is its source or documentation, and
"reports" are users' reports and programs.

Claude Code     run: folder, branch, lock, session file, a title set by the user. Maker: the other titles.
                Reports: agent-<hex> and its description
Claude Desktop  maker: that its folder and branch prefix are settings. Reports: its files.
                Guess: its folder on Linux
Codex           run: a moved folder, the thread, its title and lock file, the columns for pins.
                Maker: codex-thread.json, session_index.jsonl. Reports: codex/..., pinned-thread-ids
Gemini CLI      run: folder, branch, where its chats lie. Maker: the summary
OpenCode        run: folder, branch, title. Maker: OPENCODE_DB
Copilot         maker: folder, branch, session.db. Reports: the dated names
claude-squad, vibe-kanban, Kilo   maker: folders, branches, records. Reports: Kilo's branchOwned
T3 Code         maker: the table of threads. Reports: folder, branch, pins, running sessions
Zed             maker: folder, setting, the table of threads. Reports: its database's place.
                Guess: <name>/<repo>
Conductor       maker: the folder. Reports: its database. Guess: pinned_at, the branch's name
Cursor          reports: folder and chats. Guess: the branch names
Windsurf        maker: the folder. Guess: the branch's name
"""

from worktidy.agents.apps import (
    claude_squad,
    codex,
    conductor,
    cursor,
    gemini,
    kilo,
    opencode,
    t3_code,
    vibe_kanban,
    zed,
)
from worktidy.agents.apps.place import BY_REPOSITORY, App
from worktidy.agents.paths import home
from worktidy.core.model import Litter


def _ends_in_name(name: str, branch: str) -> bool:
    return name in (branch.rpartition("/")[2], branch.replace("/", "-"))


APPS = (
    App(
        "codex",
        "Codex",
        "([^/]+)/.+",
        lambda name, branch: branch.startswith("codex/"),
        homes=codex.folders,
        confirms=codex.confirms,
        read_sessions=codex.threads,
        may_keep=True,
        noun="thread",
    ),
    App(
        "cursor",
        "Cursor",
        BY_REPOSITORY,
        lambda name, branch: branch.startswith("cursor/") or branch.endswith(f"-{name}"),
        homes=lambda: [home() / ".cursor/worktrees"],
        read_sessions=cursor.chats,
        noun="agent",
    ),
    App(
        "gemini-cli",
        "Gemini CLI",
        "([^/]+)",
        gemini.makes_branch,
        inside=(".gemini/worktrees",),
        confirms=gemini.confirms,
        read_sessions=gemini.chats,
    ),
    App(
        "opencode",
        "OpenCode",
        BY_REPOSITORY,
        lambda name, branch: branch.startswith("opencode/"),
        homes=opencode.folders,
        read_sessions=opencode.sessions,
    ),
    App(
        "conductor",
        "Conductor",
        BY_REPOSITORY,
        _ends_in_name,
        homes=conductor.folders,
        read_sessions=conductor.workspaces,
        may_keep=True,
        noun="workspace",
    ),
    App(
        "claude-squad",
        "claude-squad",
        "(.+_[0-9a-f]+)",
        lambda name, branch: False,  # it also names worktrees after the user's branches: its record says
        homes=claude_squad.folders,
        read_sessions=claude_squad.instances,
        may_keep=True,
    ),
    App(
        "vibe-kanban",
        "vibe-kanban",
        "((?:vk-)?[0-9a-f]{4}-[^/]*)(?:/[^/]+)?",
        _ends_in_name,
        homes=vibe_kanban.folders,
        read_sessions=vibe_kanban.workspaces,
        may_keep=True,
        noun="workspace",
        litter=Litter(untracked=(".vibe-attachments/*",)),
    ),
    App(
        "t3-code",
        "T3 Code",
        BY_REPOSITORY,
        lambda name, branch: branch.startswith("t3code/"),
        homes=t3_code.folders,
        read_sessions=t3_code.threads,
        may_keep=True,
        noun="thread",
    ),
    App(
        "zed",
        "Zed",
        "([^/]+)(?:/[^/]+)?",
        lambda name, branch: False,
        shared=zed.folders,
        confirms=zed.confirms,
        read_sessions=zed.threads,
        noun="thread",
    ),
    App("windsurf", "Windsurf", BY_REPOSITORY, _ends_in_name, homes=lambda: [home() / ".windsurf/worktrees"]),
    App(
        "kilo",
        "Kilo",
        "([^/]+)",
        _ends_in_name,
        inside=(".kilo/worktrees", ".kilocode/worktrees"),
        read_sessions=kilo.worktrees,
    ),
)
