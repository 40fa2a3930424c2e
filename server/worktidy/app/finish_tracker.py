"""Notices, from one scan to the next, which units have finished. Pure."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from worktidy.core.dependencies import without_followers
from worktidy.core.model import Item, Kind, Owner, Unit, UnitStatus, Verdict
from worktidy.core.results import Inventory
from worktidy.core.value import Value


class FinishedUnit(Value):
    unit: Unit
    items: Sequence[Item]
    needs_consent: bool  # one of its safe worktrees held work when it finished, or came later


class FinishTracker:
    def __init__(self) -> None:
        # Each with the files that were unreadable all the while: with those, it may only look unfinished.
        self._unfinished: dict[Owner, set[Path]] = {}
        self._due: set[str] = set()  # the items that a unit had when it finished
        self._settled: set[str] = set()  # those dealt with, or finished from the start

    def newly_finished(self, inventory: Inventory) -> list[FinishedUnit]:
        """The units that were seen to finish, and have something safe that is not settled yet."""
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
                    self._settled -= ids
                continue
            if unit.owner in self._unfinished and self._unfinished.pop(unit.owner) <= unreadable:
                self._due |= ids - self._settled
            self._settled |= ids - self._due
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
        self._settled |= ids


def _is_finished(unit: Unit, items: Sequence[Item]) -> bool:
    if unit.stage is not UnitStatus.SILENT:
        return unit.stage is UnitStatus.FINISHED
    return all(
        each.is_cleanable
        for each in without_followers([item for item in items if item.kind is not Kind.STATE])
    )
