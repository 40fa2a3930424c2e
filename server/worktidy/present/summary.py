"""Words a preview or a result once. The terminal, the picker, the editor and MCP only lay it out."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from worktidy.core import results, rows, wording
from worktidy.core.hints import CommandHint, Note
from worktidy.core.model import Item, Problem, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import BatchResult, Closed, DiskOutcome, Outcome, Repaired, Report, Slimmed
from worktidy.core.rows import Row
from worktidy.core.value import Value
from worktidy.present import batch_results, hints, phrases

_ROWS_IN_A_SENTENCE = 2
_FREE = "free the space of"
# Each verb's past tense, and its heading in a preview, in the order in which they are named.
_VERBS = {
    "remove": ("removed", "Will go to the trash"),
    "archive": ("archived", "Will be archived"),
    _FREE: ("freed the space of", "Will give back their space"),
    "delete": ("deleted", "Will be deleted for good"),
    "restore": ("restored", "Will be restored"),
}


class _Kept(Enum):
    """Why a cleanup leaves rows. Then the option that takes them and what it does, or else some advice."""

    LATE = "after the preview", None, ""
    PROTECTED = "protected", None, ""
    UNOWNED = "with no owner", "--unowned", "takes those that are safe"
    PROCESSES = "held by leftover processes", "--stop", "stops them, and goes on"
    PROCESSES_AND_WORK = "with work and leftover processes", "--deep", "stops them, and archives it"
    IN_USE = "in use", None, "clean up again once that has ended"
    ACTIVE = "not finished", None, "each can go by name, or once it is finished; a fetch shows new merges"
    OF_AN_ARCHIVE = "whose worktree is archived", None, "a later cleanup takes what is merged"
    FRESH_WORK = "with work from the last day", None, "each can be archived by name"
    WORK = "with work", "--archive", "saves the work, and frees the rest"
    OTHER = "with unmerged or unique work", None, ""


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
    every_row: Sequence[tuple[Path, Row]]  # each with its repository
    way_on: Note | None = None

    @property
    def rows(self) -> Mapping[Path, Sequence[Row]]:
        by_root = defaultdict(list)
        for root, row in self.every_row:
            by_root[root].append(row)
        return by_root

    def why(self, row: Row) -> Sequence[Reason]:
        """Return the reasons to give beside a row, in a front end that has little room."""
        if self.fate is Fate.TAKEN:
            warnings = [reason for reason in row.reasons if reason.code is Why.NEEDED_TO_RESUME]
            return [*warnings, *(row.work if row.lead.has(Why.ARCHIVED) else ())]
        return row.work if self.fate is Fate.FORCED else phrases.decisive_reasons(row)


class Summary(Value):
    """The words for a batch of reports. Each part is worked out when a front end asks for it."""

    batch: BatchResult
    _: KW_ONLY
    is_question: bool = False
    stands_alone: bool = False  # its question and sentence name things, to be read without the sections
    reach: Sequence[str] = ()  # the options that a suggested command needs, such as --everywhere
    widening: Sequence[str] = ()  # and those that a suggested cleanup needs too, such as --unowned
    seen: Sequence[results.Inventory] = ()  # what the user chose from, which says what is not finished

    @cached_property
    def _reports(self) -> dict[Path, Report]:
        return batch_results.reports(self.batch)

    @property
    def _first(self) -> Report | None:
        """All reports are of one class, so any of them tells which command this is."""
        return next(iter(self._reports.values()), None)

    @cached_property
    def _taken(self) -> dict[str, list[tuple[Path, Item]]]:
        """The items that go or come back, each with its repository, by verb."""
        taken: dict[str, list[tuple[Path, Item]]] = {verb: [] for verb in _VERBS}
        for root, report in self._reports.items():
            for verb, item in _taken_in(report):
                taken[verb].append((root, item))
        return {verb: items for verb, items in taken.items() if items}

    def _size(self, field: str) -> int | None:
        """Return the total that is "freed" or "held", or None if no report says."""
        sizes = [size for each in self._reports.values() if (size := getattr(each, field, None)) is not None]
        return sum(sizes) if sizes else None

    # The sections

    @cached_property
    def sections(self) -> list[Section]:
        """What stays, what goes, and what failed. Every item is in exactly one."""
        skipped, refused, failed = [], [], []
        for root, report in self._reports.items():
            if type(report) is Outcome and not report.named_kept:
                skipped += [(root, row) for row in rows.from_items((*report.kept, *report.passed_over))]
            else:
                refused += [(root, row) for row in rows.from_items(report.kept)]
            failed += [(root, row) for row in rows.from_items(report.failed)]
        sections = (
            *self._skipped_sections(skipped),
            Section("Kept:", Fate.REFUSED, refused),
            *(section for verb in self._taken for section in self._taken_sections(verb)),
            Section("Failed:", Fate.FAILED, failed),
        )
        return [section for section in sections if section.every_row]

    def sections_of(self, *fates: Fate) -> list[Section]:
        return [section for fate in fates for section in self.sections if section.fate is fate]

    def _skipped_sections(self, skipped: Sequence[tuple[Path, Row]]) -> Iterator[Section]:
        groups = defaultdict(list)
        for root, row in skipped:
            groups[_why_kept(row)].append((root, row))
        for kept in sorted(groups, key=list(_Kept).index):
            members, (why, option, effect) = groups[kept], kept.value
            way_on = Note(effect) if effect else None
            if option:
                again = CommandHint(("cleanup", *self.reach, *self.widening, option), effect=effect)
                way_on = Note("", (again,))
            elif kept is _Kept.OTHER and (look := hints.look_at(members[0][1])):
                way_on = Note("", (look,))
            counted = phrases.counted(item for _, row in members for item in row.items)
            yield Section(f"Kept: {counted}, {why}", Fate.SKIPPED, members, way_on)

    def _taken_sections(self, verb: str) -> Iterator[Section]:
        # A plan forgets that an item which was named is not finished.
        unfinished = {
            (inventory.root, row.lead.id): row
            for inventory in self.seen
            for row in rows.countable_rows(inventory.items)
            if row.verdict is Verdict.ACTIVE and not isinstance(self._first, Closed)
        }
        plain, forced, risk = [], [], "with work that exists nowhere else"
        for root, report in self._reports.items():
            items = (item for its_verb, item in _taken_in(report) if its_verb == verb)
            for row in rows.from_removed(items, report.kept):
                if before := unfinished.get((root, row.lead.id)):
                    forced.append((root, _with_warning(row, before)))
                    risk = "although not finished or with work"
                elif row.work and verb in ("remove", "delete"):
                    forced.append((root, row))
                else:
                    plain.append((root, row))
        heading = _VERBS[verb][1] if self.is_question else wording.capitalize(self._did(verb))
        yield Section(f"{heading}:", Fate.TAKEN, plain)
        yield Section(f"{heading}, {risk}:", Fate.FORCED, forced)

    @cached_property
    def places(self) -> dict[Path, str]:
        """What to call each repository. It is empty if the user asked about one."""
        roots = () if self.batch.is_single else self._reports
        return {root: batch_results.place(root, of_strays=root == self.batch.strays_root) for root in roots}

    # The question

    @property
    def lead(self) -> str:
        """What a close merges, which comes before all else."""
        return phrases.merge_of(self._first) if isinstance(self._first, Closed) else ""

    @property
    def heading(self) -> str:
        """The name of the action, as on a button: "Force remove"."""
        match self._first:
            case Closed(squash=squash):
                return "Merge and clean up" if squash else "Clean up"
            case Repaired():
                return "Repair"
            case Slimmed():
                return f"Free {wording.size(self._size('freed') or 0)}"
            case DiskOutcome():
                return "Delete for good"
        return wording.capitalize(" and ".join(map(self._to_do, self._taken))) or "Clean up"

    @property
    def question(self) -> str:
        match self._first:
            case Closed(name=name):
                return f"Close {name}?"
            case Repaired():
                return "Repair the registry?"
            case Slimmed():
                return f"{self.heading}{self._in_how_many}?"
        freed = self._size("freed") or 0
        freeing = [f"free {wording.size(freed)}"] if freed or isinstance(self._first, DiskOutcome) else []
        return f"{wording.capitalize(self._deeds(self._to_do, 'stop', *freeing) or 'clean up')}?"

    def _to_do(self, verb: str) -> str:
        has_work = any(item.work for _, item in self._taken[verb])
        return "force remove" if verb == "remove" and has_work else verb

    def _deeds(self, form_of: Callable[[str], str], stop: str, *more: str) -> str:
        """Return a clause such as "remove 2 worktrees, and stop 1 process"."""
        where = self._in_how_many
        describe = phrases.these if self.stands_alone and not where else phrases.counted
        deeds = [f"{form_of(verb)} {describe([i for _, i in taken])}" for verb, taken in self._taken.items()]
        if stopped := sum(len(each.stopped) for each in self._reports.values() if isinstance(each, Outcome)):
            deeds.append(f"{stop} {wording.count(stopped, 'process', 'processes')}")
        deeds += more
        if len(deeds) <= 1:
            return "".join(deeds) + where
        return f"{f'{where.strip()}, ' if where else ''}{', '.join(deeds[:-1])}, and {deeds[-1]}"

    @property
    def _in_how_many(self) -> str:
        roots = {root for taken in self._taken.values() for root, _ in taken} - {self.batch.strays_root}
        return f" in {len(roots):,} repositories" if len(roots) > 1 else ""

    # The result, or a dry run

    @property
    def sentence(self) -> str:
        """What happened. If nothing did, the last note may have to say why."""
        if self._what_happened or not self._all_notes:
            return self._what_happened
        return phrases.note(self._all_notes[-1].text)

    @property
    def notes(self) -> list[Note]:
        """The notes, without the text of one that is the sentence."""
        if self._what_happened or not self._all_notes:
            return self._all_notes
        *earlier, last = self._all_notes
        return [*earlier, Note("", last.hints)] if last.hints else earlier

    @cached_property
    def problems(self) -> list[Problem]:
        return batch_results.problems(self.batch)

    def _tense(self, to_do: str, did: str) -> str:
        return f"would {to_do}" if any(report.dry_run for report in self._reports.values()) else did

    def _did(self, verb: str) -> str:
        return self._tense(verb, _VERBS[verb][0])

    @cached_property
    def _what_happened(self) -> str:
        deeds = self._deeds(self._did, self._tense("stop", "stopped"))
        if isinstance(self._first, Slimmed):
            deeds = deeds.replace("the space of", f"{wording.size(self._size('freed') or 0)} from", 1)
        if isinstance(self._first, Repaired) and deeds:
            deeds = f"{self._tense('repair', 'repaired')} the registry"
        if not deeds and self.sections_of(Fate.SKIPPED):
            deeds = self._nothing_to_do().removesuffix(".")
        clauses = [deeds] if deeds else []
        clauses += self._exceptions("kept", Fate.SKIPPED, Fate.REFUSED)
        clauses += self._exceptions("failed on", Fate.FAILED)
        if skipped := len(self.batch.problems):
            clauses.append(f"skipped {wording.count(skipped, 'repository', 'repositories')}")
        if self.stands_alone and (self.batch.cancelled or any(r.cancelled for r in self._reports.values())):
            clauses.insert(0, "cancelled")
        if not clauses:
            return self._nothing_to_do()
        return " ".join(map(phrases.note, clauses)) if self.stands_alone else phrases.note("; ".join(clauses))

    def _exceptions(self, verb: str, *fates: Fate) -> list[str]:
        """Return clauses such as "kept 2 worktrees"."""
        listed = [row for section in self.sections_of(*fates) for _, row in section.every_row]
        counted = f"{verb} {phrases.counted(item for row in listed for item in row.items)}"
        if not (listed and self.stands_alone):
            return [counted] if listed else []
        examples = [row for row in listed if not row.lead.has(Why.WAITING, Why.NOT_CHECKED)] or listed
        if len(examples) > _ROWS_IN_A_SENTENCE:
            return [f"{counted}, such as {phrases.explained(examples[0])}"]
        return [f"{verb} {phrases.explained(row)}" for row in examples]

    def _nothing_to_do(self) -> str:
        match self._first:
            case Repaired():
                return "The registry needs no repair."
            case Outcome(subject=subject):
                verb = "drop" if isinstance(self._first, results.Unregistered) else "clean"
                return f"Nothing to {verb}{f' in {subject}' if subject else ''}."
            case Slimmed():
                return "There is no space to free."
            case DiskOutcome():
                held = self._size("held")
                return f"Nothing to delete. {_held(held)}" if held else "The trash is empty."
        return ""

    @cached_property
    def _all_notes(self) -> list[Note]:
        """Each note once. One that is about some repositories only is led by their names."""
        roots_of = defaultdict(list)
        for root, report in self._reports.items():
            for note in report.notes:
                roots_of[note].append(root)
        notes = list(self.batch.notes)
        for note, roots in roots_of.items():
            is_led = self.places and (note.hints or len(roots) < len(self._reports))
            notes.append(note.about(wording.short_list([self.places[r] for r in roots])) if is_led else note)
        return notes

    @cached_property
    def effects(self) -> list[str]:
        """Sentences on the space, and on what must be installed again."""
        freed, held = self._size("freed"), self._size("held")
        dropped = [
            replace(each, item=f"{root.name}/{each.item}") if len(self._reports) > 1 else each
            for root, report in self._reports.items()
            for each in report.dropped
        ]
        if freed is None or self.is_question or not (self._taken or freed):
            return phrases.to_remake(dropped)
        said = "" if _FREE in self._taken else f"{self._tense('free', 'freed')} {wording.size(freed)}."
        space = f"{wording.capitalize(said)} {'' if held is None else _held(held)}".strip()
        return [space, *phrases.to_remake(dropped)]

    @property
    def next_steps(self) -> list[Note]:
        if self.is_question:
            return []
        outcomes = [each for each in self._reports.values() if isinstance(each, Outcome)]
        steps = [note for each in outcomes for note in each.left_to_git]
        if any(each.has_something_to_undo for each in outcomes):
            stays = "; the squash commit stays" if getattr(self._first, "squash", None) else ""
            steps.append(Note("", (CommandHint(("undo", *self.reach), effect=f"puts it back{stays}"),)))
        if any(each.operation and holds_space(each) for each in outcomes):
            steps.append(space_still_held(self.reach))
        return steps


def is_trouble(batch: BatchResult) -> bool:
    """Return whether something failed, or nothing that was asked for by name could be done."""
    return bool(batch.problems) or any(
        report.failed or (report.named_kept and not getattr(report, "removed", ()))
        for report in batch_results.reports(batch).values()
    )


def holds_space(outcome: Outcome) -> bool:
    """Return whether it moved folders to the trash, and left them whole there."""
    return outcome.freed is None and any(i.path and not i.gone and i.role is None for i in outcome.removed)


def space_still_held(reach: Sequence[str]) -> Note:
    slim = CommandHint(("slim", *reach), effect="frees it, and keeps the undo")
    return Note("the space is still held", (slim,))


def _held(size: int) -> str:
    return f"Held in the trash: {wording.size(size)}."


def _why_kept(row: Row) -> _Kept:
    lead, verdict = row.lead, row.verdict
    applies = {  # the first counts
        _Kept.LATE: lead.has(Why.CHANGED, Why.CANCELLED, Why.FAILED),
        _Kept.PROTECTED: verdict is Verdict.PROTECTED,
        _Kept.UNOWNED: lead.has(Why.NOT_CHECKED),
        _Kept.PROCESSES: lead.has(Why.LEFTOVER_PROCESS) and not lead.work,
        _Kept.PROCESSES_AND_WORK: lead.has(Why.LEFTOVER_PROCESS),
        _Kept.IN_USE: verdict is Verdict.IN_USE,
        _Kept.ACTIVE: verdict is Verdict.ACTIVE,
        _Kept.OF_AN_ARCHIVE: verdict is Verdict.SAFE and row.is_loose_branch,
        _Kept.FRESH_WORK: verdict is Verdict.HAS_WORK and row.is_archivable and lead.has_fresh_work,
        _Kept.WORK: verdict is Verdict.HAS_WORK and row.is_archivable,
    }
    return next((kept for kept in applies if applies[kept]), _Kept.OTHER)


def _taken_in(report: Report) -> Iterator[tuple[str, Item]]:
    """Yield each item that goes or comes back, with its verb."""
    match report:
        case results.UndoOutcome():  # without the reasons for which it once went
            for item in report.restored:
                yield "restore", replace(item, verdict=Verdict.SAFE, reasons=(), work=())
        case DiskOutcome():
            yield from ((_FREE if isinstance(report, Slimmed) else "delete", item) for item in report.removed)
        case Outcome():
            yield from (("archive" if item.has(Why.ARCHIVED) else "remove", item) for item in report.removed)


def _with_warning(row: Row, unfinished: Row) -> Row:
    why = phrases.clauses(reason for reason in unfinished.reasons if reason not in unfinished.work)
    warning = Reason(Why.UNFINISHED, f"not finished: {why}")
    return replace(row, lead=replace(row.lead, work=(warning, *row.lead.work)))
