"""Claude Desktop's list of worktrees, and its sessions. It runs Claude Code, and pools and reuses folders."""

import contextlib
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from worktidy.agents import app_files, paths
from worktidy.agents.app_files import first_text
from worktidy.agents.sessions import OPEN, PAUSED, PINNED, AppSession, RepositoryIndex
from worktidy.core.model import Json
from worktidy.system.files import fs

_HEAD_BYTES = 4096
_FOLDER_FIELD = rb'"(?:cwd|originCwd|worktreePath)"\s*:\s*("(?:[^"\\]|\\.)*+")'


def folders() -> list[Path]:
    """Return the folder that the user chose for its worktrees. By default they lie in each repository."""
    files = (data / "claude_desktop_config.json" for data in paths.electron_data("Claude"))
    keys = ("preferences", "chillingSlothLocation", "customPath")
    return [folder for file in files for folder in app_files.folder_setting(file, *keys)]


def read(repository: RepositoryIndex) -> Iterator[AppSession]:
    for data in paths.electron_data("Claude"):
        listed = app_files.objects_in(repository.require_json(data / "git-worktrees.json").get("worktrees"))
        entries = [each for each in listed if _is_here(repository, each.get("path"), each.get("baseRepo"))]
        sessions = _sessions(repository, data, {first_text(entry.get("leasedBy")) for entry in entries})
        yield from (_from_worktree_entry(entry, sessions) for entry in entries)
        yield from (_from_session_file(repository, each) for each in sessions.values() if _has_worktree(each))


def _is_here(repository: RepositoryIndex, *folders: object) -> bool:
    return any(repository.checkout_at(each) or repository.is_root(each) for each in map(first_text, folders))


def _folder(session: Json) -> str:
    return first_text(session.get("worktreePath"), session.get("cwd"))


def _has_worktree(session: Json) -> bool:
    return _folder(session) not in ("", session.get("originCwd"))


def _sessions(repository: RepositoryIndex, data: Path, leases: Collection[str]) -> dict[str, Json]:
    """Return this repository's sessions, and those that lease its worktrees, by id and newest first."""
    found = {}
    accounts = fs.children(data / "claude-code-sessions")
    for folder in (Path(each.path) for account in accounts for each in fs.children(account.path)):
        repository.sources.append(folder)
        for file in app_files.newest_first(folder, "local_", ".json"):
            places = _recorded_folders(file)
            if file.stem in leases or not places or _is_here(repository, *places):
                found[file.stem] = repository.read_json(file)
    return found


def _recorded_folders(file: Path) -> list[str]:
    """Return the folders that a session's file names at its start. The file may be megabytes long."""
    with contextlib.suppress(ValueError):
        return [
            json.loads(each)
            for each in re.findall(_FOLDER_FIELD, b"".join(app_files.read_ends(file, _HEAD_BYTES, 0)))
        ]
    return []


def _from_worktree_entry(entry: Json, sessions: dict[str, Json]) -> AppSession:
    """Describe one listed worktree. Pausing gives up its lease, so only archiving ends its session."""
    path, branch, lease = (first_text(entry.get(key)) for key in ("path", "branch", "leasedBy"))
    there = [each for each in sessions.values() if _folder(each) == path]
    users = [sessions.get(lease, {})] if lease else there
    users = sorted(users, key=lambda each: each.get("isArchived") is True)
    has_ended = users[0].get("isArchived") is True if users else not entry.get("pooledAt")
    return AppSession(
        path,
        first_text(*(each.get("title") for each in users)),
        branch,
        first_text(entry.get("baseRepo")),
        None if has_ended else OPEN if lease else PAUSED,
        made_worktree=True,
        made_branch=branch.endswith(f"/{Path(path).name}") or None,  # the prefix is a setting
    )


def _from_session_file(repository: RepositoryIndex, session: Json) -> AppSession:
    is_open = session.get("isArchived") is not True
    folder, branch = _folder(session), first_text(session.get("branch"))
    checkout = repository.checkout_at(folder)
    is_reused = checkout and branch and branch not in (*checkout.branch_names, checkout.branch or branch)
    return AppSession(
        "" if is_reused else folder,
        first_text(session.get("title")),
        branch,
        first_text(session.get("originCwd")),
        PINNED if is_open and session.get("isStarred") is True else None,
        made_branch=branch.startswith("claude/") or None,
        needs_branch=is_open,
    )
