"""The words of results."""

from collections.abc import Sequence
from dataclasses import replace

from worktidy.core import results, wording
from worktidy.core.dependencies import without_followers
from worktidy.core.hints import Note
from worktidy.core.model import Item
from worktidy.core.reasons import Why
from worktidy.core.results import Details, DiskOutcome, Outcome, Report, Result
from worktidy.present import batch_results, details, phrases

_NOTES_SHOWN = 3
_ITEMS_SHOWN = 2


def of(result: Result) -> str | None:
    """None for a dry run, and for what only looks."""
    match result:
        case results.BatchResult():
            total = batch_results.summed(result)
            skipped = [
                phrases.note(f"skipped {phrases.located(replace(each, hint=None))}")
                for each in result.problems
            ]
            said = of(total) if total else _told([], result.notes)
            return " ".join([said, *skipped[:_NOTES_SHOWN]]) if said else None
        case Report(dry_run=True):
            return None
        case results.Closed():
            merge = phrases.merge_of(result).removesuffix(".")
            if result.is_resolving and result.worktree:
                return f"Resolve the conflicts in {result.worktree.name}, commit, and close again."
            return f"{merge}." if result.conflicts else f"{merge}. {_of_outcome(result)}"
        case results.Repaired() if result.removed:
            return _told(["Repaired the registry."], result.notes)
        case Outcome():
            return _of_outcome(result)
        case results.UndoOutcome():
            return (
                _told(
                    _summary("Restored", result.restored, result),
                    [*phrases.to_remake(result.dropped), *result.notes],
                )
                or "Nothing to undo."
            )
        case DiskOutcome():
            freed = f"Freed {wording.size(result.freed)}." if result.removed else "Nothing was freed."
            held = [f"{wording.size(result.held)} is held in the trash."] if result.held else []
            return _told(
                [freed, *held, *_summary("Deleted", (), result)],
                [*phrases.to_remake(result.dropped), *result.notes],
            )
        case results.Started():
            return _told([f"Started {result.branch} from {result.base} in {result.path}."], result.notes)
        case results.Registration(entry, is_new):
            state = "is now" if is_new else "was already"
            return f"{entry.branch or entry.worktree} {state} registered in phase {entry.unit}."
    return None


def is_warning(result: Result) -> bool:
    if isinstance(result, results.BatchResult):
        return bool(result.problems) or any(map(is_warning, result.by_repository.values()))
    did_some = isinstance(result, Outcome | DiskOutcome) and result.removed
    return isinstance(result, Report) and bool(result.failed or (result.named_kept and not did_some))


def in_full(result: Result) -> str | None:
    """Every reason and note, if the message had to leave some out."""
    report = batch_results.summed(result) if isinstance(result, results.BatchResult) else result
    if not isinstance(report, Report):
        return None
    kept = without_followers(report.kept)
    if max(len(kept), len(report.failed)) <= _ITEMS_SHOWN and len(report.notes) <= _NOTES_SHOWN:
        return None
    lines = []
    for heading, items in (("Failed", report.failed), ("Kept", kept)):
        lines += [f"{heading}:", ""] if items else []
        for item in items:
            name = f"{item.title} ({phrases.named(item)})" if item.title else phrases.named(item)
            lines += [name, *(f"  - {reason.message}" for reason in item.reasons), ""]
    return "".join(f"{wording.printable(line)}\n" for line in (*lines, *map(_note, report.notes)))


def report_of(shown: Details) -> str:
    """What `show` prints, without its command for a terminal."""
    if (path := shown.item.path) and shown.root in path.parents:
        shown = replace(shown, item=replace(shown.item, path=path.relative_to(shown.root)))
    return "".join(f"{wording.printable(line.label + line.text)}\n" for line in details.lines(shown))


def document_of(shown: Details) -> tuple[str, str]:
    """A file name, and its text."""
    return f"{shown.item.name}.diff", report_of(shown)


def _of_outcome(done: Outcome) -> str:
    unread = [f"{problem.path.name} cannot be read: {problem.message}" for problem in done.problems]
    verb = "Archived" if done.removed and all(item.has(Why.ARCHIVED) for item in done.removed) else "Removed"
    parts = _summary(verb, done.removed, done) or [phrases.nothing_to_do(done)]
    if done.unowned:
        parts.append("What has no owner was left alone; a cleanup with `unowned` offers it too.")
    if done.freed is not None and done.removed:
        parts.append(phrases.space(done.freed, done.held, dry_run=False))
    return _told(parts, [*done.notes, *unread, *phrases.to_remake(done.dropped)])


def _summary(verb: str, done: Sequence[Item], report: Report) -> list[str]:
    return [
        *["Cancelled."] * report.cancelled,
        *([f"{verb} {phrases.these(done)}."] if done else []),
        *_exceptions("Failed on", report.failed),
        *_exceptions("Kept", without_followers(report.kept)),
    ]


def _told(parts: Sequence[str], notes: Sequence[str | Note]) -> str:
    return " ".join([*parts, *map(_note, notes[:_NOTES_SHOWN])])


def _note(note: str | Note) -> str:
    return phrases.note(note.text if isinstance(note, Note) else note)


def _exceptions(verb: str, items: Sequence[Item]) -> list[str]:
    if len(items) <= _ITEMS_SHOWN:
        return [f"{verb} {phrases.explained(item)}." for item in items]
    return [f"{verb} {phrases.these(items)}, such as {phrases.explained(items[0])}."]
