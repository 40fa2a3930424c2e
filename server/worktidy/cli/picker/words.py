"""What the picker says about its rows, an offer, a result, and all that was done."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from worktidy.cli.picker.actions import Deed, Offer, Verb, outcomes, reports
from worktidy.cli.picker.row_state import Board, Candidate, RowKey
from worktidy.core import rows, wording
from worktidy.core.model import Item, Problem, Verdict
from worktidy.core.results import BatchResult, UndoOutcome
from worktidy.core.rows import Row
from worktidy.present import hints, phrases
from worktidy.present.details import Line, Tone
from worktidy.system import shell

_DONE = {Verb.REMOVE: "Removed", Verb.ARCHIVE: "Archived"}
_KEYS = {
    "up down": "move; j, k, PageUp, PageDown, Home and End work too",
    "space": "tick or untick the row. What is in use or protected cannot be ticked",
    "t  n": "tick just the safe rows; tick none",
    "/": "search titles, names, branches, owners and verdicts. Escape clears it",
    "s": "sort by verdict, size or age",
    "enter": "show the row in full, with its diff",
    "tab  p": "scroll the side pane; hide or show it",
    "r": "remove the ticked rows that are shown, after a preview",
    "a": "archive them instead: they are packed, and their branches stay",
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
    """What the scan knows, until the details are read."""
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


class Preview:
    """What needs force comes first, so that it is on the screen beside the question."""

    def __init__(self, offer: Offer, *, names_places: bool) -> None:
        self._offer = offer
        self._names_places = names_places
        self._chosen = {RowKey(c.root, item.id): c for c in offer.chosen.values() for item in c.row.items}
        going = [
            (root, row) for root, o in outcomes(offer.preview).items() for row in rows.from_items(o.removed)
        ]
        self._grave = [(root, row) for root, row in going if self._warnings(root, row)]
        self._plain = [(root, row) for root, row in going if not self._warnings(root, row)]

    @property
    def needs_force(self) -> bool:
        """An archive loses nothing, but it too takes the folder from whoever has not finished."""
        is_unfinished = any(self._unfinished(root, row) for root, row in self._grave)
        return bool(self._grave) and (self._offer.verb is Verb.REMOVE or is_unfinished)

    @property
    def question(self) -> str:
        going = phrases.counted(i for each in outcomes(self._offer.preview).values() for i in each.removed)
        asked = f"{self._offer.verb.value} {going}?"
        grave = wording.count(len(self._grave), "row needs", "rows need")
        return f"{asked} {grave} force, for the reasons at the top." if self.needs_force else asked

    def lines(self) -> list[Line]:
        is_archive = self._offer.verb is Verb.ARCHIVE
        fate = "be archived" if is_archive else "go to the trash"
        grave = (
            line for root, row in self._grave for line in self._told(root, row, self._warnings(root, row))
        )
        left_out = (
            line
            for each, why in self._offer.left_out
            for line in self._told(each.root, each.row, [why], each)
        )
        return _sections(
            (f"Will {fate}, with work or unfinished:", grave),
            (f"Will {fate}:", (self._named(root, row) for root, row in self._plain)),
            ("Left out:", left_out),
            *_exceptions(self._offer.preview),
        )

    def _unfinished(self, root: Path, row: Row) -> list[str]:
        before = self._chosen.get(RowKey(root, row.lead.id))
        if before is None or before.verdict is not Verdict.ACTIVE:
            return []
        work = {reason for item in before.row.items for reason in item.work}
        return [f"not finished: {phrases.clauses(r for r in before.row.reasons if r not in work)}"]

    def _warnings(self, root: Path, row: Row) -> list[str]:
        return [*self._unfinished(root, row), *(reason.message for item in row.items for reason in item.work)]

    def _told(
        self, root: Path, row: Row, clauses: Sequence[str], each: Candidate | None = None
    ) -> list[Line]:
        said = (Line(clause, "    - ", Tone.CAUTION, is_prose=True) for clause in clauses)
        return [self._named(root, row, each), *said]

    def _named(self, root: Path, row: Row, each: Candidate | None = None) -> Line:
        each = each or self._chosen.get(RowKey(root, row.lead.id))
        place = f"{each.place if each else root.name}: " if self._names_places else ""
        return Line(place + _titled(row), "  ", is_prose=True)


def _titled(row: Row) -> str:
    names = phrases.these(row.items)
    return names if row.title == row.lead.name else f"{row.title} ({names})"


def _sections(*sections: tuple[str, Iterable[Line]]) -> list[Line]:
    lines: list[Line] = []
    for heading, members in sections:
        if listed := list(members):
            lines += [Line(), Line(heading, tone=Tone.HEADING), *listed]
    return lines[1:]


def _exceptions(result: BatchResult) -> list[tuple[str, Iterable[Line]]]:
    def explained(items: Iterable[Item]) -> Iterator[Line]:
        return (Line(phrases.explained(item), "  ", is_prose=True) for item in items)

    every = reports(result).values()
    notes = [phrases.note(hints.of_note(note)) for report in every for note in report.notes]
    return [
        ("Failed:", explained(item for report in every for item in report.failed)),
        ("Kept:", explained(item for report in every for item in report.kept)),
        ("Problems:", problems(result.problems)),
        ("Notes:", (Line(note, "  ", is_prose=True) for note in notes)),
    ]


def surprises(result: BatchResult) -> list[Line]:
    """What one line on a result leaves unsaid."""
    return _sections(*_exceptions(result))


def has_failed(result: BatchResult) -> bool:
    return bool(result.problems) or any(report.failed for report in reports(result).values())


def of_deed(deed: Deed) -> str:
    done = outcomes(deed.result).values()
    said = _summary(_DONE[deed.verb], [item for each in done for item in each.removed], deed.result)
    freed = sum(each.freed or 0 for each in done)
    return f"{said} Freed {wording.size(freed)}." if freed else said


def of_undo(result: BatchResult) -> str:
    undone = (each for each in result.by_repository.values() if isinstance(each, UndoOutcome))
    return _summary("Restored", [item for each in undone for item in each.restored], result)


def remakes(result: BatchResult) -> list[str]:
    return phrases.to_remake([each for report in reports(result).values() for each in report.dropped])


def _summary(verb: str, done: Sequence[Item], result: BatchResult) -> str:
    every = reports(result).values()
    others = {"kept": [i for r in every for i in r.kept], "failed on": [i for r in every for i in r.failed]}
    parts = [f"{verb} {phrases.counted(done)}"]
    parts += [f"{word} {phrases.counted(items)}" for word, items in others.items() if items]
    parts += ["stopped early"] * (result.cancelled or any(report.cancelled for report in every))
    return "; ".join(parts) + "."


def farewell(deeds: Sequence[Deed], here: Path | None) -> Iterator[str]:
    """All that was done, and how to undo it. `here` is the repository that needs no `-C`."""
    if not deeds:
        yield "Nothing was changed."
    for deed in deeds:
        yield of_deed(deed)
        for root, outcome in outcomes(deed.result).items():
            place = "" if root == here else f"{root}: "
            yield from (f"  {place}{_titled(row)}" for row in rows.from_items(outcome.removed))
        yield from (f"  {line.label}{line.text}" for line in surprises(deed.result) if line.text)
        for undo in deed.undos:
            yield f"Undone: {of_undo(undo)}"
            yield from (f"  {line.label}{line.text}" for line in surprises(undo) if line.text)
            yield from (f"  {said}" for said in remakes(undo))
    operations = [each for deed in reversed(deeds) for each in deed.undoable.items()]
    if operations:
        yield "To undo it:"
    for root, operation in operations:
        yield f"  {shell.command('worktidy', *(() if root == here else ('-C', root)), 'undo', operation)}"
    if any(deed.verb is Verb.REMOVE and _held_space(deed) for deed in deeds):
        slim = "worktidy slim" if here else "worktidy slim --everywhere"
        yield f"The space is still held: `{slim}` frees it, and keeps the undo."


def _held_space(deed: Deed) -> bool:
    removed = (
        item for root, o in outcomes(deed.result).items() if root in deed.undoable for item in o.removed
    )
    return any(item.path and not item.gone and item.role is None for item in removed)
