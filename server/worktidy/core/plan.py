"""Turns verdicts and a selection into the ordered steps of a cleanup, which `trash/` carries out."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import field, replace
from pathlib import Path

from worktidy.core.dependencies import Dependencies, order_of_removal
from worktidy.core.facts import Facts, Scan
from worktidy.core.hints import CleanupHint, CommandHint, Hint, Note, RemoveHint, StatusHint
from worktidy.core.judge import Judge, remove_hint
from worktidy.core.model import Item, Kind, LeftoverProcess, Problem, Verdict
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
        if reason.code not in (Why.FAILED, Why.CANCELLED):
            hint = remove_hint(self.facts)
        elif self.facts.needs_request:
            # The files that showed its unit to be finished may have gone without it.
            hint = RemoveHint(self.id, None, force=True)
        else:
            hint = remove_hint(self.facts, force=bool(self.item.work) and not self.is_archive)
        return replace(self.item, verdict=verdict, reasons=(reason,), hint=hint)

    def waiting(self) -> Item:
        """Return the step's item as kept because an item that it needs was kept."""
        messages = {Kind.BRANCH: "its worktree was kept", Kind.STATE: "it stays with what was kept"}
        said = messages.get(self.facts.kind, "a worktree inside it was kept")
        return self.stopped_by(Reason(Why.WAITING, said))


class TrashWorktree(Step):
    path: Path
    entry: Path
    sharers: tuple[Path, ...]  # other checkouts that have its branch


class TrashFiles(Step):
    """Removes a folder that git has forgotten, or state. A `FileMove` and the like say how."""

    paths: tuple[Path, ...]


class DeleteBranch(Step):
    branch: str
    tip: str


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
    def worktree_steps(self) -> list[TrashWorktree]:
        """The steps of the worktrees whose folders are still there."""
        return [step for step in self.steps if isinstance(step, TrashWorktree) and not step.facts.gone]

    @property
    def before_remove_steps(self) -> list[TrashWorktree]:
        return self.worktree_steps if self.before_remove else []

    @property
    def preview(self) -> Outcome:
        warnings = [f"stops pid {p.pid}, left over in {p.path.name}: {p.command}" for p in self.to_stop]
        if warnings:
            warnings.append(f"undo cannot start {'them' if warnings[1:] else 'it'} again")
        if self.before_remove_steps:
            hook = f"first `{self.before_remove}` (before_remove) runs in each worktree"
            warnings.append(f"{hook}. Undo cannot reverse that")
        return Outcome(
            removed=tuple(step.item for step in self.steps),
            stopped=self.to_stop,
            kept=self.kept,
            dry_run=True,
            named_kept=self.selection.names_something and bool(self.kept),
            notes=(*self.notes, *map(Note, warnings)),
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
        plan = replace(self, steps=tuple(remaining), claimed=current.claimed, other_leftovers=others)
        return plan.without(stopped)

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
    dependencies = Dependencies(scan, Selection(AllOwned()).takes)
    items = dependencies.with_first_steps(dependencies.resolve(items))
    return list(_with_short_names(items, scan).values())


def make_plan(scan: Scan, idle_days: float, selection: Selection) -> Plan:
    judge = Judge(scan, idle_days, selection.failed)
    judged = {facts.id: _judge_selected(judge, facts, selection) for facts in selection.among(scan)}
    branches = {facts.branch: facts.id for facts in scan.of_kind(Kind.BRANCH)}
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
    worktrees = scan.of_kind(Kind.WORKTREE)
    steps = tuple(
        _step(facts, items[facts.id], frozenset(dependencies.needs_of(facts)), worktrees, selection)
        for facts in sorted(chosen, key=order_of_removal)
        if selection.takes(items[facts.id])
    )
    left = tuple(
        replace(items[facts.id], hint=items[facts.id].hint or _fallback_hint(facts))
        for facts in chosen
        if not selection.takes(items[facts.id])
    )
    claimed = tuple(facts for facts in scan.facts if any(claim.entry for claim in facts.claims))
    others = (facts for facts in scan.facts if facts.id not in items)
    untried = (judged.get(f.id) or _unowned(f) for f in others if f.id in judged or not f.owner)
    passed_over = (item for item in untried if not item.is_always_there)
    return Plan(
        selection,
        steps,
        left,
        problems=scan.problems,
        claimed=claimed,
        passed_over=tuple(passed_over) if isinstance(selection.scope, AllOwned) else (),
        target=scan.target,
    )


def _unowned(facts: Facts) -> Item:
    reasons = tuple(each.reason for each in facts.protections)
    verdict = Verdict.PROTECTED if reasons else Verdict.ACTIVE
    unchecked = Reason(Why.NOT_CHECKED, "no agent tool made it")
    return Item(facts.id, facts.kind, facts.name, verdict, reasons or (unchecked,), facts.path, facts.branch)


def _with_short_names(items: Mapping[str, Item], scan: Scan) -> dict[str, Item]:
    """Let each hint call a worktree by its row's name, unless that name could also mean another item.

    A stray keeps its path, since no repository knows its name.
    """
    times = Counter(facts.name.casefold() for facts in scan.checkouts)
    branches = {facts.name.casefold() for facts in scan.of_kind(Kind.BRANCH)}
    names = {
        facts.id: facts.name
        for facts in scan.checkouts
        if times[facts.name.casefold()] == 1
        and (facts.name == facts.branch or facts.name.casefold() not in branches)
        and not facts.name.startswith("~")
        and not any(reason.code is Why.STRAY for reason in (*facts.work, *facts.remarks))
    }
    return {
        key: replace(item, hint=replace(item.hint, short_name=names.get(item.hint.id)))
        if isinstance(item.hint, RemoveHint)
        else item
        for key, item in items.items()
    }


def _step(
    facts: Facts, item: Item, needs: frozenset[str], worktrees: list[Facts], selection: Selection
) -> Step:
    item = replace(item, hint=None)
    if is_archive := selection.archives(item):
        # A merged branch is left too, but the next cleanup takes it.
        lasts = f", and {item.branch} stays" if item.branch and not facts.merged else ""
        item = replace(item, reasons=(Reason(Why.ARCHIVED, f"kept as an archive{lasts}"), *item.reasons))
    if facts.kind is Kind.BRANCH:
        assert facts.branch and facts.tip
        return DeleteBranch(facts, item, needs, facts.branch, facts.tip)
    if facts.entry and facts.path:
        others = (each for each in worktrees if facts.branch in each.holds_branches and each is not facts)
        sharers = tuple(each.path for each in others if each.path)
        return TrashWorktree(facts, item, needs, facts.path, facts.entry, sharers, is_archive=is_archive)
    paths = facts.state.paths if facts.state else tuple(filter(None, [facts.path]))
    return TrashFiles(facts, item, needs, paths, is_archive=is_archive)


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
        and item.is_cleanable
        and not selection.force
    ):
        said = "only its name ties it to what was asked for: it is not registered"
        reason, hint = Reason(Why.NOT_REGISTERED, said), CleanupHint(scope.owner.unit, force=True)
        return replace(item, verdict=Verdict.ACTIVE, reasons=(reason, *item.work), hint=hint)
    is_chosen_by_user = selection.names_something or selection.force or selection.archiving is Archiving.ALL
    if selection.archives(item) and not is_chosen_by_user and (recent := judge.recent_work(facts)):
        return replace(item, reasons=(*item.work, recent, *item.reasons[len(item.work) :]))
    return item


def _fallback_hint(facts: Facts) -> Hint:
    """Return the hint for a kept item that has none: to unregister it if it is protected, else status."""
    claim = next((claim for claim in facts.claims if claim.entry), None)
    if claim and facts.protections:
        return CommandHint(("registry", "remove", claim.owner.unit, facts.id))
    return StatusHint()
