"""Refs that keep `git gc` from the objects which an operation's trashed items need.

`pin` is one commit: its parents are the commits to keep, and its tree holds the blobs and trees, each named
by its id. A commit cannot hold a tag, so each gets `tag-ID`. They cover each branch's tip and reflog, and a
worktree's HEAD, reflog, private refs, paused operation and whole index. Submodules and nested repositories
need no pin, since they move whole.
"""

import contextlib
from collections.abc import Iterable

from worktidy.git import objects, refs
from worktidy.git.runner import Git, GitError
from worktidy.trash.journal import Operation


def _prefix(operation: Operation) -> str:
    return f"{refs.PINS}{operation.name}/"


def update(git: Git, operation: Operation) -> None:
    """Pin just what is still in the trash. The old pin goes only once the new one stands."""
    names = {name for record in operation.trashed for name in record.objects}
    found = objects.identify(git, names)
    kinds = dict(sorted(found.values()))
    prefix = _prefix(operation)
    if len(found) < len(names) and (old := refs.resolve(git, f"{prefix}pin")):
        kinds[old] = "commit"  # history was rewritten, and the pin with it: it holds what stands for them
    wanted = {f"{prefix}tag-{oid}": oid for oid, kind in kinds.items() if kind == "tag"}
    if kinds:
        message = f"worktidy keeps these objects for `worktidy undo {operation.id}`"
        wanted[f"{prefix}pin"] = objects.write_pin_commit(git, kinds, message)
    refs.point(git, wanted)
    refs.delete(git, {name: "" for name in refs.read_refs(git, prefix) if name not in wanted})


def narrow(git: Git, operation: Operation) -> None:
    """After items have left the trash. If this fails, the old pin holds too much, which is harmless."""
    with contextlib.suppress(GitError, OSError):
        update(git, operation)


def release(git: Git, operations: Iterable[Operation]) -> None:
    """Drop the pins of those that hold nothing any more. A pin with no journal here may be a mirror's."""
    if prefixes := tuple(_prefix(operation) for operation in operations if not operation.trashed):
        _delete_under(git, prefixes)


def release_by_number(git: Git, identity: str) -> None:
    """For an operation whose journal cannot be read."""
    _delete_under(git, (f"{refs.PINS}{identity}-",))


def _delete_under(git: Git, prefixes: tuple[str, ...]) -> None:
    refs.delete(git, {name: "" for name in refs.read_refs(git, refs.PINS) if name.startswith(prefixes)})
