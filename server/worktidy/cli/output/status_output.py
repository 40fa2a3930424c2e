"""The status, as text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from worktidy.cli.output import table
from worktidy.cli.output.terminal import styled
from worktidy.core import rows, wording
from worktidy.core.hints import EmptyHint, Hint
from worktidy.core.model import Item, Kind, StateRole, UnitStatus, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory
from worktidy.core.rows import Group, Row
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
    items = shown(inventory, everything=everything)
    merged = f"work is merged into {inventory.target}" if inventory.target else "no target branch was found"
    yield f"{table.heading(str(inventory.root))} {styled(f'({merged})', dim=True)}"
    yield from groups(items, everything=everything)
    for problem in inventory.problems:
        yield ""
        yield from (styled(row, fg="red") for row in table.wrapped(f"Problem: {phrases.located(problem)}"))
    yield ""
    yield from table.wrapped(" ".join(summary(items)))
    if command := _next_command(inventory, items):
        yield f"Next: {table.heading(prefix + command.removeprefix('worktidy'))}"
    elif not inventory.problems:
        yield "Nothing to clean."


def shown(inventory: Inventory, *, everything: bool) -> list[Item]:
    return [item for item in inventory.items if everything or not _is_always_there(item)]


def groups(items: Sequence[Item], *, everything: bool) -> Iterator[str]:
    """Rows by what to do about them. What can go is split by the command that takes it."""
    every = rows.from_items(items)
    layout = table.RowTable(every, in_full=everything)
    for group, members in rows.grouped(every).items():
        by_flag: dict[str, list[Row]] = defaultdict(list)
        for row in members:
            by_flag[_flag_needed(row.lead) if group is Group.READY else ""].append(row)
        for flag, alike in sorted(by_flag.items()):
            yield ""
            yield table.heading(f"{group.value}{f', with cleanup{flag}' if flag else ''}")
            yield from layout.lines(alike)


def tally(every: Iterable[Row]) -> str:
    counts = Counter(row.verdict for row in every)
    return ", ".join(f"{counts[verdict]:,} {words}" for verdict, words in _TALLY.items() if counts[verdict])


def summary(items: Sequence[Item]) -> Iterator[str]:
    yield f"{tally(rows.from_items(items)) or 'There are no other worktrees or branches'}."
    safe = [item for item in items if item.verdict is Verdict.SAFE]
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


def _is_harmless(hint: Hint | None) -> bool:
    return hint is not None and not isinstance(hint, EmptyHint)


def _next_command(inventory: Inventory, items: Sequence[Item]) -> str | None:
    if remedy := next((problem.hint for problem in inventory.problems if _is_harmless(problem.hint)), None):
        return hints.command(remedy)
    flags = {_flag_needed(item) for item in items if item.verdict is Verdict.SAFE}
    if flags := flags - {" --state --memory"}:
        return f"worktidy cleanup{min(flags)}"
    owners = {item.owner for item in items}
    if any(unit.stage is UnitStatus.FAILED and unit.owner in owners for unit in inventory.units):
        return "worktidy cleanup --failed"
    with_work = [item for item in items if item.verdict is Verdict.HAS_WORK]
    if flags := {_flag_needed(item) for item in with_work if item.kind is Kind.WORKTREE and not item.gone}:
        return f"worktidy cleanup{min(flags)} --archive"
    return next((f"{hints.command(item.hint)} --dry-run" for item in with_work if item.hint), None)
