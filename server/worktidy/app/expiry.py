"""Deletes what has lain in the trash long enough. It runs by itself, in the background."""

import contextlib
import os
import sys
import time
from pathlib import Path

from worktidy.app.project import Project
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.model import Control
from worktidy.core.results import DiskOutcome
from worktidy.system.processes import CHILD_MARK, programs
from worktidy.trash.free import maintenance, retention


def expire(project: Project, control: Control | None = None) -> DiskOutcome:
    """Only what still holds no work goes."""
    if not _is_due(project):
        return DiskOutcome()
    from worktidy.app.commands.free_space import new_packer
    from worktidy.trash.free.purge import Purge

    packer, store = new_packer(project, control), project.store
    with store.locked_for_freeing(packer.control):
        for operation in store.operations()[0]:
            if due := retention.expired_ids(operation, project.settings().trash_days, time.time()):
                Purge(packer, operation).unforced(due)
        if not packer.control.cancelled():
            maintenance.run(packer)
    return packer.outcome(0)


def expire_in_background(project: Project) -> None:
    """Leave expiry to a process of its own, if anything is due, so that no command waits for it."""
    with contextlib.suppress(BadInput, OSError):
        if _is_due(project):
            programs.start_detached(__name__, [project.root], project.git_dir)


def _is_due(project: Project) -> bool:
    settings = project.settings()
    if settings.auto_cleanup is False:
        return False
    operations = project.store.operations()[0]
    has_expired = any(retention.expired_ids(each, settings.trash_days, time.time()) for each in operations)
    return has_expired or maintenance.is_needed(project.store, operations)


if __name__ == "__main__":
    os.environ.pop(CHILD_MARK, None)  # its parent does not wait for it, so it may wait for the lock
    try:
        expire(Project.open(Path(sys.argv[1])))
    except WorktidyError as refusal:
        sys.exit(str(refusal))
