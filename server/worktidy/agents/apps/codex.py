"""Codex: detached worktrees at `<4 hex digits>/<repository>`, and threads in SQLite."""

import contextlib
import os
import re
from collections.abc import Container, Iterator
from dataclasses import replace
from pathlib import Path

from worktidy.agents import app_files, paths
from worktidy.agents.apps import OPEN, PINNED, App, Session
from worktidy.agents.databases import Row, Table, is_set
from worktidy.agents.structured import first_text, timestamp, value_at
from worktidy.agents.tool import Reading
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Checkout, Conversation, Json
from worktidy.system.files import folder_users, fs, moved_folders, path_identity

_THREAD_FILE = "codex-thread.json"
_COLUMNS = "name title archived is_pinned thread_section_id updated_at"
_PINNED_SECTION = "01984de2-8f74-7c91-a3b2-5c5e937cf318"
_INDEX_BYTES = 2**20
_STATE_BYTES = 64 * 2**20


def _home() -> Path:
    return paths.home(".codex", moved_by="CODEX_HOME")


def _folder_setting(*keys: str) -> list[Path]:
    source = app_files.read_or_empty(_home() / "config.toml").source
    with contextlib.suppress(ValueError, RecursionError):
        if keys[-1] in source:  # parsing it for every repository would be slow
            import tomllib

            return paths.folder_setting(value_at(tomllib.loads(source), *keys))
    return []


def _confirms(reading: Reading, checkout: Checkout, bucket: str) -> bool:
    is_named = checkout.path.parent.name == bucket and re.fullmatch("[0-9a-f]{4}", bucket)
    return bool(is_named or (checkout.entry and os.path.exists(checkout.entry / _THREAD_FILE)))


def _sessions(reading: Reading) -> Iterator[Session]:
    if not reading.layout.checkouts or not os.path.isdir(_home()):
        return
    rows = _owner_threads(reading)
    try:
        for row in _thread_rows(reading, rows, _COLUMNS):
            rows[row["id"]] = row | {"cwd": rows.get(row["id"], row)["cwd"]}
        pinned = _pinned_threads(reading) if rows else []
    except DamagedFile:
        yield from _as_sessions(reading, rows, [])  # an open thread is in use all the same
        raise
    yield from _as_sessions(reading, rows, pinned)


def _owner_threads(reading: Reading) -> dict[str, Row]:
    """Return the threads that worktrees were made for. They come first, so that their titles count."""
    files = {each.entry / _THREAD_FILE: each.path for each in reading.layout.checkouts if each.entry}
    owners = ((first_text(reading.json(file).get("ownerThreadId")), path) for file, path in files.items())
    blank = dict.fromkeys(_COLUMNS.split(), "")
    return {thread: blank | {"cwd": str(path)} for thread, path in owners if thread}


def _thread_rows(reading: Reading, owner_threads: Container[str], columns: str) -> list[Row]:
    """Return the threads of this repository's worktrees, the newest first."""
    [folder] = _folder_setting("sqlite_home") or [moved_folders.from_variable("CODEX_SQLITE_HOME", _home())]
    names = (re.fullmatch(r"state_([0-9]+)\.sqlite", entry.name) for entry in fs.children(folder))
    database = folder / f"state_{max((int(name[1]) for name in names if name), default=5)}.sqlite"
    [rows] = reading.tables(database, Table("threads", "id cwd", columns, newest_by="updated_at"))
    return [row for row in rows if row["id"] in owner_threads or reading.checkout_at(row["cwd"])]


def _pinned_threads(reading: Reading) -> list[str]:
    """Return the pinned threads' ids. Their file may be huge, so it is searched and not parsed."""
    reading.sources.append(file := _home() / ".codex-global-state.json")
    state = app_files.read_ends(file, _STATE_BYTES, 0)[0]
    if listed := re.search(rb'"pinned-thread-ids"\s*:\s*\[([^]]*)]', state):
        return re.findall('"([^"]*)"', fs.decode(listed[1]))
    if os.path.lexists(file) and not state.rstrip().endswith(b"}"):
        raise DamagedFile(file, "it cannot be read to its end")
    return []


def _as_sessions(reading: Reading, rows: dict[str, Row], pinned: list[str]) -> Iterator[Session]:
    if not rows:
        return
    ends = app_files.read_ends(_home() / "session_index.jsonl", 0, _INDEX_BYTES)
    index = app_files.json_lines(ends, b"thread_name")
    names = {first_text(line.get("id")): line.get("thread_name") for line in index}
    writers = _pids_by_thread(reading, rows)
    for thread, row in rows.items():
        session = Session(row["cwd"], first_text(row["name"], names.get(thread), row["title"]))
        if not is_set(row["archived"]):
            in_section = row["thread_section_id"] == _PINNED_SECTION
            state = PINNED if thread in pinned or is_set(row["is_pinned"]) or in_section else None
            session = replace(session, state=state, active_at=timestamp(row["updated_at"]))
        yield session
        yield from (replace(session, state=OPEN, pid=pid) for pid in writers.get(thread, ()))


def _pids_by_thread(reading: Reading, threads: Container[str]) -> dict[str, list[int]]:
    """Return who has each thread's lock file open. Trying the lock could make Codex refuse the thread."""
    reading.sources.append(folder := path_identity.real(_home() / "thread-writer-locks"))
    locks = [Path(entry.path) for entry in fs.children(folder) if entry.name.removesuffix(".lock") in threads]
    return {lock.stem: pids for lock, pids in folder_users.processes_in(locks).items()}


def _conversations(reading: Reading, worktree: Path) -> Iterator[Conversation]:
    """Yield the conversations in a worktree. Of a compressed transcript, only the prompt is known."""
    transcript = app_files.TranscriptFormat("Codex", ("codex", "resume"), _prompt, _reply)
    columns = "title first_user_message rollout_path source updated_at"
    rows = _thread_rows(reading, _owner_threads(reading), columns)
    for row in sorted(rows, key=lambda row: "subagent" in row["source"]):
        file = paths.recorded_path(row["rollout_path"], _home()) or _home()
        prompt = first_text(row["first_user_message"], row["title"])
        yield from transcript.read(file, worktree, row["id"], timestamp(row["updated_at"]), prompt)


def _prompt(line: Json) -> str:
    # Its `response_item` lines give AGENTS.md and other additions as the user's too, so only events count.
    return _event_text(line.get("payload"), "user_message", "UserMessage")


def _reply(line: Json) -> str:
    if line.get("type") == "response_item" and value_at(line, "payload", "role") == "assistant":
        return "\n".join(app_files.message_parts(value_at(line, "payload", "content")))
    return _event_text(line.get("payload"), "agent_message", "AgentMessage")


def _event_text(event: object, event_type: str, item_type: str) -> str:
    """Return the text of an event of one type. Since Codex 0.147, an event holds an item instead."""
    if value_at(event, "item", "type") == item_type:
        return "\n".join(app_files.message_parts(value_at(event, "item", "content")))
    return first_text(value_at(event, "message")) if value_at(event, "type") == event_type else ""


_APP = App(
    "codex",
    "Codex",
    makes_branch=lambda name, branch: branch.startswith("codex/"),
    # Older worktrees stay in the usual folder when the setting changes.
    home_folders=lambda: [*_folder_setting("desktop", "git-worktree-root"), _home() / "worktrees"],
    path_pattern="([^/]+)/.+",
    confirms=_confirms,
    sessions=_sessions,
    may_keep=True,
    label="Codex thread",
)
TOOL = replace(_APP.tool(), conversations=_conversations)
