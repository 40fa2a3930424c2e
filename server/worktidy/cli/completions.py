"""What a shell offers for an argument. A repository that cannot be read offers nothing."""

from collections.abc import Callable, Iterable

import click

from worktidy.app.project import Project
from worktidy.cli.options import Invocation
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Kind
from worktidy.core.wording import printable

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _offering(candidates: Callable[[Project], Iterable[str]]) -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        try:
            names = candidates(Invocation(context.find_root().params.get("folder")).project())
            return sorted({name for name in names if name.startswith(typed) and name == printable(name)})
        except (WorktidyError, OSError):
            return []

    return complete


def complete_units(noun: str) -> Completer:
    return _offering(
        lambda project: (u.owner.unit for u in project.list_items().units.values() if u.noun == noun)
    )


operations = _offering(lambda project: project.store.ids())
trashed = _offering(
    lambda project: (r.item.name for each in project.store.operations()[0] for r in each.trashed)
)
items = _offering(
    lambda project: (
        f.name for f in project.list_items().facts if f.kind is not Kind.STATE and not f.protections
    )
)
