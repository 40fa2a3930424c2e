"""Notices, from one scan to the next, which units have finished. Pure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from worktidy.lsp import phrases
from worktidy.lsp.findings import is_cleanable
from worktidy.model import Inventory, Item, Kind, Owner, Stage, StateRole, Unit, Verdict


@dataclass(frozen=True)
class Finished:
    unit: Unit
    items: Sequence[Item]


class Finishing:
    def __init__(self) -> None:
        self._unfinished: set[Owner] = set()
        self._due: set[str] = set()  # the items that a unit had when it finished
        self._settled: set[str] = set()  # those dealt with, or finished from the start

    def newly_finished(self, inventory: Inventory) -> list[Finished]:
        """The units that were seen to finish, and have something safe that is not settled yet."""
        by_owner: dict[Owner | None, list[Item]] = {}
        for item in inventory.items:
            if item.role not in (StateRole.CYCLE, StateRole.MEMORY) and item.verdict is not Verdict.PROTECTED:
                by_owner.setdefault(item.owner, []).append(item)
        found = []
        for unit in (unit for unit in inventory.units if not unit.by_location):
            items = by_owner.get(unit.owner, [])
            ids = {item.id for item in items if item.kind is not Kind.STATE}
            if not _is_finished(unit, items):
                self._unfinished.add(unit.owner)
                # A task that runs again can finish again. A damaged record only looks like that.
                if unit.stage is not Stage.SILENT and not inventory.problems:
                    self._settled -= ids
                continue
            if unit.owner in self._unfinished:
                self._unfinished.remove(unit.owner)
                self._due |= ids - self._settled
            self._settled |= ids - self._due
            # What held work is the user's to deal with, and must not vanish as they tidy it.
            self.settle(item for item in items if item.work or phrases.is_held_back(item))
            if any(item.verdict is Verdict.SAFE and item.id in self._due for item in items):
                found.append(Finished(unit, items))
        return found

    def settle(self, items: Iterable[Item]) -> None:
        ids = {item.id for item in items}
        self._due -= ids
        self._settled |= ids


def _is_finished(unit: Unit, items: Sequence[Item]) -> bool:
    if unit.stage is not Stage.SILENT:
        return unit.stage is Stage.FINISHED
    return all(map(is_cleanable, phrases.leading([item for item in items if item.kind is not Kind.STATE])))
