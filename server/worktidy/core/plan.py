"""Turns verdicts and a selection into the ordered steps of a cleanup, which `trash/` carries out."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path

from worktidy.core.dependencies import Dependencies, order_of_removal
from worktidy.core.facts import Facts, Scan
from worktidy.core.hints import CleanupHint, Hint, Note, RemoveHint, StatusHint, UnregisterHint
from worktidy.core.judge import Judge, retry_hint
from worktidy.core.model import (
    EntryDrop,
    FileMove,
    FileRewrite,
    Item,
    Kind,
    LeftoverProcess,
    Problem,
    RegistryEntry,
    Verdict,
)
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import Outcome
from worktidy.core.selection import AllOwned, Archiving, OfUnit, Selection
from worktidy.core.value import Value

_NO_SIGN_OF_USE = (Why.CANCELLED, Why.FAILED, Why.WAITING, Why.UNREADABLE)


class Step(Value):
    facts: Facts
    item: Item
    needs: frozenset[str]  # the items that must have gone before it
    is_archive: bool = field(default=False, kw_only=True)

    @property
    def id(self) -> str:
        return self.facts.id

    def stopped_by(self, reason: Reason) -> Item:
        """Return the step's item as kept for this reason, with a hint for retrying."""
        verdict = self.item.verdict if reason.code in _NO_SIGN_OF_USE else Verdict.IN_USE
        verdict = Verdict.ACTIVE if reason.code is Why.CHANGED else verdict
        hint = retry_hint(self.facts, reason, was_forced=bool(self.item.work) and not self.is_archive)
        return replace(self.item, verdict=verdict, reasons=(reason,), hint=hint)

    def waiting(self) -> Item:
        """Return the step's item as kept because an item that it needs was kept."""
        messages = {Kind.BRANCH: "its worktree was kept", Kind.STATE: "it stays with what was kept"}
        return self.stopped_by(
            Reason(Why.WAITING, messages.get(self.facts.kind, "a worktree inside it was kept"))
        )


class TrashWorktree(Step):
    path: Path
    entry: Path
    sharers: tuple[Path, ...]  # other checkouts that have its branch


class TrashFiles(Step):
    """Moves a folder that git has forgotten, or an agent tool's state files, to the trash."""

    paths: tuple[Path, ...]


class DeleteBranch(Step):
    branch: str
    tip: str


class MoveFile(Step):
    source: Path
    destination: Path


class RewriteFile(Step):
    path: Path
    content: bytes


class DropEntry(Step):
    entry: RegistryEntry


def _step_for(facts: Facts, item: Item, needs: frozenset[str], checkouts: Sequence[Facts]) -> Step:
    match facts.state:
        case FileMove() as move:
            return MoveFile(facts, item, needs, move.paths[0], move.destination)
        case FileRewrite() as rewrite:
            return RewriteFile(facts, item, needs, rewrite.paths[0], rewrite.content)
        case EntryDrop() as drop:
            return DropEntry(facts, item, needs, drop.entry)
    if facts.state:
        return TrashFiles(facts, item, needs, facts.state.paths)
    if facts.path is None:
        assert facts.branch and facts.tip
        return DeleteBranch(facts, item, needs, facts.branch, facts.tip)
    if facts.entry:
        sharers = (c.path for c in checkouts if facts.branch in c.holds_branches and c is not facts)
        return TrashWorktree(facts, item, needs, facts.path, facts.entry, tuple(filter(None, sharers)))
    return TrashFiles(facts, item, needs, (facts.path,))


class Plan(Value):
    selection: Selection
    steps: tuple[Step, ...] = ()
    kept: tuple[Item, ...] = ()
    notes: tuple[Note, ...] = ()
    problems: tuple[Problem, ...] = ()
    claimed: tuple[Facts, ...] = ()  # all that has a registry entry, which stays until its last item goes
    passed_over: tuple[Item, ...] = ()  # what a cleanup of everything leaves without having tried to take it
    before_remove: str | None = None  # the user's command, while it has yet to run
    target: str | None = None  # the branch that work is merged into
    other_leftovers: tuple[LeftoverProcess, ...] = ()  # to stop, in worktrees that were removed earlier

    @property
    def to_stop(self) -> tuple[LeftoverProcess, ...]:
        of_steps = (process for step in self.steps for process in step.facts.leftovers)
        return (*of_steps, *self.other_leftovers) if self.selection.stop else ()

    @property
    def before_remove_steps(self) -> list[TrashWorktree]:
        """Return the steps before which the `before_remove` command runs."""
        worktrees = (step for step in self.steps if isinstance(step, TrashWorktree) and not step.facts.gone)
        return list(worktrees) if self.before_remove else []

    @property
    def preview(self) -> Outcome:
        hook = f"first `{self.before_remove}` (before_remove) runs in each worktree. Undo cannot reverse that"
        return Outcome(
            removed=tuple(step.item for step in self.steps),
            stopped=self.to_stop,
            kept=self.kept,
            dry_run=True,
            named_kept=self.selection.names_something and bool(self.kept),
            notes=(
                *self.notes,
                *_notes_on_stopping(self.to_stop),
                *([Note(hook)] if self.before_remove_steps else []),
            ),
            problems=self.problems,
        )

    def with_notes(self, *notes: Note) -> "Plan":
        return replace(self, notes=(*self.notes, *notes))

    def narrowed(self, ids: Collection[str]) -> "Plan":
        """Return the plan with only these steps. The others are dropped, and not listed as kept."""
        return replace(self, steps=tuple(step for step in self.steps if step.id in ids)).without({})

    def confirmed_by(self, current: "Plan") -> "Plan":
        """Return what is left of this approved plan, given the same plan made just now. It never grows."""
        steps = {step.id: step for step in current.steps}
        refused = {item.id: item for item in current.kept}
        stopped = {}
        remaining = []
        for step in self.steps:
            now = steps.get(step.id)
            if now is None and step.id not in refused:
                continue  # it has gone in the meantime
            remaining.append(now or step)
            if now is None:
                stopped[step.id] = refused[step.id]
            elif _differs(step, now) and not (self.selection.even_if_in_use and now.facts.uses):
                since = "".join(f"; {reason.message}" for reason in now.item.work)
                stopped[step.id] = now.stopped_by(Reason(Why.CHANGED, f"it changed after the preview{since}"))
        others = tuple(each for each in self.other_leftovers if each in current.other_leftovers)
        return replace(self, steps=tuple(remaining), claimed=current.claimed, other_leftovers=others).without(
            stopped
        )

    def without(self, stopped: Mapping[str, Item]) -> "Plan":
        """Return the plan with the stopped steps, and the steps that need them, moved to `kept`."""
        steps: list[Step] = []
        left = list(self.kept)
        going: set[str] = set()
        for step in self.steps:
            if step.id in stopped:
                left.append(stopped[step.id])
            elif not step.needs <= going:
                left.append(step.waiting())
            else:
                steps.append(step)
                going.add(step.id)
        return replace(self, steps=tuple(steps), kept=tuple(left))


def _notes_on_stopping(processes: Sequence[LeftoverProcess]) -> list[Note]:
    notes = [
        Note(f"stops pid {each.pid}, left over in {each.path.name}: {each.command}") for each in processes
    ]
    return [*notes, Note(f"undo cannot start {'them' if notes[1:] else 'it'} again")] if notes else []


def _differs(approved: Step, now: Step) -> bool:
    before, after = approved.facts, now.facts
    has_new_work = bool(now.item.work) and not approved.item.work
    has_new_commits = (before.tip, before.loose_tips) != (after.tip, after.loose_tips)
    return (
        has_new_work
        or has_new_commits
        or not set(after.leftovers) <= set(before.leftovers)
        or (before.fingerprint, before.gone) != (after.fingerprint, after.gone)
    )


def judge_all(scan: Scan, idle_days: float) -> list[Item]:
    """Return every item with its verdict, assuming that all safe items are removed."""
    judge = Judge(scan, idle_days)
    items = {facts.id: judge.judge(facts) for facts in scan.facts}
    resolved = Dependencies(scan, Selection(AllOwned()).takes).resolve(items)
    return list(_with_short_names(resolved, scan).values())


def make_plan(scan: Scan, idle_days: float, selection: Selection) -> Plan:
    judge = Judge(scan, idle_days, selection.failed)
    judged = {facts.id: _judge_selected(judge, facts, selection) for facts in selection.among(scan)}
    branches = {facts.branch: facts.id for facts in scan.facts if facts.kind is Kind.BRANCH}
    spared = set(branches.values()) - judged.keys() if selection.keep_branches else set()
    while True:  # a branch that goes can leave a worktree with work, which then spares its own branch
        dependencies = Dependencies(scan, selection.takes, spared)
        items = dependencies.resolve({key: item for key, item in judged.items() if key not in spared})
        archived_branches = {
            branches[i.branch] for i in items.values() if selection.archives(i) and i.branch in branches
        }
        if selection.all_merged:
            archived_branches -= {item.id for item in items.values() if item.merged and selection.takes(item)}
        if archived_branches <= spared:
            break
        spared |= archived_branches
    items = _with_short_names(items, scan)
    chosen = [facts for facts in scan.facts if facts.id in items]
    checkouts = [facts for facts in scan.facts if facts.kind is Kind.WORKTREE]
    steps = tuple(
        _step(facts, items[facts.id], frozenset(dependencies.needs_of(facts)), checkouts, selection)
        for facts in sorted(chosen, key=order_of_removal)
        if selection.takes(items[facts.id])
    )
    left = tuple(
        replace(items[facts.id], hint=items[facts.id].hint or _fallback_hint(facts))
        for facts in chosen
        if not selection.takes(items[facts.id])
    )
    claimed = tuple(facts for facts in scan.facts if any(claim.entry for claim in facts.claims))
    passed_over = (
        judged.get(facts.id) or _unowned(facts)
        for facts in scan.facts
        if facts.id not in items and (facts.id in judged or not (facts.owner or _is_always_there(facts)))
    )
    return Plan(
        selection,
        steps,
        left,
        problems=scan.problems,
        claimed=claimed,
        passed_over=tuple(passed_over) if isinstance(selection.scope, AllOwned) else (),
        target=scan.target,
    )


def _is_always_there(facts: Facts) -> bool:
    """Return whether it is the main checkout or a trunk branch, which nobody expects to be cleaned up."""
    codes = {each.reason.code for each in facts.protections}
    is_trunk = facts.kind is Kind.BRANCH and bool(codes & {Why.TARGET_BRANCH, Why.DEFAULT_BRANCH})
    return is_trunk or Why.MAIN_CHECKOUT in codes


def _unowned(facts: Facts) -> Item:
    reasons = tuple(each.reason for each in facts.protections)
    verdict = Verdict.PROTECTED if reasons else Verdict.ACTIVE
    unchecked = Reason(Why.NOT_CHECKED, "no agent tool made it")
    return Item(facts.id, facts.kind, facts.name, verdict, reasons or (unchecked,), facts.path, facts.branch)


def _with_short_names(items: Mapping[str, Item], scan: Scan) -> dict[str, Item]:
    """Let each hint call a worktree by its row's name, unless that name could also mean another item."""
    checkouts = [facts for facts in scan.facts if facts.kind in (Kind.WORKTREE, Kind.FOLDER)]
    times = Counter(facts.name.casefold() for facts in checkouts)
    branches = {facts.name.casefold() for facts in scan.facts if facts.kind is Kind.BRANCH}
    names = {
        facts.id: facts.name
        for facts in checkouts
        if times[facts.name.casefold()] == 1
        and (facts.name == facts.branch or facts.name.casefold() not in branches)
        and not facts.name.startswith("~")
    }
    return {
        key: replace(item, hint=replace(item.hint, short_name=names.get(item.hint.id)))
        if isinstance(item.hint, RemoveHint)
        else item
        for key, item in items.items()
    }


def _step(
    facts: Facts, item: Item, needs: frozenset[str], checkouts: list[Facts], selection: Selection
) -> Step:
    if not selection.archives(item):
        return _step_for(facts, replace(item, hint=None), needs, checkouts)
    # A merged branch is left too, but the next cleanup takes it.
    branch_lasts = item.branch and not facts.merged
    reason = Reason(
        Why.ARCHIVED, "kept as an archive" + (f", and {item.branch} stays" if branch_lasts else "")
    )
    shown = replace(item, hint=None, reasons=(reason, *item.reasons))
    return replace(_step_for(facts, shown, needs, checkouts), is_archive=True)


def _judge_selected(judge: Judge, facts: Facts, selection: Selection) -> Item:
    scope = selection.scope
    named = scope.owner if isinstance(scope, OfUnit) else selection.names_something
    if facts.leftovers and selection.stop:
        facts = replace(facts, uses=())
    if facts.uses and selection.even_if_in_use and selection.force and facts.kind is not Kind.STATE:
        # Work that is written later is found by the check before anything is deleted from the trash.
        facts = replace(facts, uses=(), remarks=(*(use.reason for use in facts.uses), *facts.remarks))
    item = judge.judge(facts, named=named)
    if (
        isinstance(scope, OfUnit)
        and facts.id in scope.lookalikes
        and not selection.force
        and item.is_cleanable
    ):
        reason = Reason(
            Why.NOT_REGISTERED, "only its name ties it to what was asked for: it is not registered"
        )
        hint = CleanupHint(scope.owner.unit, force=True)
        return replace(item, verdict=Verdict.ACTIVE, reasons=(reason, *item.work), hint=hint)
    is_chosen_by_user = selection.names_something or selection.force or selection.archiving is Archiving.ALL
    if selection.archives(item) and not is_chosen_by_user and (recent := judge.recent_work(facts)):
        return replace(item, reasons=(*item.work, recent, *item.reasons[len(item.work) :]))
    return item


def _fallback_hint(facts: Facts) -> Hint:
    """Return the hint for a kept item that has none: to unregister it if it is protected, else status."""
    claim = next((claim for claim in facts.claims if claim.entry), None)
    if claim and facts.protections:
        return UnregisterHint(claim.owner.unit, facts.id)
    return StatusHint()
