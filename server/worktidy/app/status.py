"""What is there, and what can go."""

from collections.abc import Iterable
from dataclasses import replace

from worktidy.app.flow import Request
from worktidy.app.project import Project
from worktidy.core.model import Item, Kind
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory
from worktidy.system import space


class ShowStatus(Request):
    sizes: bool = False

    def begin(self, project: Project) -> Inventory:
        project.consult()
        inventory = project.status()
        measured = sizes(inventory.items) if self.sizes else {}
        if not measured:
            return inventory
        return replace(inventory, items=tuple(replace(i, size=measured.get(i.id)) for i in inventory.items))


def sizes(items: Iterable[Item]) -> dict[str, int]:
    """Of what could be cleaned: the main checkout and folders that are no worktrees are left out."""
    measurable = (
        item
        for item in items
        if item.kind is not Kind.BRANCH and item.path and not item.has(Why.MAIN_CHECKOUT, Why.NOT_A_WORKTREE)
    )
    return {item.id: space.taken_by(item.files or filter(None, [item.path])) for item in measurable}
