"""Claude Desktop's list of worktrees, and its sessions. It runs Claude Code, and pools and reuses folders."""

import contextlib
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from worktidy.agents import app_files, paths
from worktidy.agents.apps import OPEN, PAUSED, PINNED, Session
from worktidy.agents.structured import first_text, json_object, objects_in, value_at
from worktidy.agents.tool import Reading
from worktidy.core.model import Json
from worktidy.system.files import fs, textfile

_HEAD_BYTES = 4096
_FOLDER_FIELD = rb'"(?:cwd|originCwd|worktreePath)"\s*:\s*("(?:[^"\\]|\\.)*+")'


def folders() -> Iterator[Path]:
    """Yield the folder that the user chose for its worktrees. By default they lie in each repository."""
    for data in paths.electron_data("Claude"):
        preferences = app_files.json_or_empty(data / "claude_desktop_config.json").get("preferences")
        yield from paths.folder_setting(value_at(preferences, "chillingSlothLocation", "customPath"))


def sessions(reading: Reading) -> Iterator[Session]:
    for data in paths.electron_data("Claude"):
        reading.sources.append(file := data / "git-worktrees.json")
        listed = objects_in(value_at(textfile.read_parsed(file, json_object), "worktrees"))
        entries = [each for each in listed if _is_here(reading, each.get("path"), each.get("baseRepo"))]
        records = _session_records(reading, data, {first_text(entry.get("leasedBy")) for entry in entries})
        yield from (_from_worktree_entry(entry, records) for entry in entries)
        in_worktrees = (each for each in records.values() if _folder(each) not in ("", each.get("originCwd")))
        yield from (_from_session_record(reading, record) for record in in_worktrees)


def _is_here(reading: Reading, *folders: object) -> bool:
    return any(reading.checkout_at(each) or reading.is_root(each) for each in map(first_text, folders))


def _folder(record: Json) -> str:
    return first_text(record.get("worktreePath"), record.get("cwd"))


def _session_records(reading: Reading, data: Path, leases: Collection[str]) -> dict[str, Json]:
    """Return this repository's sessions, and those that lease its worktrees, by id and newest first."""
    found = {}
    accounts = fs.children(data / "claude-code-sessions")
    for folder in (Path(each.path) for account in accounts for each in fs.children(account.path)):
        reading.sources.append(folder)
        for file in app_files.newest_first(folder, "local_", ".json"):
            places = _recorded_folders(file)
            if file.stem in leases or not places or _is_here(reading, *places):
                found[file.stem] = reading.json(file)
    return found


def _recorded_folders(file: Path) -> list[str]:
    """Return the folders that a session's file names at its start. The file may be megabytes long."""
    with contextlib.suppress(ValueError):
        return list(map(json.loads, re.findall(_FOLDER_FIELD, app_files.read_ends(file, _HEAD_BYTES, 0)[0])))
    return []


def _from_worktree_entry(entry: Json, records: dict[str, Json]) -> Session:
    """Describe one listed worktree. Pausing gives up its lease, so only archiving ends its session."""
    path, branch, lease = (first_text(entry.get(key)) for key in ("path", "branch", "leasedBy"))
    there = [each for each in records.values() if _folder(each) == path]
    there.sort(key=lambda each: each.get("isArchived") is True)
    users = [records.get(lease, {})] if lease else there
    has_ended = users[0].get("isArchived") is True if users else not entry.get("pooledAt")
    return Session(
        path,
        first_text(*(each.get("title") for each in users)),
        branch,
        first_text(entry.get("baseRepo")),
        None if has_ended else OPEN if lease else PAUSED,
        made_worktree=True,
        made_branch=branch.endswith(f"/{Path(path).name}") or None,  # the prefix is a setting
    )


def _from_session_record(reading: Reading, record: Json) -> Session:
    is_open = record.get("isArchived") is not True
    folder, branch = _folder(record), first_text(record.get("branch"))
    checkout = reading.checkout_at(folder)
    is_reused = checkout and checkout.branch and branch and branch not in checkout.branch_names
    return Session(
        "" if is_reused else folder,
        first_text(record.get("title")),
        branch,
        first_text(record.get("originCwd")),
        PINNED if is_open and record.get("isStarred") is True else None,
        made_branch=branch.startswith("claude/") or None,
        needs_branch=is_open,
    )
