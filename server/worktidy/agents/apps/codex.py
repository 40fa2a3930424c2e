"""Codex: detached worktrees at `<4 hex digits>/<repository>`, and threads in SQLite."""

import contextlib
import os
import re
from collections.abc import Container, Iterator
from pathlib import Path

from worktidy.agents import homes, private
from worktidy.agents.paths import home
from worktidy.agents.private import Table, is_set, text
from worktidy.agents.sessions import OPEN, PINNED, AppSession, Lookup
from worktidy.agents.structured import lookup
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Checkout, Layout
from worktidy.system import fs, occupants, spelling, textfile

_MARK = "codex-thread.json"
_PINNED_SECTION = "01984de2-8f74-7c91-a3b2-5c5e937cf318"
_THREADS = Table("threads", "id cwd", "name title archived is_pinned thread_section_id updated_at")
_INDEX_BYTES = 2**20
_STATE_BYTES = 64 * 2**20


def _home() -> Path:
    return homes.moved_by("CODEX_HOME", home() / ".codex")


def _setting(*keys: str) -> Path | None:
    with contextlib.suppress(DamagedFile, ValueError, RecursionError):
        raw = textfile.read_bytes(_home() / "config.toml") or b""
        if keys[-1].encode() in raw:
            import tomllib

            return homes.chosen(lookup(tomllib.loads(raw.decode("utf-8-sig")), *keys))
    return None


def folders() -> list[Path]:
    """Older worktrees stay in the usual one."""
    return [*filter(None, [_setting("desktop", "git-worktree-root")]), _home() / "worktrees"]


def confirms(checkout: Checkout, bucket: str, layout: Layout) -> bool:
    is_named = checkout.path.parent.name == bucket and re.fullmatch("[0-9a-f]{4}", bucket)
    return bool(is_named or (checkout.entry and os.path.exists(checkout.entry / _MARK)))


def threads(repository: Lookup) -> Iterator[AppSession]:
    if not repository.layout.checkouts or not os.path.isdir(_home()):
        return
    rows = _marked(repository)
    try:
        for row in _stored(repository, rows):
            rows[row["id"]] = row | {"cwd": rows.get(row["id"], row)["cwd"]}
        pinned = _pinned(repository) if rows else []
    except DamagedFile:
        yield from _described(repository, rows, [])
        raise
    yield from _described(repository, rows, pinned)


def _marked(repository: Lookup) -> dict[str, dict[str, str]]:
    """The threads that worktrees were made for. They come first, so their titles count."""
    marks = {each.entry / _MARK: each.path for each in repository.layout.checkouts if each.entry}
    repository.sources += marks
    owners = (
        (text(private.json_or_nothing(mark).get("ownerThreadId")), path) for mark, path in marks.items()
    )
    return {thread: {"cwd": str(path)} for thread, path in owners if thread}


def _stored(repository: Lookup, marked: Container[str]) -> list[dict[str, str]]:
    folder = _setting("sqlite_home") or homes.moved_by("CODEX_SQLITE_HOME", _home())
    names = (re.fullmatch(r"state_([0-9]+)\.sqlite", entry.name) for entry in fs.children(folder))
    database = folder / f"state_{max((int(name[1]) for name in names if name), default=5)}.sqlite"
    repository.sources += private.with_log(database)
    [rows] = private.tables(database, _THREADS)
    rows = [row for row in rows if row["id"] in marked or repository.checkout_at(row["cwd"])]
    return sorted(rows, key=lambda row: -private.moment(row.get("updated_at")))


def _pinned(repository: Lookup) -> list[str]:
    """The file holds all of the app's state and may be huge, so it is searched and not parsed."""
    file = _home() / ".codex-global-state.json"
    repository.sources.append(file)
    if not os.path.lexists(file):
        return []
    state = b"".join(private.ends(file, _STATE_BYTES, 0))
    if listed := re.search(rb'"pinned-thread-ids"\s*:\s*\[([^]]*)]', state):
        return re.findall('"([^"]*)"', fs.decode(listed[1]))
    if not state.rstrip().endswith(b"}"):
        raise DamagedFile(file, "it cannot be read to its end")
    return []


def _described(
    repository: Lookup, rows: dict[str, dict[str, str]], pinned: list[str]
) -> Iterator[AppSession]:
    if not rows:
        return
    index = private.ends(_home() / "session_index.jsonl", 0, _INDEX_BYTES)
    names = {
        text(line.get("id")): line.get("thread_name") for line in private.json_lines(index, b"thread_name")
    }
    writers = _writers(repository, set(rows))
    for thread, row in rows.items():
        session = AppSession(row["cwd"], text(row.get("name"), names.get(thread), row.get("title")))
        if not is_set(row.get("archived")):
            in_section = row.get("thread_section_id") == _PINNED_SECTION
            is_pinned = thread in pinned or is_set(row.get("is_pinned")) or in_section
            active_at = private.moment(row.get("updated_at"))
            session = session._replace(state=PINNED if is_pinned else None, active_at=active_at)
        yield session
        yield from (session._replace(state=OPEN, pid=pid) for pid in writers.get(thread, ()))


def _writers(repository: Lookup, threads: set[str]) -> dict[str, list[int]]:
    """Who has each thread's lock file open. Trying the lock could make Codex refuse the thread."""
    folder = spelling.real(_home() / "thread-writer-locks")
    repository.sources.append(folder)
    locks = [Path(entry.path) for entry in fs.children(folder) if entry.name.removesuffix(".lock") in threads]
    return {lock.stem: pids for lock, pids in occupants.inside(locks).items()}
