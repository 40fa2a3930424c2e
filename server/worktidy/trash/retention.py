"""How long the trash keeps things."""

from worktidy.trash.journal import Operation, Record, State, WorktreeRecord

_DAY = 86400
_INCIDENTAL_DAYS = 90
_ENTRY_DAYS = 90  # the folder may only have been moved, and its entry is all that ties it to git


def expires(operation: Operation, record: Record, trash_days: float) -> float | None:
    """When a trashed item can no longer be restored. None for never."""
    if record.state is not State.TRASHED or record.item.work or record.archived:
        return None
    is_bare_entry = isinstance(record, WorktreeRecord) and not record.moves
    return operation.time + (max(_ENTRY_DAYS, trash_days) if is_bare_entry else trash_days) * _DAY


def due(operation: Operation, trash_days: float, now: float) -> set[str]:
    times = ((record.id, expires(operation, record, trash_days)) for record in operation.records)
    return {identity for identity, moment in times if moment is not None and moment <= now}


def incidentals_end(operation: Operation) -> float:
    """Until then, a deleted item's incidental files and commits stay."""
    return operation.time + _INCIDENTAL_DAYS * _DAY
