"""Tells a target that moved a branch's new files from one that took them out again."""

from collections.abc import Mapping

from worktidy.git.commits.history import (
    FirstParentLine,
    PathChange,
    changed_hunks,
    changed_paths,
    deleted_paths,
)
from worktidy.git.runner import Git, GitError, GitTimeout
from worktidy.proofs.line_evidence import opposite


def possible_moves(line: FirstParentLine, depth: int) -> dict[str, int]:
    """Return each path that a recent commit deleted while adding another, with the commit's position."""
    found: dict[str, int] = {}
    for position, changes in enumerate(line.changes[:depth]):
        if any(change.status == "A" for change in changes.values()):
            found = {path: position for path, change in changes.items() if change.status == "D"} | found
    return found


def only_moved(git: Git, net: Mapping[str, PathChange], request: str, before: str, head: str) -> bool:
    """Return whether the target has undone none of a branch's changes between `before` and `head`.

    `net` is the branch's change by path, and `request` asks git for its patch.
    """
    [since] = changed_paths(git, [f"{head} {before}"])
    if any(change.status == "D" and path in since for path, change in net.items()):
        return False
    try:
        if not net.keys().isdisjoint(deleted_paths(git, before, head)):
            return False
        requests = [request, f"{head} {before}"]
        ours, theirs = changed_hunks(git, requests, "--histogram", "--diff-filter=M", paths=net)
    except GitTimeout:
        raise
    except GitError:  # a partial clone lacks the blobs
        return False
    return {frozenset(map(opposite, hunk)) for hunk in ours}.isdisjoint(map(frozenset, theirs))
