"""Works out from reflogs which commits were made where. It does no I/O."""

import itertools
import re
from collections.abc import Mapping, Sequence

from worktidy.git.refs import HEADS, LogEntry

_MAKES_A_COMMIT = re.compile(r"(commit|cherry-pick|revert|am)\b(?!: fast-forward$)")
_KEEPS_COMMITS = re.compile(r"(rebase|pull|merge)\b|[bB]ranch: (renamed|copied)")
_CHECKOUT = "checkout: moving from "
_LEAVES_DETACHED_HEAD = re.compile(_CHECKOUT + r"([0-9a-f]{40,64}) to ")
_REPLACES_COMMITS = re.compile(r"commit \(amend\)|rebase|reset|pull")
_REBASE_STARTS = re.compile(r"rebase[^:]*: checkout ")
_REBASE_ENDS_ON = re.compile(r"rebase(?:[^:]*: returning to refs/heads/|: checkout )(\S+)$")
_CREATED = "branch: Created from "


def own_tips(log: Sequence[LogEntry]) -> set[str]:
    """Return the commits at which the ref held work that was committed on it, not just checked out."""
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
    """Return `own_tips` of a worktree's HEAD reflog, since it last left another branch."""
    # A branch inherits the commits of the detached HEAD that it was made from.
    for index in reversed(range(len(head_log) if branch else 0)):
        message = head_log[index].message
        if message.startswith(_CHECKOUT) and not _LEAVES_DETACHED_HEAD.match(message):
            return own_tips(head_log[index:])
    return own_tips(head_log)


def abandoned_commits(
    head_log: Sequence[LogEntry], logs: Mapping[str, Sequence[LogEntry]] | None = None
) -> list[str]:
    """Return the commits that were made on a detached HEAD and then left behind for a branch.

    Commits that were replaced on purpose do not count. `logs` has the branches' reflogs, by full name.
    """
    own = own_tips(head_log)
    abandoned: dict[str, None] = {}
    arrived_at = checked_out = None
    rebase: LogEntry | None = None  # the start of a rebase that left such a commit
    for entry in head_log:
        if entry.message.startswith(_CHECKOUT):
            match = _LEAVES_DETACHED_HEAD.match(entry.message)
            # It was not left if a branch was made of it, and not made here if it was only visited.
            if match and match[1] in own and match[1] not in (entry.new, arrived_at):
                abandoned[match[1]] = None
            if not match or match[1] != entry.new:
                arrived_at = entry.new
            checked_out, rebase = entry.message.rpartition(" ")[2], None
            continue
        if _REBASE_STARTS.match(entry.message):
            is_own = entry.old in abandoned or (entry.old in own and entry.old != arrived_at)
            rebase = entry if is_own else None
        if _REPLACES_COMMITS.match(entry.message) and entry.old != entry.new:
            abandoned.pop(entry.old, None)
        # `git rebase main feat` switches to feat, and logs no checkout.
        if match := _REBASE_ENDS_ON.match(entry.message):
            if rebase and not _was_on_branch(rebase, match[1], checked_out, logs or {}):
                abandoned[rebase.old] = None
            checked_out, rebase = match[1], None
    return list(abandoned)


def _was_on_branch(
    start: LogEntry, branch: str, checked_out: str | None, logs: Mapping[str, Sequence[LogEntry]]
) -> bool:
    """Return whether any branch held the commit at which a rebase of `branch` started."""
    own_log = logs.get(HEADS + branch, ())
    others = (log for name, log in logs.items() if name.startswith(HEADS))
    if any(start.old in (e.old, e.new) for log in itertools.chain([own_log], others) for e in log):
        return True
    # Where its reflog does not go back that far, only the last checkout tells.
    return not (own_log and own_log[0].time <= start.time) and checked_out in (None, branch)


def was_fetched(log: Sequence[LogEntry]) -> bool:
    """Return whether a fetch or pull brought the branch's commits, as for a pull request's checkout."""
    messages = (entry.message for entry in log)
    return created_from(log) == "FETCH_HEAD" or any(
        m.startswith(("fetch", "pull", "clone")) for m in messages
    )


def created_from(log: Sequence[LogEntry]) -> str | None:
    """Return the start point of a branch as it was typed, if its reflog has it."""
    return log[0].message.removeprefix(_CREATED) if log[0].message.startswith(_CREATED) else None


def last_time(*logs: Sequence[LogEntry]) -> float | None:
    return max((entry.time for log in logs for entry in log[-1:]), default=None)
