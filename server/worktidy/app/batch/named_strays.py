"""Recognises a request that is about strays, although it has neither `--everywhere` nor `--under`."""

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from worktidy.app import strays
from worktidy.app.batch import known_repositories
from worktidy.app.batch.discovery import open_project, strays_among
from worktidy.app.batch.running import Batch
from worktidy.app.commands.browse_trash import GetTrashed, ShowTrashed
from worktidy.app.commands.cleanup import Archive, Remove
from worktidy.app.commands.show import ShowItem
from worktidy.app.commands.undo import Undo, trashed_as
from worktidy.app.flow import Request
from worktidy.app.project import Context, Project
from worktidy.core.errors import BadInput
from worktidy.system.files import fs, path_identity

OpenCurrent = Callable[[], Project]  # opens the repository that the user is in, or raises `BadInput`


def batch_for(request: Request, current: OpenCurrent, context: Context) -> Batch | None:
    """Return a batch for the strays if the request names some by their paths, or can mean nothing else."""
    folders: list[Path] = []
    is_meant = False
    match request:
        case Remove() | Archive():
            folders = _named_strays(request.names, request.cwd, current)
        case ShowItem():
            folders = _named_strays([request.name], request.cwd, current)
        case Undo(operation=None, only=()):
            batches = known_repositories.batches() if strays.root().exists() and not _opened(current) else []
            is_meant = bool(batches) and set(batches[0]) == {strays.root()}
        case Undo(operation=None):
            is_meant = _are_trashed_strays(request.only, request.cwd, current, context)
        case ShowTrashed(operation=None) | GetTrashed(operation=None):
            is_meant = _are_trashed_strays([request.name], request.cwd, current, context)
    if not (folders or is_meant):
        return None
    return Batch.of_one(open_project(strays.root(), context, folders), request, shared_undo=True)


def _named_strays(names: Sequence[str], cwd: Path, current: OpenCurrent) -> list[Path]:
    paths = [_path(name, cwd) for name in names]
    if not (folders := strays_among(filter(None, paths))):
        return []
    if (own := _opened(current)) and any(facts.path in folders for facts in own.list_items().facts):
        return []
    if len(set(folders)) < len(set(paths)):
        raise BadInput(f"{folders[0]} has lost its repository, so it cannot be named along with other items")
    return folders


def _are_trashed_strays(names: Sequence[str], cwd: Path, current: OpenCurrent, context: Context) -> bool:
    """Inside a repository, a name counts only if it is the stray's path, and not in that one's own trash."""
    if not strays.root().exists():
        return False
    project, own = open_project(strays.root(), context), _opened(current)
    for name in names:
        records = trashed_as(project, name, cwd)
        is_by_path = any(path_identity.is_same(record.item.path, _path(name, cwd)) for record in records)
        if not records or (own and (not is_by_path or trashed_as(own, name, cwd))):
            return False
    return True


def _path(name: str, cwd: Path) -> Path | None:
    return fs.canonical(cwd / os.path.expanduser(name)) if name and "\0" not in name else None


def _opened(current: OpenCurrent) -> Project | None:
    with contextlib.suppress(BadInput):
        return current()
    return None
