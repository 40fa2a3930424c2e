"""Works out from reflogs who made which commits, and what a branch was called before."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from worktidy.core.model import Checkout, FormerWorktree, Owner
from worktidy.git.checkouts.worktrees import Worktree
from worktidy.git.refs import HEADS, LogEntry
from worktidy.scan.git_state import GitState

_MAKES_A_COMMIT = re.compile(r"(commit|cherry-pick|revert|am)\b(?!: fast-forward$)")
_KEEPS_COMMITS = re.compile(r"(rebase|pull|merge)\b|[bB]ranch: (renamed|copied)")
_CHECKOUT = "checkout: moving from "
_LEAVES_DETACHED_HEAD = re.compile(_CHECKOUT + r"([0-9a-f]{40,64}) to ")
_REPLACES_COMMITS = re.compile(r"commit \(amend\)|rebase|reset|pull")
_REBASE_STARTS = re.compile(r"rebase[^:]*: checkout ")
_REBASE_ENDS_ON = re.compile(r"rebase(?:[^:]*: returning to refs/heads/|: checkout )(\S+)$")
_CREATED = "branch: Created from "
_RENAME = re.compile(rf"[bB]ranch: (renamed|copied) {HEADS}(\S+) to {HEADS}\S+")
_SWITCH = re.compile(r"checkout: moving from (\S+) to (\S+)")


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


def describe_checkout(worktree: Worktree, state: GitState) -> Checkout:
    """Describe a worktree, with its branch's former names and the branches that it has been on."""
    switches = (_SWITCH.fullmatch(entry.message) for entry in state.logs[worktree.head_ref])
    visited = dict.fromkeys(name for switch in switches if switch for name in switch.groups())
    former = _former_names(state.logs.get(f"{HEADS}{worktree.branch}", ()))
    created = (
        name for name in (*visited, worktree.branch) if name and _was_created_in(worktree, name, state)
    )
    return Checkout(
        worktree.path,
        worktree.branch,
        worktree.entry,
        worktree.lock_reason,
        tuple(former),
        tuple(visited),
        tuple(dict.fromkeys(created)),
    )


def _was_created_in(worktree: Worktree, branch: str, state: GitState) -> bool:
    """Return whether a worktree was switched to a branch as that was made, and not of a remote's namesake."""
    log = state.logs.get(HEADS + branch)
    source = created_from(log) if log else None
    if not log or source is None or source.endswith(f"/{branch}"):
        return False
    endings = tuple(f" to {name}" for name in (branch, *_former_names(log)))
    return any(
        entry.message.startswith(_CHECKOUT) and entry.message.endswith(endings) and entry.new == log[0].new
        for entry in state.logs[worktree.head_ref]
        if 0 <= entry.time - log[0].time <= 1  # the two entries may straddle a second
    )


def renames(state: GitState) -> dict[str, str]:
    """Map each name that a branch had and none has now to that branch's name today."""
    return {
        former: name
        for name in state.branches
        for former in _former_names(state.logs[HEADS + name])
        if HEADS + former not in state.refs
    }


def survivors(removed: Iterable[FormerWorktree], state: GitState) -> Iterator[tuple[Owner, list[str]]]:
    """Yield the owner of each removed worktree whose branch remains, with its names, today's first.

    A later branch of the same name does not count, since its reflog does not reach back to the removal.
    """
    renamed = renames(state)
    for former in removed:
        name = renamed.get(former.branch, former.branch)
        if ref := state.refs.get(HEADS + name):
            log = state.logs[HEADS + name]
            tips = {entry.new for entry in log if entry.time <= former.removed_at} if log else {ref.tip}
            if former.tip in tips:
                yield former.owner, [name, *_former_names(log)]


def _former_names(log: Sequence[LogEntry]) -> Iterator[str]:
    """Yield the names that a branch had before, the latest first."""
    for entry in reversed(log):
        if match := _RENAME.fullmatch(entry.message):
            if match[1] == "copied":  # the rest of the log is the original's
                return
            yield match[2]
