"""One row as an editor shows it: the `Row` of client-vscode/src/protocol.ts."""

from pathlib import Path

from worktidy.core import wording
from worktidy.core.model import Json, Kind, Unit, Verdict
from worktidy.core.reasons import Why
from worktidy.core.rows import Row
from worktidy.lsp import uris
from worktidy.lsp.commands.arguments import write_ticket
from worktidy.lsp.features import hover
from worktidy.lsp.workspace.snapshot import is_held_only_by_leftovers
from worktidy.present import json_output, phrases

_CONCLUSIONS = {
    Verdict.SAFE: "can be removed",
    Verdict.HAS_WORK: "is finished, but holds work",
    Verdict.ACTIVE: "is not finished",
    Verdict.IN_USE: "cannot be removed now",
    Verdict.PROTECTED: "is protected",
}
# A side bar has room for about two words. A reason that is not listed is shown as its verdict.
_BRIEFS = {
    "merged": (Why.MERGED,),
    "nothing new": (Why.NOTHING_UNIQUE,),
    "not merged": (Why.UNMERGED_COMMITS, Why.NO_PROOF),
    "loose commits": (Why.DETACHED_COMMITS,),
    "edited files": (Why.STAGED_FILES, Why.MODIFIED_FILES, Why.HIDDEN_EDITS),
    "new files": (Why.UNTRACKED_FILES,),
    "ignored files": (Why.IGNORED_FILES,),
    "unknown to git": (Why.LEFTOVER_FOLDER, Why.STRAY),
    "running": (Why.LIVE_PROCESS, Why.LIVE_EXECUTOR, Why.LIVE_SESSION, Why.LIVE_LOCK),
    "leftover process": (Why.LEFTOVER_PROCESS,),
    "agent died": (Why.DEAD_EXECUTOR,),
    "locked": (Why.LOCKED, Why.INDEX_LOCK),
    "pinned": (Why.PINNED,),
    "paused": (Why.PAUSED_SESSION, Why.PAUSED_OPERATION),
    "unsaved edit": (Why.UNSAVED_BUFFER,),
    "in a window": (Why.OPEN_WINDOW,),
    "checked out": (Why.CHECKED_OUT,),
    "needed": (Why.NEEDED,),
    "not finished": (Why.UNFINISHED,),
    "recent": (Why.RECENTLY_TOUCHED,),
    "no commits": (Why.NO_COMMITS,),
    "open PR": (Why.OPEN_PULL_REQUEST,),
    "long-lived": (Why.LONG_LIVED,),
    "checking…": (Why.NOT_CHECKED,),
    "moved": (Why.MOVED,),
    "unreadable": (Why.UNREADABLE,),
}
_BRIEF_OF = {code: brief for brief, codes in _BRIEFS.items() for code in codes}


def describe(row: Row, unit: Unit | None, root: Path, *, is_checking: bool = False) -> Json:
    lead = row.lead
    return {
        "id": lead.id,
        "ticket": write_ticket(row.choice(root)),
        "title": title(row),
        "name": wording.printable(lead.name),
        "branch": lead.branch and wording.printable(lead.branch),
        "kind": lead.kind.value,
        "verdict": row.verdict.value,
        "brief": _brief(row),
        "reason": wording.printable(row.reasons[0].message) if row.reasons else "",
        "conclusion": wording.printable(_conclusion(row)),
        "path": lead.path and uris.reference(lead.path),
        "size": row.size,
        "touched": json_output.timestamp(lead.touched),
        "tooltip": hover.describe(row, unit, hover.PlainText()),
        "markdown": hover.describe(row, unit, hover.Markdown()),
        "isReady": row.is_ready,
        "isChecking": is_checking,
        "isDeleted": lead.gone,
        "actions": _actions(row),
    }


def title(row: Row) -> str:
    """Return a row's title. What the user made by hand goes by the branch name that they gave it."""
    return wording.printable((row.lead.owner is None and row.lead.branch) or row.title)


def _brief(row: Row) -> str:
    if row.lead.gone:
        return "deleted"
    if row.has_failed:
        return "failed"
    reasons = row.work if row.verdict is Verdict.HAS_WORK else row.reasons
    if row.verdict is not Verdict.SAFE:
        reasons = reasons[:1]
    briefs = (_BRIEF_OF[reason.code] for reason in reasons if reason.code in _BRIEF_OF)
    return next(briefs, "finished" if row.verdict is Verdict.SAFE else phrases.VERDICTS[row.verdict])


def _conclusion(row: Row) -> str:
    """Say in one sentence whether the row can go, and why."""
    lead = row.lead
    subject = "This" if lead.kind is Kind.STATE else f"This {lead.kind}"
    if lead.gone:
        subject = f"What is left of this deleted {lead.kind}"
    others = [each for each in row.reasons if each not in row.work and each.code is not Why.FOLDER_DELETED]
    reasons = row.work if row.verdict is Verdict.HAS_WORK else others
    because = f": {phrases.clauses(dict.fromkeys(reasons))}" if reasons else ""
    return wording.sentence(f"{subject} {_CONCLUSIONS[row.verdict]}{because}")


def _actions(row: Row) -> list[str]:
    """List what can be done with the row, beginning with what to prefer."""
    lead = row.lead
    if lead.has(Why.NOT_CHECKED):
        return []
    has_folder = row.is_archivable
    has_commits_to_merge = any(reason.code in (Why.UNMERGED_COMMITS, Why.NO_PROOF) for reason in row.work)
    is_unmerged = lead.kind is Kind.WORKTREE and lead.branch and has_commits_to_merge
    offered = {
        "remove": row.may_go and not row.work,
        "archive": has_folder and Row(lead).may_go,
        "forceRemove": row.may_go and row.work,
        "stop": is_held_only_by_leftovers(lead),
        "open": has_folder,
        "close": has_folder and is_unmerged and row.verdict is not Verdict.PROTECTED,
    }
    return [action for action, applies in offered.items() if applies]
