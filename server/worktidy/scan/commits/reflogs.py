"""Works out from reflogs who made which commits, and what a branch was called before."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping

from worktidy.core.model import Checkout, FormerWorktree, Owner
from worktidy.git.checkouts.worktrees import Worktree
from worktidy.git.refs import HEADS, Log, LogEntry
from worktidy.scan.git_state import GitState

_MAKES_A_COMMIT = r"(commit|cherry-pick|revert|am)\b(?!: fast-forward$)"
_KEEPS_COMMITS = r"(rebase|pull|merge)\b|[bB]ranch: (renamed|copied)"
_REPLACES_COMMITS = ("commit (amend)", "rebase", "reset", "pull")
_REBASE_STARTS = r"rebase[^:]*: checkout "
_REBASE_ENDS_ON = r"rebase(?:[^:]*: returning to refs/heads/|: checkout )(\S+)$"
_CREATED = "branch: Created from "
_RENAME = rf"[bB]ranch: (renamed|copied) {HEADS}(\S+) to {HEADS}\S+"
_DETACHED = "[0-9a-f]{40,64}"  # in place of a branch's name


def own_tips(log: Log) -> set[str]:
    """Return the commits at which the ref held work that was committed on it, not just checked out."""
    tips: set[str] = set()
    has_own = False
    for entry in log:
        if re.match(_MAKES_A_COMMIT, entry.message):
            has_own = True
        elif not re.match(_KEEPS_COMMITS, entry.message):
            has_own = entry.new in tips
        if has_own and "(start)" not in entry.message.partition(":")[0]:
            tips.add(entry.new)
    return tips


def own_tips_on(branch: str | None, head_log: Log) -> set[str]:
    """Return `own_tips` of a worktree's HEAD reflog, since it last left another branch."""
    # A branch inherits the commits of the detached HEAD that it was made from.
    for index in reversed(range(len(head_log) if branch else 0)):
        if (switch := head_log[index].switch) and not re.fullmatch(_DETACHED, switch[0]):
            return own_tips(head_log[index:])
    return own_tips(head_log)


def picked_at(log: Log) -> float | None:
    """Return when a branch got its first commit, if all of its commits were cherry-picked."""
    made = [entry for entry in log if re.match(_MAKES_A_COMMIT, entry.message)]
    return made[0].time if made and all(entry.message.startswith("cherry-pick") for entry in made) else None


def abandoned_commits(head_log: Log, logs: Mapping[str, Log] | None = None) -> list[str]:
    """Return the commits that were made on a detached HEAD and then left behind for a branch.

    Commits that were replaced on purpose do not count. `logs` has the branches' reflogs, by full name.
    """
    own = own_tips(head_log)
    abandoned: dict[str, None] = {}
    arrived_at = checked_out = None
    rebase: LogEntry | None = None  # the start of a rebase that left such a commit
    for entry in head_log:
        if entry.switch:
            left, checked_out = entry.switch
            # It was not left if a branch was made of it, and not made here if it was only visited.
            if left in own and left not in (entry.new, arrived_at):
                abandoned[left] = None
            if left != entry.new:
                arrived_at = entry.new
            rebase = None
            continue
        if re.match(_REBASE_STARTS, entry.message):
            is_own = entry.old in abandoned or (entry.old in own and entry.old != arrived_at)
            rebase = entry if is_own else None
        if entry.message.startswith(_REPLACES_COMMITS) and entry.old != entry.new:
            abandoned.pop(entry.old, None)
        # `git rebase main feat` switches to feat, and logs no checkout.
        if match := re.match(_REBASE_ENDS_ON, entry.message):
            if rebase and not _was_on_branch(rebase, match[1], checked_out, logs or {}):
                abandoned[rebase.old] = None
            checked_out, rebase = match[1], None
    return list(abandoned)


def _was_on_branch(start: LogEntry, branch: str, checked_out: str | None, logs: Mapping[str, Log]) -> bool:
    """Return whether any branch held the commit at which a rebase of `branch` started."""
    own_log = logs.get(HEADS + branch, ())
    others = (log for name, log in logs.items() if name.startswith(HEADS))
    if any(start.old in (e.old, e.new) for log in itertools.chain([own_log], others) for e in log):
        return True
    # Where its reflog does not go back that far, only the last checkout tells.
    return not (own_log and own_log[0].time <= start.time) and checked_out in (None, branch)


def was_fetched(log: Log) -> bool:
    """Return whether a fetch or pull brought the branch's commits, as for a pull request's checkout."""
    has_fetch = any(entry.message.startswith(("fetch", "pull", "clone")) for entry in log)
    return has_fetch or created_from(log) == "FETCH_HEAD"


def created_from(log: Log) -> str | None:
    """Return the start point of a branch as it was typed, if its reflog has it."""
    return log[0].message.removeprefix(_CREATED) if log and log[0].message.startswith(_CREATED) else None


def last_time(*logs: Log) -> float | None:
    return max((entry.time for log in logs for entry in log[-1:]), default=None)


def describe_checkout(worktree: Worktree, state: GitState) -> Checkout:
    """Describe a worktree, with its branch's former names and the branches that it has been on."""
    head_log, branch = state.logs[worktree.head_ref], worktree.branch
    visited = tuple(dict.fromkeys(name for entry in head_log for name in entry.switch if name))
    former = tuple(_former_names(state.logs.get(f"{HEADS}{branch}", ())))
    names = dict.fromkeys(filter(None, (*visited, branch)))
    created = tuple(name for name in names if _was_created_in(head_log, name, state))
    return Checkout(worktree.path, branch, worktree.entry, worktree.lock_reason, former, visited, created)


def _was_created_in(head_log: Log, branch: str, state: GitState) -> bool:
    """Return whether a worktree was switched to a branch as that was made, and not of a remote's namesake."""
    log = state.logs.get(HEADS + branch, [])
    source = created_from(log)
    if source is None or source.endswith(f"/{branch}"):
        return False
    names = (branch, *_former_names(log))
    at_its_birth = (e for e in head_log if 0 <= e.time - log[0].time <= 1)  # the two may straddle a second
    return any(e.new == log[0].new and e.switch and e.switch[1] in names for e in at_its_birth)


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


def _former_names(log: Log) -> Iterator[str]:
    """Yield the names that a branch had before, the latest first."""
    for entry in reversed(log):
        if match := re.fullmatch(_RENAME, entry.message):
            if match[1] == "copied":  # the rest of the log is the original's
                return
            yield match[2]
