"""Looking into the trash."""

from dataclasses import dataclass, replace

from worktidy.app.flow import Request
from worktidy.app.project import Project
from worktidy.core.results import PastOperation, TrashedItem, TrashListing
from worktidy.trash import purge
from worktidy.trash.journal import Operation, State


@dataclass(frozen=True)
class ListTrash(Request):
    sizes: bool = False

    def begin(self, project: Project) -> TrashListing:
        operations, problems = project.store.operations()
        return TrashListing(tuple(map(self._described, operations)), tuple(problems))

    def _described(self, operation: Operation) -> PastOperation:
        items = []
        for record in operation.records:
            size = purge.size_of([record]) if self.sizes and record.state is State.TRASHED else None
            items.append(TrashedItem(replace(record.item.shown(), size=size), record.state.value))
        held = sum(each.item.size or 0 for each in items) if self.sizes else None
        return PastOperation(
            operation.id, operation.title, operation.time, operation.automatic, held, tuple(items)
        )
