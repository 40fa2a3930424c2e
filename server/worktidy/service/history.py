"""The trash's operations, as users see them."""

import logging
from dataclasses import dataclass, replace

from worktidy.core.model import Item
from worktidy.trash import purge
from worktidy.trash.journal import State
from worktidy.trash.store import Store


@dataclass(frozen=True)
class Entry:
    id: str
    title: str
    time: float
    automatic: bool
    held: int | None
    items: tuple[tuple[Item, str], ...]  # each with "trashed", "restored" or "deleted"


def entries(store: Store, sizes: bool) -> list[Entry]:
    operations, problems = store.operations()
    for problem in problems:
        logging.getLogger(__name__).warning("%s: %s", problem.path, problem.message)
    found = []
    for operation in operations:
        items = tuple(
            (
                replace(record.item, size=purge.size_of([record]))
                if sizes and record.state is State.TRASHED
                else record.item,
                record.state.value,
            )
            for record in operation.records
        )
        held = sum(item.size or 0 for item, _ in items) if sizes else None
        found.append(Entry(operation.id, operation.title, operation.time, operation.automatic, held, items))
    return found
