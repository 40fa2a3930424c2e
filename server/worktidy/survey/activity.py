"""What reflogs say about who made which commits. Pure."""

import re
from collections.abc import Sequence

from worktidy.git.refs import LogEntry

_MAKES_A_COMMIT = re.compile(r"(commit|cherry-pick|revert|am)\b(?!: fast-forward$)")
_KEEPS_COMMITS = re.compile(r"(rebase|pull|merge)\b|[bB]ranch: (renamed|copied)")
_LEAVES_DETACHED_HEAD = re.compile(r"checkout: moving from ([0-9a-f]{40,64}) to ")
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


def abandoned_commits(head_log: Sequence[LogEntry]) -> list[str]:
    """Commits made on a detached HEAD and left by a checkout. Those replaced on purpose do not count."""
    own = own_tips(head_log)
    abandoned: dict[str, None] = {}
    for entry in head_log:
        if (match := _LEAVES_DETACHED_HEAD.match(entry.message)) and match[1] in own:
            abandoned[match[1]] = None
        elif _REPLACES_COMMITS.match(entry.message) and entry.old != entry.new:
            abandoned.pop(entry.old, None)
    return list(abandoned)


def last_time(*logs: Sequence[LogEntry]) -> float | None:
    return max((entry.time for log in logs for entry in log[-1:]), default=None)
