"""Reads a branch's earlier names from the reflogs, so that it keeps its owner after a rename."""

import re
from collections.abc import Iterable, Iterator, Sequence

from worktidy.core.model import Checkout, FormerWorktree, Owner
from worktidy.git.checkouts.worktrees import Worktree
from worktidy.git.refs import HEADS, LogEntry
from worktidy.scan.git_state import GitState

_RENAME = re.compile(rf"[bB]ranch: (renamed|copied) {HEADS}(\S+) to {HEADS}\S+")
_SWITCH = re.compile(r"checkout: moving from (\S+) to (\S+)")


def describe_checkout(worktree: Worktree, state: GitState) -> Checkout:
    """Describe a worktree, with its branch's former names and the branches that it has been on."""
    switches = (_SWITCH.fullmatch(entry.message) for entry in state.logs[worktree.head_ref])
    visited = dict.fromkeys(name for switch in switches if switch for name in switch.groups())
    former = _former_names(state.logs.get(f"{HEADS}{worktree.branch}", ()))
    return Checkout(
        worktree.path, worktree.branch, worktree.entry, worktree.lock_reason, tuple(former), tuple(visited)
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
