"""Keeps what the user has restored out of the cleanups that nobody watches."""

from dataclasses import replace

from worktidy.core.model import Verdict
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.system.files import fs
from worktidy.trash.store.journal import State
from worktidy.trash.store.trash_folder import Store

_RESTORED = Reason(Why.RESTORED, "it was restored, so it goes only when a person asks")


def without_restored(plan: Plan, store: Store) -> Plan:
    """Return the plan with every restored item kept, and with all that needs it."""
    ids = _restored_ids(store) if plan.steps else ()
    return plan.without(
        {
            step.id: replace(step.item, verdict=Verdict.ACTIVE, reasons=(_RESTORED,))
            for step in plan.steps
            if step.id in ids
        }
    )


def _restored_ids(store: Store) -> set[str]:
    """Return the items that were restored, and not removed since: a new one may take an old one's name."""
    restored_at: dict[str, float] = {}
    removed_at: dict[str, float] = {}
    for operation in store.operations():
        # No journal records the time of its undo, but that cannot be later than its last change.
        changed = fs.modified_at(store.journal_of(operation.id)) or operation.time
        for record in operation.records:
            times, time = (
                (restored_at, changed) if record.state is State.RESTORED else (removed_at, operation.time)
            )
            times[record.id] = max(time, times.get(record.id, 0))
    return {item for item, time in restored_at.items() if time >= removed_at.get(item, 0)}
