"""Notices finished work, and runs the cleanups that nobody asks for. They take only what is `safe`."""

import hashlib
import logging
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.app.online import Online
from worktidy.app.project import Project
from worktidy.core.dependencies import without_followers
from worktidy.core.facts import Facts
from worktidy.core.model import Item, Kind, Owner, Unit, UnitStatus, Verdict
from worktidy.core.results import Inventory, Outcome
from worktidy.core.selection import OwnedAmong, Selection
from worktidy.core.value import Value
from worktidy.system.files import own_folders
from worktidy.trash.history import without_restored

log = logging.getLogger(__name__)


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

    deleted = [f.id for f in project.list_items().facts if f.kind is Kind.WORKTREE and f.gone and is_due(f)]
    return _clean_up(project, deleted, "Clear the entries of deleted worktrees") if deleted else Outcome()


def is_enabled_for(project: Project, unit: Unit) -> bool:
    wanted = project.settings().auto_cleanup
    if unit.by_location or wanted is False or unit.stage is UnitStatus.UNFINISHED:
        return False
    return bool(wanted or unit.cleans_up_when_finished)


def clean_up_unit(project: Project, owner: Owner) -> Outcome:
    scan = project.list_items()
    if owner not in scan.units or not is_enabled_for(project, scan.units[owner]):
        return Outcome()
    ids = [facts.id for facts in scan.facts if owner in facts.owners]
    # An open pull request keeps its branch.
    project.with_context(replace(project.context, online=Online(fetch=False))).update_from_network(ids)
    return _clean_up(project, ids, f"Clean up {scan.units[owner].label}")


def _clean_up(project: Project, ids: Iterable[str], title: str) -> Outcome:
    plan = without_restored(project.plan(Selection(OwnedAmong(frozenset(ids)))), project.store)
    return project.apply(plan, lambda _: title, automatic=True)


class FinishedUnit(Value):
    unit: Unit
    items: Sequence[Item]
    needs_consent: bool  # one of its safe worktrees held work when it finished, or came later


class FinishTracker:
    """Notices, from one scan to the next, which units have finished."""

    def __init__(self) -> None:
        # Each with the files that were unreadable all the while: with those, it may only look unfinished.
        self._unfinished: dict[Owner, set[Path]] = {}
        self._due: set[str] = set()  # the items that a unit had when it finished
        self._handled: set[str] = set()  # those dealt with, or finished from the start

    def newly_finished(self, inventory: Inventory) -> list[FinishedUnit]:
        """Return the units that were seen to finish, and have something safe that is not handled yet."""
        by_owner: dict[Owner | None, list[Item]] = {}
        for item in inventory.items:
            if not item.needs_request and item.verdict is not Verdict.PROTECTED:
                by_owner.setdefault(item.owner, []).append(item)
        unreadable = {problem.path for problem in inventory.problems}
        found = []
        for unit in (unit for unit in inventory.units if not unit.by_location):
            items = by_owner.get(unit.owner, [])
            ids = {item.id for item in items if item.kind is not Kind.STATE}
            if not _is_finished(unit, items):
                self._unfinished[unit.owner] = unreadable & self._unfinished.get(unit.owner, unreadable)
                # A task that runs again can finish again. A damaged record only looks like that.
                if unit.stage is not UnitStatus.SILENT and not unreadable:
                    self._handled -= ids
                continue
            if unit.owner in self._unfinished and self._unfinished.pop(unit.owner) <= unreadable:
                self._due |= ids - self._handled
            self._handled |= ids - self._due
            # What held work is the user's to deal with, and must not vanish as they tidy it.
            self.mark_handled(item for item in items if item.work or item.is_held_back)
            safe = [item for item in items if item.verdict is Verdict.SAFE]
            if any(item.id in self._due for item in safe):
                needs_consent = any(item.kind is Kind.WORKTREE and item.id not in self._due for item in safe)
                found.append(FinishedUnit(unit, items, needs_consent))
        return found

    def mark_handled(self, items: Iterable[Item]) -> None:
        ids = {item.id for item in items}
        self._due -= ids
        self._handled |= ids


def _is_finished(unit: Unit, items: Sequence[Item]) -> bool:
    if unit.stage is not UnitStatus.SILENT:
        return unit.stage is UnitStatus.FINISHED
    return all(
        each.is_cleanable
        for each in without_followers([item for item in items if item.kind is not Kind.STATE])
    )


def is_first_offer(record: Path) -> bool:
    """Return True the first time that this is called for a file with its present content."""
    folder = own_folders.in_home("state") / "offered"
    place = _digest(os.fsencode(record))
    try:
        mark = folder / f"{place}-{_digest(record.read_bytes())}"
        folder.mkdir(parents=True, exist_ok=True)
        try:
            mark.touch(exist_ok=False)
        except FileExistsError:
            return False
    except OSError as error:
        log.warning("The offer may be repeated at the next start, as it cannot be remembered: %s", error)
    return True


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
