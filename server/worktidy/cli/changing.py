"""Carries out a request that changes something: shows its preview, asks, and prints what was done."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from worktidy.app import expiry
from worktidy.app.flow import Answer, AnswerOption, BatchProposal, Request
from worktidy.cli import running, table, terminal
from worktidy.cli.options import Invocation
from worktidy.cli.terminal import styled
from worktidy.core import wording
from worktidy.core.errors import BadInput
from worktidy.core.hints import CloseUnmergedHint, Note, ShellHint
from worktidy.core.model import Kind
from worktidy.core.results import BatchResult, Closed, DiskOutcome, Outcome, Report
from worktidy.present import hints, json_output, phrases
from worktidy.present.summary import Fate, Section, Summary
from worktidy.system import shell
from worktidy.system.files import fs

FAILED = 1
NAMED_ITEM_KEPT = 3
_YES = ("y", "yes")
_WAYS_OUT_OF_A_CONFLICT = {"resolve": AnswerOption.RESOLVE, "keep": AnswerOption.KEEP_BRANCH}
_SKIPPED_ROWS_SHOWN = 8  # of each repository and kind
_SUGGESTIONS = {Fate.SKIPPED: hints.for_skipped, Fate.REFUSED: hints.for_row, Fate.FAILED: hints.for_row}


def carry_out(call: Invocation, request: Request, begin: running.Begin = running.begin) -> int:
    """Begin the request, ask its questions, run its jobs and print its result. Return the exit code."""
    call.context = replace(call.context, start_expiry=expiry.expire_in_background)
    state, preview = begin(call, request), None
    running.warn_of(call.online.warnings())
    while isinstance(state := running.run_jobs(call, state), BatchProposal):
        if AnswerOption.GO_AHEAD not in state.ways:
            answer = _choose_a_way(call, state)
            state = state.accept(answer) if answer else state.unchanged
        elif call.is_approved:
            state = state.accept(Answer())
        else:
            preview = _summary(call, running.located(call, state.preview), is_question=True)
            if not (answer := _confirm(call, state, preview)):
                return _declined(call, state.unchanged)
            state = state.accept(answer)
    _print_result(call, state, None if terminal.is_redirected() else preview)
    return _exit_code(call, state)


def _summary(call: Invocation, batch: BatchResult, *, is_question: bool = False) -> Summary:
    return Summary(batch, is_question=is_question, reach=call.reach, widening=call.widening)


def _confirm(call: Invocation, proposal: BatchProposal, preview: Summary) -> Answer | None:
    if terminal.can_ask() or not call.quiet:
        lines = [*terminal.paragraph(preview.lead), ""] if preview.lead else []
        lines += _tables(call, preview, preview.sections)
        lines += (line for effect in preview.effects for line in terminal.paragraph(effect))
        terminal.write(lines, err=call.json or terminal.is_redirected())  # where the person will see it
        running.warn_of(preview.problems)
        running.print_notes(call, preview.notes)
    if not terminal.can_ask():
        raise BadInput("nothing was changed, since there is no terminal to ask in; pass --yes to go ahead")
    first = next(iter(proposal.preview.by_repository.values()))
    if isinstance(first, DiskOutcome) or getattr(first, "freed", None) is not None:
        terminal.hint(phrases.consequence(first))
    said = terminal.ask(f"{preview.question} [y/N{', or c to choose' if proposal.choices else ''}]")
    if not (proposal.choices and said in ("c", "choose")):
        return Answer() if said in _YES else None
    listed = (item for item in proposal.choices if item in getattr(first, "removed", ()))
    picked = frozenset(item.id for item in listed if terminal.ask(f"Remove {item.name}? [y/N]") in _YES)
    return Answer(picked=picked) if picked else None


def _declined(call: Invocation, unchanged: BatchResult) -> int:
    if call.json:
        terminal.print_json(json_output.result_to_json(running.located(call, unchanged), declined=True))
    else:
        terminal.say("Nothing was changed.")
    return 0


def _exit_code(call: Invocation, result: BatchResult) -> int:
    reports = result.all_of(Report).values()
    if result.cancelled or any(report.cancelled for report in reports):
        terminal.hint("Stopped early, as you asked.")
        return terminal.INTERRUPTED
    if result.problems and not call.dry_run:
        return FAILED
    if any(report.failed or (isinstance(report, Closed) and report.conflicts) for report in reports):
        return FAILED
    return NAMED_ITEM_KEPT if any(report.named_kept for report in reports) else 0


# The result


def _print_result(call: Invocation, batch: BatchResult, preview: Summary | None) -> None:
    way_out = _root_if_folder_is_gone(batch, call.cwd)
    call.hint_folder = way_out or call.hint_folder
    batch = running.located(call, batch)
    if call.json:
        terminal.print_json(json_output.result_to_json(batch))
    if call.quiet:
        _print_failures(Summary(batch))
    elif isinstance(closed := batch.unwrapped, Closed) and (closed.conflicts or closed.is_resolving):
        _print_ways_out(call, closed)
    elif batch.by_repository:
        _print_summary(call, _summary(call, batch), preview)
    else:
        running.print_search_remarks(call, batch)
    if way_out and not (call.quiet or call.folder):
        leave = ShellHint(("cd", str(way_out)), effect="leaves it")
        running.print_notes(call, [Note("this folder is in the trash now", (leave,))])


def _root_if_folder_is_gone(batch: BatchResult, folder: Path) -> Path | None:
    for root, each in batch.all_of(Outcome).items():
        removed = () if each.dry_run else each.removed
        if any(i.kind is Kind.WORKTREE and i.path and fs.is_inside(folder, i.path) for i in removed):
            return root
    return None


def _print_summary(call: Invocation, summary: Summary, preview: Summary | None) -> None:
    """Print it, without what the user has just read in the preview. JSON leaves only the remarks."""
    read = preview or Summary(BatchResult({}))
    if not call.json:
        listed = [_listed(section) for section in read.sections]
        terminal.say(summary.lead)
        terminal.write(_tables(call, summary, (s for s in summary.sections if _listed(s) not in listed)))
        for said in (summary.sentence, *(each for each in summary.effects if each not in read.effects)):
            terminal.say(said)
    running.warn_of(each for each in summary.problems if each not in read.problems)
    running.print_notes(call, [each for each in summary.notes if each not in read.notes] + summary.next_steps)


def _listed(section: Section) -> tuple[Fate, set[tuple[Path, str]]]:
    return section.fate, {(root, item.id) for root, row in section.every_row for item in row.items}


def _print_failures(summary: Summary) -> None:
    """Print all that --quiet does: a line for each thing that went wrong."""
    running.warn_of(summary.problems)
    for section in summary.sections_of(Fate.FAILED, Fate.REFUSED):
        has_failed = section.fate is Fate.FAILED
        for root, row in section.every_row:
            place = f" in {summary.places[root]}" if summary.places else ""
            said = f"{phrases.named(row.lead)}{place}: {phrases.clauses(row.reasons)}"
            terminal.warn(said if has_failed else f"kept {said}", is_error=has_failed)
    if isinstance(closed := summary.batch.unwrapped, Closed) and closed.conflicts:
        terminal.warn(summary.lead, is_error=True)


def _tables(call: Invocation, summary: Summary, sections: Iterable[Section]) -> Iterator[str]:
    """What goes comes after what stays, so that on a small screen it stands beside the question."""
    for section in sections:
        is_brief = section.fate is Fate.SKIPPED and not call.lists_all
        layout = table.RowTable(
            [row for _, row in section.every_row],
            in_full=call.lists_all,
            shows_verdicts=section.fate is Fate.REFUSED,
            one_reason=is_brief,
        )
        fold = section.fate in (Fate.TAKEN, Fate.SKIPPED) and not call.names_items
        yield styled(section.heading, "bold")
        for root, listed in section.rows.items():
            if summary.places:
                yield f" {styled(summary.places[root], 'underline')}"
            others = [row for row in listed if not row.is_loose_branch]  # loose branches share a row
            hidden = {row.lead.id for row in others[_SKIPPED_ROWS_SHOWN:]} if is_brief else set()
            shown = [row for row in listed if row.lead.id not in hidden]
            yield from layout.lines(shown, fold=fold, suggest=_SUGGESTIONS.get(section.fate))
            if hidden:
                yield styled(f"  and {len(hidden):,} more (--all lists them)", "dim")
        if section.way_on:
            yield from terminal.wrapped(running.sentence(call, section.way_on), 2, "dim")
        yield ""


# A close that meets conflicts


def _choose_a_way(call: Invocation, proposal: BatchProposal) -> Answer | None:
    if call.is_approved or not terminal.can_ask():
        return None
    closed = proposal.preview.unwrapped
    assert isinstance(closed, Closed)
    _print_conflicts(closed, err=call.json or terminal.is_redirected())
    said = terminal.ask("[r]esolve in the worktree, close and [k]eep the branch unmerged, or [C]ancel?")
    chosen = (way for name, way in _WAYS_OUT_OF_A_CONFLICT.items() if said in (name, name[0]))
    return next(map(Answer, chosen), None)


def _print_conflicts(closed: Closed, *, err: bool) -> None:
    heading = f"{closed.branch or closed.name} conflicts with {closed.base}, so nothing was changed:"
    terminal.write(map(wording.printable, [heading, *(f"  {name}" for name in closed.conflicts)]), err=err)


def _print_ways_out(call: Invocation, closed: Closed) -> None:
    if closed.is_resolving:
        terminal.hint(phrases.merge_of(closed))
        return
    _print_conflicts(closed, err=call.json)
    place = closed.worktree or call.hint_folder
    steps = [] if closed.worktree else [ShellHint(("git", "switch", closed.argument), folder=place)]
    steps.append(ShellHint(("git", "merge", str(closed.base)), folder=place))
    resolve = shell.chain_commands(*(hints.command(step, for_display=True) for step in steps))
    keep = hints.command(CloseUnmergedHint(closed.argument, folder=call.hint_folder), for_display=True)
    terminal.hint("To resolve it, merge and commit there, and close again:")
    terminal.write((f"  {line}" for line in resolve), err=True)
    terminal.hint("Or close, and keep the branch unmerged:")
    terminal.write([f"  {keep}"], err=True)
