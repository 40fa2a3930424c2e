"""Lays a preview out as an editor's question."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.app.batch.running import BatchProposal
from worktidy.core import wording
from worktidy.core.model import Item, Kind, UnitStatus, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import (
    BatchResult,
    Closed,
    DiskOutcome,
    FileAtRisk,
    Inventory,
    Outcome,
    Repaired,
    Result,
    Slimmed,
)
from worktidy.core.rows import Row, countable_rows
from worktidy.lsp.client import uris
from worktidy.lsp.client.editor import Choice, Inspectable, Question
from worktidy.lsp.commands import messages
from worktidy.lsp.features import row_json
from worktidy.present import batch_results, phrases
from worktidy.present.summary import Fate, Section, Summary

FilesAtRisk = Mapping[tuple[Path, str], Sequence[FileAtRisk]]  # by root and item id

_LINES_PER_LIST = 8
_SKIPPED_ROWS_SHOWN = 3
_ABOUT_FILES = (
    Why.STAGED_FILES,
    Why.MODIFIED_FILES,
    Why.HIDDEN_EDITS,
    Why.UNTRACKED_FILES,
    Why.IGNORED_FILES,
)


def rows_at_risk(preview: BatchResult) -> list[tuple[Path, Row]]:
    """Return the worktrees, folders and branches that would be removed with their work."""
    if not any(isinstance(each, Outcome) for each in preview.by_repository.values()):
        return []
    forced = (each for section in Summary(preview).sections_of(Fate.FORCED) for each in section.every_row)
    return [(root, row) for root, row in forced if row.lead.kind is not Kind.STATE]


def question_of(
    proposal: BatchProposal, preface: str | None, seen: Sequence[Inventory], files: FilesAtRisk
) -> Question:
    """`preface` is news that comes before the question, and `seen` is what the view has shown."""
    # A repository in which nothing changes does not show what kind of change this is.
    first = max(proposal.preview.by_repository.values(), key=_changes_something)
    if isinstance(first, Closed) and first.conflicts:
        title = f"{first.branch or first.name} conflicts with {first.base}."
        actions = {"resolve": "Resolve in the worktree", "keep": "Clean up, and keep the branch"}
        lines = [
            "Conflicts:",
            *_capped([f"• {name}" for name in first.conflicts]),
            "",
            "Nothing was changed.",
        ]
        return Question(title, lines, actions)
    summary = Summary(proposal.preview, is_question=True, stands_alone=True, seen=seen)
    short, whole = (list(_body(summary, first, files, in_full=in_full)) for in_full in (False, True))
    asked = Question(
        _title(summary, proposal.preview, preface, seen),
        short,
        {_action_id(first): summary.heading},
        whole if whole != short else (),
        at_risk=[
            Inspectable(uris.reference(root), row.lead.id, row_json.title(row))
            for root, row in rows_at_risk(proposal.preview)
        ],
        is_final=isinstance(first, DiskOutcome) and not isinstance(first, Slimmed),
    )
    return _with_choices(asked, proposal.choices, first, preface) if proposal.choices else asked


def _changes_something(preview: Result) -> bool:
    return bool(getattr(preview, "removed", None) or getattr(preview, "freed", None))


def _action_id(first: Result) -> str:
    names = {"Closed": "close", "Repaired": "repair", "Slimmed": "delete", "DiskOutcome": "delete"}
    return names.get(type(first).__name__, "remove")


def _title(summary: Summary, preview: BatchResult, preface: str | None, seen: Sequence[Inventory]) -> str:
    title, first = summary.question, next(iter(preview.by_repository.values()))
    subject = first.subject if type(first) is Outcome else None
    if preface:
        title = f"{preface} {title}"
    elif subject:
        title = f"Clean up {subject}: {title[0].lower()}{title[1:]}"
    if subject and _is_running(subject, summary, [e for e in seen if e.root in preview.by_repository]):
        title = f"{wording.capitalize(subject)} is still running. {title}"
    return title


def _is_running(label: str, summary: Summary, seen: Sequence[Inventory]) -> bool:
    stages = {unit.stage for inventory in seen for unit in inventory.units if unit.label == label}
    listed = {row.lead.id for section in summary.sections for _, row in section.every_row}
    shown = (row for inventory in seen for row in countable_rows(inventory.items))
    has_unfinished = any(row.verdict is Verdict.ACTIVE and row.lead.id in listed for row in shown)
    return UnitStatus.FAILED not in stages and (UnitStatus.UNFINISHED in stages or has_unfinished)


def _with_choices(asked: Question, items: Sequence[Item], preview: Result, preface: str | None) -> Question:
    going = getattr(preview, "removed", ())
    choices = [Choice(item.id, item.name, phrases.clauses(item.reasons), item in going) for item in items]
    lines = [
        f"• {each.label}: {each.description if each.picked else 'it stays, unless you choose it'}"
        for each in choices
    ]
    notes = (phrases.note(note.text) for note in getattr(preview, "notes", ()))
    title = " ".join(filter(None, (preface, "Remove the state files?")))
    lines += ["", *notes, phrases.consequence(preview)]
    return replace(
        asked, title=title, summary=lines, details=(), actions={"remove": "Remove"}, choices=choices
    )


def _body(summary: Summary, first: Result, files: FilesAtRisk, *, in_full: bool) -> Iterator[str]:
    # Damage comes first, since what follows may be wrong or incomplete because of it.
    if damage := [] if isinstance(first, Repaired) else messages.problems_in(summary):
        yield from [*(damage if in_full else _capped(damage)), ""]
    yield from [summary.lead, ""] if summary.lead else ()
    names = batch_results.unique_folder_names(summary.places)
    names |= {root: "strays" for root, place in summary.places.items() if place == batch_results.STRAYS}
    for section in summary.sections_of(Fate.FORCED, Fate.TAKEN, Fate.REFUSED, Fate.SKIPPED):
        yield section.heading
        if section.fate is Fate.SKIPPED:
            yield from _skipped(section, names, in_full=in_full)
        else:
            yield from _listed(section, names, files, in_full=in_full)
        yield ""
    notes = (phrases.note(note.text) for note in summary.notes)
    yield from map(messages.without_backticks, (*notes, *summary.effects))
    yield phrases.consequence(first)


def _listed(
    section: Section, names: Mapping[Path, str], files: FilesAtRisk, *, in_full: bool
) -> Iterator[str]:
    """List the rows under their repositories, or only each repository's total if they are many."""
    if not in_full and len(section.rows) > 1 and len(section.every_row) > _LINES_PER_LIST:
        yield from _capped([f"• {names[root]}: {_total(rows)}" for root, rows in section.rows.items()])
        return
    for root, rows in section.rows.items():
        yield from [f"{names[root]}: {_total(rows)}"] if names else ()
        shown = rows if in_full else rows[:_LINES_PER_LIST]
        for row in shown:
            yield from _entry(section, row, files.get((root, row.lead.id), ()), in_full=in_full)
        yield from [f"  and {len(rows) - len(shown):,} more"] if len(rows) > len(shown) else ()


def _skipped(section: Section, names: Mapping[Path, str], *, in_full: bool) -> Iterator[str]:
    """What stays needs no decision, so the count in its heading will do unless there is little of it."""
    if in_full or len(section.every_row) <= _SKIPPED_ROWS_SHOWN:
        for root, row in section.every_row:
            place = f"{names[root]}: " if names else ""
            yield f"• {place}{row_json.title(row)}: {phrases.clauses(section.why(row))}"


def _entry(section: Section, row: Row, files: Sequence[FileAtRisk], *, in_full: bool) -> Iterator[str]:
    name, reasons = f"• {phrases.titled(row)}{_size([row])}", section.why(row)
    if section.fate is not Fate.FORCED:
        yield f"{name}: {phrases.clauses(reasons)}" if reasons else name
        return
    yield name
    yield from (f"    {each.message}" for each in reasons if not (files and each.code in _ABOUT_FILES))
    listed = [f"    {file.name} ({file.state.replace('-', ' ')})" for file in files]
    yield from listed if in_full else _capped(listed)


def _total(rows: Sequence[Row]) -> str:
    return phrases.counted(item for row in rows for item in row.items) + _size(rows)


def _size(rows: Sequence[Row]) -> str:
    size = sum(row.size or 0 for row in rows)
    return f", {wording.size(size)}" if size else ""


def _capped(lines: Sequence[str]) -> list[str]:
    rest = len(lines) - _LINES_PER_LIST
    return [*lines[:_LINES_PER_LIST], *([f"  and {rest:,} more"] if rest > 0 else [])]
