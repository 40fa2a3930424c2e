"""Lays a result out as an editor's message."""

import re
from dataclasses import replace

from worktidy.core import results, wording
from worktidy.core.results import BatchResult, Closed, Details, Report
from worktidy.present import details, phrases
from worktidy.present.summary import Fate, Section, Summary

_REMARKS_SHOWN = 3
_ROWS_SHOWN = 2


def of(batch: BatchResult) -> str | None:
    """Return the message, or None for a dry run and for a command that only looks."""
    match next(iter(batch.by_repository.values()), None):
        case results.Started() as started:
            notes = (phrases.note(note.text) for note in started.notes)
            return " ".join([f"Started {started.branch} from {started.base} in {started.path}.", *notes])
        case results.Registration(entry, is_new):
            state = "is now" if is_new else "was already"
            return f"{entry.branch or entry.worktree} {state} registered in phase {entry.unit}."
        case Closed(is_resolving=True, worktree=worktree) if worktree:
            return f"Resolve the conflicts in {worktree.name}, commit, and close again."
        case Closed(dry_run=False) as closed if closed.conflicts:
            return phrases.merge_of(closed)
        case Report(dry_run=False) | None:
            summary = Summary(batch, stands_alone=True)
            effects = map(without_backticks, summary.effects)
            parts = (summary.lead, summary.sentence, *effects, *remarks_in(summary)[:_REMARKS_SHOWN])
            return " ".join(phrases.note(part) for part in parts if part) or None
    return None


def without_backticks(sentence: str) -> str:
    """Remove the pair that marks a command for a terminal. Any within the command are a part of it."""
    return re.sub(r"(?<!\S)`(.+)`(?!\w)", r"\1", sentence)


def problems_in(summary: Summary) -> list[str]:
    """Return a sentence for each damaged record and skipped repository, with no command for a terminal."""
    return [phrases.note(phrases.located(replace(problem, hint=None))) for problem in summary.problems]


def remarks_in(summary: Summary) -> list[str]:
    """Return a sentence for each note and each problem."""
    notes = (without_backticks(phrases.note(note.text)) for note in summary.notes if note.text)
    return [*notes, *problems_in(summary)]


def kept_in(summary: Summary) -> list[Section]:
    return summary.sections_of(Fate.FAILED, Fate.REFUSED, Fate.SKIPPED)


def leaves_out_reasons(summary: Summary) -> bool:
    """Return whether a result has more rows that stayed, or more remarks, than its message names."""
    kept = sum(len(section.every_row) for section in kept_in(summary))
    return kept > _ROWS_SHOWN or len(remarks_in(summary)) > _REMARKS_SHOWN


def report_of(shown: Details) -> str:
    """Return what `show` prints, without its commands for a terminal."""
    if (path := shown.item.path) and shown.root in path.parents:
        shown = replace(shown, item=replace(shown.item, path=path.relative_to(shown.root)))
    return "".join(f"{wording.printable(line.label + line.text)}\n" for line in details.lines(shown))
