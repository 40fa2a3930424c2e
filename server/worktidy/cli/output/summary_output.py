"""Prints a `Summary`: the preview or the result of a command that changes something."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from worktidy.cli.options import Invocation
from worktidy.cli.output import table, terminal
from worktidy.cli.output.terminal import styled
from worktidy.core import wording
from worktidy.core.hints import CloseUnmergedHint, Note, ShellHint
from worktidy.core.results import Closed
from worktidy.present import hints, phrases
from worktidy.present.summary import Fate, Section, Summary
from worktidy.system import shell

_SKIPPED_ROWS_SHOWN = 8  # of each repository and kind
_SUGGESTIONS = {Fate.SKIPPED: hints.for_skipped, Fate.REFUSED: hints.for_row, Fate.FAILED: hints.for_row}


def preview(summary: Summary, call: Invocation) -> None:
    """Print it where the person who is asked will see it."""
    lines = [*([*terminal.paragraph(summary.lead), ""] if summary.lead else ()), *_sections(summary, call)]
    lines += (line for effect in summary.effects for line in terminal.paragraph(effect))
    terminal.write(lines, err=call.json or terminal.is_redirected())
    _remarks(summary, call)


def result(summary: Summary, call: Invocation, shown: Summary | None) -> None:
    """Print it, without what the user has just read in the preview `shown`. JSON leaves only the remarks."""
    if shown and not terminal.is_redirected():
        read = [_listed(section) for section in shown.sections]
        summary = replace(
            summary,
            sections=[section for section in summary.sections if _listed(section) not in read],
            notes=[note for note in summary.notes if note not in shown.notes],
            effects=[effect for effect in summary.effects if effect not in shown.effects],
            problems=[problem for problem in summary.problems if problem not in shown.problems],
        )
    if not call.json:
        terminal.say(summary.lead)
        terminal.write(_sections(summary, call))
        for sentence in (summary.sentence, *summary.effects):
            terminal.say(sentence)
    _remarks(summary, call)


def failures(summary: Summary) -> None:
    """Print all that --quiet does: a line for each thing that went wrong."""
    for problem in summary.problems:
        terminal.warn(phrases.located(problem))
    for section in summary.sections_of(Fate.FAILED, Fate.REFUSED):
        for root, row in section.every_row:
            place = f" in {summary.places[root]}" if summary.places else ""
            said = f"{phrases.named(row.lead)}{place}: {phrases.clauses(row.reasons)}"
            if section.fate is Fate.FAILED:
                terminal.error(said)
            else:
                terminal.warn(f"kept {said}")


def conflicts(closed: Closed, *, err: bool) -> None:
    heading = f"{closed.branch or closed.name} conflicts with {closed.base}, so nothing was changed:"
    terminal.write(map(wording.printable, [heading, *(f"  {name}" for name in closed.conflicts)]), err=err)


def ways_out_of_conflicts(closed: Closed, call: Invocation) -> None:
    place = closed.worktree or call.hint_folder
    steps = [ShellHint(("git", "switch", closed.argument), folder=place)] * (closed.worktree is None)
    steps.append(ShellHint(("git", "merge", str(closed.base)), folder=place))
    resolve = shell.chain_commands(*(hints.command(step, for_display=True) for step in steps))
    keep = hints.command(CloseUnmergedHint(closed.argument, folder=call.hint_folder), for_display=True)
    terminal.hint("To resolve it, merge and commit there, and close again:")
    terminal.write((f"  {line}" for line in resolve), err=True)
    terminal.hint("Or close, and keep the branch unmerged:")
    terminal.write([f"  {keep}"], err=True)


def notes(found: Iterable[Note], call: Invocation) -> None:
    for note in found:
        terminal.hint(_sentence(note, call))


def _sentence(note: Note, call: Invocation) -> str:
    return phrases.note(hints.of_note(hints.in_folder(note, call.hint_folder), for_display=True))


def _remarks(summary: Summary, call: Invocation) -> None:
    for problem in summary.problems:
        terminal.warn(phrases.located(problem))
    notes((*summary.notes, *summary.next_steps), call)


def _listed(section: Section) -> tuple[Fate, set[tuple[object, str]]]:
    return section.fate, {(root, item.id) for root, row in section.every_row for item in row.items}


def _sections(summary: Summary, call: Invocation) -> Iterator[str]:
    """What goes comes after what stays, so that on a small screen it stands beside the question."""
    for section in summary.sections:
        is_brief = section.fate is Fate.SKIPPED and not call.lists_all
        layout = table.RowTable(
            [row for _, row in section.every_row],
            in_full=call.lists_all,
            shows_verdicts=section.fate is Fate.REFUSED,
            first_reason_only=is_brief,
        )
        yield table.heading(section.heading)
        for root, listed in section.rows.items():
            if summary.places:
                yield f" {styled(summary.places[root], underline=True)}"
            others = [row for row in listed if not row.is_loose_branch]  # loose branches share a row
            hidden = {row.lead.id for row in others[_SKIPPED_ROWS_SHOWN:]} if is_brief else set()
            shown = [row for row in listed if row.lead.id not in hidden]
            yield from layout.lines(
                shown,
                fold=section.fate in (Fate.TAKEN, Fate.SKIPPED) and not call.names_items,
                suggest=_SUGGESTIONS.get(section.fate),
            )
            if hidden:
                yield styled(f"  and {len(hidden):,} more (--all lists them)", dim=True)
        if section.way_on:
            yield from (
                styled(line, dim=True) for line in terminal.wrapped(_sentence(section.way_on, call), 2)
            )
        yield ""
