"""Previews and results, as text. With `--json`, only what goes to stderr is told."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import singledispatch

import click

from worktidy.cli import inventory, table, terminal, trash_listing
from worktidy.cli.invocation import Invocation
from worktidy.core import results, wording
from worktidy.core.model import Item, Kind, Registered
from worktidy.core.results import Closed, DiskOutcome, Outcome, Report, Result
from worktidy.present import phrases
from worktidy.system import fs, shell


def preview(result: Result, call: Invocation) -> str:
    """Show it where the person who is asked will see it, and return the question."""
    assert isinstance(result, Outcome | DiskOutcome)
    lines: Iterable[str] = _sections("Will go to the trash:", result.removed, result, call)
    question = f"Remove {phrases.counted(result.removed)}?"
    if isinstance(result, DiskOutcome):
        lines = _sections("Will be deleted for good:", result.removed, result, call)
        question = f"Free {wording.size(result.freed)}? This cannot be undone."
    elif isinstance(result, Closed) and result.conflicts:
        lines = _conflicts(result)
        question = "[r]esolve in the worktree, close and [k]eep the branch unmerged, or [C]ancel?"
    elif isinstance(result, Closed):
        lines = [wording.printable(phrases.merge_of(result)), "", *lines]
        question = f"Close {result.name}?"
    terminal.write(lines, err=call.json or terminal.is_redirected())
    _notes(result.notes)
    return question


@singledispatch
def tell(result: Result, call: Invocation, shown: Result | None) -> None:
    """`shown` is a preview that the user has just read, and need not read again."""
    raise TypeError(result)


@tell.register
def _inventory(result: results.Inventory, call: Invocation, shown: Result | None) -> None:
    terminal.write(inventory.lines(result, everything=call.lists_all))


@tell.register
def _outcome(result: Outcome, call: Invocation, shown: Result | None) -> None:
    verb = "Would remove" if result.dry_run else "Removed"
    if not call.json:
        _list_and_sum_up(verb, result, call, shown, phrases.nothing_to_do(result))
    for problem in result.problems:
        terminal.warn(phrases.located(problem))
    _notes(result.notes)
    if result.unowned and not call.json:
        have = wording.count(result.unowned, "item has", "items have")
        terminal.hint(f"{have} no owner: `worktidy cleanup --unowned` takes those that are safe.")
    if result.operation:
        stays = "; the squash commit stays" if isinstance(result, Closed) and result.squash else ""
        terminal.hint(f"`worktidy undo` puts it back{stays}.")
        if any(item.path and not item.gone and item.role is None for item in result.removed):
            terminal.hint("The space is still held: `worktidy slim` frees it, and keeps the undo.")


@tell.register
def _closed(result: Closed, call: Invocation, shown: Result | None) -> None:
    if result.is_resolving:
        terminal.hint(phrases.merge_of(result))
    elif result.conflicts:
        terminal.write(_conflicts(result), err=call.json)
        place = ("-C", result.argument) if result.worktree else ()
        switch = "" if place else f"{shell.command('git', 'switch', result.argument)} && "
        terminal.hint("To resolve it, merge and commit there, and close again:")
        terminal.hint(f"  {switch}{shell.command('git', *place, 'merge', result.base)}")
        terminal.hint("Or close, and keep the branch unmerged:")
        terminal.hint(f"  {shell.command('worktidy', 'close', '--no-merge', result.argument)}")
    else:
        if not call.json:
            terminal.say(phrases.merge_of(result))
        _outcome(result, call, shown)
        gone = () if result.dry_run else (item.path for item in result.removed if item.kind is Kind.WORKTREE)
        if any(path and fs.inside(call.cwd, path) for path in gone):
            terminal.hint(f"This folder is in the trash now: {shell.command('cd', os.getcwd())}")


@tell.register
def _undone(result: results.UndoOutcome, call: Invocation, shown: Result | None) -> None:
    notes = list(result.notes)
    said = _summary("Restored", result.restored, result)
    if said and not call.json:
        restored = [replace(item, reasons=()) for item in result.restored]
        terminal.write(_sections("Restored:", restored, result, call, verdicts=False))
        terminal.say(said)
    elif notes and not call.json:
        terminal.say(phrases.note(notes.pop()))
    _notes(notes)


@tell.register
def _deleted(result: DiskOutcome, call: Invocation, shown: Result | None) -> None:
    verb, freed = ("Would delete", "Would free") if result.dry_run else ("Deleted", "Freed")
    nothing = "Nothing to slim." if isinstance(result, results.Slimmed) else "The trash is empty."
    if not call.json and _list_and_sum_up(verb, result, call, shown, nothing):
        terminal.say(f"{freed} {wording.size(result.freed)}. Held for undo: {wording.size(result.held)}.")
    _notes(result.notes)


@tell.register
def _started(result: results.Started, call: Invocation, shown: Result | None) -> None:
    if sys.stdout.isatty():
        terminal.say(str(result.path))
    else:
        click.echo(os.fsencode(result.path))  # `cd` needs the very bytes
    terminal.hint(f"Started {result.branch} from {result.base}. `worktidy close` merges it back.")
    for note in result.notes:
        terminal.hint(f"Note: {note}.")


@tell.register
def _trash(result: results.TrashListing, call: Invocation, shown: Result | None) -> None:
    trash_listing.tell(result, everything=call.lists_all)


@tell.register
def _registry(result: results.RegistryListing, call: Invocation, shown: Result | None) -> None:
    terminal.write([wording.printable(_entry(each)) for each in result.entries] or ["The registry is empty."])


@tell.register
def _registration(result: results.Registration, call: Invocation, shown: Result | None) -> None:
    terminal.say(f"{'Registered' if result.is_new else 'Already registered'}: {_entry(result.entry)}")


def _list_and_sum_up(
    verb: str, result: Outcome | DiskOutcome, call: Invocation, shown: Result | None, nothing: str
) -> bool:
    """Returns whether there was anything to list."""
    is_known = isinstance(shown, Outcome | DiskOutcome) and (shown.removed, shown.kept) == (
        result.removed,
        result.kept,
    )
    if not is_known or terminal.is_redirected():
        terminal.write(_sections(f"{verb}:", result.removed, result, call))
    said = _summary(verb, result.removed, result)
    terminal.say(said or nothing)
    return bool(said)


def _sections(
    heading: str, done: Sequence[Item], report: Report, call: Invocation, *, verdicts: bool = True
) -> Iterator[str]:
    layout = table.ItemTable(
        [*done, *report.kept, *report.failed], fold=not call.lists_all, verdicts=verdicts
    )
    for title, items in ((heading, done), ("Kept:", report.kept), ("Failed:", report.failed)):
        if items:
            yield table.heading(title)
            yield from layout.rows(items, commands=items is not done)
            yield ""


def _summary(verb: str, done: Sequence[Item], report: Report) -> str:
    parts = [f"{verb} {phrases.counted(done)}"] if done or report.kept or report.failed else []
    parts += [f"kept {phrases.counted(report.kept)}"] if report.kept else []
    parts += [f"failed on {phrases.counted(report.failed)}"] if report.failed else []
    return "; ".join(parts) + "." * bool(parts)


def _conflicts(closed: Closed) -> Iterable[str]:
    heading = f"{closed.branch or closed.name} conflicts with {closed.base}, so nothing was changed:"
    return map(wording.printable, [heading, *(f"  {name}" for name in closed.conflicts)])


def _notes(notes: Iterable[str]) -> None:
    for note in notes:
        terminal.hint(phrases.note(note))


def _entry(each: Registered) -> str:
    return f"phase {each.unit}  {each.branch or '(no branch)'}  {each.worktree or '(main checkout)'}"
