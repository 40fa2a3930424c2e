"""What a command calls its deed, before and after: the same for one repository as for many."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from worktidy.core import wording
from worktidy.core.model import Item, Kind, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import DiskOutcome, Outcome, Report, Slimmed, UndoOutcome
from worktidy.present import phrases


def heading_and_question(preview: Outcome | DiskOutcome, where: str = "") -> tuple[str, str]:
    what = phrases.counted(preview.removed) + where
    if isinstance(preview, Slimmed):
        freed = wording.size(preview.freed)
        return "Will be packed:", f"Free {freed}? What can be made again is dropped, and the rest is kept."
    if isinstance(preview, DiskOutcome):
        freed = wording.size(preview.freed)
        return "Will be deleted for good:", f"Delete {what}, and free {freed}? This cannot be undone."
    if _only_archives(preview):
        return "Will be archived:", f"Archive {what}, and drop what can be made again?"
    if preview.freed is not None:
        return "Will be packed into the trash:", f"Remove {what}, and drop what can be made again?"
    return "Will go to the trash:", f"Remove {what}?"


def verb(report: Report) -> str:
    """Such as "Removed" or "Would remove"."""
    to_do, did = verbs(report)
    return f"Would {to_do}" if report.dry_run else did


def verbs(report: Report) -> tuple[str, str]:
    if isinstance(report, Slimmed):
        return "pack", "Packed"
    if isinstance(report, DiskOutcome):
        return "delete", "Deleted"
    if isinstance(report, UndoOutcome):
        return "restore", "Restored"
    return ("archive", "Archived") if _only_archives(report) else ("remove", "Removed")


def done_in(report: Report) -> Sequence[Item]:
    """What is restored is shown without the reasons for which it once went."""
    if isinstance(report, UndoOutcome):
        return [replace(item, verdict=Verdict.SAFE, reasons=(), work=()) for item in report.restored]
    return report.removed if isinstance(report, Outcome | DiskOutcome) else ()


def ways_to_more_space(outcome: Outcome, reach_flags: str) -> Iterator[str]:
    """After a cleanup that has taken something."""
    if outcome.freed is None:
        if any(item.path and not item.gone and item.role is None for item in outcome.removed):
            yield f"The space is still held: `worktidy slim{reach_flags}` frees it, and keeps the undo."
    elif not outcome.named_kept and (number := sum(map(_can_be_archived, outcome.kept))):
        hold = wording.count(number, "finished worktree holds", "finished worktrees hold")
        yield f"{hold} work: `worktidy cleanup{reach_flags} --archive` keeps that, and frees the rest."


def _can_be_archived(item: Item) -> bool:
    is_finished = item.verdict is Verdict.HAS_WORK and not item.has(Why.FAILED, Why.CANCELLED, Why.WAITING)
    return is_finished and item.kind is Kind.WORKTREE and item.owner is not None and not item.gone


def _only_archives(report: Report) -> bool:
    removed = report.removed if isinstance(report, Outcome) else ()
    return bool(removed) and all(item.has(Why.ARCHIVED) for item in removed)
