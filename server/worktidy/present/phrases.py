"""The words for items, their reasons and their checks, which all front ends share."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from worktidy.core import results, rows, wording
from worktidy.core.dependencies import without_followers
from worktidy.core.hints import Note
from worktidy.core.model import Item, Kind, Problem, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import CheckTopic
from worktidy.core.rows import Row
from worktidy.present import hints

VERDICTS = {
    Verdict.SAFE: "safe to remove",
    Verdict.HAS_WORK: "holds work",
    Verdict.ACTIVE: "active",
    Verdict.IN_USE: "in use",
    Verdict.PROTECTED: "protected",
}
_NOUNS = {
    Kind.WORKTREE: ("worktree", "worktrees"),
    Kind.BRANCH: ("branch", "branches"),
    Kind.FOLDER: ("folder", "folders"),
    Kind.STATE: ("agent record", "agent records"),
}
_IF_PASSED = {
    CheckTopic.PROTECTION: "nothing protects it",
    CheckTopic.USE: "nothing is using it",
    CheckTopic.FINISHED: "it is finished",
    CheckTopic.COMMITS: "no commit exists only here",
    CheckTopic.EDITS: "no uncommitted edit exists only here",
    CheckTopic.NEW_FILES: "no untracked or ignored file is work",
    CheckTopic.NESTED: "no submodule or nested repository holds work",
    CheckTopic.PAUSED: "no merge, rebase or bisect is under way",
    CheckTopic.OTHER_WORK: "it holds no unfinished work",
}
_IF_FAILED = {CheckTopic.PROTECTION: "protected: ", CheckTopic.FINISHED: "not finished: "}


def plain(text: str) -> str:
    """Return one line that no client can turn into a link, as VS Code does with `[a](b)`."""
    return wording.printable(text).replace("](", "] (")


def plain_lines(lines: Iterable[str]) -> str:
    return "\n".join(map(plain, lines))


def named(item: Item) -> str:
    if item.kind is Kind.STATE:
        return item.name
    return f"{'the entry for ' if item.gone else ''}{item.kind} {item.name}"


def clauses(reasons: Iterable[Reason]) -> str:
    return "; ".join(reason.message for reason in reasons)


def explained(row: Row) -> str:
    reasons = decisive_reasons(row)
    return f"{named(row.lead)}: {clauses(reasons)}" if reasons else named(row.lead)


def decisive_reasons(row: Row) -> Sequence[Reason]:
    """Return why a row stays: its work if it is finished, and otherwise all but its work."""
    if row.verdict is Verdict.HAS_WORK:
        found = [each for each in row.reasons if each in row.work or each.code is Why.RECENTLY_TOUCHED]
    else:
        found = [each for each in row.reasons if each not in row.work]
    return found or row.reasons


def finding(check: results.Check) -> str:
    """Return what one of the checks behind a verdict found."""
    said = clauses(check.reasons)
    if check.passed is None:
        return f"not checked whether {_IF_PASSED[check.topic]}"
    if check.passed:
        return _IF_PASSED[check.topic] + (f": {said}" if said else "")
    return _IF_FAILED.get(check.topic, "") + said


def titled(row: Row) -> str:
    """Name a row, as in "Add login (worktree login and branch fix/login)"."""
    return these(row.items) if row.title == row.lead.name else f"{row.title} ({these(row.items)})"


def these(items: Sequence[Item]) -> str:
    """Name one or two items, and count more."""
    return wording.join_with_and([named(item) for item in items]) if len(items) <= 2 else counted(items)


def counted(items: Iterable[Item]) -> str:
    """Count items by kind, as in "2 worktrees and 1 branch"."""
    kinds = Counter(item.kind for item in items)
    counts = [wording.count(kinds[kind], *_NOUNS[kind]) for kind in Kind if kinds[kind]]
    return wording.join_with_and(counts) or "nothing"


def tally(items: Iterable[Item]) -> str:
    """Count items by verdict, as in "4 safe to remove, 1 holds work"."""
    counts = Counter(item.verdict for item in without_followers(list(items)))
    words = VERDICTS | ({Verdict.HAS_WORK: "hold work"} if counts[Verdict.HAS_WORK] > 1 else {})
    return ", ".join(f"{counts[verdict]:,} {word}" for verdict, word in words.items() if counts[verdict])


def tally_of_rows(items: Iterable[Item]) -> str:
    """Like `tally`, but a worktree and its branch count as one."""
    return tally(replace(row.lead, verdict=row.verdict, reasons=()) for row in rows.countable_rows(items))


def beside_its_branch(item: Item) -> tuple[bool, str, bool]:
    """A sort key: each worktree, then its branch, and state last."""
    return item.kind is Kind.STATE, item.branch or item.name, item.kind is Kind.BRANCH


def note(clause: str) -> str:
    return wording.sentence(wording.capitalize(clause))


def with_remedy(problem: Problem) -> str:
    return hints.of_note(Note(problem.message, tuple(hint for hint in problem.hints if hint.effect)))


def located(problem: Problem) -> str:
    message = with_remedy(problem)
    if not problem.line and message.startswith((f"{problem.path} ", f"{problem.path}{os.sep}")):
        return message
    return f"{problem.path}{f':{problem.line}' if problem.line else ''}: {message}"


def merge_of(closed: results.Closed) -> str:
    """Return one sentence on what a close merges."""
    source, squash = closed.branch or closed.name, closed.squash
    if closed.is_resolving:
        return f"Resolve the conflicts in {closed.argument}, commit, and close again."
    if closed.conflicts:
        files = wording.short_list(closed.conflicts)
        return f"{source} conflicts with {closed.base} in {files}; nothing was changed."
    if squash:
        what = f"{wording.count(squash.commits, 'commit')} of {source} into {closed.base}"
        title = wording.shortened(squash.message.partition("\n")[0])
        deed = f"Squashed {what} as {squash.commit[:7]}" if squash.commit else f"Squash {what}"
        return f"{deed}: {title}"
    if not closed.has_commits:
        return f"There is nothing to merge: {source} has no worktree or branch."
    if closed.wants_merge:
        holder = closed.merged_into or closed.base
        return f"There is nothing to merge: {holder} has all that is committed in {source}."
    return f"{source} is not merged{', and stays' if closed.branch else ''}."


def consequence(preview: results.Result) -> str:
    """Return a sentence on what an undo can do after this preview is approved."""
    match preview:
        case results.Closed():
            return "Uncommitted files are not merged. Undo brings everything back, but keeps a squash commit."
        case results.Repaired():
            return "The damaged file goes to the trash, and Undo brings it back."
        case results.Slimmed() | results.Outcome(freed=int()):
            return "Only what a tool can make again is deleted. Undo brings back all the rest."
        case results.DiskOutcome():
            return "This cannot be undone."
    return "What is removed goes to the trash, and Undo brings it back."


def to_remake(dropped: Sequence[results.DroppedFolder]) -> list[str]:
    """Return a sentence for each command that must be run again. A cache needs none."""
    sentences = []
    for command in dict.fromkeys(each.remake for each in dropped if each.remake):
        outputs = [each for each in dropped if each.remake == command]
        folders = wording.short_list(list(dict.fromkeys(each.folder for each in outputs)))
        places = wording.short_list(list(dict.fromkeys(each.item for each in outputs)))
        sentences.append(f"An undo does not bring back {folders} in {places}; `{command}` does.")
    return sentences


def stage(trashed: results.TrashedItem, now: float) -> str:
    """Say where an item of the trash stands, and for how long."""
    if trashed.kept_until:
        return f"{trashed.state}; its saved files stay for {wording.age(trashed.kept_until - now + 60)}"
    if trashed.has_saved_files:
        return f"{trashed.state}; its edits to dependencies stay here, and never expire"
    if trashed.commits_until:
        return f"deleted; its commits stay for {wording.age(max(trashed.commits_until - now, 0) + 60)}"
    if trashed.state != "trashed":
        return "restored" if trashed.state == "restored" else "deleted for good"
    in_trash = "in the trash, with the space freed" if trashed.packed else "in the trash"
    place = "archived" if trashed.archived else in_trash
    if trashed.expires is None:
        return f"{place}; {'holds work, so it ' if trashed.item.work else ''}never expires"
    left = trashed.expires - now
    return f"{place}; expires {f'in {wording.age(left + 60)}' if left > 0 else 'at the next cleanup'}"
