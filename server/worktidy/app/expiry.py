"""Deletes what has lain in the trash long enough. It runs by itself, in the background."""

import contextlib
import os
import sys
import time
from pathlib import Path

from worktidy.app.commands.free_space import new_freeing
from worktidy.app.project import Project
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.model import Control
from worktidy.core.results import DiskOutcome
from worktidy.system.processes import CHILD_MARK, programs
from worktidy.trash.free import maintenance
from worktidy.trash.free.plan import FreePlan, free


def expire(project: Project, control: Control | None = None) -> DiskOutcome:
    """Delete each item whose time is up and that still holds no work."""
    plan = _due(project)
    return free(plan, new_freeing(project, control or Control())) if plan else DiskOutcome()


def expire_in_background(project: Project) -> None:
    """Leave expiry to a process of its own, if anything is due, so that no command waits for it."""
    with contextlib.suppress(BadInput, OSError):
        if _due(project):
            programs.start_detached(__name__, [project.root], project.git_dir)


def _due(project: Project) -> FreePlan | None:
    settings = project.settings()
    if settings.auto_cleanup is False:
        return None
    expired: dict[str, set[str]] = {}
    for operation in project.store.operations():
        for identity, moment in maintenance.expiry_times(operation, settings.trash_days).items():
            if moment <= time.time():
                expired.setdefault(operation.id, set()).add(identity)
    is_due = expired or maintenance.is_needed(project.store)
    return FreePlan(delete=expired, tidy=True, expire=True) if is_due else None


if __name__ == "__main__":
    os.environ.pop(CHILD_MARK, None)  # its parent does not wait for it, so it may wait for the lock
    try:
        expire(Project.open(Path(sys.argv[1])))
    except WorktidyError as refusal:
        sys.exit(str(refusal))
