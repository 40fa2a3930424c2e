"""Words a preview or a result once. The terminal, the picker, the editor and MCP only lay it out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, TypeGuard

from worktidy.core import rows, wording
from worktidy.core.hints import CommandHint, Note
from worktidy.core.model import Item, Problem, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import (
    BatchResult,
    Closed,
    DiskOutcome,
    Inventory,
    Outcome,
    Repaired,
    Report,
    Slimmed,
    UndoOutcome,
    Unregistered,
)
from worktidy.core.rows import Row
from worktidy.core.value import Value
from worktidy.present import batch_results, kept, phrases

RowsByRoot = Mapping[Path, Sequence[Row]]
ItemsByRoot = Mapping[Path, Sequence[Item]]

_ROWS_IN_A_SENTENCE = 2


class Verb(NamedTuple):
    to_do: str
    did: str
    will: str


REMOVE = Verb("remove", "removed", "Will go to the trash")
ARCHIVE = Verb("archive", "archived", "Will be archived")
FREE = Verb("free the space of", "freed the space of", "Will give back their space")
DELETE = Verb("delete", "deleted", "Will be deleted for good")
RESTORE = Verb("restore", "restored", "Will be restored")


class Fate(Enum):
    """What becomes of a section's rows."""

    SKIPPED = auto()  # they stay, and the user did not name them
    REFUSED = auto()  # they stay, although the user asked for them
    TAKEN = auto()
    FORCED = auto()  # they go, although they hold work or are not finished
    FAILED = auto()


class Section(Value):
    heading: str
    fate: Fate
    rows: RowsByRoot
    way_on: Note | None = None

    @property
    def every_row(self) -> list[tuple[Path, Row]]:
        return [(root, row) for root, listed in self.rows.items() for row in listed]

    def why(self, row: Row) -> Sequence[Reason]:
        """Return the reasons to give beside a row, in a front end that has little room."""
        match self.fate:
            case Fate.TAKEN:
                warnings = [reason for reason in row.reasons if reason.code is Why.NEEDED_TO_RESUME]
                return [*warnings, *(row.work if row.lead.has(Why.ARCHIVED) else ())]
            case Fate.FORCED:
                return row.work
        return phrases.decisive_reasons(row)


class Summary(Value):
    heading: str  # names the action, as a button does: "Force remove"
    question: str  # for a preview
    sentence: str  # for a result or a dry run
    sections: Sequence[Section]  # what stays, what goes, and what failed
    notes: Sequence[Note]
    lead: str  # what a close merges, which comes before all else
    effects: Sequence[str]  # sentences on the space, and on what must be installed again
    next_steps: Sequence[Note]
    problems: Sequence[Problem]
    places: Mapping[Path, str]  # what to call each repository; empty if the user asked about one

    def sections_of(self, *fates: Fate) -> list[Section]:
        return [section for fate in fates for section in self.sections if section.fate is fate]


def summarize(
    batch: BatchResult,
    *,
    is_question: bool = False,
    stands_alone: bool = False,
    reach: Sequence[str] = (),
    seen: Iterable[Inventory] = (),
) -> Summary:
    """Word a batch of reports.

    With `stands_alone`, the question and the sentence name things, since they may be read without the
    sections. `reach` has the options that a suggested command needs, such as --everywhere. `seen` is what
    the user chose from: a plan forgets that an item which was named is not finished.
    """
    return _Writer(batch, reach, seen, is_question=is_question, stands_alone=stands_alone).summary()


def is_trouble(batch: BatchResult) -> bool:
    """Return whether something failed, or nothing that was asked for by name could be done."""
    return bool(batch.problems) or any(
        report.failed or (report.named_kept and not getattr(report, "removed", ()))
        for report in batch_results.reports(batch).values()
    )


class _Writer:
    def __init__(
        self,
        batch: BatchResult,
        reach: Sequence[str],
        seen: Iterable[Inventory],
        *,
        is_question: bool,
        stands_alone: bool,
    ) -> None:
        self._batch, self._is_question, self._stands_alone = batch, is_question, stands_alone
        self._reach = reach
        self._reports = batch_results.reports(batch)
        self._first = next(iter(self._reports.values()), None)
        self._is_dry = any(report.dry_run for report in self._reports.values())
        self._taken: dict[Verb, dict[Path, list[Item]]] = {}
        for root, report in self._reports.items():
            for verb, item in _taken_in(report):
                self._taken.setdefault(verb, {}).setdefault(root, []).append(item)
        self._taken = dict(sorted(self._taken.items(), key=lambda each: each[0] is ARCHIVE))
        self._unfinished = {
            (inventory.root, row.lead.id): row
            for inventory in seen
            for row in rows.countable_rows(inventory.items)
            if row.verdict is Verdict.ACTIVE and not isinstance(self._first, Closed)
        }
        self._sections = [each for each in self._all_sections() if each.rows]

    def summary(self) -> Summary:
        notes, sentence = self._notes(), self._sentence() or self._nothing()
        if notes and not sentence:  # the last note says why there was nothing to do
            last = notes.pop()
            sentence = phrases.note(last.text)
            notes += [Note("", last.hints)] if last.hints else []
        return Summary(
            self._heading(),
            self._question(),
            sentence,
            self._sections,
            notes,
            phrases.merge_of(self._first) if isinstance(self._first, Closed) else "",
            list(self._effects()),
            [] if self._is_question else list(self._next_steps()),
            batch_results.problems(self._batch),
            {} if self._batch.is_single else {r: batch_results.place(r, self._batch) for r in self._reports},
        )

    # The sections

    def _all_sections(self) -> Iterator[Section]:
        cleanups = {r: each for r, each in self._reports.items() if _named_nothing(each)}
        for group in kept.groups(cleanups, self._reach):
            heading = f"Kept: {phrases.counted(group.items)}, {group.why}"
            yield Section(heading, Fate.SKIPPED, group.rows, group.way_on)
        refused = {root: each.kept for root, each in self._reports.items() if root not in cleanups}
        yield Section("Kept:", Fate.REFUSED, _as_rows(refused))
        for verb, taken in self._taken.items():
            yield from self._taken_sections(verb, taken)
        yield Section("Failed:", Fate.FAILED, _as_rows({r: each.failed for r, each in self._reports.items()}))

    def _taken_sections(self, verb: Verb, taken: ItemsByRoot) -> Iterator[Section]:
        plain: dict[Path, list[Row]] = {}
        forced: dict[Path, list[Row]] = {}
        for root, items in taken.items():
            for row in rows.from_removed(items, self._reports[root].kept):
                before = self._unfinished.get((root, row.lead.id))
                is_forced = before or (row.work and verb in (REMOVE, DELETE))
                (forced if is_forced else plain).setdefault(root, []).append(_with_warning(row, before))
        heading = verb.will if self._is_question else wording.capitalize(self._tense(verb))
        yield Section(f"{heading}:", Fate.TAKEN, plain)
        is_unfinished = any((r, row.lead.id) in self._unfinished for r in forced for row in forced[r])
        risk = "although not finished or with work" if is_unfinished else "with work that exists nowhere else"
        yield Section(f"{heading}, {risk}:", Fate.FORCED, forced)

    # The question

    def _heading(self) -> str:
        match self._first:
            case Closed(squash=squash):
                return "Merge and clean up" if squash else "Clean up"
            case Repaired():
                return "Repair"
            case Slimmed():
                return f"Free {wording.size(self._freed or 0)}"
            case DiskOutcome():
                return "Delete for good"
        if not self._taken:
            return "Clean up"
        return wording.capitalize(" and ".join(map(self._to_do, self._taken)))

    def _to_do(self, verb: Verb) -> str:
        has_work = any(item.work for items in self._taken[verb].values() for item in items)
        return "force remove" if verb is REMOVE and has_work else verb.to_do

    def _question(self) -> str:
        match self._first:
            case Closed(name=name):
                return f"Close {name}?"
            case Repaired():
                return "Repair the registry?"
            case Slimmed():
                return f"{self._heading()}{self._in_how_many()}?"
        deeds = self._deeds(self._to_do, "stop")
        if self._freed or isinstance(self._first, DiskOutcome):
            deeds.append(f"free {wording.size(self._freed or 0)}")
        return f"{wording.capitalize(self._joined(deeds))}?"

    def _deeds(self, form: Callable[[Verb], str], stop: str) -> list[str]:
        """Return clauses such as "remove 2 worktrees"."""
        deeds = [f"{form(verb)} {self._describe(taken)}" for verb, taken in self._taken.items()]
        if stopped := sum(len(getattr(each, "stopped", ())) for each in self._reports.values()):
            deeds.append(f"{stop} {wording.count(stopped, 'process', 'processes')}")
        return deeds

    def _joined(self, deeds: Sequence[str]) -> str:
        where = self._in_how_many()
        if len(deeds) <= 1:
            return "".join(deeds) + where
        return f"{f'{where.strip()}, ' if where else ''}{', '.join(deeds[:-1])}, and {deeds[-1]}"

    def _describe(self, by_root: ItemsByRoot) -> str:
        items = [item for each in by_root.values() for item in each]
        names_them = self._stands_alone and not self._in_how_many()
        return phrases.these(items) if names_them else phrases.counted(items)

    def _in_how_many(self) -> str:
        roots = {root for taken in self._taken.values() for root in taken} - {self._batch.strays_root}
        return f" in {len(roots):,} repositories" if len(roots) > 1 else ""

    # The result

    def _tense(self, verb: Verb) -> str:
        return f"would {verb.to_do}" if self._is_dry else verb.did

    def _sentence(self) -> str:
        deeds = self._joined(self._deeds(self._tense, "would stop" if self._is_dry else "stopped"))
        if isinstance(self._first, Slimmed):
            deeds = deeds.replace("the space of", f"{wording.size(self._freed or 0)} from", 1)
        if isinstance(self._first, Repaired) and deeds:
            deeds = f"{'would repair' if self._is_dry else 'repaired'} the registry"
        exceptions = [
            *self._exceptions("kept", Fate.SKIPPED, Fate.REFUSED),
            *self._exceptions("failed on", Fate.FAILED),
        ]
        if skipped := len(self._batch.problems):
            exceptions.append(f"skipped {wording.count(skipped, 'repository', 'repositories')}")
        if not deeds and any(section.fate is Fate.SKIPPED for section in self._sections):
            deeds = self._nothing().removesuffix(".")
        clauses = list(filter(None, (deeds, *exceptions)))
        if self._stands_alone:
            is_cancelled = self._batch.cancelled or any(each.cancelled for each in self._reports.values())
            return " ".join(map(phrases.note, ["cancelled"] * is_cancelled + clauses))
        return phrases.note("; ".join(clauses)) if clauses else ""

    def _exceptions(self, verb: str, *fates: Fate) -> list[str]:
        listed = [row for each in self._sections if each.fate in fates for _, row in each.every_row]
        counted = f"{verb} {phrases.counted(item for row in listed for item in row.items)}"
        if not (listed and self._stands_alone):
            return [counted] if listed else []
        explained = [
            f"{phrases.named(row.lead)}: {phrases.clauses(phrases.decisive_reasons(row))}"
            for row in [row for row in listed if not row.lead.has(Why.WAITING, Why.NOT_CHECKED)] or listed
        ]
        if len(explained) > _ROWS_IN_A_SENTENCE:
            return [f"{counted}, such as {explained[0]}"]
        return [f"{verb} {each}" for each in explained]

    def _nothing(self) -> str:
        """Return the sentence for a command that found nothing to do, or "" if a note has to say why."""
        match self._first:
            case Repaired():
                return "The registry needs no repair."
            case Outcome(subject=subject):
                verb = "drop" if isinstance(self._first, Unregistered) else "clean"
                return f"Nothing to {verb}{f' in {subject}' if subject else ''}."
            case Slimmed():
                return "There is no space to free."
            case DiskOutcome():
                held = self._total("held")
                return f"Nothing to delete. {phrases.held(held)}" if held else "The trash is empty."
        return ""

    def _total(self, key: str) -> int | None:
        numbers = [n for each in self._reports.values() if (n := getattr(each, key, None)) is not None]
        return sum(numbers) if numbers else None

    @property
    def _freed(self) -> int | None:
        return self._total("freed")

    def _effects(self) -> Iterator[str]:
        if self._freed is not None and (self._taken or self._freed) and not self._is_question:
            freed, held = wording.size(self._freed), self._total("held")
            said = f"{'Would free' if self._is_dry else 'Freed'} {freed}."
            parts = [said] * (FREE not in self._taken) + ([] if held is None else [phrases.held(held)])
            yield " ".join(parts)
        yield from phrases.to_remake(
            [
                replace(each, item=f"{root.name}/{each.item}") if len(self._reports) > 1 else each
                for root, report in self._reports.items()
                for each in report.dropped
            ]
        )

    def _notes(self) -> list[Note]:
        """Return each note once. One that is about some repositories only is led by their names."""
        places: dict[Note, list[str]] = {}
        for root, report in self._reports.items():
            for note in report.notes:
                places.setdefault(note, []).append(batch_results.place(root, self._batch))
        of_members = [
            note.about(wording.short_list(names)) if len(self._reports) > len(names) or note.hints else note
            for note, names in places.items()
        ]
        return [*self._batch.notes, *(places if self._batch.is_single else of_members)]

    def _next_steps(self) -> Iterator[Note]:
        outcomes = [each for each in self._reports.values() if isinstance(each, Outcome)]
        yield from (note for each in outcomes for note in each.left_to_git)
        if any(each.has_something_to_undo for each in outcomes):
            stays = "; the squash commit stays" if getattr(self._first, "squash", None) else ""
            yield Note("", (CommandHint(("undo", *self._reach), effect=f"puts it back{stays}"),))
        if any(each.operation and holds_space(each) for each in outcomes):
            yield space_still_held(self._reach)


def holds_space(outcome: Outcome) -> bool:
    """Return whether it moved folders to the trash, and left them whole there."""
    return outcome.freed is None and any(i.path and not i.gone and i.role is None for i in outcome.removed)


def space_still_held(reach: Sequence[str]) -> Note:
    slim = CommandHint(("slim", *reach), effect="frees it, and keeps the undo")
    return Note("the space is still held", (slim,))


def _named_nothing(report: Report) -> TypeGuard[Outcome]:
    return type(report) is Outcome and not report.named_kept


def _taken_in(report: Report) -> Iterator[tuple[Verb, Item]]:
    match report:
        case UndoOutcome():  # without the reasons for which it once went
            restored = (replace(i, verdict=Verdict.SAFE, reasons=(), work=()) for i in report.restored)
            yield from ((RESTORE, item) for item in restored)
        case DiskOutcome():
            yield from ((FREE if isinstance(report, Slimmed) else DELETE, item) for item in report.removed)
        case Outcome():
            yield from ((ARCHIVE if item.has(Why.ARCHIVED) else REMOVE, item) for item in report.removed)


def _as_rows(by_root: ItemsByRoot) -> RowsByRoot:
    return {root: rows.from_items(items) for root, items in by_root.items() if items}


def _with_warning(row: Row, unfinished: Row | None) -> Row:
    if unfinished is None:
        return row
    why = phrases.clauses(reason for reason in unfinished.reasons if reason not in unfinished.work)
    warning = Reason(Why.UNFINISHED, f"not finished: {why}")
    return replace(row, lead=replace(row.lead, work=(warning, *row.lead.work)))
