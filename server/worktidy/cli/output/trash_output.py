"""The trash, as text."""

import time
from collections.abc import Iterator

from worktidy.cli.options import Invocation
from worktidy.cli.output import summary_output, table, terminal
from worktidy.cli.output.terminal import styled, wrapped
from worktidy.core import rows, wording
from worktidy.core.facts import FileKind
from worktidy.core.hints import CommandHint, Note
from worktidy.core.model import Item
from worktidy.core.results import BatchResult, PastOperation, TrashContents, TrashedItem, TrashListing
from worktidy.present import batch_results, phrases
from worktidy.system import shell

_OPERATIONS_SHOWN = 20
_FILES_SHOWN = 40


def print_listing(listing: TrashListing, call: Invocation) -> None:
    shown = listing.operations if call.lists_all else listing.operations[:_OPERATIONS_SHOWN]
    terminal.write(line for operation in shown for line in lines(operation))
    if rest := len(listing.operations) - len(shown):
        terminal.say(f"and {wording.count(rest, 'older operation')} (--all lists them)")
    for problem in listing.problems:
        terminal.warn(phrases.located(problem))
    if shown:
        undo = CommandHint(("undo", "NUMBER"), effect="restores one")
        look = CommandHint(("trash", "show", "ITEM"), effect="looks inside")
        summary_output.notes([Note("", (undo, look))], call)
    elif not listing.problems:
        terminal.say("The trash is empty.")


def of_many(batch: BatchResult, call: Invocation) -> Iterator[str]:
    """Yield each repository's operations that hold space, or what it keeps of one item."""
    is_empty = True
    for root, each in batch.by_repository.items():
        if isinstance(each, TrashContents):
            listed = list(contents(each, everything=call.lists_all))
        else:
            assert isinstance(each, TrashListing)
            held = (o for o in each.operations if call.lists_all or any(i.holds_space for i in o.items))
            listed = [line for operation in held for line in lines(operation)]
        if listed:
            is_empty = False
            way_in = f" ({shell.command('worktidy', '-C', root)} ...)" * (root == batch.strays_root)
            yield table.heading(batch_results.place(root, batch)) + styled(way_in, dim=True)
            yield from (*listed, "")
    if is_empty and not batch_results.problems(batch):
        yield "Every trash is empty."


def lines(operation: PastOperation) -> Iterator[str]:
    by = f", by the agent {operation.agent}" if operation.agent else ", automatic" * operation.automatic
    when = f"({wording.age(time.time() - operation.time)} ago{by})"
    title = wrapped(operation.title, 5) or [""]
    title[0] = f"{operation.id:>3}  {title[0].lstrip()}"
    yield from map(table.heading, title[:-1])
    if len(title[-1]) + len(when) < terminal.width():
        yield f"{table.heading(title[-1])} {styled(when, dim=True)}"
    else:
        yield from (table.heading(title[-1]), " " * 5 + styled(when, dim=True))
    by_stage: dict[str, list[TrashedItem]] = {}
    for each in operation.items:
        by_stage.setdefault(phrases.stage(each, time.time()), []).append(each)
    for stage, members in by_stage.items():
        items = [each.item for each in members]
        size = sum(item.size or 0 for item in items)
        names = wording.short_list([_titled(row.lead) for row in rows.from_items(items)])
        said = f"{phrases.counted(items)}{f', {wording.size(size)},' if size else ''} {stage}: {names}"
        has_work = members[0].state == "trashed" and items[0].work
        yield from (styled(row, fg="yellow") if has_work else row for row in wrapped(said, 5))
    for path in (path for each in operation.items for path in each.remains):
        yield from (styled(row, fg="red") for row in wrapped(f"not yet erased: {path}", 5))


def _titled(item: Item) -> str:
    return f"{item.name} ({item.title})" if item.title and item.title != item.name else item.name


def contents(found: TrashContents, *, everything: bool) -> Iterator[str]:
    """Work is always listed in full. What git or a tool can make again is only counted, unless asked for."""
    item = found.subject.item
    yield f"{table.heading(phrases.named(item))} {styled(f'(operation {found.operation})', dim=True)}"
    facts = {
        "State": phrases.stage(found.subject, time.time()),
        "Was at": item.path,
        "Branch": item.branch and f"{item.branch}{f' at {found.commit[:7]}' if found.commit else ''}",
        "Commit": None if item.branch or not found.commit else f"{found.commit[:7]}, on a detached HEAD",
        "Work": phrases.clauses(item.work),
        "Saved": found.pack,
    }
    yield from (wording.printable(f"{label + ':':<8}{value}") for label, value in facts.items() if value)
    groups = {
        "Work": [file for file in found.files if file.kind is FileKind.WORK],
        "Logs and other files": [file for file in found.files if file.kind is FileKind.INCIDENTAL],
        "Held by git": [file for file in found.files if file.from_git and file.kind is not FileKind.WORK],
        "Can be made again": [f for f in found.files if f.kind is FileKind.RECREATABLE and not f.from_git],
        "Git's entry": [file for file in found.files if file.kind is None],
    }
    for title, files in ((title, files) for title, files in groups.items() if files):
        limit = (
            len(files)
            if everything or title == "Work"
            else _FILES_SHOWN
            if title == "Logs and other files"
            else 0
        )
        total = f"{wording.count(len(files), 'file')}, {wording.size(sum(file.size for file in files))}"
        yield ""
        yield f"{table.heading(title)} {styled(f'({total})', dim=True)}"
        yield from (
            f"  {wording.size(file.size):>8}  {wording.printable(file.name)}" for file in files[:limit]
        )
        if len(files) > limit:
            yield styled(
                f"  {f'and {len(files) - limit:,} more; ' if limit else ''}--all lists them", dim=True
            )
    if found.dropped:
        yield from ("", table.heading("Deleted to free space"))
        yield from wrapped(", ".join(dict.fromkeys(each.folder for each in found.dropped)), 2)
        yield from (row for said in phrases.to_remake(found.dropped) for row in wrapped(said, 2))
