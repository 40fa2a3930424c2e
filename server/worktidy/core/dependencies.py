"""Revises verdicts where one item's removal depends on another's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import replace

from worktidy.core import wording
from worktidy.core.facts import Facts, Obstacle, Scan
from worktidy.core.hints import Hint, RemoveHint, ShellHint
from worktidy.core.judge import kept, remove_hint
from worktidy.core.model import Item, Kind, StateRole, Verdict
from worktidy.core.reasons import Reason, Why


def order_of_removal(facts: Facts) -> tuple[int, int]:
    """Return a sort key that puts inner checkouts first, then outer ones, branches and state."""
    if facts.kind.is_checkout and facts.path:
        return 0, -len(facts.path.parts)
    return (1 if facts.kind is Kind.BRANCH else 2), 0


def without_followers(items: Sequence[Item]) -> list[Item]:
    """Return the items without the branches and state that stay only because another of them does."""
    checked_out = {item.branch for item in items if item.kind is Kind.WORKTREE}

    def follows(item: Item) -> bool:
        return item.kind is Kind.STATE or (item.kind is Kind.BRANCH and item.branch in checked_out)

    return [item for item in items if not (item.is_held_back and follows(item))] or list(items)


class Dependencies:
    """Knows which items must be removed before each item can be."""

    def __init__(self, scan: Scan, goes: Callable[[Item], bool], spared: Set[str] = frozenset()) -> None:
        """`goes` tells whether an item is to be removed. No state waits for the `spared` branches."""
        self._goes = goes
        self._facts = {facts.id: facts for facts in scan.facts}
        self._needs: dict[str, list[str]] = defaultdict(list)
        by_path = {facts.path: facts for facts in scan.checkouts if not facts.gone}
        branches = {facts.branch: facts for facts in scan.of_kind(Kind.BRANCH)}
        for inner in scan.checkouts:
            for parent in inner.path.parents if inner.path and not inner.gone else ():
                if parent in by_path:
                    self._needs[by_path[parent].id].append(inner.id)
            for name in inner.holds_branches & branches.keys():
                self._needs[branches[name].id].append(inner.id)
        for facts in scan.facts:
            if facts.state and facts.state.role is StateRole.FOLLOWS_UNIT:
                owned = scan.claimed_by.get(facts.state.owner, ())
                self._needs[facts.id] += (each.id for each in owned if each.id not in spared)

    def needs_of(self, facts: Facts) -> Sequence[str]:
        """Return the ids of the items that must be removed before this one."""
        return self._needs.get(facts.id, ())

    def resolve(self, items: Mapping[str, Item]) -> dict[str, Item]:
        """Revise the verdicts of what cannot go because of what else stays, or what else goes."""
        settled = self._settle(items)
        going = [item for item in settled.values() if self._goes(item)]
        deleted_refs = {f"refs/heads/{item.branch}" for item in going if item.kind is Kind.BRANCH}
        orphaned = {
            item.id: self._with_orphaned_commits(item, deleted_refs)
            for item in going
            if item.kind is Kind.WORKTREE
        }
        if all(item is settled[identity] for identity, item in orphaned.items()):
            return settled
        return self._settle({**items, **orphaned})

    def with_first_steps(self, items: Mapping[str, Item]) -> dict[str, Item]:
        """Give each item that cannot be removed alone the hint of an item that must go before it."""
        items = dict(items)
        for facts in sorted((self._facts[i] for i in items if i in self._needs), key=order_of_removal):
            item, needs = items[facts.id], self.needs_of(facts)
            if item.is_cleanable and needs and isinstance(first := items[needs[0]].hint, RemoveHint):
                brings_it = item.kind is Kind.BRANCH and first.id == needs[0]  # its own worktree does
                items[facts.id] = replace(item, hint=replace(first, force=brings_it and bool(item.work)))
        return items

    def _settle(self, items: Mapping[str, Item]) -> dict[str, Item]:
        """Keep each item that waits for one that stays, or that one that stays depends on."""
        settled = dict(items)

        def stays(identity: str) -> bool:
            return identity not in settled or not self._goes(settled[identity])

        for facts in sorted((self._facts[i] for i in items if i in self._needs), key=order_of_removal):
            if blockers := [self._facts[i] for i in self.needs_of(facts) if stays(i)]:
                settled[facts.id] = _held_back(settled[facts.id], blockers, settled)
        needed = {}
        for identity in (identity for identity in items if not stays(identity)):
            if clauses := [each.clause for each in self._facts[identity].dependents if stays(each.id)]:
                reason = Reason(Why.NEEDED, wording.short_list(clauses))
                needed[identity] = kept(items[identity], Verdict.IN_USE, [Obstacle(reason)])
        return self._settle({**items, **needed}) if needed else settled

    def _with_orphaned_commits(self, item: Item, deleted_refs: set[str]) -> Item:
        """Mark a worktree as having work if only branches that are also removed reach its commits."""
        facts = self._facts[item.id]
        labels = [commit.label for commit in facts.reachable_commits if commit.refs <= deleted_refs]
        if not labels:
            return item
        work = Reason(Why.DETACHED_COMMITS, f"only a branch that goes too holds {wording.short_list(labels)}")
        item = replace(item, reasons=(work, *item.reasons), work=(work, *item.work))
        return replace(item, verdict=Verdict.HAS_WORK, hint=remove_hint(facts, force=True))


def _held_back(item: Item, staying: Sequence[Facts], items: Mapping[str, Item]) -> Item:
    names = wording.short_list(list(dict.fromkeys(facts.name for facts in staying)))
    hint = _unblocking_hint(staying, items)
    if item.verdict is Verdict.PROTECTED:
        return item
    if item.kind is Kind.BRANCH:
        is_main = staying[0].entry is None
        where = "the main checkout" if is_main else names
        if is_main:  # in a paused rebase it is on no branch, and must not be switched
            leave = ("switch", "--detach") if staying[0].branch == item.branch else ("status",)
            hint = ShellHint.from_words("git", "-C", staying[0].path, *leave)
        reasons = (Reason(Why.CHECKED_OUT, f"checked out in {where}"), *item.work)
        return replace(item, verdict=Verdict.IN_USE, reasons=reasons, hint=hint)
    if item.kind is Kind.STATE:
        return kept(item, Verdict.ACTIVE, [Obstacle(Reason(Why.WAITING, f"it stays with {names}"), hint)])
    holds = Reason(Why.HOLDS_WORKTREE, f"it holds {names}, which stays")
    return kept(item, Verdict.PROTECTED, [Obstacle(holds, hint)])


def _unblocking_hint(staying: Iterable[Facts], items: Mapping[str, Item]) -> Hint | None:
    """Return the first hint that would clear one of the items that stay."""

    def command(facts: Facts) -> Hint | None:
        if facts.id in items:
            return items[facts.id].hint
        obstacles = (*facts.protections, *facts.uses)
        return obstacles[0].hint if obstacles else remove_hint(facts)

    return next(filter(None, map(command, staying)), None)
