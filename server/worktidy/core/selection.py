"""What a cleanup asks for. The type says what is wanted, and an empty list selects nothing."""

from dataclasses import KW_ONLY
from enum import Enum, auto
from typing import assert_never

from worktidy.core.facts import Facts, Scan, state_id
from worktidy.core.model import Item, Kind, Owner, StateFiles, StateRole, Verdict
from worktidy.core.reasons import Why
from worktidy.core.value import Value


class AllOwned(Value, kw_only=True):
    unowned_too: bool = False


class OwnedAmong(Value):
    """Just these items. Unlike with `Items`, each stays unless it is finished."""

    ids: frozenset[str]


class OfUnit(Value):
    owner: Owner
    lookalikes: frozenset[str] = frozenset()  # branches that are only named like the unit's, and need force


class Items(Value):
    """Items that the user named, which therefore count as finished. A worktree brings its branch."""

    ids: tuple[str, ...] = ()
    edits: tuple[StateFiles, ...] = ()  # changes to records, which no scan would find by itself


class StateOnRequest(Value):
    opt_in: bool = False


Scope = AllOwned | OwnedAmong | OfUnit | Items | StateOnRequest


class Archiving(Enum):
    """Which worktrees become archives: they go whatever they hold, and never expire."""

    NONE = auto()
    WITH_WORK = auto()
    ALL = auto()


class Selection(Value):
    scope: Scope
    _: KW_ONLY
    force: bool = False
    failed: bool = False  # failed units count as finished
    keep_branches: bool = False
    even_if_in_use: bool = False
    spare_caller: bool = False  # the calling shell or agent does not make a worktree in-use
    archiving: Archiving = Archiving.NONE
    all_merged: bool = False  # also what no tool owns, and an archive's branch, if its own commits are merged
    stop: bool = False  # stop the leftover processes of what it takes
    folders_elsewhere: bool = False  # also take the folders that tools keep for a worktree outside it

    def takes(self, item: Item) -> bool:
        return item.verdict is Verdict.SAFE or (item.is_cleanable and (self.force or self.archives(item)))

    def archives(self, item: Item) -> bool:
        has_old_work = bool(item.work) and not item.has(Why.RECENTLY_TOUCHED)
        is_wanted = has_old_work if self.archiving is Archiving.WITH_WORK else self.archiving is Archiving.ALL
        return is_wanted and item.is_cleanable and item.kind.is_checkout

    @property
    def names_something(self) -> bool:
        return not isinstance(self.scope, AllOwned | OwnedAmong)

    @property
    def edits(self) -> tuple[StateFiles, ...]:
        return self.scope.edits if isinstance(self.scope, Items) else ()

    def among(self, scan: Scan) -> list[Facts]:
        """Return the items that it asks for, whatever their verdicts. The cheap facts are enough."""
        if not isinstance(self.scope, Items):
            found = (facts for facts in scan.facts if _covers(self.scope, facts) or self._adds(facts))
            return [facts for facts in found if not (self.keep_branches and facts.kind is Kind.BRANCH)]
        ids = {*self.scope.ids, *map(state_id, self.scope.edits)}
        worktrees = (f for f in scan.facts if f.id in ids and f.kind is Kind.WORKTREE and f.entry)
        brought = set() if self.keep_branches else {facts.branch for facts in worktrees}
        return [f for f in scan.facts if f.id in ids or (f.kind is Kind.BRANCH and f.branch in brought)]

    def _adds(self, facts: Facts) -> bool:
        """Return whether `all_merged` takes an item. Until it is examined, any item may be merged."""
        may_be_merged = not facts.examined or (facts.merged is not None and facts.made_commits)
        return self.all_merged and may_be_merged and not facts.protections


def _covers(scope: AllOwned | OwnedAmong | OfUnit | StateOnRequest, facts: Facts) -> bool:
    if facts.state and facts.needs_request:
        needs_opt_in = facts.state.role is StateRole.OPT_IN
        return isinstance(scope, StateOnRequest) and (scope.opt_in or not needs_opt_in)
    match scope:
        case AllOwned():
            return facts.owner is not None or (scope.unowned_too and not facts.protections)
        case OwnedAmong():
            return facts.id in scope.ids
        case OfUnit():
            return scope.owner in facts.owners or facts.id in scope.lookalikes
        case StateOnRequest():
            return False
    assert_never(scope)
