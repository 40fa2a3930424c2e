"""The three small lists that worktidy keeps in the user's state folder.

Each file is {"version": 1, KEY: [...]}. A newer version is left alone, and a damaged file is begun anew.

- `repositories.json` lists the roots of the repositories in which worktidy has been used.
- `sweeps.json` lists the last cleanups of many repositories, newest first, so that one undo finds all their
  operations. Each is {ROOT: "7-3e9439ae"}.
- `unattended.json` has each repository's last cleanup that nobody watched, so that `status` can tell of it.
  Each is {"repository": ROOT, "operation": "7-3e9439ae", "time", "freed", "failed"}.
"""

import contextlib
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from worktidy.core import wording
from worktidy.core.errors import DamagedFile, NewerFormat, WorktidyError
from worktidy.core.hints import Note
from worktidy.core.results import Outcome, UnattendedCleanup
from worktidy.system.files import fs, own_folders
from worktidy.trash.store.trash_folder import Store

# Follows the name of an operation that has not ended. It may have been killed before it wrote its journal.
BEGUN = "-begun"
_VERSION = 1
_BATCHES_KEPT = 20
_SECONDS_REMEMBERED = 7 * 86400


def known_repositories() -> list[Path]:
    with contextlib.suppress(NewerFormat):
        return [Path(root) for root in _read_or_empty("repositories") if isinstance(root, str)]
    return []


def remember_repository(root: Path) -> None:
    """Add a repository if it is new. One that is lost in a race is added at its next use."""
    with contextlib.suppress(OSError, NewerFormat):
        known = [each for each in _read_or_empty("repositories") if isinstance(each, str)]
        if str(root) not in known:
            # A repository whose parent is missing too may be on a disk that is not mounted.
            kept = [each for each in known if os.path.exists(each) or not Path(each).parent.exists()]
            _write("repositories", [*kept[-999:], str(root)])


def logged_batches() -> list[dict[Path, str]]:
    """Return the last batches, newest first, each with the name of its operation by repository."""
    stored = _read("sweeps")
    if not all(isinstance(each, dict) and all(isinstance(v, str) for v in each.values()) for each in stored):
        raise DamagedFile(_path("sweeps"), "it is no list of cleanups")
    return [{Path(root): name for root, name in each.items()} for each in stored]


class BatchUndoLog:
    """The log of one batch. Each operation is recorded before it changes anything, in case it is killed."""

    def __init__(self) -> None:
        self._operations: dict[str, str] = {}
        self._stored: dict[str, str] = {}

    def begin(self, root: Path, operation_name: str) -> None:
        """Record an operation that is about to write its journal."""
        self._operations[str(root)] = operation_name + BEGUN
        with contextlib.suppress(WorktidyError, OSError):  # `end` tries again, and reports a failure
            self._store()

    def end(self, root: Path, *, took_something: bool) -> tuple[Note, ...]:
        """Confirm the operation, or drop it if it took nothing. Return notes for the user."""
        name = self._operations.pop(str(root)).removesuffix(BEGUN)
        if took_something:
            self._operations[str(root)] = name
            remember_repository(root)
        try:
            self._store()
        except (WorktidyError, OSError) as error:
            if took_something:
                return (Note(f"only an undo in this repository restores it, since {wording.cause(error)}"),)
        return ()

    def _store(self) -> None:
        """Store this batch as the newest, in place of what was stored of it. An empty one is not kept."""

        def with_this_first(before: list[Any]) -> list[Any]:
            others = (each for each in before if isinstance(each, dict) and each != self._stored)
            return [each for each in (self._operations, *others) if each][:_BATCHES_KEPT]

        _update("sweeps", with_this_first, durable=True)
        self._stored = dict(self._operations)


def remember_unattended(store: Store, outcome: Outcome) -> None:
    """Note a cleanup that took something or failed. The cleanup does not depend on the note."""
    if not (outcome.operation or outcome.failed):
        return
    root = str(store.repository.root)
    with contextlib.suppress(WorktidyError, OSError):
        entry = {
            "repository": root,
            "operation": outcome.operation and store.find(outcome.operation).name,
            "time": time.time(),
            "freed": outcome.freed,
            "failed": len(outcome.failed),
        }

        def with_this_first(before: list[Any]) -> list[Any]:
            return [entry, *(each for each in before if _is_recent(each) and each["repository"] != root)]

        _update("unattended", with_this_first)


def last_unattended(store: Store) -> UnattendedCleanup | None:
    """Return the repository's last unwatched cleanup, unless it is a week old, or has been undone."""
    try:
        recent = filter(_is_recent, _read("unattended"))
        entry = next(each for each in recent if each["repository"] == str(store.repository.root))
        operation = store.find(entry["operation"].partition("-")[0]) if entry["operation"] else None
    except (WorktidyError, StopIteration):
        return None
    records = operation.trashed if operation and operation.name == entry["operation"] else []
    if not (records or entry["failed"]):
        return None
    return UnattendedCleanup(
        time=entry["time"],
        operation=operation.id if operation and records else None,
        removed=tuple(record.item.shown() for record in records if not record.archived),
        archived=tuple(record.item.shown() for record in records if record.archived),
        freed=entry["freed"],
        failed=entry["failed"],
    )


def _is_recent(entry: Any) -> bool:
    """Return whether an entry of `unattended.json` is sound, and not too old."""
    match entry:
        case {"repository": str(), "operation": str() | None, "freed": int() | None, "failed": int()}:
            at = entry.get("time")
            return isinstance(at, int | float) and abs(time.time() - at) < _SECONDS_REMEMBERED
    return False


def _path(key: str) -> Path:
    """Return the file that was written last, so that a shell and cron share it if XDG_STATE_HOME is moved."""
    paths = (folder / f"{key}.json" for folder in own_folders.everywhere("state"))
    return max(paths, key=lambda path: fs.modified_at(path) or 0)


def _read(key: str) -> list[Any]:
    if not os.path.isfile(path := _path(key)):
        return []
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] > _VERSION:
            raise NewerFormat(path, "a later worktidy wrote it")
        return [*stored[key]]
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        raise DamagedFile(path, "it cannot be read") from None


def _read_or_empty(key: str) -> list[Any]:
    try:
        return _read(key)
    except NewerFormat:
        raise
    except DamagedFile:
        return []


def _update(key: str, change: Callable[[list[Any]], list[Any]], *, durable: bool = False) -> None:
    """Replace a list by what `change` makes of it, under a lock. A `durable` one survives a power cut."""
    import filelock

    folder = _path(key).parent
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with filelock.FileLock(folder / "lock"):
        _write(key, change(_read_or_empty(key)), durable=durable)


def _write(key: str, values: list[Any], *, durable: bool = False) -> None:
    path, content = _path(key), json.dumps({"version": _VERSION, key: values}, indent=1) + "\n"
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    fs.write_atomically(path, content.encode(), durable=durable)
