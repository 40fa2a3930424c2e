"""Which items deserve a diagnostic, and where. Pure."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from worktidy.core import wording
from worktidy.core.model import Anchor, Item, Kind, Owner, StateRole, Verdict
from worktidy.core.results import Inventory
from worktidy.core.value import Value
from worktidy.lsp.protocol import Code
from worktidy.present import phrases
from worktidy.system.files import fs

_CHECKOUTS = (Kind.WORKTREE, Kind.FOLDER)


class Finding(Value):
    code: Code
    message: str
    items: tuple[Item, ...]  # the first is the subject
    anchor: Anchor

    @property
    def owner(self) -> Owner | None:
        return self.items[0].owner


def findings_in(inventory: Inventory, git_dir: Path) -> tuple[Finding, ...]:
    labels = {unit.owner: unit.label for unit in inventory.units}
    sessions = {unit.owner for unit in inventory.units if unit.by_location}
    fallback = Anchor(git_dir / "HEAD")

    def finding(code: Code, items: Sequence[Item], claim: str) -> Finding:
        owner = items[0].owner
        prefix = wording.capitalize(labels.get(owner, owner.unit)) if owner else "No owner"
        message = f"{prefix}: {claim}"
        if title := next((item.title for item in items if item.title), None):
            # A session's name is a random one, which tells nothing.
            message = f'"{title}". {message}' if owner in sessions else f'{message} Title: "{title}".'
        return Finding(code, message, tuple(items), items[0].anchor or fallback)

    cleanable = [item for item in inventory.items if item.is_cleanable]
    branches = {item.branch: item for item in cleanable if item.kind is Kind.BRANCH}
    held = {i.branch: i for i in inventory.items if i.kind is Kind.BRANCH and i.is_held_back}
    found = []
    for item in (item for item in cleanable if item.kind in _CHECKOUTS):
        code = _code(item)
        branch = branches.pop(item.branch, None) if code is Code.ORPHANED_WORKTREE else None
        if item.kind is Kind.WORKTREE and item.verdict is Verdict.HAS_WORK:
            branch = branch or held.get(item.branch)
        items = [item, branch] if branch else [item]
        found.append(finding(code, items, _claim(items)))

    loose = []
    for item in (item for item in branches.values() if item.owner):
        if item.anchor and not fs.is_inside(item.anchor.path, git_dir):
            found.append(finding(_code(item), [item], _claim([item])))
        else:
            loose.append(item)
    if len(loose) == 1:
        found.append(finding(_code(loose[0]), loose, _claim(loose)))
    elif loose:
        names = wording.short_list([item.name for item in loose])
        message = f"{len(loose):,} branches were left behind by agents ({phrases.tally(loose)}): {names}."
        found.append(Finding(Code.ORPHANED_BRANCH, message, tuple(loose), fallback))

    reported = {each.owner for each in found}
    for items in _state_groups(cleanable, reported):
        claim = _claim(items) if len(items) == 1 else f"its state files can go: {_names(items)}."
        found.append(finding(_code(items[0]), items, claim))
    return tuple(found)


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
    if item.gone and item.verdict is Verdict.SAFE:
        return Code.STALE_ENTRY
    return {
        Kind.WORKTREE: Code.ORPHANED_WORKTREE,
        Kind.BRANCH: Code.ORPHANED_BRANCH,
        Kind.FOLDER: Code.LEFTOVER_FOLDER,
        Kind.STATE: Code.STALE_STATE,
    }[item.kind]


def _names(items: Sequence[Item]) -> str:
    return wording.short_list([item.name for item in items])


def _claim(items: Sequence[Item]) -> str:
    subject, *rest = items
    if subject.verdict is Verdict.SAFE:
        text = f"{phrases.named(subject)} can go ({phrases.clauses(subject.reasons)})."
    else:
        text = f"{phrases.named(subject)} is finished, but holds work ({phrases.clauses(subject.work)})."
    for branch in rest:
        if branch.work:
            text += f" Its branch {branch.name} holds work ({phrases.clauses(branch.work)})."
    return text
