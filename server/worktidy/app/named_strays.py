"""Tells when a request without a reach is about strays, which lie in no repository."""

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from worktidy.app import known, machine, several, strays
from worktidy.app.cleanup import Archive, Remove
from worktidy.app.flow import Request, Stage
from worktidy.app.history import GetTrashed, ShowTrashed
from worktidy.app.machine import Opener
from worktidy.app.project import Project
from worktidy.app.showing import ShowItem
from worktidy.app.undo import Undo
from worktidy.core.errors import BadInput
from worktidy.core.model import Control
from worktidy.core.value import Value
from worktidy.system import fs, spelling
from worktidy.trash import lookup
from worktidy.trash.journal import Record


class OnStrays(Value):
    request: Request
    project: Project

    def begin(self, control: Control) -> Stage:
        return self.request.begin(self.project)


def strays_meant(
    request: Request, current: Callable[[], Project], open: Opener = machine.project_at
) -> Project | None:
    """The strays, if a request without a reach names some by their paths, or can mean nothing else."""
    match request:
        case Remove() | Archive() | ShowItem():
            names = [request.name] if isinstance(request, ShowItem) else request.names
            paths = [_path(name, request.cwd) for name in names]
            if not (meant := machine.strays_among(filter(None, paths))):
                return None
            if (own := _opened(current)) and any(facts.path in meant for facts in own.list_items().facts):
                return None
            if len(set(meant)) < len(set(paths)):
                raise BadInput(
                    f"{meant[0]} has lost its repository, so it cannot be named along with other items"
                )
            return several.Sweep().join(open(strays.root()))
        case Undo(operation=None, only=()):
            sweeps = known.sweeps() if strays.root().exists() and not _opened(current) else []
            return open(strays.root()) if sweeps and set(sweeps[0]) == {strays.root()} else None
        case Undo(operation=None):
            return _trashed_strays(request.only, request.cwd, current, open)
        case ShowTrashed(operation=None) | GetTrashed(operation=None):
            return _trashed_strays([request.name], request.cwd, current, open)
    return None


def _trashed_strays(
    names: Sequence[str], cwd: Path, current: Callable[[], Project], open: Opener
) -> Project | None:
    if not strays.root().exists():
        return None
    project, own = open(strays.root()), _opened(current)
    for name in names:
        records = trashed_as(project, name, cwd)
        is_by_path = any(spelling.same(record.item.path, _path(name, cwd)) for record in records)
        if not records or (own and (not is_by_path or trashed_as(own, name, cwd))):
            return None
    return project


def _path(name: str, cwd: Path) -> Path | None:
    return fs.canonical(cwd / os.path.expanduser(name)) if name and "\0" not in name else None


def _opened(current: Callable[[], Project]) -> Project | None:
    with contextlib.suppress(BadInput):
        return current()
    return None


def trashed_as(project: Project, name: str, cwd: Path, identity: str | None = None) -> list[Record]:
    try:
        return [record for _, record in lookup.find(project.store, name, cwd, identity)]
    except BadInput:
        return []
