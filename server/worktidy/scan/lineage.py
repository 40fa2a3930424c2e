"""What reflogs say about a branch's past, so that it keeps its owner. Pure."""

import re
from collections.abc import Iterable, Iterator, Sequence

from worktidy.core.model import Checkout, FormerWorktree, Owner
from worktidy.git.refs import HEADS, LogEntry
from worktidy.git.worktrees import Worktree
from worktidy.scan.git_state import GitState

_RENAME = re.compile(rf"[bB]ranch: (renamed|copied) {HEADS}(\S+) to {HEADS}\S+")
_SWITCH = re.compile(r"checkout: moving from (\S+) to (\S+)")


def checkout(worktree: Worktree, state: GitState) -> Checkout:
    switches = (_SWITCH.fullmatch(entry.message) for entry in state.logs[worktree.head_ref])
    visited = dict.fromkeys(name for switch in switches if switch for name in switch.groups())
    former = _former_names(state.logs.get(f"{HEADS}{worktree.branch}", ()))
    return Checkout(
        worktree.path, worktree.branch, worktree.entry, worktree.lock_reason, tuple(former), tuple(visited)
    )


def renames(state: GitState) -> dict[str, str]:
    """Each name that a branch had and none has now, with that branch's name today."""
    return {
        former: name
        for name in state.branches
        for former in _former_names(state.logs[HEADS + name])
        if HEADS + former not in state.refs
    }


def survivors(removed: Iterable[FormerWorktree], state: GitState) -> Iterator[tuple[Owner, list[str]]]:
    """The owners of those whose branch is still there, each with that branch's names, today's first.

    A later branch of the same name is another: its reflog does not reach back to the removal.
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
    for entry in reversed(log):
        if match := _RENAME.fullmatch(entry.message):
            if match[1] == "copied":  # the rest of the log is the original's
                return
            yield match[2]
