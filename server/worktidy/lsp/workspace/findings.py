"""Decides which items get a diagnostic, where it stands and what it says."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from worktidy.core import wording
from worktidy.core.model import Anchor, Item, Kind, Owner, StateRole, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory
from worktidy.core.value import Value
from worktidy.lsp.protocol import Code
from worktidy.present import phrases
from worktidy.system.files import fs

_CODES = {
    Kind.WORKTREE: Code.ORPHANED_WORKTREE,
    Kind.BRANCH: Code.ORPHANED_BRANCH,
    Kind.FOLDER: Code.LEFTOVER_FOLDER,
    Kind.STATE: Code.STALE_STATE,
}


class Finding(Value):
    code: Code
    message: str
    items: tuple[Item, ...]  # the first is the subject
    anchor: Anchor

    @property
    def owner(self) -> Owner | None:
        return self.items[0].owner


def findings_in(inventory: Inventory, git_dir: Path) -> tuple[Finding, ...]:
    units = {unit.owner: unit for unit in inventory.units}
    head = Anchor(git_dir / "HEAD")

    def finding(items: Sequence[Item]) -> Finding:
        owner = items[0].owner
        unit = units.get(owner) if owner else None
        label = unit.label if unit else owner.unit if owner else "no owner"
        message = f"{wording.capitalize(label)}: {_statement(items)}"
        if title := next((item.title for item in items if item.title), None):
            # A session's name is random, so its title comes first.
            message = f'"{title}". {message}' if unit and unit.by_location else f'{message} Title: "{title}".'
        return Finding(_code(items[0]), message, tuple(items), items[0].anchor or head)

    found = [finding(items) for items in _checkouts_with_branches(inventory.items)]
    found += [finding([item]) for item in inventory.items if is_held_only_by_leftovers(item)]
    covered = {item.id for each in found for item in each.items}
    cleanable = [item for item in inventory.items if item.is_cleanable and item.id not in covered]
    branches = [item for item in cleanable if item.kind is Kind.BRANCH and item.owner]
    found += [finding([item]) for item in branches if _has_record(item, git_dir)]
    loose = [item for item in branches if not _has_record(item, git_dir)]
    if len(loose) == 1:
        found.append(finding(loose))
    elif loose:
        tally = phrases.tally(loose)
        message = f"{len(loose):,} branches were left behind by agents ({tally}): {_names(loose)}."
        found.append(Finding(Code.ORPHANED_BRANCH, message, tuple(loose), head))
    return (*found, *map(finding, _state_groups(cleanable, {each.owner for each in found})))


def _checkouts_with_branches(items: Sequence[Item]) -> Iterator[list[Item]]:
    """Yield each finished worktree or folder, with the branch that would go with it."""
    branches = {item.branch: item for item in items if item.kind is Kind.BRANCH and item.is_cleanable}
    held_back = {item.branch: item for item in items if item.kind is Kind.BRANCH and item.is_held_back}
    for item in items:
        if item.kind in (Kind.WORKTREE, Kind.FOLDER) and item.is_cleanable:
            branch = branches.pop(item.branch, None) if _code(item) is Code.ORPHANED_WORKTREE else None
            if item.kind is Kind.WORKTREE and item.verdict is Verdict.HAS_WORK:
                branch = branch or held_back.get(item.branch)
            yield [item, branch] if branch else [item]


def is_held_only_by_leftovers(item: Item) -> bool:
    """Return whether the worktree would be safe once its leftover processes were stopped."""
    return item.verdict is Verdict.IN_USE and item.has(Why.LEFTOVER_PROCESS) and not item.work


def _has_record(item: Item, git_dir: Path) -> bool:
    """Return whether a line of an agent tool's own file claims the item."""
    return item.anchor is not None and not fs.is_inside(item.anchor.path, git_dir)


def _state_groups(cleanable: Sequence[Item], reported: set[Owner | None]) -> Iterator[list[Item]]:
    cycles: dict[Owner | None, list[Item]] = {}
    for item in (item for item in cleanable if item.kind is Kind.STATE):
        if item.role is StateRole.ON_REQUEST:
            cycles.setdefault(item.owner, []).append(item)
        # Files that follow their unit go with the worktrees that already have a warning.
        elif item.role is not StateRole.OPT_IN and (
            item.role is not StateRole.FOLLOWS_UNIT or item.owner not in reported
        ):
            yield [item]
    yield from cycles.values()


def _code(item: Item) -> Code:
    return Code.STALE_ENTRY if item.gone and item.verdict is Verdict.SAFE else _CODES[item.kind]


def _names(items: Sequence[Item]) -> str:
    return wording.short_list([item.name for item in items])


def _statement(items: Sequence[Item]) -> str:
    subject, *rest = items
    if rest and subject.kind is Kind.STATE:
        return f"its state files can go: {_names(items)}."
    if subject.verdict is Verdict.SAFE:
        text = f"{phrases.named(subject)} can go ({phrases.clauses(subject.reasons)})."
    elif subject.verdict is Verdict.IN_USE:
        text = f"{phrases.named(subject)} can go once it is stopped ({phrases.clauses(subject.reasons)})."
    else:
        text = f"{phrases.named(subject)} is finished, but holds work ({phrases.clauses(subject.work)})."
    for branch in rest:
        if branch.work:
            text += f" Its branch {branch.name} holds work ({phrases.clauses(branch.work)})."
    return text
