"""Deletes what has lain in the trash long enough. It runs by itself, in the background."""

import contextlib
import os
import sys
from pathlib import Path

from worktidy.app.project import Project
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.model import Control
from worktidy.core.reasons import Why
from worktidy.core.results import DiskOutcome
from worktidy.system import detached
from worktidy.system.processes import CHILD_MARK
from worktidy.trash import purge
from worktidy.trash.second_look import SecondLook

_UNWATCHED = Control()
_PASSING_DOUBTS = (Why.UNREADABLE, Why.OUT_OF_REACH, Why.NO_PROOF, Why.WAITING)  # judged anew each time


def expire(project: Project, control: Control = _UNWATCHED) -> DiskOutcome:
    """Only what still holds no work goes."""
    store, settings = project.store, project.settings()
    if settings.auto_cleanup is False:
        return DiskOutcome()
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
    with contextlib.suppress(BadInput, OSError):
        store, settings = project.store, project.settings()
        operations = store.operations()[0] if settings.auto_cleanup is not False else []
        is_due = any(purge.expired(operation, settings.trash_days) for operation in operations)
        if is_due or (operations and purge.has_remains(store, operations)):
            detached.run_module(__name__, [project.root], project.git_dir)


if __name__ == "__main__":
    os.environ.pop(CHILD_MARK, None)  # its parent does not wait for it, so it may wait for the lock
    try:
        expire(Project.open(Path(sys.argv[1])))
    except WorktidyError as refusal:
        sys.exit(str(refusal))
