"""The results of several repositories as one: their members, their sum, and where the space is."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from worktidy.core.model import Item, Kind, Problem
from worktidy.core.results import BatchResult, Inventory, Outcome, Report, Result, TrashListing
from worktidy.core.value import Value
from worktidy.present import hints, repository_names
from worktidy.system.files import fs, path_identity

_ITEM_LISTS = ("items", "removed", "restored", "kept", "failed")
STRAYS = "Strays, whose repository is gone"


def members(several: BatchResult) -> dict[Path, Result]:
    return {root: hints.in_folder(each, root) for root, each in several.by_repository.items()}


def place(root: Path, several: BatchResult | None = None) -> str:
    if several and root == several.strays_root:
        return STRAYS
    home = path_identity.real(Path.home())
    return str(Path("~", root.relative_to(home)) if fs.is_inside(root, home) else root)


def done_in(result: Result) -> tuple[Item, ...]:
    return (*getattr(result, "removed", ()), *getattr(result, "restored", ()))


def problems(several: BatchResult) -> list[Problem]:
    """Those that kept a repository out, then those within one. A file of the user's own is named once."""
    reading = (e for e in members(several).values() if isinstance(e, Inventory | Outcome | TrashListing))
    return list(
        dict.fromkeys(
            [
                *(hints.in_folder(each, each.path) for each in several.problems),
                *(problem for each in reading for problem in each.problems),
            ]
        )
    )


def summed(several: BatchResult) -> Report | None:
    """One report of the members' kind. Its items are named with their repository."""
    reports = {root: each for root, each in several.by_repository.items() if isinstance(each, Report)}
    if not reports:
        return None
    first, names = next(iter(reports.values())), repository_names.unique_folder_names(reports)
    sums: dict[str, Any] = {"operation": None, "cancelled": several.cancelled}
    for key in (key for key in _ITEM_LISTS if hasattr(first, key)):
        sums[key] = tuple(
            _qualified(item, "stray" if root == several.strays_root else names[root], root)
            for root, each in reports.items()
            for item in getattr(each, key)
        )
    for key in ("freed", "held"):
        if numbers := [
            number for each in reports.values() if (number := getattr(each, key, None)) is not None
        ]:
            sums[key] = sum(numbers)
    of_members = (
        hints.in_folder(note, root).about(place(root, several))
        for root, each in reports.items()
        for note in each.notes
    )
    return replace(
        first,
        **sums,
        dry_run=any(each.dry_run for each in reports.values()),
        named_kept=any(each.named_kept for each in reports.values()),
        notes=(*several.notes, *of_members),
        dropped=tuple(
            replace(
                dropped, item=f"{root.name}/{dropped.item}" if root != several.strays_root else dropped.item
            )
            for root, each in reports.items()
            for dropped in each.dropped
        ),
    )


def _qualified(item: Item, label: str, root: Path) -> Item:
    """Its branch too, by which a worktree and a branch are paired."""
    branch = item.branch and f"{root}:{item.branch}"
    return replace(item, id=f"{root}:{item.id}", name=f"{item.name} ({label})", branch=branch)


class SpaceUse(Value):
    place: str
    size: int
    freeable: int
    by_tool: tuple[tuple[str, int], ...]


def space(several: BatchResult) -> list[SpaceUse]:
    """The largest first, and within each the largest tool first."""
    uses = []
    for root, each in several.by_repository.items():
        assert isinstance(each, Inventory)
        tools: Counter[str] = Counter()
        checkouts = {item.path for item in each.items if item.size and item.kind is not Kind.STATE}
        for item in each.items:
            if item.size and item.path and checkouts.isdisjoint(item.path.parents):  # else it is counted
                tools[item.owner.tool if item.owner else "no owner"] += item.size
        if tools:
            uses.append(
                SpaceUse(place(root, several), tools.total(), each.freeable or 0, tuple(tools.most_common()))
            )
    return sorted(uses, key=lambda use: -use.size)
