"""How items are named in the editor."""

from collections import Counter
from collections.abc import Iterable, Sequence

from worktidy.core import wording
from worktidy.core.model import Item, Kind, Verdict
from worktidy.core.reasons import Reason, Why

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
    Kind.STATE: ("state item", "state items"),
}


def plain(text: str) -> str:
    """One line that no client can turn into a link: VS Code does so with `[a](b)` in notifications."""
    return wording.printable(text).replace("](", "] (")


def plain_lines(lines: Iterable[str]) -> str:
    return "\n".join(map(plain, lines))


def named(item: Item) -> str:
    if item.kind is Kind.STATE:
        return item.name
    return f"{'the entry for ' if item.gone else ''}{item.kind} {item.name}"


def clauses(reasons: Iterable[Reason]) -> str:
    return "; ".join(reason.message for reason in reasons)


def explained(item: Item) -> str:
    reasons = item.reasons
    if item.verdict is Verdict.HAS_WORK:
        reasons = tuple(reason for reason in reasons if reason in item.work) or reasons
    return f"{named(item)}: {clauses(reasons)}" if reasons else named(item)


def these(items: Sequence[Item]) -> str:
    """One or two items by name, more by number."""
    if len(items) <= 2:
        return wording.joined([named(item) for item in items])
    kinds = Counter(item.kind for item in items)
    return wording.joined([wording.count(kinds[kind], *_NOUNS[kind]) for kind in Kind if kinds[kind]])


def is_held_back(item: Item) -> bool:
    """It stays only because something else does."""
    return any(reason.code in (Why.CHECKED_OUT, Why.WAITING) for reason in item.reasons)


def leading(items: Sequence[Item]) -> list[Item]:
    """Without the branches and state that merely stay with others of these items."""
    checked_out = {item.branch for item in items if item.kind is Kind.WORKTREE}
    follows = (
        is_held_back(item)
        and (item.kind is Kind.STATE or (item.kind is Kind.BRANCH and item.branch in checked_out))
        for item in items
    )
    return [item for item, is_follower in zip(items, follows, strict=True) if not is_follower] or list(items)


def tally(items: Iterable[Item]) -> str:
    """Such as "4 safe to remove, 1 holds work"."""
    counts = Counter(item.verdict for item in leading(list(items)))
    words = VERDICTS | ({Verdict.HAS_WORK: "hold work"} if counts[Verdict.HAS_WORK] > 1 else {})
    return ", ".join(f"{counts[verdict]:,} {word}" for verdict, word in words.items() if counts[verdict])


def beside_its_branch(item: Item) -> tuple[bool, str, bool]:
    """A sort key: each worktree, then its branch, and state last."""
    return item.kind is Kind.STATE, item.branch or item.name, item.kind is Kind.BRANCH
