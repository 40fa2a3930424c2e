"""Deletes what has lain in the trash long enough. It runs by itself, in the background."""

import os
import subprocess
import sys
from pathlib import Path

from worktidy.core.errors import WorktidyError
from worktidy.core.model import Control, DiskOutcome
from worktidy.service.project import Project
from worktidy.system.processes import CHILD_MARK
from worktidy.trash import purge
from worktidy.trash.second_look import SecondLook

_UNWATCHED = Control()
_PASSING_DOUBTS = ("unreadable", "out-of-reach", "no-proof", "waiting")  # judged anew each time


def expire(project: Project, control: Control = _UNWATCHED) -> DiskOutcome:
    """Only what still holds no work goes."""
    store, settings = project.store, project.settings()
    look = SecondLook(project.repository, settings)
    doomed = {}
    operations = store.operations()[0]
    for operation in operations:
        if due := {record.item.id for record in purge.expired(operation, settings.trash_days)}:
            # Those that are not due still decide whether a branch is needed.
            waiting = [r for r in operation.trashed if r.item.id in due or r.item.work]
            items = [item for item in look.judge(waiting) if item.id in due]
            doomed[operation.id] = [item for item in items if not item.work]
            if found := [item for item in items if item.work and item.work[0].code not in _PASSING_DOUBTS]:
                purge.hold(store, operation.id, found)
    if not any(doomed.values()) and not purge.has_remains(store, operations):
        return DiskOutcome()
    done = purge.delete(store, doomed, control)
    if not done.cancelled:
        purge.sweep(store)
    return done


def expire_in_background(project: Project) -> None:
    """Leave expiry to a process of its own, if anything is due, so that no command waits for it."""
    store, days = project.store, project.settings().trash_days
    operations = store.operations()[0]
    is_due = any(purge.expired(operation, days) for operation in operations)
    if is_due or purge.has_remains(store, operations):
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, project.root],
            cwd=project.git_dir,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )


if __name__ == "__main__":
    os.environ.pop(CHILD_MARK, None)  # its parent does not wait for it, so it may wait for the lock
    try:
        expire(Project.open(Path(sys.argv[1])))
    except WorktidyError as refusal:
        sys.exit(str(refusal))
