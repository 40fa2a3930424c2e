"""The status, as text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from worktidy.cli import table
from worktidy.cli.terminal import styled
from worktidy.core import wording
from worktidy.core.model import Item, Kind, Owner, Stage, StateRole, Unit, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory
from worktidy.present import hints, phrases

_ALWAYS_THERE = (Why.MAIN_CHECKOUT, Why.TARGET_BRANCH, Why.DEFAULT_BRANCH)
_TALLY = {
    Verdict.SAFE: "safe to remove",
    Verdict.HAS_WORK: "with work",
    Verdict.ACTIVE: "active",
    Verdict.IN_USE: "in use",
    Verdict.PROTECTED: "protected",
}


def lines(inventory: Inventory, *, everything: bool = False, prefix: str = "worktidy") -> Iterator[str]:
    items = [item for item in inventory.items if everything or not _is_always_there(item)]
    merged = f"work is merged into {inventory.target}" if inventory.target else "no target branch was found"
    yield f"{table.heading(str(inventory.root))} {styled(f'({merged})', dim=True)}"
    layout = table.ItemTable(items, fold=not everything)
    for title, unit, members in _groups(inventory, items):
        yield ""
        yield from map(table.heading, table.wrapped(title))
        yield from layout.rows(members, partial(_why, unit))
        yield from _repairs(members)
    for problem in inventory.problems:
        yield ""
        yield from (styled(row, fg="red") for row in table.wrapped(f"Problem: {phrases.located(problem)}"))
    yield ""
    yield from table.wrapped(" ".join(_summary(items)))
    if command := _next_command(inventory, items):
        yield f"Next: {table.heading(prefix + command.removeprefix('worktidy'))}"
    elif not inventory.problems:
        yield "Nothing to clean."


def _summary(items: Sequence[Item]) -> Iterator[str]:
    # A branch that only waits for its worktree is counted with it.
    counts = Counter(item.verdict for item in items if item.reasons[0].code != Why.CHECKED_OUT)
    tally = ", ".join(f"{counts[verdict]:,} {words}" for verdict, words in _TALLY.items() if counts[verdict])
    if tally or not items:
        yield f"{tally}." if tally else "There are no other worktrees or branches."
    safe = [item for item in items if item.verdict is Verdict.SAFE]
    flags = Counter(map(_flag_needed, safe))
    if len(flags) > 1:
        needs = (f"{number:,} only with{flag}" for flag, number in sorted(flags.items()) if flag)
        yield f"Of the safe ones, cleanup takes {', '.join(needs)}."
    if size := sum(item.size or 0 for item in safe):
        yield f"What is safe takes {wording.size(size)}."
    if any(item.verdict is Verdict.HAS_WORK and item.reasons[0].code == Why.IGNORED_FILES for item in items):
        yield "Ignored files that do not matter can be listed under `litter` in .worktidy.toml."


def _flag_needed(item: Item) -> str:
    if item.needs_request:
        return " --state" if item.role is StateRole.ON_REQUEST else " --state --memory"
    return "" if item.owner else " --unowned"


def _is_always_there(item: Item) -> bool:
    is_linked = item.kind is Kind.WORKTREE and item.reasons[0].code != Why.MAIN_CHECKOUT
    return item.owner is None and not is_linked and item.reasons[0].code in _ALWAYS_THERE


def _groups(inventory: Inventory, items: Sequence[Item]) -> Iterator[tuple[str, Unit | None, list[Item]]]:
    """An agent app has a unit for each worktree, so those share a heading."""
    units = {unit.owner: unit for unit in inventory.units}
    grouped: dict[Unit | str, list[Item]] = defaultdict(list)
    for item in items:
        unit = units.get(item.owner) if item.owner else None
        grouped["No owner" if unit is None else unit.owner.tool if unit.by_location else unit].append(item)
    order: dict[Owner | None, int] = {owner: index for index, owner in enumerate(units)}
    for key, members in sorted(grouped.items(), key=lambda group: order.get(group[1][0].owner, len(order))):
        if isinstance(key, str):
            yield key, None, members
        else:
            yield f"{key.owner.tool}: {key.note or key.label}", key, members


def _why(unit: Unit | None, item: Item) -> str:
    """Without what the heading has said."""
    return "; ".join(reason.message for reason in item.reasons if not (unit and reason.message == unit.note))


def _repairs(items: Sequence[Item]) -> Iterator[str]:
    for item in items:
        if item.hint and item.reasons[0].code in (Why.MOVED, Why.NOT_THIS_REPOSITORY):
            yield styled(f"  To repair {item.name}: {hints.command(item.hint)}", dim=True)


def _next_command(inventory: Inventory, items: Sequence[Item]) -> str | None:
    if remedy := next((problem.hint for problem in inventory.problems if problem.hint), None):
        return hints.command(remedy)
    flags = {_flag_needed(item) for item in items if item.verdict is Verdict.SAFE}
    if flags := flags - {" --state --memory"}:
        return f"worktidy cleanup{min(flags)}"
    owners = {item.owner for item in items}
    if any(unit.stage is Stage.FAILED and unit.owner in owners for unit in inventory.units):
        return "worktidy cleanup --failed"
    with_work = [item for item in items if item.verdict is Verdict.HAS_WORK]
    if flags := {_flag_needed(item) for item in with_work if item.kind is Kind.WORKTREE and not item.gone}:
        return f"worktidy cleanup{min(flags)} --archive"
    return next((f"{hints.command(item.hint)} --dry-run" for item in with_work if item.hint), None)
