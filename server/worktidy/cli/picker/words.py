"""The picker's texts: its keys and bar, and each `Summary` as lines."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from worktidy.cli.picker.actions import Deed, Offer, outcomes
from worktidy.cli.picker.row_state import Board, Candidate
from worktidy.core import wording
from worktidy.core.hints import UndoHint
from worktidy.core.model import Problem
from worktidy.core.results import BatchResult, Inventory
from worktidy.present import hints, phrases
from worktidy.present.details import Line, Tone
from worktidy.present.summary import Fate, Summary, holds_space, space_still_held, summarize

_KEYS = {
    "up down": "move; j, k, PageUp, PageDown, Home and End work too",
    "space": "tick or untick the row. What is in use or protected cannot be ticked",
    "t  n": "tick just the safe rows; tick none",
    "/": "search titles, names, branches, owners and verdicts. Escape clears it",
    "s": "sort by verdict, size or age",
    "enter": "show the row in full, with its diff",
    "tab  p": "scroll the details; hide or show them",
    "r": "remove the ticked rows that are shown, after a preview",
    "a": "archive them instead: their work is saved, and their branches stay",
    "f": "free the space of the trash and of finished worktrees, after a preview",
    "u": "undo the last removal or archive made here, in every repository",
    "g": "scan again",
    "!": "list what could not be read",
    "q": "quit",
}


def keys() -> list[Line]:
    return [Line(text, f"{key:<9}", Tone.HEADING, is_prose=True) for key, text in _KEYS.items()]


def problems(found: Iterable[Problem]) -> list[Line]:
    return [Line(phrases.located(problem), "  ") for problem in found]


def at_a_glance(each: Candidate) -> list[Line]:
    """Return what the scan knows of a row, to show until its details are read."""
    reasons = (Line(reason.message, "  - ", Tone.FAINT, is_prose=True) for reason in each.row.reasons)
    return [Line(each.row.title, tone=Tone.HEADING, is_prose=True), *reasons]


def bar(board: Board, place: str, *, is_scanning: bool) -> str:
    ticked = board.ticked
    size = sum(board.sizes.get(each.key, 0) for each in ticked)
    parts = (
        place,
        (f"{len(board.shown):,} of " if board.search else "") + wording.count(len(board.every), "row"),
        f"{len(ticked):,} ticked" + (f" ({wording.size(size)})" if size else ""),
        f"by {board.order.value}",
        f"! {wording.count(len(board.problems), 'problem')}" if board.problems else "",
        "scanning..." if is_scanning else "",
    )
    return wording.printable("   ".join(filter(None, parts)))


def question(offer: Offer, *, names_places: bool) -> tuple[str, list[Line], bool]:
    """Return the question, its preview, and whether it needs force. What needs force is listed first."""
    seen = (scan for scan in offer.scans if isinstance(scan, Inventory))
    summary = summarize(offer.preview, is_question=True, seen=seen)
    left_out = [
        line
        for each, why in offer.left_out
        for line in _entry(f"{each.place}: " * names_places + phrases.titled(each.row), [why])
    ]
    lines = [
        *_sections(summary, Fate.FORCED, Fate.TAKEN, names_places=names_places),
        *_titled("Left out:", left_out),
        *_exceptions(summary, names_places=names_places),
        *_titled("Afterwards:", [Line(effect, "  ", is_prose=True) for effect in summary.effects]),
    ]
    forced = sum(len(section.every_row) for section in summary.sections_of(Fate.FORCED))
    why = f" {wording.count(forced, 'row needs', 'rows need')} force: see the top." if forced else ""
    return summary.question + why, lines[1:], bool(forced)


def news(result: BatchResult, ending: str = "") -> str:
    summary = summarize(result)
    return " ".join(
        [summary.sentence + ending, *["Stopped early."] * result.cancelled, *summary.effects]
    ).strip()


def surprises(result: BatchResult) -> list[Line]:
    """Return what the news of a result leaves unsaid."""
    return _exceptions(summarize(result), names_places=len(result.by_repository) > 1)[1:]


def farewell(deeds: Sequence[Deed], here: Path | None) -> Iterator[str]:
    """Yield all that was done, and how to undo it. `here` is the repository that needs no `-C`."""
    if not deeds:
        yield "Nothing was changed."
    for deed in deeds:
        yield news(deed.result)
        summary = summarize(deed.result)
        taken = _sections(summary, Fate.TAKEN, Fate.FORCED, names_places=not here)
        yield from (line.label + line.text for line in taken if line.label)
        yield from _indented(surprises(deed.result))
        for undo in deed.undos:
            yield f"Undone: {news(undo)}"
            yield from _indented(surprises(undo))
    operations = [each for deed in reversed(deeds) for each in deed.undoable.items()]
    if operations:
        yield "To undo it:"
    for root, operation in operations:
        restore = UndoHint(operation, folder=None if root == here else root)
        yield f"  {hints.command(restore, for_display=True)}"
    since_freeing = deeds[
        max((n + 1 for n, deed in enumerate(deeds) if not outcomes(deed.result)), default=0) :
    ]
    if any(holds_space(outcomes(deed.result)[root]) for deed in since_freeing for root in deed.undoable):
        yield phrases.note(hints.of_note(space_still_held(() if here else ("--everywhere",))))


def _indented(lines: Iterable[Line]) -> Iterator[str]:
    return (f"  {line.label}{line.text}" for line in lines if line.text)


def _exceptions(summary: Summary, *, names_places: bool) -> list[Line]:
    notes = [Line(phrases.note(hints.of_note(note)), "  ", is_prose=True) for note in summary.notes]
    return [
        *_sections(summary, Fate.FAILED, Fate.REFUSED, Fate.SKIPPED, names_places=names_places),
        *_titled("Problems:", problems(summary.problems)),
        *_titled("Notes:", notes),
    ]


def _sections(summary: Summary, *fates: Fate, names_places: bool) -> Iterator[Line]:
    for section in summary.sections_of(*fates):
        entries = (
            _entry(
                f"{root.name}: " * names_places + phrases.titled(row), [r.message for r in section.why(row)]
            )
            for root, row in section.every_row
        )
        yield from _titled(section.heading, [line for entry in entries for line in entry])


def _entry(name: str, clauses: Iterable[str]) -> list[Line]:
    said = (Line(clause, "    - ", Tone.CAUTION, is_prose=True) for clause in clauses)
    return [Line(name, "  ", is_prose=True), *said]


def _titled(heading: str, lines: Sequence[Line]) -> list[Line]:
    return [Line(), Line(heading, tone=Tone.HEADING), *lines] if lines else []
