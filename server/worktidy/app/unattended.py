"""Remembers each repository's last cleanup that nobody watched, so that `status` can tell of it.

`unattended.json` lists them as {"repository": ROOT, "operation": "7-3e9439ae", "time", "freed", "failed"}.
"""

import contextlib
import time
from typing import Any

from worktidy.app.project import Project
from worktidy.app.state_file import StateFile
from worktidy.core.errors import WorktidyError
from worktidy.core.results import Outcome, UnattendedCleanup

_FILE = StateFile("unattended")
_SECONDS_REMEMBERED = 7 * 86400


def remember(project: Project, outcome: Outcome) -> None:
    """Note a cleanup that took something or failed. The cleanup does not depend on the note."""
    if not (outcome.operation or outcome.failed):
        return
    with contextlib.suppress(WorktidyError, OSError):
        entry = {
            "repository": str(project.root),
            "operation": outcome.operation and project.store.find(outcome.operation).name,
            "time": time.time(),
            "freed": outcome.freed,
            "failed": len(outcome.failed),
        }
        _FILE.update(lambda old: [entry, *(e for e in _recent(old) if e["repository"] != str(project.root))])


def last_in(project: Project) -> UnattendedCleanup | None:
    """Return the last one, unless it is a week old, or has been undone."""
    try:
        entry = next(each for each in _recent(_FILE.read()) if each["repository"] == str(project.root))
        operation = project.store.find(entry["operation"].partition("-")[0]) if entry["operation"] else None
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


def _recent(entries: list[Any]) -> list[dict[str, Any]]:
    def is_sound_and_recent(entry: object) -> bool:
        match entry:
            case {
                "repository": str(),
                "operation": str() | None,
                "time": int(at) | float(at),
                "freed": int() | None,
                "failed": int(),
            }:
                return abs(time.time() - at) < _SECONDS_REMEMBERED
        return False

    return list(filter(is_sound_and_recent, entries))
