"""Zed: detached worktrees in a folder beside the repository, where people put their own too."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import app_files, databases, paths
from worktidy.agents.app_files import is_set
from worktidy.agents.databases import Table
from worktidy.agents.sessions import AppSession, RepositoryIndex
from worktidy.agents.structured import json_object, value_at
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Checkout, RepositoryLayout
from worktidy.system.files import fs, textfile

_THREADS = Table(
    "sidebar_threads", "folder_paths", "title title_override archived updated_at", newest_by="updated_at"
)


def _data() -> list[Path]:
    local = paths.from_variable("LOCALAPPDATA", paths.home() / "AppData/Local")
    return paths.existing(paths.data_home() / "zed", paths.mac_support() / "Zed", local / "Zed")


def _user_settings() -> list[Path]:
    return paths.existing(paths.config_home() / "zed", paths.roaming() / "Zed")


def folders(root: Path) -> list[Path]:
    """Return the folder of its worktrees. To one outside the repository, Zed adds the repository's name."""
    settings = (_setting(folder / "settings.json") for folder in (root / ".zed", *_user_settings()))
    folder = Path(os.path.normpath(root / next(filter(None, settings), "../worktrees")))
    return [folder if fs.is_inside(folder, root) else folder / root.name]


def _setting(file: Path) -> str | None:
    """Return `git.worktree_directory` from a settings file, which is JSON with comments."""
    if b"worktree_directory" not in (raw := app_files.read_or_empty(file)):
        return None
    with contextlib.suppress(DamagedFile):
        source = textfile.without_json_comments(textfile.decode(raw, file).source)
        settings = json_object(textfile.Document(file, source))
        value = app_files.first_text(value_at(settings, "git", "worktree_directory"))
        return (
            value if paths.is_path(value) and not os.path.isabs(value) else None
        )  # Zed refuses an absolute one
    return None


def confirms(checkout: Checkout, name: str, layout: RepositoryLayout) -> bool:
    """Say whether Zed made it: it began detached, and has Zed's form of path or Zed is in use here."""
    first = checkout.visited[0] if checkout.visited else ""
    was_detached = re.fullmatch("[0-9a-f]{40,64}", first) if first else checkout.entry and not checkout.branch
    if checkout.path.name != name:
        return bool(was_detached) and checkout.path.name == layout.root.name
    return bool(was_detached and (_data() or _user_settings() or os.path.isdir(layout.root / ".zed")))


def threads(repository: RepositoryIndex) -> Iterator[AppSession]:
    channels = (channel for data in _data() for channel in app_files.newest_first(data / "db", "0-"))
    for database in (channel / "db.sqlite" for channel in channels):
        [rows] = databases.read_tables(database, _THREADS)
        for row in rows:
            title = app_files.first_text(row.get("title_override"), row.get("title"))
            active_at = 0 if is_set(row.get("archived")) else app_files.timestamp(row.get("updated_at"))
            yield from (
                AppSession(each, title, active_at=active_at) for each in row["folder_paths"].split("\n")
            )
