"""The status, as text."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from worktidy.cli.options import Invocation
from worktidy.cli.output import table
from worktidy.cli.output.terminal import styled, wrapped
from worktidy.core import rows, wording
from worktidy.core.hints import CommandHint, EmptyHint, Hint
from worktidy.core.model import Item, Kind, StateRole, UnitStatus, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import BatchResult, Inventory
from worktidy.core.rows import Group, Row
from worktidy.present import batch_results, hints, phrases

_ALWAYS_THERE = (Why.MAIN_CHECKOUT, Why.TARGET_BRANCH, Why.DEFAULT_BRANCH)
_SECONDS_OF_ONE_JOB = 3600
_TALLY = {
    Verdict.SAFE: "safe to remove",
    Verdict.HAS_WORK: "with work",
    Verdict.ACTIVE: "active",
    Verdict.IN_USE: "in use",
    Verdict.PROTECTED: "protected",
}


def lines(inventory: Inventory, folder: Path | None, *, everything: bool = False) -> Iterator[str]:
    """`folder` is where its commands must run, if that is not the current one."""
    inventory = hints.in_folder(inventory, folder)
    items = shown(inventory, everything=everything)
    merged = f"work is merged into {inventory.target}" if inventory.target else "no target branch was found"
    yield f"{table.heading(str(inventory.root))} {styled(f'({merged})', dim=True)}"
    yield from groups(items, everything=everything)
    if running := _running_in_removed(inventory):
        yield from ("", table.heading("Leftover processes"), *running)
    for problem in inventory.problems:
        yield ""
        yield from (styled(row, fg="red") for row in wrapped(f"Problem: {phrases.located(problem)}"))
    yield ""
    yield from wrapped(" ".join(summary(items)))
    yield from _last_unattended([inventory])
    if step := _next_step(inventory, items):
        yield _next(hints.in_folder(step, folder))
    elif not inventory.problems:
        yield "Nothing to clean."


def shown(inventory: Inventory, *, everything: bool) -> list[Item]:
    return [item for item in inventory.items if everything or not _is_always_there(item)]


def groups(items: Sequence[Item], *, everything: bool) -> Iterator[str]:
    """Rows by what to do about them. What can go is split by the command that takes it."""
    every = rows.from_items(items)
    layout = table.RowTable(every, in_full=everything)
    for group, members in rows.grouped(every).items():
        by_flag: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        for row in members:
            by_flag[_flag_needed(row.lead) if group is Group.READY else ()].append(row)
        for flag, alike in sorted(by_flag.items()):
            yield ""
            yield table.heading(f"{group.value}, with cleanup {' '.join(flag)}" if flag else group.value)
            yield from layout.lines(alike)


def _running_in_removed(inventory: Inventory) -> list[str]:
    """Return a line for each leftover process that no row shows."""
    in_rows = {process for item in inventory.items for process in item.processes}
    others = (each for each in inventory.processes if each not in in_rows)
    return [
        wording.printable(f"  {each.path.name}: removed, but {each.label} still runs in it")
        for each in others
    ]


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


def _last_unattended(found: Sequence[Inventory]) -> Iterator[str]:
    """Yield a sentence on the last cleanup that nobody watched. One job reaches its repositories in turn."""
    every = [each.last_unattended for each in found if each.last_unattended]
    if not every:
        return
    latest = max(each.time for each in every)
    parts = [each for each in every if latest - each.time < _SECONDS_OF_ONE_JOB]
    removed = [item for each in parts for item in each.removed]
    archived = [item for each in parts for item in each.archived]
    freed, failed = sum(each.freed or 0 for each in parts), sum(each.failed for each in parts)
    deeds = {
        f"removed {phrases.counted(removed)}": removed,
        f"archived {phrases.counted(archived)}": archived,
        f"freed {wording.size(freed)}": freed > 0,
        f"failed on {wording.count(failed, 'item')}": failed,
    }
    said = f"The last unattended cleanup, {wording.age(time.time() - latest)} ago, "
    said += ", ".join(deed for deed, happened in deeds.items() if happened)
    yield from wrapped(f"{said}.")


def _flag_needed(item: Item) -> tuple[str, ...]:
    if item.needs_request:
        return ("--state",) if item.role is StateRole.ON_REQUEST else ("--state", "--memory")
    return () if item.owner else ("--unowned",)


def _is_always_there(item: Item) -> bool:
    is_linked = item.kind is Kind.WORKTREE and item.reasons[0].code != Why.MAIN_CHECKOUT
    return item.owner is None and not is_linked and item.reasons[0].code in _ALWAYS_THERE


def _flags_to_stop(items: Iterable[Item]) -> list[str]:
    """Return the flags of the mildest cleanup that takes the worktrees which have leftover processes."""
    held = [item for item in items if item.processes]
    if any(item.work for item in held):
        return ["--deep"]
    return ["--stop"] if all(item.owner for item in held) else ["--unowned", "--stop"]


def _next(step: Hint) -> str:
    return f"Next: {table.heading(hints.command(step, for_display=True))}"


def _next_step(inventory: Inventory, items: Sequence[Item]) -> Hint | None:
    remedies = (hint for problem in inventory.problems for hint in problem.hints)
    if remedy := next((hint for hint in remedies if not isinstance(hint, EmptyHint)), None):
        return remedy
    flags = {_flag_needed(item) for item in items if item.verdict is Verdict.SAFE}
    if flags := flags - {("--state", "--memory")}:
        return CommandHint(("cleanup", *min(flags)))
    if inventory.processes:
        return CommandHint(("cleanup", *_flags_to_stop(items)))
    owners = {item.owner for item in items}
    if any(unit.stage is UnitStatus.FAILED and unit.owner in owners for unit in inventory.units):
        return CommandHint(("cleanup", "--failed"))
    with_work = [item for item in items if item.verdict is Verdict.HAS_WORK]
    archivable = (i for i in with_work if i.kind is Kind.WORKTREE and not (i.gone or i.has_fresh_work))
    if flags := set(map(_flag_needed, archivable)):
        return CommandHint(("cleanup", *min(flags), "--archive"))
    return next(filter(None, (hints.look_at(Row(item)) for item in with_work)), None)


# The status of many repositories


def of_member(found: Inventory, call: Invocation) -> Iterator[str]:
    items = shown(hints.in_folder(found, found.root), everything=call.lists_all)
    every, running = rows.from_items(items), _running_in_removed(found)
    if every or running:
        yield table.heading(batch_results.STRAYS if found.of_strays else batch_results.place(found.root))
        layout = table.RowTable(every, in_full=call.lists_all)
        for group in rows.grouped(every).values():
            yield from layout.lines(group)
        yield from running
        yield ""


def of_many(batch: BatchResult, call: Invocation) -> Iterator[str]:
    """Yield the totals. Unless they are sorted by size, the repositories were printed as they were read."""
    found = [each for each in batch.by_repository.values() if isinstance(each, Inventory)]
    if any(each.freeable is not None for each in found):
        for each in sorted(found, key=lambda each: -sum(item.size or 0 for item in each.items)):
            yield from of_member(each, call)
        yield from _space(found)
    listed = {each.root: rows.from_items(shown(each, everything=False)) for each in found}
    every = [row for members in listed.values() for row in members]
    tidy = sum(not listed[each.root] for each in found if not each.of_strays)
    said = f"Only strays were found: {tally(every)}" if every else "No repository was found"
    if batch.repositories:
        where = wording.count(len(batch.repositories), "repository", "repositories")
        rest = f" ({tidy:,} with nothing to show)" if tidy and every else ""
        said = f"In {where}{rest}: {tally(every) or 'no other worktrees or branches'}"
    if batch.problems:
        said += f"; skipped {wording.count(len(batch.problems), 'repository', 'repositories')}"
    yield from wrapped(f"{said}.")
    yield from _last_unattended(found)
    safe = [row.lead for row in every if row.is_ready]
    unowned = sum(item.owner is None for item in safe)
    if 0 < unowned < len(safe):
        yield f"Of the safe ones, {wording.count(unowned, 'has', 'have')} no owner: add --unowned."
    if (flags := _flags_for_many(found, every)) is not None:
        yield _next(CommandHint(("cleanup", *call.reach, *flags)))


def _flags_for_many(found: Sequence[Inventory], every: Sequence[Row]) -> list[str] | None:
    """Return the flags of the cleanup to suggest, or None if none would take anything."""
    if safe := [row.lead for row in every if row.is_ready]:
        is_owned = any(item.owner for item in safe)
        return ["--free"] * any(each.freeable for each in found) if is_owned else ["--unowned"]
    if any(each.processes for each in found):
        return _flags_to_stop(row.lead for row in every)
    strays = [item for each in found if each.of_strays for item in each.items if item.is_cleanable]
    owned = [
        row.lead for row in every if row.verdict is Verdict.HAS_WORK and row.lead.owner and row.lead.path
    ]
    return ["--archive"] if any(not item.has_fresh_work for item in (*strays, *owned)) else None


def _space(found: Sequence[Inventory]) -> Iterator[str]:
    def line(size: int, freeable: int | None, label: str) -> str:
        back = "" if freeable is None else wording.size(freeable)
        return wording.printable(f"{wording.size(size):>9}  {back:>12}  {label}")

    uses = [(each, tools) for each in found if (tools := _size_by_tool(each))]
    if not uses:
        return
    yield table.heading(f"{'Takes':>9}  {'--free gives':>12}  Where")
    for each, tools in sorted(uses, key=lambda use: -use[1].total()):
        place = batch_results.STRAYS if each.of_strays else batch_results.place(each.root)
        yield line(tools.total(), each.freeable or 0, f"{place} ({min(tools)})" if len(tools) == 1 else place)
        if len(tools) > 1:
            yield from (styled(line(size, None, f"  {tool}"), dim=True) for tool, size in tools.most_common())
    in_all = sum((tools for _, tools in uses), Counter[str]())
    freeable = sum(each.freeable or 0 for each, _ in uses)
    yield table.heading(line(in_all.total(), freeable, "in all"))
    yield from (line(size, None, f"  {tool}") for tool, size in in_all.most_common())
    if freeable < in_all.total() / 2:
        yield from wrapped("The rest is in use, holds work, or is shared, as with a package manager's cache.")
    yield ""


def _size_by_tool(inventory: Inventory) -> Counter[str]:
    """A worktree inside another is counted with that one."""
    tools: Counter[str] = Counter()
    checkouts = {item.path for item in inventory.items if item.size and item.kind is not Kind.STATE}
    for item in inventory.items:
        if item.size and item.path and checkouts.isdisjoint(item.path.parents):
            tools[item.owner.tool if item.owner else "no owner"] += item.size
    return tools
