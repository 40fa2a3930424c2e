"""Lists every item with its verdict."""

import contextlib
from collections.abc import Iterable
from dataclasses import replace

from worktidy.app import state_files
from worktidy.app.commands import free_space
from worktidy.app.discovery import SearchScope
from worktidy.app.flow import Batch, Request
from worktidy.app.project import Project
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Control, Item, Kind
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory
from worktidy.core.selection import AllOwned, Selection
from worktidy.system.files import disk_space


class ShowStatus(Request, kw_only=True):
    sizes: bool = False
    estimate_freeable: bool = False  # how much `cleanup --free` would give back

    def begin(self, project: Project) -> Inventory:
        project.update_from_network()
        inventory = replace(project.status(), last_unattended=state_files.last_unattended(project.store))
        if self.sizes:
            measured = measure_sizes(inventory.items)
            items = tuple(replace(item, size=measured.get(item.id)) for item in inventory.items)
            inventory = replace(inventory, items=items)
        if self.estimate_freeable:
            with contextlib.suppress(WorktidyError):  # the status has said why
                plan = project.plan(Selection(AllOwned()), reuse=True)
                estimate = free_space.estimate_space(project, plan, plan.preview)
                return replace(inventory, freeable=estimate.freed)
        return inventory

    def batch_in(self, scope: SearchScope, control: Control) -> Batch:
        return Batch.of_all(scope, control, replace(self, estimate_freeable=self.sizes))


def measure_sizes(items: Iterable[Item]) -> dict[str, int]:
    """Return the sizes by id, leaving out the main checkout and folders that are no worktrees."""
    measurable = (
        item
        for item in items
        if item.kind is not Kind.BRANCH and item.path and not item.has(Why.MAIN_CHECKOUT, Why.NOT_A_WORKTREE)
    )
    return {item.id: disk_space.taken_by(item.files or filter(None, [item.path])) for item in measurable}
