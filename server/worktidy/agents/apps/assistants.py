"""The assistants in editors and terminals whose records give titles and times, but keep no worktree."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from worktidy.agents import app_files, paths
from worktidy.agents.apps import App, Session, ends_in_name
from worktidy.agents.databases import Table, is_set, read_tables
from worktidy.agents.structured import first_text, json_object, objects_in, timestamp, value_at
from worktidy.agents.tool import Reading
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Checkout
from worktidy.system.files import fs, moved_folders, path_identity, textfile

_COPILOT_STAMP = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}-[0-9]{2}-[0-9]{2}"
_COPILOT_DATED_FOLDER = rf"(copilot-)?worktree-{_COPILOT_STAMP}"
_COPILOT_BRANCH = r"\b(?:agents|copilot)/(?P<topic>[^/]+)$"  # the user's `git.branchPrefix` may lead
_MOST_COPILOT_SESSIONS = 500
_MOST_GEMINI_CHATS = 5
# The table grows to gigabytes. Its index finds the chats, and a chat that is saved gets a new rowid.
_NEWEST_CURSOR_CHATS = """
    rowid IN (
        SELECT rowid FROM cursorDiskKV WHERE key > 'composerData:' AND key < 'composerData;'
        ORDER BY rowid DESC LIMIT 300
    )
    AND instr(CAST(value AS TEXT), '"worktreePath"') AND json_valid(CAST(value AS TEXT)) ORDER BY rowid DESC
"""


def _read_copilot(reading: Reading) -> None:
    """Claim Copilot's worktrees. VS Code puts them beside the user's own, and its app in `~/.copilot/`."""
    layout = reading.layout
    shared = path_identity.real(f"{layout.root}.worktrees")
    in_home = [path_identity.real(each) for each in _COPILOT.home_folders()]
    checkouts = [c for c in layout.checkouts if c.path.parent == shared or c.path.parent.parent in in_home]
    for checkout in checkouts:
        name, is_apps = checkout.path.name, checkout.path.parent != shared
        # The app names the folder after the branch. Beside the repository, people do so too.
        is_own = any(
            _is_copilots_branch(name, branch) or (is_apps and branch.replace("/", "-") == name)
            for branch in checkout.branch_names
        )
        if is_own or is_apps or re.fullmatch(_COPILOT_DATED_FOLDER, name):
            reading.claim(_COPILOT.unit(name), checkout.path, checkout.branch if is_own else None)
    _COPILOT.claim_loose_branches(reading, f"(copilot[-/]worktree-{_COPILOT_STAMP})")
    if checkouts or any(re.search(_COPILOT_BRANCH, branch) for branch in layout.branches):
        _COPILOT.add_sessions(reading)


def _is_copilots_branch(name: str, branch: str) -> bool:
    generated = re.search(_COPILOT_BRANCH, branch)
    is_topic = generated and name in (generated["topic"], generated[0].replace("/", "-"))
    is_dated = re.fullmatch(_COPILOT_DATED_FOLDER, name) and branch.replace("/", "-").endswith(name)
    return bool(is_topic or is_dated)


def _copilot_folders(root: Path) -> list[Path]:
    shared = Path(f"{root}.worktrees")
    in_home = [path_identity.real(folder) / root.name for folder in paths.existing(*_COPILOT.home_folders())]
    return [shared, *in_home] if paths.has_no_symlink(shared) else in_home


def _copilot_sessions(reading: Reading) -> Iterator[Session]:
    """Read each session's database. An archived session has no worktree, but still needs its branch."""
    names = ("Code", "Code - Insiders")
    user_data = [
        *(folder / "user-data" for folder in moved_folders.places("VSCODE_PORTABLE")),
        *(folder / name for folder in moved_folders.places("VSCODE_APPDATA") for name in names),
        *(folder for name in names for folder in paths.electron_data(name)),
    ]
    keys = ("customTitle", *(f"copilot.worktree.{key}" for key in ("path", "branchName", "repositoryRoot")))
    metadata = Table("session_metadata", "key value", where=f"key IN {keys}")
    for folder in (data / "agentSessionData" for data in user_data):
        reading.sources.append(folder)
        for each in app_files.newest_first(folder, most=_MOST_COPILOT_SESSIONS):
            with contextlib.suppress(DamagedFile):
                values = {row["key"]: row["value"] for row in read_tables(each / "session.db", metadata)[0]}
                title, path, branch, root = (values.get(key, "") for key in keys)
                session = Session(fs.path_of_url(path), title, branch, fs.path_of_url(root))
                yield replace(session, made_worktree=True, made_branch=True, needs_branch=True)


def _cursor_sessions(reading: Reading) -> Iterator[Session]:
    """Yield the newest chats, from the database that holds all of the editor's state."""
    columns = "folder=value.gitWorktree.worktreePath name=value.name updated=value.lastUpdatedAt"
    chats = Table("cursorDiskKV", "key", columns, where=_NEWEST_CURSOR_CHATS)
    for data in paths.electron_data("Cursor"):
        for row in read_tables(data / "User/globalStorage/state.vscdb", chats)[0]:
            yield Session(row["folder"], first_text(row["name"]), active_at=timestamp(row["updated"]))


def _gemini_sessions(reading: Reading) -> Iterator[Session]:
    data = paths.home(moved_by="GEMINI_CLI_HOME") / ".gemini"
    projects = app_files.json_or_empty(data / "projects.json").get("projects")
    for folder, slug in projects.items() if isinstance(projects, dict) else ():
        if reading.checkout_at(folder) and paths.is_path(first_text(slug)) and Path(slug).name == slug:
            files = app_files.newest_first(data / "tmp" / slug / "chats", "session-", ".jsonl")
            yield from (_gemini_chat(folder, file) for file in files[:_MOST_GEMINI_CHATS])


def _gemini_chat(folder: str, file: Path) -> Session:
    parts = app_files.read_ends(file)
    said = (line for line in app_files.json_lines(parts[:1], b'"user"') if line.get("type") == "user")
    prompts = (app_files.typed_prompt(line.get("content")) for line in said)
    lines = app_files.json_lines(parts, b'"summary"', b'"lastUpdated"')[::-1]
    summary, updated = (
        first_text(*(value_at(line, "$set", key) or line.get(key) for line in lines))
        for key in ("summary", "lastUpdated")
    )
    return Session(folder, first_text(summary, *prompts), active_at=timestamp(updated))


def _opencode_sessions(reading: Reading) -> Iterator[Session]:
    name = os.environ.get("OPENCODE_DB", "")  # either a whole path, or a name in the data folder
    usual = paths.data_home() / "opencode" / (name if name and not os.path.isabs(name) else "opencode.db")
    columns = "title parent_id time_archived time_updated"
    sessions = Table("session", "directory", columns, newest_by="time_updated")
    for row in reading.tables(moved_folders.from_variable("OPENCODE_DB", usual), sessions)[0]:
        title = "" if row["parent_id"] or row["title"].startswith("New session - ") else row["title"]
        active_at = 0 if row["time_archived"] else timestamp(row["time_updated"])
        yield Session(row["directory"], title, active_at=active_at)


def _zed_data() -> list[Path]:
    local = paths.home("AppData/Local", moved_by="LOCALAPPDATA")
    return paths.existing(paths.data_home() / "zed", paths.home(paths.MAC_SUPPORT) / "Zed", local / "Zed")


def _zed_settings(root: Path) -> list[Path]:
    return paths.existing(root / ".zed", paths.config_home() / "zed", paths.roaming() / "Zed")


def _zed_folders(root: Path) -> list[Path]:
    """Return the folder of its worktrees. To one outside the repository, Zed adds the repository's name."""
    chosen = (_zed_worktree_directory(folder / "settings.json") for folder in _zed_settings(root))
    usable = (each for each in chosen if paths.is_path(each) and not os.path.isabs(each))  # Zed's own rule
    folder = Path(os.path.normpath(root / next(usable, "../worktrees")))
    return [folder if fs.is_inside(folder, root) else folder / root.name]


def _zed_worktree_directory(file: Path) -> str:
    """Return `git.worktree_directory` from a settings file, which is JSON with comments."""
    if "worktree_directory" in (source := app_files.read_or_empty(file).source):
        with contextlib.suppress(DamagedFile):
            settings = json_object(textfile.Document(file, textfile.without_json_comments(source)))
            return first_text(value_at(settings, "git", "worktree_directory"))
    return ""


def _is_zeds(reading: Reading, checkout: Checkout, name: str) -> bool:
    """Say whether Zed made it: it began detached, and has Zed's form of path or Zed is in use here."""
    first = checkout.visited[0] if checkout.visited else ""
    was_detached = re.fullmatch("[0-9a-f]{40,64}", first) if first else checkout.entry and not checkout.branch
    if checkout.path.name != name:
        return bool(was_detached) and checkout.path.name == reading.root.name
    return bool(was_detached and (_zed_data() or _zed_settings(reading.root)))


def _zed_sessions(reading: Reading) -> Iterator[Session]:
    columns = "title title_override archived updated_at"
    threads = Table("sidebar_threads", "folder_paths", columns, newest_by="updated_at")
    for channel in (each for data in _zed_data() for each in app_files.newest_first(data / "db", "0-")):
        for row in read_tables(channel / "db.sqlite", threads)[0]:
            title = first_text(row["title_override"], row["title"])
            active_at = 0 if is_set(row["archived"]) else timestamp(row["updated_at"])
            yield from (Session(each, title, active_at=active_at) for each in row["folder_paths"].split("\n"))


def _kilo_sessions(reading: Reading) -> Iterator[Session]:
    for folder in (".kilo", ".kilocode"):
        for each in objects_in(reading.json(reading.root / folder / "agent-manager.json").get("worktrees")):
            path, label, branch = (first_text(each.get(key)) for key in ("path", "label", "branch"))
            made = each.get("branchOwned")
            yield Session(path, label, branch, made_branch=made if isinstance(made, bool) else None)


_COPILOT = App(
    "copilot",
    "VS Code",
    makes_branch=_is_copilots_branch,
    home_folders=lambda: [paths.home(".copilot", moved_by="COPILOT_HOME") / "copilot-worktrees"],
    sessions=_copilot_sessions,
    label="Copilot session",
)
TOOLS = (
    replace(_COPILOT.tool(), read=_read_copilot, worktree_folders=_copilot_folders),
    App(
        "cursor",
        "Cursor",
        makes_branch=lambda name, branch: branch.startswith("cursor/") or branch.endswith(f"-{name}"),
        home_folders=lambda: [paths.home(".cursor/worktrees")],
        sessions=_cursor_sessions,
        label="Cursor agent",
    ).tool(),
    App(
        "gemini-cli",
        "Gemini CLI",
        makes_branch=lambda name, branch: branch == f"worktree-{name}",
        inner_folders=(".gemini/worktrees",),
        path_pattern="([^/]+)",
        confirms=lambda reading, tree, name: f"worktree-{name}" in {*reading.layout.branches, *tree.visited},
        sessions=_gemini_sessions,
    ).tool(),
    App(
        "opencode",
        "OpenCode",
        makes_branch=lambda name, branch: branch.startswith("opencode/"),
        home_folders=lambda: [paths.data_home() / "opencode/worktree"],  # the same on every system
        sessions=_opencode_sessions,
    ).tool(),
    App(
        "zed",
        "Zed",
        shared_folders=_zed_folders,
        path_pattern="([^/]+)(?:/[^/]+)?",
        confirms=_is_zeds,
        sessions=_zed_sessions,
        label="Zed thread",
    ).tool(),
    App("windsurf", "Windsurf", ends_in_name, lambda: [paths.home(".windsurf/worktrees")]).tool(),
    App(
        "kilo",
        "Kilo",
        makes_branch=ends_in_name,
        inner_folders=(".kilo/worktrees", ".kilocode/worktrees"),
        path_pattern="([^/]+)",
        sessions=_kilo_sessions,
    ).tool(),
)
