"""Verdicts and a selection to steps. It decides what depends on what else stays. Pure."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from worktidy.core import wording
from worktidy.core.facts import Facts, Obstacle, Scan
from worktidy.core.hints import CleanupHint, Hint, ShellHint, StatusHint, UnregisterHint
from worktidy.core.judge import Judge, kept, remove_hint
from worktidy.core.model import Item, Kind, Outcome, Owner, Problem, Selection, StateFiles, StateRole, Verdict
from worktidy.core.reasons import Reason, Why

_CHECKOUTS = (Kind.WORKTREE, Kind.FOLDER)


@dataclass(frozen=True)
class Step:
    facts: Facts
    item: Item
    needs: frozenset[str] = frozenset()  # the items that must have gone before it


@dataclass(frozen=True)
class Plan:
    """Steps are in the order of removal: inner checkouts, outer ones, branches, state."""

    selection: Selection
    steps: tuple[Step, ...] = ()
    kept: tuple[Item, ...] = ()
    notes: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    claimed: tuple[Facts, ...] = ()  # all that has a registry entry, which stays until its last item goes
    extra: tuple[StateFiles, ...] = ()  # state that the caller added to the scan

    @property
    def preview(self) -> Outcome:
        removed = tuple(step.item for step in self.steps)
        named_kept = self.selection.names_something and bool(self.kept)
        return Outcome(
            removed, self.kept, dry_run=True, named_kept=named_kept, notes=self.notes, problems=self.problems
        )

    def narrowed(self, ids: Collection[str]) -> "Plan":
        """The plan with only these steps. The others are no longer asked for."""
        chosen = replace(self, steps=tuple(step for step in self.steps if step.item.id in ids))
        return chosen._without({})

    def confirmed_by(self, current: "Plan") -> "Plan":
        """What is left of an approved plan, given the same plan made just now. It never grows."""
        steps = {step.item.id: step for step in current.steps}
        refused = {item.id: item for item in current.kept}
        stopped = {}
        remaining = []
        for step in self.steps:
            now = steps.get(step.item.id)
            if now is None and step.item.id not in refused:
                continue  # it has gone in the meantime
            remaining.append(now or step)
            if now is None:
                stopped[step.item.id] = refused[step.item.id]
            elif _differs(step, now) and not (self.selection.even_if_in_use and now.facts.uses):
                since = "".join(f"; {reason.message}" for reason in now.item.work)
                stopped[step.item.id] = stopped_by(
                    now, Reason(Why.CHANGED, f"it changed after the preview{since}")
                )
        return replace(self, steps=tuple(remaining), claimed=current.claimed)._without(stopped)

    def _without(self, stopped: Mapping[str, Item]) -> "Plan":
        steps: list[Step] = []
        left = list(self.kept)
        going: set[str] = set()
        for step in self.steps:
            if step.item.id in stopped:
                left.append(stopped[step.item.id])
            elif not step.needs <= going:
                left.append(waiting(step))
            else:
                steps.append(step)
                going.add(step.item.id)
        return replace(self, steps=tuple(steps), kept=tuple(left))


def stopped_by(step: Step, reason: Reason) -> Item:
    """The item of a step that was not taken after all."""
    is_use = reason.code not in (Why.CHANGED, Why.CANCELLED, Why.FAILED, Why.WAITING, Why.UNREADABLE)
    verdict = (
        Verdict.IN_USE if is_use else Verdict.ACTIVE if reason.code == Why.CHANGED else step.item.verdict
    )
    return replace(step.item, verdict=verdict, reasons=(reason,), hint=remove_hint(step.facts))


def waiting(step: Step) -> Item:
    said = {
        Kind.BRANCH: "its worktree was kept",
        Kind.STATE: "it stays with what was kept",
    }.get(step.item.kind, "a worktree inside it was kept")
    return stopped_by(step, Reason(Why.WAITING, said))


def _differs(approved: Step, now: Step) -> bool:
    before, after = approved.facts, now.facts
    has_new_work = bool(now.item.work) and not approved.item.work
    has_new_commits = (before.tip, before.loose_tips) != (after.tip, after.loose_tips)
    return (
        has_new_work
        or has_new_commits
        or (before.fingerprint, before.gone) != (after.fingerprint, after.gone)
    )


def selected(scan: Scan, selection: Selection) -> list[Facts]:
    """What a selection asks for, whatever the verdicts. It needs only the cheap facts."""
    ids = {*selection.ids, *selection.lookalikes}
    brought = {f.branch for f in scan.facts if f.id in ids and f.kind is Kind.WORKTREE and f.entry}

    def is_asked_for(facts: Facts) -> bool:
        role = facts.state.role if facts.state else None
        if facts.id in ids:
            return True
        if facts.kind is Kind.BRANCH and (selection.keep_branches or facts.branch in brought):
            return not selection.keep_branches
        if role in (StateRole.CYCLE, StateRole.MEMORY):
            return selection.state and (selection.memory or role is StateRole.CYCLE)
        if selection.names_something:
            return selection.owner in _owners(facts)
        return facts.owner is not None or (selection.unowned and not facts.protections)

    return [f for f in scan.facts if is_asked_for(f) and (selection.only is None or f.id in selection.only)]


def assess(scan: Scan, idle_days: float) -> list[Item]:
    """Every item's verdict, if all that is safe were to go."""
    judge = Judge(scan, idle_days)
    items = {facts.id: judge.judge(facts) for facts in scan.facts}
    return list(_Dependencies(scan, keep_branches=False).resolve(items, force=False).values())


def make(scan: Scan, idle_days: float, selection: Selection) -> Plan:
    judge = Judge(scan, idle_days, selection.failed)
    chosen = selected(scan, selection)
    items = {facts.id: _ruling(judge, facts, selection) for facts in chosen}
    dependencies = _Dependencies(scan, selection.keep_branches)
    items = dependencies.resolve(items, selection.force)
    steps = [
        Step(facts, replace(items[facts.id], hint=None), frozenset(dependencies.of(facts)))
        for facts in sorted(chosen, key=_order_of_removal)
        if _goes(items[facts.id], selection.force)
    ]
    left = tuple(
        replace(items[facts.id], hint=items[facts.id].hint or _last_resort(facts))
        for facts in chosen
        if not _goes(items[facts.id], selection.force)
    )
    claimed = tuple(facts for facts in scan.facts if any(claim.entry for claim in facts.claims))
    return Plan(selection, tuple(steps), left, problems=scan.problems, claimed=claimed)


def _ruling(judge: Judge, facts: Facts, selection: Selection) -> Item:
    named: Owner | bool = selection.names_something and not selection.automatic
    if named and selection.owner in _owners(facts) and facts.id not in selection.ids:
        named = selection.owner or named
    if facts.uses and selection.even_if_in_use and selection.force and facts.kind is not Kind.STATE:
        # What is in use may gain work at any moment, so it is held like work.
        facts = replace(facts, uses=(), work=(*facts.work, *(use.reason for use in facts.uses)))
    item = judge.judge(facts, named)
    if facts.id in selection.lookalikes and not selection.force and _goes(item, force=True):
        said = Reason(Why.NOT_REGISTERED, "it is named like the phase's branches, but is not registered")
        force = CleanupHint(selection.phase, force=True)
        return replace(item, verdict=Verdict.ACTIVE, reasons=(said, *item.work), hint=force)
    return item


def _last_resort(facts: Facts) -> Hint:
    """For what cannot be removed at all: a registry that names it can at least let go of it."""
    claim = next((claim for claim in facts.claims if claim.entry), None)
    if claim and facts.protections:
        return UnregisterHint(claim.owner.unit, facts.id)
    return StatusHint()


def _goes(item: Item, force: bool) -> bool:
    return item.verdict is Verdict.SAFE or (force and item.verdict is Verdict.HAS_WORK)


def _owners(facts: Facts) -> list[Owner]:
    return [facts.state.owner] if facts.state else [claim.owner for claim in facts.claims]


def _order_of_removal(facts: Facts) -> tuple[int, int]:
    if facts.kind in _CHECKOUTS and facts.path:
        return 0, -len(facts.path.parts)
    return (1 if facts.kind is Kind.BRANCH else 2), 0


class _Dependencies:
    def __init__(self, scan: Scan, keep_branches: bool) -> None:
        self._facts = {facts.id: facts for facts in scan.facts}
        self._needs: dict[str, list[str]] = defaultdict(list)
        checkouts = [facts for facts in scan.facts if facts.kind in _CHECKOUTS and facts.path]
        by_path = {facts.path: facts for facts in checkouts if not facts.gone}
        branches = {facts.branch: facts for facts in scan.facts if facts.kind is Kind.BRANCH}
        for inner in checkouts:
            for parent in inner.path.parents if inner.path and not inner.gone else ():
                if parent in by_path:
                    self._needs[by_path[parent].id].append(inner.id)
            for name in inner.holds_branches & branches.keys():
                self._needs[branches[name].id].append(inner.id)
        by_owner = defaultdict(list)
        for facts in scan.facts:
            if not (keep_branches and facts.kind is Kind.BRANCH):
                for claim in facts.claims:
                    by_owner[claim.owner].append(facts.id)
        for facts in scan.facts:
            if facts.state and facts.state.role is StateRole.FOLLOWS_UNIT:
                self._needs[facts.id] += by_owner[facts.state.owner]

    def of(self, facts: Facts) -> Sequence[str]:
        return self._needs.get(facts.id, ())

    def resolve(self, items: Mapping[str, Item], force: bool) -> dict[str, Item]:
        """Revise the verdicts of what cannot go because of what else stays, or what else goes."""
        settled = self._settle(items, force)
        going = [item for item in settled.values() if _goes(item, force)]
        doomed_refs = {f"refs/heads/{item.branch}" for item in going if item.kind is Kind.BRANCH}
        orphaned = {
            item.id: self._with_orphans(item, doomed_refs) for item in going if item.kind is Kind.WORKTREE
        }
        if all(item is settled[identity] for identity, item in orphaned.items()):
            return settled
        return self._settle({**items, **orphaned}, force)

    def _settle(self, items: Mapping[str, Item], force: bool) -> dict[str, Item]:
        settled = self._hold_back(items, force)
        needed = {}
        for identity in (identity for identity in items if _goes(settled[identity], force)):
            dependents = self._facts[identity].dependents
            if staying := [d for d in dependents if d.id not in settled or not _goes(settled[d.id], force)]:
                reason = Reason(Why.NEEDED, wording.listing([each.clause for each in staying]))
                needed[identity] = kept(items[identity], Verdict.IN_USE, [Obstacle(reason)])
        return self._settle({**items, **needed}, force) if needed else settled

    def _hold_back(self, items: Mapping[str, Item], force: bool) -> dict[str, Item]:
        settled = dict(items)
        for facts in sorted((self._facts[i] for i in items if i in self._needs), key=_order_of_removal):
            staying = [
                self._facts[i] for i in self.of(facts) if i not in settled or not _goes(settled[i], force)
            ]
            if staying:
                settled[facts.id] = _held_back(settled[facts.id], staying, settled)
        return settled

    def _with_orphans(self, item: Item, doomed_refs: set[str]) -> Item:
        facts = self._facts[item.id]
        labels = [commit.label for commit in facts.held_commits if commit.refs <= doomed_refs]
        if not labels:
            return item
        work = Reason(Why.DETACHED_COMMITS, f"only a branch that goes too holds {wording.listing(labels)}")
        return replace(
            item,
            verdict=Verdict.HAS_WORK,
            reasons=(work, *item.reasons),
            work=(work, *item.work),
            hint=remove_hint(facts, force=True),
        )


def _held_back(item: Item, staying: Sequence[Facts], items: Mapping[str, Item]) -> Item:
    names = wording.listing(list(dict.fromkeys(facts.name for facts in staying)))
    way_on = _way_on(staying, items)
    if item.verdict is Verdict.PROTECTED:
        return item
    if item.kind is Kind.BRANCH:
        is_main = staying[0].entry is None
        where = "the main checkout" if is_main else names
        if is_main:  # in a paused rebase it is on no branch, and must not be switched
            leave = ("switch", "--detach") if staying[0].branch == item.branch else ("status",)
            way_on = ShellHint.of("git", "-C", staying[0].path, *leave)
        reasons = (Reason(Why.CHECKED_OUT, f"checked out in {where}"), *item.work)
        return replace(item, verdict=Verdict.IN_USE, reasons=reasons, hint=way_on)
    if item.kind is Kind.STATE:
        return kept(item, Verdict.ACTIVE, [Obstacle(Reason(Why.WAITING, f"it stays with {names}"), way_on)])
    return kept(
        item,
        Verdict.PROTECTED,
        [Obstacle(Reason(Why.HOLDS_WORKTREE, f"it holds {names}, which stays"), way_on)],
    )


def _way_on(staying: Iterable[Facts], items: Mapping[str, Item]) -> Hint | None:
    def command(facts: Facts) -> Hint | None:
        if facts.id in items:
            return items[facts.id].hint
        obstacles = (*facts.protections, *facts.uses)
        return obstacles[0].hint if obstacles else remove_hint(facts)

    return next(filter(None, map(command, staying)), None)
