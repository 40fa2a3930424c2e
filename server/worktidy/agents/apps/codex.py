"""Codex: detached worktrees at `<4 hex digits>/<repository>`, and threads in SQLite."""

import contextlib
import os
import re
import tomllib
from collections.abc import Container, Iterator
from pathlib import Path

from worktidy.agents import app_files, paths
from worktidy.agents.app_files import first_text, is_set
from worktidy.agents.conversations import TranscriptFormat
from worktidy.agents.databases import Table
from worktidy.agents.sessions import OPEN, PINNED, AppSession, RepositoryIndex
from worktidy.agents.structured import value_at
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Checkout, Conversation, Json, RepositoryLayout
from worktidy.system.files import folder_users, fs, path_identity

_THREAD_FILE = "codex-thread.json"
_PINNED_SECTION = "01984de2-8f74-7c91-a3b2-5c5e937cf318"
_THREADS = Table(
    "threads", "id cwd", "name title archived is_pinned thread_section_id updated_at", newest_by="updated_at"
)
_ROLLOUTS = _THREADS._replace(optional="title first_user_message rollout_path source updated_at")
_INDEX_BYTES = 2**20
_STATE_BYTES = 64 * 2**20


def _home() -> Path:
    return paths.from_variable("CODEX_HOME", paths.home() / ".codex")


def _setting(*keys: str) -> Path | None:
    with contextlib.suppress(ValueError, RecursionError):
        raw = app_files.read_or_empty(_home() / "config.toml")
        if keys[-1].encode() in raw:  # parsing it for every repository would be slow
            return paths.folder_from_setting(value_at(tomllib.loads(raw.decode("utf-8-sig")), *keys))
    return None


def folders() -> list[Path]:
    """Return the configured folder of worktrees, and the usual one, where older worktrees stay."""
    return [*filter(None, [_setting("desktop", "git-worktree-root")]), _home() / "worktrees"]


def confirms(checkout: Checkout, bucket: str, layout: RepositoryLayout) -> bool:
    is_named = checkout.path.parent.name == bucket and re.fullmatch("[0-9a-f]{4}", bucket)
    return bool(is_named or (checkout.entry and os.path.exists(checkout.entry / _THREAD_FILE)))


def threads(repository: RepositoryIndex) -> Iterator[AppSession]:
    if not repository.layout.checkouts or not os.path.isdir(_home()):
        return
    rows = _owner_threads(repository)
    try:
        for row in _thread_rows(repository, rows):
            rows[row["id"]] = row | {"cwd": rows.get(row["id"], row)["cwd"]}
        pinned = _pinned_threads(repository) if rows else []
    except DamagedFile:
        yield from _as_sessions(repository, rows, [])
        raise
    yield from _as_sessions(repository, rows, pinned)


def _owner_threads(repository: RepositoryIndex) -> dict[str, dict[str, str]]:
    """Return the threads that worktrees were made for. They come first, so that their titles count."""
    files = {each.entry / _THREAD_FILE: each.path for each in repository.layout.checkouts if each.entry}
    owners = ((first_text(repository.read_json(f).get("ownerThreadId")), path) for f, path in files.items())
    return {thread: {"cwd": str(path)} for thread, path in owners if thread}


def _thread_rows(
    repository: RepositoryIndex, owner_threads: Container[str], table: Table = _THREADS
) -> list[dict[str, str]]:
    folder = _setting("sqlite_home") or paths.from_variable("CODEX_SQLITE_HOME", _home())
    names = (re.fullmatch(r"state_([0-9]+)\.sqlite", entry.name) for entry in fs.children(folder))
    database = folder / f"state_{max((int(name[1]) for name in names if name), default=5)}.sqlite"
    [rows] = repository.read_tables(database, table)
    return [row for row in rows if row["id"] in owner_threads or repository.checkout_at(row["cwd"])]


def _pinned_threads(repository: RepositoryIndex) -> list[str]:
    """Return the pinned threads' ids. Their file may be huge, so it is searched and not parsed."""
    file = _home() / ".codex-global-state.json"
    repository.sources.append(file)
    if not os.path.lexists(file):
        return []
    state = b"".join(app_files.read_ends(file, _STATE_BYTES, 0))
    if listed := re.search(rb'"pinned-thread-ids"\s*:\s*\[([^]]*)]', state):
        return re.findall('"([^"]*)"', fs.decode(listed[1]))
    if not state.rstrip().endswith(b"}"):
        raise DamagedFile(file, "it cannot be read to its end")
    return []


def _as_sessions(
    repository: RepositoryIndex, rows: dict[str, dict[str, str]], pinned: list[str]
) -> Iterator[AppSession]:
    if not rows:
        return
    index = app_files.read_ends(_home() / "session_index.jsonl", 0, _INDEX_BYTES)
    names = {
        first_text(line.get("id")): line.get("thread_name")
        for line in app_files.json_lines(index, b"thread_name")
    }
    writers = _pids_by_thread(repository, set(rows))
    for thread, row in rows.items():
        session = AppSession(row["cwd"], first_text(row.get("name"), names.get(thread), row.get("title")))
        if not is_set(row.get("archived")):
            in_section = row.get("thread_section_id") == _PINNED_SECTION
            is_pinned = thread in pinned or is_set(row.get("is_pinned")) or in_section
            active_at = app_files.timestamp(row.get("updated_at"))
            session = session._replace(state=PINNED if is_pinned else None, active_at=active_at)
        yield session
        yield from (session._replace(state=OPEN, pid=pid) for pid in writers.get(thread, ()))


def _pids_by_thread(repository: RepositoryIndex, threads: set[str]) -> dict[str, list[int]]:
    """Return who has each thread's lock file open. Trying the lock could make Codex refuse the thread."""
    folder = path_identity.real(_home() / "thread-writer-locks")
    repository.sources.append(folder)
    locks = [Path(entry.path) for entry in fs.children(folder) if entry.name.removesuffix(".lock") in threads]
    return {lock.stem: pids for lock, pids in folder_users.processes_in(locks).items()}


def conversation(repository: RepositoryIndex) -> Conversation | None:
    """Return the latest conversation in a worktree. Of a compressed transcript, only the prompt is known."""
    [worktree] = (checkout.path for checkout in repository.layout.checkouts)
    rows = _thread_rows(repository, _owner_threads(repository), _ROLLOUTS)
    for row in sorted(rows, key=lambda row: "subagent" in row.get("source", "")):
        file = paths.recorded_path(row.get("rollout_path", ""), _home()) or _home()
        prompt = first_text(row.get("first_user_message"), row.get("title"))
        time = app_files.timestamp(row.get("updated_at")) or fs.modified_at(file) or 0
        if found := _FORMAT.read(file, worktree, row["id"], time, prompt):
            return found
    return None


def _prompt(line: Json) -> str:
    # Its `response_item` lines give AGENTS.md and other additions as the user's too, so only events count.
    return _event_text(line, "user_message", "UserMessage")


def _reply(line: Json) -> str:
    if line.get("type") == "response_item" and value_at(line, "payload", "role") == "assistant":
        return app_files.message_text(value_at(line, "payload", "content"))
    return _event_text(line, "agent_message", "AgentMessage")


def _event_text(line: Json, event_type: str, item_type: str) -> str:
    """Return the text of an event of one type. Since Codex 0.147, an event holds an item instead."""
    if value_at(line, "payload", "item", "type") == item_type:
        return app_files.message_text(value_at(line, "payload", "item", "content"))
    is_wanted = value_at(line, "payload", "type") == event_type
    return first_text(value_at(line, "payload", "message")) if is_wanted else ""


_FORMAT = TranscriptFormat("Codex", ("codex", "resume"), _prompt, _reply)
