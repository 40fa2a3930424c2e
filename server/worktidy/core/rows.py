"""One row for one piece of work: a worktree and its branch are shown as one."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum
from pathlib import Path

from worktidy.core.hints import CleanupHint, Hint
from worktidy.core.model import Item, Kind, StateRole, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value

_WORST_FIRST = list(Verdict)


class Group(Enum):
    """What there is to do about a row."""

    READY = "Ready to remove"
    NEEDS_A_LOOK = "Needs a look"
    IN_USE = "Still in use"


class Consent(Enum):
    """How much the user agreed to by choosing a row."""

    IF_SAFE = "safe"  # it goes only if it is still safe
    NAMED = "named"  # it need not be finished
    FORCED = "forced"  # it may also hold work


class RowChoice(Value):
    """A row that the user chose. Its items may have changed since, and go only as far as the consent does."""

    root: Path
    item_ids: tuple[str, ...]
    consent: Consent


class Row(Value):
    lead: Item
    branch: Item | None = None  # that of the worktree which leads

    @property
    def items(self) -> tuple[Item, ...]:
        return (self.lead, self.branch) if self.branch else (self.lead,)

    @property
    def title(self) -> str:
        return next((item.title for item in self.items if item.title), self.lead.name)

    @property
    def verdict(self) -> Verdict:
        verdicts = (item.verdict for item in self.items if item is self.lead or not item.is_held_back)
        return min(verdicts, key=_WORST_FIRST.index)

    @property
    def reasons(self) -> tuple[Reason, ...]:
        """Return both items' reasons, beginning with those of the item with the worse verdict."""
        if self.branch is None:
            return self.lead.reasons
        of_branch = self.branch.work if self.branch.is_held_back else self.branch.reasons
        if self.verdict is not self.lead.verdict:
            return tuple(dict.fromkeys((*of_branch, *self.lead.reasons)))
        return tuple(dict.fromkeys((*self.lead.reasons, *of_branch)))

    @property
    def hint(self) -> Hint | None:
        return next((item.hint for item in self.items if item.verdict is self.verdict), None)

    @property
    def size(self) -> int | None:
        return self.lead.size

    @property
    def group(self) -> Group:
        if self.verdict is Verdict.SAFE:
            return Group.READY
        is_broken = self.lead.has(Why.MOVED, Why.NOT_THIS_REPOSITORY, Why.UNREADABLE, Why.DEAD_EXECUTOR)
        needs_a_look = is_broken or self.has_failed or self.verdict is Verdict.HAS_WORK
        return Group.NEEDS_A_LOOK if needs_a_look else Group.IN_USE

    @property
    def has_failed(self) -> bool:
        hint = self.lead.hint
        return self.verdict is Verdict.ACTIVE and isinstance(hint, CleanupHint) and hint.failed

    @property
    def work(self) -> tuple[Reason, ...]:
        return tuple(reason for item in self.items for reason in item.work)

    @property
    def is_loose_branch(self) -> bool:
        return self.lead.kind is Kind.BRANCH

    @property
    def may_go(self) -> bool:
        """Whether the user may choose it at all."""
        return self.verdict not in (Verdict.IN_USE, Verdict.PROTECTED)

    @property
    def is_ready(self) -> bool:
        """Whether it goes without being singled out. An agent's memory is safe, but does not."""
        return self.verdict is Verdict.SAFE and not self.lead.needs_request

    @property
    def is_archivable(self) -> bool:
        return self.lead.kind.is_checkout and not self.lead.gone

    def choice(self, root: Path) -> RowChoice:
        """Return what choosing this row, as it is shown now, agrees to."""
        consent = Consent.FORCED if self.work else Consent.IF_SAFE if self.is_ready else Consent.NAMED
        return RowChoice(root, tuple(item.id for item in self.items), consent)


def is_one_row(worktree: Item, branch: Item) -> bool:
    """Whether a worktree and its branch are shown together. They are not if only the worktree may go."""
    return branch.is_cleanable or branch.is_held_back or not worktree.is_cleanable


def from_items(items: Iterable[Item]) -> list[Row]:
    """Pair each worktree with its branch, and return the rows in the order of their leading items."""
    items = list(items)
    branches = {item.branch: item for item in items if item.kind is Kind.BRANCH}
    holders = Counter(item.branch for item in items if item.kind is Kind.WORKTREE)
    followers = {
        item.id: branch
        for item in items
        if item.kind is Kind.WORKTREE
        and (branch := branches.get(item.branch))
        and is_one_row(item, branch)
        and not (holders[item.branch] > 1 and item.is_cleanable and branch.is_held_back)
    }
    followed = {branch.id for branch in followers.values()}
    return [Row(item, followers.get(item.id)) for item in items if item.id not in followed]


def from_removed(taken: Iterable[Item], kept: Iterable[Item]) -> list[Row]:
    """Return the rows of what a cleanup takes. A worktree whose unmerged branch is kept says so."""
    staying = {item.branch for item in kept if item.kind is Kind.BRANCH and item.work}
    said = Reason(Why.UNMERGED_COMMITS, "its branch stays")
    return from_items(
        replace(item, reasons=(*item.reasons, said))
        if item.branch in staying and item.reasons and not item.has(Why.ARCHIVED)
        else item
        for item in taken
    )


def countable_rows(items: Iterable[Item]) -> list[Row]:
    """Return the rows that an editor counts: all but the state that only follows its unit's other rows."""
    found = from_items(items)
    owners = {row.lead.owner for row in found if row.lead.kind is not Kind.STATE}
    return [r for r in found if not (r.lead.role is StateRole.FOLLOWS_UNIT and r.lead.owner in owners)]


def grouped(rows: Iterable[Row]) -> dict[Group, list[Row]]:
    """Sort rows into their groups: the largest first, then state files, then branches with no worktree."""
    ordered = sorted(
        rows, key=lambda row: (row.is_loose_branch, -(row.size or 0), row.lead.kind is Kind.STATE)
    )
    groups = {group: [row for row in ordered if row.group is group] for group in Group}
    return {group: members for group, members in groups.items() if members}
