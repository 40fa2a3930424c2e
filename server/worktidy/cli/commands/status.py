"""`worktidy status`."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import click

from worktidy.app.commands.status import ShowStatus
from worktidy.cli import options, running, table, terminal
from worktidy.cli.options import Invocation
from worktidy.cli.terminal import styled, wrapped
from worktidy.core import rows, wording
from worktidy.core.hints import CommandHint, EmptyHint, Hint
from worktidy.core.model import Item, Kind, StateRole, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import BatchResult, Inventory
from worktidy.core.rows import Group, Row
from worktidy.present import batch_results, hints, phrases

_FOR_MEMORY = ("--state", "--memory")
_SECONDS_OF_ONE_JOB = 3600


@click.command()
@click.option("--sizes", is_flag=True, help="Measure each item. This walks every folder.")
@options.list_all("item")
@options.reach
@options.online
@options.common
def status(call: Invocation, *, sizes: bool = False) -> None:
    """Show what is there, and what can go.

    Unless it fetches, it writes nothing in the repository.

    \b
    Examples:
      worktidy status --sizes
      worktidy status --everywhere
      worktidy status --json
    """
    # Of many repositories, each is printed as it is read, unless they have to be sorted by size.
    is_streamed = not (sizes or call.json or call.quiet)
    stream = partial(_of_member, everything=call.lists_all) if is_streamed else None
    match running.look(call, running.begin(call, ShowStatus(sizes=sizes), stream)):
        case Inventory() as found:
            terminal.write(lines(found, call.hint_folder, everything=call.lists_all))
        case BatchResult() as batch:
            terminal.write(_of_many(batch, call))


def lines(found: Inventory, folder: Path | None, *, everything: bool) -> Iterator[str]:
    """Yield the status of one repository. `folder` is where its commands must run, if not here."""
    found = hints.in_folder(found, folder)
    items = _shown(found, everything=everything)
    every = rows.from_items(items)
    merged = f"work is merged into {found.target}" if found.target else "no target branch was found"
    yield f"{styled(str(found.root), 'bold')} {styled(f'({merged})', 'dim')}"
    layout = table.RowTable(every, in_full=everything)
    for group, members in rows.grouped(every).items():
        by_flags = defaultdict(list)  # what can go is split by the command that takes it
        for row in members:
            by_flags[" ".join(_flags_needed(row.lead)) if group is Group.READY else ""].append(row)
        for flags, alike in sorted(by_flags.items()):
            yield from ("", styled(f"{group.value}, with cleanup {flags}" if flags else group.value, "bold"))
            yield from layout.lines(alike)
    if left_running := _running_in_removed(found):
        yield from ("", styled("Leftover processes", "bold"), *left_running)
    for problem in found.problems:
        yield from ("", *wrapped(f"Problem: {phrases.located(problem)}", style="red"))
    said = f"{_tally(every) or 'There are no other worktrees or branches'}."
    if size := sum(item.size or 0 for item in items if item.verdict is Verdict.SAFE):
        said += f" What is safe takes {wording.size(size)}."
    if any(item.verdict is Verdict.HAS_WORK and item.reasons[0].code == Why.IGNORED_FILES for item in items):
        said += " Ignored files that do not matter can be listed under `litter` in .worktidy.toml."
    yield from ("", *wrapped(said), *_last_unattended([found]))
    if step := _next_step(found, items):
        yield _next(hints.in_folder(step, folder))
    elif not found.problems:
        yield "Nothing to clean."


def _shown(found: Inventory, *, everything: bool) -> list[Item]:
    return [item for item in found.items if everything or not item.is_always_there]


def _running_in_removed(found: Inventory) -> list[str]:
    """Return a line for each leftover process that no row shows."""
    in_rows = {process for item in found.items for process in item.processes}
    others = (each for each in found.processes if each not in in_rows)
    return [styled(f"  {each.path.name}: removed, but {each.label} still runs in it") for each in others]


def _tally(every: Iterable[Row]) -> str:
    counts = Counter(row.verdict for row in every)
    words = phrases.VERDICTS | {Verdict.HAS_WORK: "with work"}
    return ", ".join(f"{counts[verdict]:,} {word}" for verdict, word in words.items() if counts[verdict])


def _last_unattended(found: Sequence[Inventory]) -> list[str]:
    """Return a sentence on the last cleanup that nobody watched. One job reaches its repositories in turn."""
    every = [each.last_unattended for each in found if each.last_unattended]
    if not every:
        return []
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
    said = ", ".join(deed for deed, happened in deeds.items() if happened)
    return wrapped(f"The last unattended cleanup, {wording.age(time.time() - latest)} ago, {said}.")


# The next command


def _next(step: Hint) -> str:
    return f"Next: {styled(hints.command(step, for_display=True), 'bold')}"


def _next_step(found: Inventory, items: Sequence[Item]) -> Hint | None:
    for problem in found.problems:
        if problem.hint and not isinstance(problem.hint, EmptyHint):
            return problem.hint
    if needed := {_flags_needed(item) for item in items if item.verdict is Verdict.SAFE} - {_FOR_MEMORY}:
        return CommandHint(("cleanup", *min(needed)))
    if found.processes:
        return CommandHint(("cleanup", *_flags_to_stop(items)))
    if any(Row(item).has_failed and not (item.work or item.is_held_back) for item in items):
        return CommandHint(("cleanup", "--failed"))
    with_work = [item for item in items if item.verdict is Verdict.HAS_WORK]
    archivable = (i for i in with_work if i.kind is Kind.WORKTREE and not (i.gone or i.has_fresh_work))
    if needed := set(map(_flags_needed, archivable)):
        return CommandHint(("cleanup", *min(needed), "--archive"))
    return next(filter(None, (hints.look_at(Row(item)) for item in with_work)), None)


def _flags_needed(item: Item) -> tuple[str, ...]:
    if item.needs_request:
        return ("--state",) if item.role is StateRole.ON_REQUEST else _FOR_MEMORY
    return () if item.owner else ("--unowned",)


def _flags_to_stop(items: Iterable[Item]) -> list[str]:
    """Return the flags of the mildest cleanup that takes the worktrees which have leftover processes."""
    held = [item for item in items if item.processes]
    if any(item.work for item in held):
        return ["--deep"]
    return ["--stop"] if all(item.owner for item in held) else ["--unowned", "--stop"]


def _flags_for_many(found: Sequence[Inventory], every: Sequence[Row]) -> list[str] | None:
    """Return the flags of the cleanup to suggest, or None if none would take anything."""
    if safe := [row.lead for row in every if row.is_ready]:
        is_owned = any(item.owner for item in safe)
        return ["--free"] * any(each.freeable for each in found) if is_owned else ["--unowned"]
    if any(each.processes for each in found):
        return _flags_to_stop(row.lead for row in every)
    strays = [item for each in found if each.of_strays for item in each.items if item.is_cleanable]
    owned = [r.lead for r in every if r.verdict is Verdict.HAS_WORK and r.lead.owner and r.lead.path]
    return ["--archive"] if any(not item.has_fresh_work for item in (*strays, *owned)) else None


# Many repositories


def _of_member(found: Inventory, *, everything: bool) -> Iterator[str]:
    every = rows.from_items(_shown(hints.in_folder(found, found.root), everything=everything))
    left_running = _running_in_removed(found)
    if every or left_running:
        yield styled(batch_results.place(found.root, of_strays=found.of_strays), "bold")
        layout = table.RowTable(every, in_full=everything)
        for group in rows.grouped(every).values():
            yield from layout.lines(group)
        yield from (*left_running, "")


def _of_many(batch: BatchResult, call: Invocation) -> Iterator[str]:
    """Yield the totals, and before them the repositories if they are sorted by size."""
    found = list(batch.all_of(Inventory).values())
    if any(each.freeable is not None for each in found):
        for each in sorted(found, key=lambda each: -sum(item.size or 0 for item in each.items)):
            yield from _of_member(each, everything=call.lists_all)
        yield from _space(found)
    listed = {each.root: rows.from_items(_shown(each, everything=False)) for each in found}
    every = [row for members in listed.values() for row in members]
    tidy = sum(not listed[each.root] for each in found if not each.of_strays)
    said = f"Only strays were found: {_tally(every)}" if every else "No repository was found"
    if batch.repositories:
        where = wording.count(len(batch.repositories), "repository", "repositories")
        rest = f" ({tidy:,} with nothing to show)" if tidy and every else ""
        said = f"In {where}{rest}: {_tally(every) or 'no other worktrees or branches'}"
    if batch.problems:
        said += f"; skipped {wording.count(len(batch.problems), 'repository', 'repositories')}"
    yield from (*wrapped(f"{said}."), *_last_unattended(found))
    safe = [row.lead for row in every if row.is_ready]
    if 0 < (unowned := sum(item.owner is None for item in safe)) < len(safe):
        yield f"Of the safe ones, {wording.count(unowned, 'has', 'have')} no owner: add --unowned."
    if (flags := _flags_for_many(found, every)) is not None:
        yield _next(CommandHint(("cleanup", *call.reach, *flags)))


def _space(found: Sequence[Inventory]) -> Iterator[str]:
    """Yield a table of the space that each repository and each agent tool takes."""

    def line(size: int, freeable: int | None, label: str, style: str = "") -> str:
        back = "" if freeable is None else wording.size(freeable)
        return styled(f"{wording.size(size):>9}  {back:>12}  {label}", style)

    uses = [(each, tools) for each in found if (tools := _size_by_tool(each))]
    if not uses:
        return
    yield styled(f"{'Takes':>9}  {'--free gives':>12}  Where", "bold")
    for each, tools in sorted(uses, key=lambda use: -use[1].total()):
        place = batch_results.place(each.root, of_strays=each.of_strays)
        yield line(tools.total(), each.freeable or 0, f"{place} ({min(tools)})" if len(tools) == 1 else place)
        if len(tools) > 1:
            yield from (line(size, None, f"  {tool}", "dim") for tool, size in tools.most_common())
    in_all = sum((tools for _, tools in uses), Counter[str]())
    freeable = sum(each.freeable or 0 for each, _ in uses)
    yield line(in_all.total(), freeable, "in all", "bold")
    yield from (line(size, None, f"  {tool}") for tool, size in in_all.most_common())
    if freeable < in_all.total() / 2:
        yield from wrapped("The rest is in use, holds work, or is shared, as with a package manager's cache.")
    yield ""


def _size_by_tool(found: Inventory) -> Counter[str]:
    """A worktree inside another is counted with that one."""
    tools: Counter[str] = Counter()
    checkouts = {item.path for item in found.items if item.size and item.kind is not Kind.STATE}
    for item in found.items:
        if item.size and item.path and checkouts.isdisjoint(item.path.parents):
            tools[item.owner.tool if item.owner else "no owner"] += item.size
    return tools
