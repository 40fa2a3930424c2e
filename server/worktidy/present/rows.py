"""One row for one piece of work: a worktree and its branch are shown as one."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum

from worktidy.core.hints import Hint
from worktidy.core.model import Item, Kind, StateRole, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.present import phrases

_WORST_FIRST = list(Verdict)


class Group(Enum):
    """What there is to do about a row."""

    READY = "Ready to remove"
    NEEDS_A_LOOK = "Needs a look"
    IN_USE = "Still in use"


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
        """Those of the item with the worse verdict come first."""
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
        return Group.NEEDS_A_LOOK if is_broken or self.verdict is Verdict.HAS_WORK else Group.IN_USE

    @property
    def work(self) -> tuple[Reason, ...]:
        return tuple(reason for item in self.items for reason in item.work)

    @property
    def is_loose_branch(self) -> bool:
        return self.lead.kind is Kind.BRANCH


def of(items: Iterable[Item]) -> list[Row]:
    """In the order of their leading items. A branch that stays while its worktree may go has its own row."""
    items = list(items)
    branches = {item.branch: item for item in items if item.kind is Kind.BRANCH}
    holders = Counter(item.branch for item in items if item.kind is Kind.WORKTREE)
    followers = {
        item.id: branch
        for item in items
        if item.kind is Kind.WORKTREE
        and (branch := branches.get(item.branch))
        and (branch.is_cleanable or branch.is_held_back or not item.is_cleanable)
        and not (holders[item.branch] > 1 and item.is_cleanable and branch.is_held_back)
    }
    followed = {branch.id for branch in followers.values()}
    return [Row(item, followers.get(item.id)) for item in items if item.id not in followed]


def of_taken(taken: Iterable[Item], kept: Iterable[Item]) -> list[Row]:
    """A worktree whose branch is listed among the kept says so, or the two would seem to contradict."""
    staying = {item.branch for item in kept if item.kind is Kind.BRANCH and item.work}
    said = Reason(Why.UNMERGED_COMMITS, "its branch stays")
    return of(
        replace(item, reasons=(*item.reasons, said))
        if item.branch in staying and item.reasons and not item.has(Why.ARCHIVED)
        else item
        for item in taken
    )


def pieces_of_work(items: Iterable[Item]) -> list[Row]:
    """Without the state that merely follows other rows of its unit. Every count in an editor is of these."""
    found = of(items)
    owners = {row.lead.owner for row in found if row.lead.kind is not Kind.STATE}
    return [r for r in found if not (r.lead.role is StateRole.FOLLOWS_UNIT and r.lead.owner in owners)]


def tally(items: Iterable[Item]) -> str:
    """Such as "4 safe to remove, 1 holds work", counting rows."""
    return phrases.tally(replace(r.lead, verdict=r.verdict, reasons=()) for r in pieces_of_work(items))


def grouped(rows: Iterable[Row]) -> dict[Group, list[Row]]:
    """The groups that have rows, each with its largest first, then its state files, then loose branches."""
    ordered = sorted(
        rows, key=lambda row: (row.is_loose_branch, -(row.size or 0), row.lead.kind is Kind.STATE)
    )
    groups = {group: [row for row in ordered if row.group is group] for group in Group}
    return {group: members for group, members in groups.items() if members}
