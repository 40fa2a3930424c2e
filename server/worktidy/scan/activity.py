"""What reflogs say about who made which commits. Pure."""

import re
from collections.abc import Sequence

from worktidy.git.refs import LogEntry

_MAKES_A_COMMIT = re.compile(r"(commit|cherry-pick|revert|am)\b(?!: fast-forward$)")
_KEEPS_COMMITS = re.compile(r"(rebase|pull|merge)\b|[bB]ranch: (renamed|copied)")
_CHECKOUT = "checkout: moving from "
_LEAVES_DETACHED_HEAD = re.compile(_CHECKOUT + r"([0-9a-f]{40,64}) to ")
_REPLACES_COMMITS = re.compile(r"commit \(amend\)|rebase|reset|pull")


def own_tips(log: Sequence[LogEntry]) -> set[str]:
    """The ids at which the ref held commits that were made on it, and not just checked out."""
    tips: set[str] = set()
    has_own = False
    for entry in log:
        if _MAKES_A_COMMIT.match(entry.message):
            has_own = True
        elif not _KEEPS_COMMITS.match(entry.message):
            has_own = entry.new in tips
        if has_own and "(start)" not in entry.message.partition(":")[0]:
            tips.add(entry.new)
    return tips


def own_tips_on(branch: str | None, head_log: Sequence[LogEntry]) -> set[str]:
    """A branch inherits the commits of the detached HEAD that it was made of, but not another branch's."""
    for index in reversed(range(len(head_log) if branch else 0)):
        message = head_log[index].message
        if message.startswith(_CHECKOUT) and not _LEAVES_DETACHED_HEAD.match(message):
            return own_tips(head_log[index:])
    return own_tips(head_log)


def abandoned_commits(head_log: Sequence[LogEntry]) -> list[str]:
    """Commits made on a detached HEAD and left by a checkout. Those replaced on purpose do not count."""
    own = own_tips(head_log)
    abandoned: dict[str, None] = {}
    arrived_at = None
    for entry in head_log:
        if entry.message.startswith(_CHECKOUT):
            match = _LEAVES_DETACHED_HEAD.match(entry.message)
            # It was not left if a branch was made of it, and not made here if it was only visited.
            if match and match[1] in own and match[1] not in (entry.new, arrived_at):
                abandoned[match[1]] = None
            if not match or match[1] != entry.new:
                arrived_at = entry.new
        elif _REPLACES_COMMITS.match(entry.message) and entry.old != entry.new:
            abandoned.pop(entry.old, None)
    return list(abandoned)


def last_time(*logs: Sequence[LogEntry]) -> float | None:
    return max((entry.time for log in logs for entry in log[-1:]), default=None)
