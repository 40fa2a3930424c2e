"""How long the trash keeps things."""

from worktidy.trash.store.journal import BranchRecord, Operation, WorktreeRecord

_DAY = 86400
_INCIDENTAL_DAYS = 90
_ENTRY_DAYS = 90  # the folder may only have been moved, and its entry is all that ties it to git


def expiry_times(operation: Operation, trash_days: float) -> dict[str, float]:
    """Return, by id, when each trashed item expires. Those that never do are left out."""
    records = operation.trashed
    held = {record.ref for record in records if isinstance(record, WorktreeRecord) and record.item.work}
    times = {}
    for record in records:
        if record.item.work or record.archived or (isinstance(record, BranchRecord) and record.ref in held):
            continue
        is_bare_entry = isinstance(record, WorktreeRecord) and not record.moves
        times[record.id] = operation.time + max(_ENTRY_DAYS if is_bare_entry else 0, trash_days) * _DAY
    return times


def expired_ids(operation: Operation, trash_days: float, now: float) -> set[str]:
    return {identity for identity, moment in expiry_times(operation, trash_days).items() if moment <= now}


def incidentals_end(operation: Operation) -> float:
    """Return until when the saved files and commits of a deleted item stay."""
    return operation.time + _INCIDENTAL_DAYS * _DAY
