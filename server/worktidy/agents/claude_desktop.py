"""Claude Desktop's list of worktrees, and its sessions. It runs Claude Code, and pools and reuses folders."""

import contextlib
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from worktidy.agents import homes, private
from worktidy.agents.private import text
from worktidy.agents.sessions import OPEN, PAUSED, PINNED, AppSession, Lookup
from worktidy.agents.structured import json_object, lookup
from worktidy.core.model import Json
from worktidy.system import fs, textfile

_HEAD_BYTES = 4096
_PLACE = rb'"(?:cwd|originCwd|worktreePath)"\s*:\s*("(?:[^"\\]|\\.)*+")'


def folders() -> list[Path]:
    """The folder that the user chose for its worktrees. By default they lie in each repository."""
    files = (data / "claude_desktop_config.json" for data in homes.electron_data("Claude"))
    keys = ("preferences", "chillingSlothLocation", "customPath")
    return list(filter(None, (homes.chosen(lookup(private.json_or_nothing(file), *keys)) for file in files)))


def read(repository: Lookup) -> Iterator[AppSession]:
    for data in homes.electron_data("Claude"):
        file = data / "git-worktrees.json"
        repository.sources.append(file)
        listed = private.objects(lookup(textfile.read_parsed(file, json_object), "worktrees"))
        entries = [each for each in listed if _is_here(repository, each.get("path"), each.get("baseRepo"))]
        sessions = _sessions(repository, data, {text(entry.get("leasedBy")) for entry in entries})
        yield from (_of_entry(entry, sessions) for entry in entries)
        yield from (_of_session(repository, each) for each in sessions.values() if _has_worktree(each))


def _is_here(repository: Lookup, *folders: object) -> bool:
    return any(repository.checkout_at(each) or repository.is_root(each) for each in map(text, folders))


def _folder(session: Json) -> str:
    return text(session.get("worktreePath"), session.get("cwd"))


def _has_worktree(session: Json) -> bool:
    return _folder(session) not in ("", session.get("originCwd"))


def _sessions(repository: Lookup, data: Path, leases: Collection[str]) -> dict[str, Json]:
    """By id, newest first. A file may be megabytes long, and its beginning says where it belongs."""
    found = {}
    accounts = fs.children(data / "claude-code-sessions")
    for folder in (Path(each.path) for account in accounts for each in fs.children(account.path)):
        repository.sources.append(folder)
        for file in private.newest_first(folder, "local_", ".json"):
            places = _places(file)
            if file.stem in leases or not places or _is_here(repository, *places):
                repository.sources.append(file)
                found[file.stem] = private.json_or_nothing(file)
    return found


def _places(file: Path) -> list[str]:
    with contextlib.suppress(ValueError):
        return [json.loads(each) for each in re.findall(_PLACE, b"".join(private.ends(file, _HEAD_BYTES, 0)))]
    return []


def _of_entry(entry: Json, sessions: dict[str, Json]) -> AppSession:
    """Pausing gives up the lease, so only archiving shows that a session has ended."""
    path, branch, lease = (text(entry.get(key)) for key in ("path", "branch", "leasedBy"))
    there = [each for each in sessions.values() if _folder(each) == path]
    users = [sessions.get(lease, {})] if lease else there
    users = sorted(users, key=lambda each: each.get("isArchived") is True)
    has_ended = users[0].get("isArchived") is True if users else not entry.get("pooledAt")
    return AppSession(
        path,
        text(*(each.get("title") for each in users)),
        branch,
        text(entry.get("baseRepo")),
        None if has_ended else OPEN if lease else PAUSED,
        made_worktree=True,
        made_branch=branch.endswith(f"/{Path(path).name}") or None,  # the prefix is a setting
    )


def _of_session(repository: Lookup, session: Json) -> AppSession:
    is_open = session.get("isArchived") is not True
    folder, branch = _folder(session), text(session.get("branch"))
    checkout = repository.checkout_at(folder)
    is_reused = checkout and branch and branch not in (*checkout.branch_names, checkout.branch or branch)
    return AppSession(
        "" if is_reused else folder,
        text(session.get("title")),
        branch,
        text(session.get("originCwd")),
        PINNED if is_open and session.get("isStarred") is True else None,
        made_branch=branch.startswith("claude/") or None,
        needs_branch=is_open,
    )
