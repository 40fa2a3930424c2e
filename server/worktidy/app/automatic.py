"""The two cleanups that nobody asks for. Both take only what is `safe`, and nothing that was restored."""

import time
from collections.abc import Iterable

from worktidy.app.online import Online
from worktidy.app.project import Project
from worktidy.core.facts import Facts
from worktidy.core.model import Kind, Owner, Unit, UnitStatus
from worktidy.core.results import Outcome
from worktidy.core.selection import OwnedAmong, Selection
from worktidy.trash.store.journal import State


def trash_deleted_worktrees(project: Project) -> Outcome:
    """Trash git's entries for worktrees whose folder was deleted."""
    settings = project.settings()
    if settings.auto_cleanup is False:
        return Outcome()

    def is_due(facts: Facts) -> bool:
        is_idle = facts.touched is not None and time.time() - facts.touched >= settings.idle_days * 86400
        is_locked = facts.entry is not None and (facts.entry / "locked").exists()
        return (
            facts.path is not None
            and facts.path.parent.is_dir()
            and not is_locked
            and (bool(facts.claims) or is_idle)
        )

    deleted = [f for f in project.list_items().facts if f.kind is Kind.WORKTREE and f.gone and is_due(f)]
    if not (only := _never_restored(project, deleted)):
        return Outcome()
    plan = project.plan(Selection(OwnedAmong(only)))
    return project.apply(plan, lambda _: "Clear the entries of deleted worktrees", automatic=True)


def is_enabled_for(project: Project, unit: Unit) -> bool:
    wanted = project.settings().auto_cleanup
    if unit.by_location or wanted is False or unit.stage is UnitStatus.UNFINISHED:
        return False
    return bool(wanted or unit.cleans_up_when_finished)


def clean_up_unit(project: Project, owner: Owner) -> Outcome:
    scan = project.list_items()
    if owner not in scan.units or not is_enabled_for(project, scan.units[owner]):
        return Outcome()
    only = _never_restored(project, (facts for facts in scan.facts if owner in facts.owners))
    Online(fetch=False).update_from_network(project, sorted(only))  # an open pull request keeps its branch
    plan = project.plan(Selection(OwnedAmong(only)))
    return project.apply(plan, lambda _: f"Clean up {scan.units[owner].label}", automatic=True)


def _never_restored(project: Project, candidates: Iterable[Facts]) -> frozenset[str]:
    if not (ids := frozenset(facts.id for facts in candidates)):
        return ids
    records = (record for operation in project.store.operations()[0] for record in operation.records)
    return ids - {record.item.id for record in records if record.state is State.RESTORED}
