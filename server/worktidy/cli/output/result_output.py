"""Previews and results, as text. With `--json`, only what goes to stderr is told."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import singledispatch

import click

from worktidy.cli.options import Invocation
from worktidy.cli.output import headings, show_output, status_output, table, terminal, trash_output
from worktidy.core import results, rows, wording
from worktidy.core.hints import Note
from worktidy.core.model import Item, Kind, Registered
from worktidy.core.results import Closed, Details, DiskOutcome, Outcome, Report, Result
from worktidy.present import hints, phrases
from worktidy.system import shell
from worktidy.system.files import fs


def preview(result: Result, call: Invocation) -> str:
    """Show it where the person who is asked will see it, and return the question."""
    assert isinstance(result, Outcome | DiskOutcome)
    heading, question = headings.heading_and_question(result)
    lines: Iterable[str] = _sections(heading, result.removed, result, call)
    if isinstance(result, Closed) and result.conflicts:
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
def _details(result: Details, call: Invocation, shown: Result | None) -> None:
    terminal.write(show_output.lines(result))


@tell.register
def _inventory(result: results.Inventory, call: Invocation, shown: Result | None) -> None:
    terminal.write(status_output.lines(result, everything=call.lists_all))


@tell.register
def _outcome(result: Outcome, call: Invocation, shown: Result | None) -> None:
    if not call.json:
        _list_and_sum_up(result, call, shown, phrases.nothing_to_do(result))
        if result.freed is not None and result.removed:
            terminal.say(phrases.space(result.freed, result.held, dry_run=result.dry_run))
    for problem in result.problems:
        terminal.warn(phrases.located(problem))
    _notes(result.notes)
    _to_remake(result, call)
    if result.unowned and not call.json:
        have = wording.count(result.unowned, "item has", "items have")
        terminal.hint(f"{have} no owner: `worktidy cleanup --unowned` takes those that are safe.")
    if result.operation:
        stays = "; the squash commit stays" if isinstance(result, Closed) and result.squash else ""
        terminal.hint(f"`worktidy undo{call.reach_flags}` puts it back{stays}.")
        for way in headings.ways_to_more_space(result, call.reach_flags):
            terminal.hint(way)


@tell.register
def _closed(result: Closed, call: Invocation, shown: Result | None) -> None:
    if result.is_resolving:
        terminal.hint(phrases.merge_of(result))
    elif result.conflicts:
        terminal.write(_conflicts(result), err=call.json)
        place = ("-C", result.argument) if result.worktree else ()
        terminal.hint("To resolve it, merge and commit there, and close again:")
        merge = shell.command("git", *place, "merge", result.base)
        for line in (
            [merge] if place else shell.chain_commands(shell.command("git", "switch", result.argument), merge)
        ):
            terminal.hint(f"  {line}")
        terminal.hint("Or close, and keep the branch unmerged:")
        terminal.hint(f"  {shell.command('worktidy', 'close', '--no-merge', result.argument)}")
    else:
        if not call.json:
            terminal.say(phrases.merge_of(result))
        _outcome(result, call, shown)
        gone = () if result.dry_run else (item.path for item in result.removed if item.kind is Kind.WORKTREE)
        if any(path and fs.is_inside(call.cwd, path) for path in gone):
            terminal.hint(f"This folder is in the trash now: {shell.command('cd', os.getcwd())}")


@tell.register
def _undone(result: results.UndoOutcome, call: Invocation, shown: Result | None) -> None:
    notes = list(result.notes)
    verb = headings.verb(result)
    said = _summary(verb, result.restored, result)
    if said and not call.json:
        terminal.write(_sections(f"{verb}:", headings.done_in(result), result, call))
        terminal.say(said)
    elif notes and not call.json:
        terminal.say(phrases.note(hints.of_note(notes.pop())))
    _notes(notes)
    _to_remake(result, call)


@tell.register
def _deleted(result: DiskOutcome, call: Invocation, shown: Result | None) -> None:
    nothing = (
        f"Nothing to delete. Held in the trash: {wording.size(result.held)}."
        if result.held
        else "The trash is empty."
    )
    if isinstance(result, results.Slimmed):
        nothing = "Nothing to slim."
    if not call.json and _list_and_sum_up(result, call, shown, nothing):
        terminal.say(phrases.space(result.freed, result.held, dry_run=result.dry_run))
    _notes(result.notes)
    _to_remake(result, call)


@tell.register
def _started(result: results.Started, call: Invocation, shown: Result | None) -> None:
    if sys.stdout.isatty():
        terminal.say(str(result.path))
    else:
        click.echo(os.fsencode(result.path))  # `cd` needs the very bytes
    if call.quiet:
        return
    terminal.hint(f"Started {result.branch} from {result.base}. `worktidy close` merges it back.")
    for note in result.notes:
        terminal.hint(f"Note: {note.text}.")


@tell.register
def _trash(result: results.TrashListing, call: Invocation, shown: Result | None) -> None:
    trash_output.tell(result, everything=call.lists_all)


@tell.register
def _contents(result: results.TrashContents, call: Invocation, shown: Result | None) -> None:
    terminal.write(trash_output.contents(result, everything=call.lists_all))


@tell.register
def _file(result: results.FileContent, call: Invocation, shown: Result | None) -> None:
    terminal.write_bytes(result.pieces)


@tell.register
def _registry(result: results.RegistryListing, call: Invocation, shown: Result | None) -> None:
    terminal.write([wording.printable(_entry(each)) for each in result.entries] or ["The registry is empty."])


@tell.register
def _registration(result: results.Registration, call: Invocation, shown: Result | None) -> None:
    terminal.say(f"{'Registered' if result.is_new else 'Already registered'}: {_entry(result.entry)}")


def _list_and_sum_up(
    result: Outcome | DiskOutcome, call: Invocation, shown: Result | None, nothing: str
) -> bool:
    """Returns whether there was anything to list."""
    verb = headings.verb(result)
    is_known = isinstance(shown, Outcome | DiskOutcome) and _listed(shown) == _listed(result)
    if not is_known or terminal.is_redirected():
        terminal.write(_sections(f"{verb}:", result.removed, result, call))
    said = _summary(verb, result.removed, result)
    terminal.say(said or nothing)
    return bool(said)


def _listed(result: Outcome | DiskOutcome) -> list[list[Item]]:
    return [
        [replace(item, size=None) for item in items] for items in (result.removed, result.kept, result.failed)
    ]


def _sections(heading: str, done: Sequence[Item], report: Report, call: Invocation) -> Iterator[str]:
    """What is taken comes after what stays, so that on a small screen it stands beside the question."""
    kept, taken, failed = (
        rows.from_items(report.kept),
        rows.from_removed(done, report.kept),
        rows.from_items(report.failed),
    )
    layout = table.RowTable([*kept, *taken, *failed], in_full=call.lists_all, were_named=report.named_kept)
    taken.sort(key=lambda row: any(item.work for item in row.items))
    # Branches are not folded where each one's reason is news.
    is_plain = not (call.names_items or any(item.work for item in done if item.kind is Kind.BRANCH))
    sections = (("Kept:", kept, not call.names_items), (heading, taken, is_plain), ("Failed:", failed, False))
    for title, members, fold in sections:
        if members:
            yield table.heading(title)
            yield from layout.lines(members, fold=fold, commands=members is not taken)
            yield ""


def _summary(verb: str, done: Sequence[Item], report: Report) -> str:
    parts = [f"{verb} {phrases.counted(done)}"] if done or report.kept or report.failed else []
    parts += [f"kept {phrases.counted(report.kept)}"] if report.kept else []
    parts += [f"failed on {phrases.counted(report.failed)}"] if report.failed else []
    return "; ".join(parts) + "." * bool(parts)


def _conflicts(closed: Closed) -> Iterable[str]:
    heading = f"{closed.branch or closed.name} conflicts with {closed.base}, so nothing was changed:"
    return map(wording.printable, [heading, *(f"  {name}" for name in closed.conflicts)])


def _to_remake(result: Report, call: Invocation) -> None:
    if not call.json:
        terminal.write(row for said in phrases.to_remake(result.dropped) for row in table.wrapped(said))


def _notes(notes: Iterable[Note]) -> None:
    for note in notes:
        terminal.hint(phrases.note(hints.of_note(note)))


def _entry(each: Registered) -> str:
    return f"phase {each.unit}  {each.branch or '(no branch)'}  {each.worktree or '(main checkout)'}"
