"""Refs that keep `git gc` from the objects which an operation's trashed items need."""

from worktidy.git import objects, refs
from worktidy.git.runner import Git
from worktidy.trash.journal import Operation


def _prefix(operation: Operation) -> str:
    return f"refs/worktidy/{operation.name}/"


def update(git: Git, operation: Operation) -> None:
    """Pin just what is still in the trash. The old pin goes only once the new one stands."""
    names = {name for record in operation.trashed for name in record.objects}
    kinds = dict(sorted(objects.identify(git, names).values()))
    prefix = _prefix(operation)
    wanted = {f"{prefix}tag-{oid}": oid for oid, kind in kinds.items() if kind == "tag"}
    if kinds:
        message = f"worktidy keeps these objects for `worktidy undo {operation.id}`"
        wanted[f"{prefix}pin"] = objects.write_pin_commit(git, kinds, message)
    refs.point(git, wanted)
    refs.delete(git, {name: "" for name in refs.read_refs(git, prefix) if name not in wanted})
