"""The picker's texts: its bar, its pane, and each `Summary` as lines."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from worktidy.cli.picker.actions import Done, Offer
from worktidy.cli.picker.row_state import Board
from worktidy.core import wording
from worktidy.core.hints import UndoHint
from worktidy.core.model import Problem
from worktidy.core.results import BatchResult, Inventory, Outcome
from worktidy.core.rows import Row
from worktidy.present import hints, phrases
from worktidy.present.details import Line, Tone, heading, section
from worktidy.present.summary import Fate, Summary, holds_space, space_still_held


def problems(found: Iterable[Problem]) -> list[Line]:
    return [Line(phrases.located(problem), "  ") for problem in found]


def brief_details(row: Row) -> list[Line]:
    """Return what the scan knows of a row, to show until its details are read."""
    return [heading(row.title), *(Line(r.message, "  - ", Tone.FAINT, is_prose=True) for r in row.reasons)]


def bar(board: Board, place: str, *, is_scanning: bool) -> str:
    ticked = board.ticked
    size = sum(board.sizes.get(each.key, 0) for each in ticked)
    parts = (
        place,
        (f"{len(board.shown):,} of " if board.search else "") + wording.count(len(board.every), "row"),
        f"{len(ticked):,} ticked" + (f" ({wording.size(size)})" if size else ""),
        f"by {board.order}",
        f"! {wording.count(len(board.problems), 'problem')}" if board.problems else "",
        "scanning..." if is_scanning else "",
    )
    return wording.printable("   ".join(filter(None, parts)))


def question(offer: Offer, *, names_places: bool) -> tuple[str, list[Line], bool]:
    """Return the question, its preview, and whether it needs force. What needs force is listed first."""
    seen = [scan for scan in offer.scans if isinstance(scan, Inventory)]
    summary = Summary(offer.preview, is_question=True, seen=seen)
    left_out = (_entry(each.place if names_places else "", each.row, [why]) for each, why in offer.left_out)
    lines = [
        *_sections(summary, Fate.FORCED, Fate.TAKEN, names_places=names_places),
        *section("Left out:", (line for entry in left_out for line in entry)),
        *_exceptions(summary, names_places=names_places),
        *section("Afterwards:", [Line(effect, "  ", is_prose=True) for effect in summary.effects]),
    ]
    forced = sum(len(each.every_row) for each in summary.sections_of(Fate.FORCED))
    why = f" {wording.count(forced, 'row needs', 'rows need')} force: see the top." if forced else ""
    return summary.question + why, lines[1:], bool(forced)


def news(result: BatchResult, ending: str = "") -> str:
    summary = Summary(result)
    parts = (summary.sentence + ending, "Stopped early." if result.cancelled else "", *summary.effects)
    return " ".join(filter(None, parts)).strip()


def exceptions_of(result: BatchResult) -> list[Line]:
    """Return what was kept or failed, and the notes. The one line of `news` has no room for them."""
    return _exceptions(Summary(result), names_places=len(result.by_repository) > 1)[1:]


def closing_report(history: Sequence[Done], here: Path | None) -> Iterator[str]:
    """Yield all that was done, and how to undo it. `here` is the repository that needs no `-C`."""
    is_space_held = False
    for done in history:
        yield news(done.result)
        taken = _sections(Summary(done.result), Fate.TAKEN, Fate.FORCED, names_places=not here)
        yield from (line.label + line.text for line in taken if line.label)
        for result in (done.result, *done.undos):
            if result is not done.result:
                yield f"Undone: {news(result)}"
            yield from (f"  {line.label}{line.text}" for line in exceptions_of(result) if line.text)
        if removals := done.result.all_of(Outcome):
            is_space_held |= any(holds_space(removals[root]) for root in done.undoable)
        else:  # it freed space, that of the earlier removals too
            is_space_held = False
    if operations := [each for done in reversed(history) for each in done.undoable.items()]:
        yield "To undo it:"
    for root, operation in operations:
        restore = UndoHint(operation, folder=None if root == here else root)
        yield f"  {hints.command(restore, for_display=True)}"
    if is_space_held:
        yield phrases.note(hints.of_note(space_still_held(() if here else ("--everywhere",))))
    if not history:
        yield "Nothing was changed."


def _exceptions(summary: Summary, *, names_places: bool) -> list[Line]:
    notes = [Line(phrases.note(hints.of_note(note)), "  ", is_prose=True) for note in summary.notes]
    return [
        *_sections(summary, Fate.FAILED, Fate.REFUSED, Fate.SKIPPED, names_places=names_places),
        *section("Problems:", problems(summary.problems)),
        *section("Notes:", notes),
    ]


def _sections(summary: Summary, *fates: Fate, names_places: bool) -> Iterator[Line]:
    for each in summary.sections_of(*fates):
        yield from (Line(), heading(each.heading))
        for root, row in each.every_row:
            place = root.name if names_places else ""
            yield from _entry(place, row, [reason.message for reason in each.why(row)])


def _entry(place: str, row: Row, clauses: Iterable[str]) -> Iterator[Line]:
    yield Line(f"{place}: {phrases.titled(row)}" if place else phrases.titled(row), "  ", is_prose=True)
    yield from (Line(clause, "    - ", Tone.CAUTION, is_prose=True) for clause in clauses)
