"""What a request means for every repository within a reach."""

import contextlib
from collections.abc import Callable
from dataclasses import field, replace
from functools import partial
from pathlib import Path

from worktidy.app import machine, several
from worktidy.app.flow import Request, Stage
from worktidy.app.machine import Opener, Reach, Tour
from worktidy.app.online import Online
from worktidy.app.project import Project
from worktidy.app.status import ShowStatus
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Control, Problem
from worktidy.core.results import Inventory
from worktidy.core.selection import AllOwned, Selection
from worktidy.core.value import Value


class Across(Value):
    """Like a request, it refuses what makes no sense when it is made."""

    request: Request
    reach: Reach
    open: Opener = machine.project_at
    online: Online = field(default_factory=Online)

    def __post_init__(self) -> None:
        if not isinstance(self.request, ShowStatus):  # which is spared the import of the trash's code
            from worktidy.app import across_trash

            across_trash.check(self.request, self.reach)

    def begin(self, control: Control, on_status: Callable[[Inventory], None] = lambda _: None) -> Stage:
        """`on_status` hears of each repository's status as soon as it is ready."""
        self.online.control = control
        visit = partial(_visit, Tour(self.reach, self.open), control, on_status)
        if isinstance(self.request, ShowStatus):
            return several.joined(*visit(partial(self._status, self.request)))
        from worktidy.app import across_trash

        return across_trash.begin(self.request, self.reach, self.open, self.online, visit)

    def _status(self, request: ShowStatus, project: Project) -> Inventory:
        inventory = request.begin(self.online.join(project))
        if request.sizes:
            from worktidy.app.freeing import foresee

            with contextlib.suppress(WorktidyError):  # the status has said why
                plan = project.plan(Selection(AllOwned()), reuse=True)
                return replace(inventory, freeable=foresee(project, plan, plan.preview).freed)
        return inventory


def _visit(
    tour: Tour,
    control: Control,
    on_status: Callable[[Inventory], None],
    work: Callable[[Project], Stage | None],
) -> tuple[dict[Path, Stage | Problem], list[str]]:
    found: dict[Path, Stage | Problem] = {}
    for root, stage in tour.each(work, control):
        if stage is not None:
            found[root] = stage
        if isinstance(stage, Inventory):
            on_status(stage)
    if control.cancelled():
        raise WorktidyError("stopped during the search; nothing was changed")
    if not tour.outside:
        return found, []
    names = wording.listing(sorted(map(str, tour.outside)))
    return found, [f"some worktrees there were left out, since their repository is elsewhere: {names}"]
