"""The previews and results of a batch of many repositories, as text."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from worktidy.app.batch.in_scope import InScope
from worktidy.app.batch.running import BatchState
from worktidy.app.commands.status import ShowStatus
from worktidy.cli.options import Invocation
from worktidy.cli.output import headings, status_output, table, terminal, trash_output
from worktidy.cli.output.terminal import styled
from worktidy.core import results, rows, wording
from worktidy.core.hints import Note
from worktidy.core.model import Control, Item, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import BatchResult, DiskOutcome, Inventory, Outcome, Report
from worktidy.present import batch_results, hints, phrases
from worktidy.system import processes, shell

_LATE = (Why.CHANGED, Why.CANCELLED)


def begin(call: Invocation, request: InScope) -> BatchState:
    try:
        return _begin_and_show(call, request)
    except KeyboardInterrupt:
        processes.exit_with_children(terminal.INTERRUPTED)  # a normal exit would wait for the slowest scan
        raise


def _begin_and_show(call: Invocation, request: InScope) -> BatchState:
    """A status is printed as it comes, unless it has to be sorted by size."""
    with contextlib.ExitStack() as bar:
        control = bar.enter_context(terminal.working("Looking for repositories", stoppable=False))

        def show(found: Inventory) -> None:
            nonlocal control
            is_streamed = request.request == ShowStatus() and not (call.json or call.quiet)
            if is_streamed and (lines := list(_status_of(found, call))):
                bar.close()  # it would draw over them
                terminal.write(lines)
                control = bar.enter_context(terminal.working("Scanning", stoppable=False))

        return request.begin(call.context, Control(lambda *state: control.progress(*state)), show)


def preview(several: BatchResult, call: Invocation) -> str:
    """Show it where the person who is asked will see it, and return the question."""
    total = batch_results.summed(several)
    assert isinstance(total, Outcome | DiskOutcome)
    heading, question = headings.heading_and_question(total, _in_how_many(several))
    if with_work := sum(any(item.work for item in row.items) for row in rows.from_items(total.removed)):
        question = f"{wording.count(with_work, 'holds', 'hold')} work. {question}"
    _warn(several, total.notes)
    terminal.write(_sections(heading, several, call), err=call.json or terminal.is_redirected())
    return question


def tell(several: BatchResult, call: Invocation, shown: results.Result | None) -> None:
    """`shown` is a preview that the user has just read, and need not read again."""
    total, first = batch_results.summed(several), next(iter(several.by_repository.values()), None)
    if call.json:
        _warn(several, total.notes if total else several.notes)
    elif total:
        _report(several, total, call, shown if isinstance(shown, BatchResult) else None)
    elif isinstance(first, Inventory):
        _status(several, call)
    elif first:
        terminal.write(_trash(several, call))
        _warn(several, several.notes)
    else:
        _warn(several, several.notes)
        if not (several.notes or several.problems or several.cancelled):
            terminal.say(f"No repository was found{f' under {call.under}' if call.under else ''}.")
            if not call.under:
                terminal.hint("Name their folder with --under DIR, or with `roots` in your config.toml.")
    if call.under and several.notes and not (several.repositories or several.problems or call.json):
        terminal.hint("--under goes by where a repository is; --everywhere also follows apps' worktrees.")


def _status_of(found: Inventory, call: Invocation) -> Iterator[str]:
    items = status_output.shown(hints.in_folder(found, found.root), everything=call.lists_all)
    if every := [row for group in rows.grouped(rows.from_items(items)).values() for row in group]:
        yield table.heading(batch_results.STRAYS if found.of_strays else batch_results.place(found.root))
        layout = table.RowTable(every, in_full=call.lists_all)
        for group in rows.grouped(every).values():
            yield from layout.lines(group)
        yield ""


def _status(several: BatchResult, call: Invocation) -> None:
    found = [each for each in several.by_repository.values() if isinstance(each, Inventory)]
    if any(each.freeable is not None for each in found):
        largest_first = sorted(found, key=lambda each: -sum(item.size or 0 for item in each.items))
        terminal.write(line for each in largest_first for line in _status_of(each, call))
        terminal.write(_space(batch_results.space(several)))
    _warn(several, several.notes)
    shown = [status_output.shown(each, everything=False) for each in found]
    every = [row for items in shown for row in rows.from_items(items)]
    tidy = sum(not items for items, each in zip(shown, found, strict=True) if not each.of_strays)
    tally = status_output.tally(every)
    where = wording.count(len(several.repositories), "repository", "repositories")
    rest = f" ({tidy:,} with nothing to show)" if tidy and tally else ""
    if several.repositories:
        said = f"In {where}{rest}: {tally or 'no other worktrees or branches'}"
    else:
        said = f"Only strays were found: {tally}" if tally else "No repository was found"
    terminal.write(table.wrapped(f"{'; '.join([said, *_skipped(several)])}."))
    safe = [row.lead for row in every if row.is_ready]
    unowned = sum(item.owner is None for item in safe)
    if 0 < unowned < len(safe):
        terminal.say(f"Of the safe ones, {wording.count(unowned, 'has', 'have')} no owner: add --unowned.")
    has_strays = any(item.is_cleanable for each in found if each.of_strays for item in each.items)
    if safe:
        more = " --unowned" if unowned == len(safe) else " --free" * any(each.freeable for each in found)
    elif has_strays or any(r.verdict is Verdict.HAS_WORK and r.lead.owner and r.lead.path for r in every):
        more = " --archive"
    else:
        return
    terminal.write([f"Next: {table.heading(f'worktidy cleanup{call.reach_flags}{more}')}"])


def _space(uses: Sequence[batch_results.SpaceUse]) -> Iterator[str]:
    def line(size: int, freeable: int | None, label: str) -> str:
        back = "" if freeable is None else wording.size(freeable)
        return wording.printable(f"{wording.size(size):>9}  {back:>12}  {label}")

    if not uses:
        return
    yield table.heading(f"{'Takes':>9}  {'--free gives':>12}  Where")
    tools: Counter[str] = Counter()
    for use in uses:
        tools.update(dict(use.by_tool))
        yield line(use.size, use.freeable, use.place + f" ({use.by_tool[0][0]})" * (len(use.by_tool) == 1))
        if len(use.by_tool) > 1:
            yield from (styled(line(size, None, f"  {tool}"), dim=True) for tool, size in use.by_tool)
    yield table.heading(line(tools.total(), sum(use.freeable for use in uses), "in all"))
    yield from (line(size, None, f"  {tool}") for tool, size in tools.most_common())
    yield ""


def _report(several: BatchResult, total: Report, call: Invocation, shown: BatchResult | None) -> None:
    verb, done = headings.verb(total), batch_results.done_in(total)
    before = shown and batch_results.summed(shown)
    if not before or _ids(before) != _ids(total) or terminal.is_redirected():
        terminal.write(_sections(f"{verb}:", several, call, shown))
    _warn(several, total.notes, shown)
    to_do, _ = headings.verbs(total)
    parts = [f"{verb} {phrases.counted(done)}{_in_how_many(several)}" if done else f"Nothing to {to_do}"]
    if total.kept:
        is_abridged = isinstance(total, Outcome) and not call.lists_all
        parts.append(f"kept {phrases.counted(total.kept)}{' (--all says why)' * is_abridged}")
    parts += [f"failed on {phrases.counted(total.failed)}"] if total.failed else []
    parts += _skipped(several)
    terminal.write(table.wrapped(f"{'; '.join(parts)}."))
    if isinstance(total, Outcome | DiskOutcome) and done and total.freed is not None:
        terminal.say(phrases.space(total.freed, total.held, dry_run=total.dry_run))
    terminal.write(row for said in phrases.to_remake(total.dropped) for row in table.wrapped(said))
    if isinstance(total, Outcome) and done and not total.dry_run:
        terminal.hint(f"`worktidy undo{call.reach_flags}` puts it back.")
        for way in headings.ways_to_more_space(total, call.reach_flags):
            terminal.hint(way)


def _skipped(several: BatchResult) -> list[str]:
    number = len(several.problems)
    return [f"skipped {wording.count(number, 'repository', 'repositories')}"] if number else []


def _ids(report: Report) -> list[set[str]]:
    return [
        {item.id for item in items} for items in (batch_results.done_in(report), report.kept, report.failed)
    ]


def _in_how_many(several: BatchResult) -> str:
    number = sum(bool(batch_results.done_in(each)) for each in several.repositories)
    return f" in {number:,} repositories" if number > 1 else ""


def _sections(
    heading: str, several: BatchResult, call: Invocation, shown: BatchResult | None = None
) -> Iterator[str]:
    """What is taken comes after what stays, so that on a small screen it stands beside the question.

    Of what stays, a cleanup lists only what is news: the status has the rest.
    """
    reports = {
        root: each for root, each in batch_results.members(several).items() if isinstance(each, Report)
    }

    def kept(root: Path, report: Report) -> Sequence[Item]:
        if call.lists_all or not isinstance(report, Outcome):
            return report.kept
        meant = (
            {item.id for item in batch_results.done_in(shown.by_repository.get(root, report))}
            if shown
            else set()
        )
        return [i for i in report.kept if i.id in meant or i.verdict is Verdict.HAS_WORK or i.has(*_LATE)]

    sections: Mapping[str, Mapping[Path, list[rows.Row]]] = {
        "Kept:": {root: rows.from_items(kept(root, each)) for root, each in reports.items()},
        heading: {
            root: rows.from_removed(headings.done_in(each), each.kept) for root, each in reports.items()
        },
        "Failed:": {root: rows.from_items(each.failed) for root, each in reports.items()},
    }
    every = [row for section in sections.values() for listed in section.values() for row in listed]
    layout = table.RowTable(every, in_full=call.lists_all)
    for title, section in sections.items():
        if not any(section.values()):
            continue
        yield table.heading(title)
        for root, listed in section.items():
            if listed:
                fold = title != "Failed:" and not any(row.is_loose_branch and row.lead.work for row in listed)
                yield f" {styled(batch_results.place(root, several), underline=True)}"
                yield from layout.lines(listed, fold=fold, commands=title != heading)
        yield ""


def _trash(several: BatchResult, call: Invocation) -> Iterator[str]:
    is_empty = True
    for root, each in several.by_repository.items():
        if isinstance(each, results.TrashContents):
            lines = list(trash_output.contents(each, everything=call.lists_all))
        else:
            assert isinstance(each, results.TrashListing)
            held = [
                o for o in each.operations if call.lists_all or any(i.state == "trashed" for i in o.items)
            ]
            lines = [line for operation in held for line in trash_output.lines(operation)]
        if lines:
            is_empty = False
            way_in = f" ({shell.command('worktidy', '-C', root)} ...)" * (root == several.strays_root)
            yield from (
                table.heading(batch_results.place(root, several)) + styled(way_in, dim=True),
                *lines,
                "",
            )
    if is_empty:
        yield "There is nothing to restore in any trash."


def _warn(several: BatchResult, notes: Sequence[Note], shown: BatchResult | None = None) -> None:
    told = batch_results.problems(shown) if shown else ()
    for problem in batch_results.problems(several):
        if problem not in told:
            terminal.warn(phrases.located(problem))
    for note in map(hints.of_note, notes):
        terminal.hint(wording.sentence(note) if note.startswith(("~", "/")) else phrases.note(note))
