"""Finds the repositories of the items that a request names, so that a path works from any folder."""

import contextlib
import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.app import discovery, item_names, state_files, strays
from worktidy.app.commands.browse_trash import GetTrashed, ShowTrashed, trashed_as
from worktidy.app.commands.cleanup import Archive, Remove
from worktidy.app.commands.close import Close
from worktidy.app.commands.free_space import Slim
from worktidy.app.commands.registry import Register, Unregister
from worktidy.app.commands.show import ShowItem
from worktidy.app.commands.undo import Undo
from worktidy.app.discovery import RepositorySearch, SearchScope, in_each, open_project, strays_among
from worktidy.app.flow import Batch, Request
from worktidy.app.project import Context, Project
from worktidy.core.errors import BadInput, NoRepository, UnknownName, WorktidyError
from worktidy.core.model import Control
from worktidy.scan.checkouts import search
from worktidy.system.files import fs, path_identity

OpenCurrent = Callable[[], Project]  # opens the repository that the user is in, or raises `BadInput`

_ForTrash = Undo | ShowTrashed | GetTrashed
_TakesNothingAway = _ForTrash | ShowItem  # so it is safe to look for a bare name in every repository
_ForStraysToo = _TakesNothingAway | Remove | Archive
_Naming = _ForStraysToo | Slim | Close | Register | Unregister


def batch_for(request: Request, current: OpenCurrent, context: Context) -> Batch | None:
    """Return a batch for the repositories of the named items, or None if that is just the current one."""
    if not isinstance(request, _Naming):
        return None
    finder = _Finder(request, current, context)
    if isinstance(request, Undo) and not (request.only or request.operation):
        last = state_files.logged_batches()[:1] if strays.root().exists() and not finder.own else []
        is_for_strays = [set(each) for each in last] == [{strays.root()}]
        return Batch.of_one(finder.of_strays, request, shared_undo=True) if is_for_strays else None
    found = {name: finder.other_project_of(name) for name in _names(request)}
    if not any(found.values()):
        return None
    homes = {name: project or current() for name, project in found.items()}
    projects = {project.root: project for project in homes.values()}
    for project in (each for each in projects.values() if not each.of_strays):
        state_files.remember_repository(project.root)
    requests = {
        root: _with_names(request, [finder.spelled_for(project, n) for n in homes if homes[n].root == root])
        for root, project in projects.items()
    }
    if len(projects) == 1:
        [project] = projects.values()
        return Batch.of_one(project, requests[project.root], shared_undo=project.of_strays)
    if isinstance(request, Undo) and request.operation:
        raise BadInput("these items are in several repositories, so one operation cannot have them all")
    # One wrong name must stop the whole command, and not just its own repository's part.
    for name, project in homes.items():
        if project.of_strays and not isinstance(request, Undo):
            raise BadInput(f"{name} has lost its repository, so it cannot be named along with other items")
        if not (item_names.has_wildcard(name) or finder.has(project, name)):
            raise UnknownName(name, "")
    return Batch(requests, shared_undo=True)


def _names(request: _Naming) -> Sequence[str]:
    match request:
        case Remove() | Archive() | Slim():
            return request.names or ()
        case Undo():
            return request.only
    return [request.name] if request.name else []


def _with_names(request: _Naming, names: Sequence[str]) -> Request:
    match request:
        case Remove() | Archive() | Slim():
            return replace(request, names=names)
        case Undo():
            return replace(request, only=names)
    return replace(request, name=names[0])


class _Finder:
    """Looks for an item in the current repository, then in the one around its path, and then in all."""

    def __init__(self, request: _Naming, current: OpenCurrent, context: Context) -> None:
        self._request = request
        self._current = current
        self._context = context
        self._is_outside = False

    @functools.cached_property
    def own(self) -> Project | None:
        try:
            return self._current()
        except BadInput as error:
            self._is_outside = isinstance(error, NoRepository)
            return None

    @functools.cached_property
    def of_strays(self) -> Project:
        paths = filter(None, map(self._path, _names(self._request)))
        return open_project(strays.root(), self._context, strays_among(paths))

    def other_project_of(self, name: str) -> Project | None:
        """Return the project that has the named item. None leaves the name to the current repository."""
        path, request = self._path(name), self._request
        if path is None or (not isinstance(request, _ForTrash) and _in_one_repository(path, request.cwd)):
            return None
        exists = os.path.lexists(path)
        is_path = exists or bool(os.path.dirname(name))
        is_pattern = not exists and isinstance(request, Remove) and item_names.has_wildcard(name)
        if self.own and (is_pattern or not is_path or self.has(self.own, name)):
            return None
        is_by_name_too = self._is_outside and isinstance(request, _TakesNothingAway)
        if not (is_path or is_by_name_too):
            return None
        around = self._project_around(path) if is_path else None
        if around and (is_pattern or self.has(around, str(path))):
            return around
        # A deleted or trashed worktree no longer says which repository it belongs to.
        if found := self._search(name if is_by_name_too else str(path)):
            return found
        if around and (exists or not self.own):
            return around  # it may be a plan's file. If not, its own repository gives the best error.
        if self._is_outside:
            raise BadInput(
                f"{request.cwd} is not inside a git repository, and no known repository has {name}"
            )
        return None

    def spelled_for(self, project: Project, name: str) -> str:
        """Make a relative path absolute, since a hint may repeat it in a command for that repository."""
        path = str(self._path(name))
        return path if not os.path.isabs(name) and self.has(project, path) else name

    def has(self, project: Project, name: str) -> bool:
        return self._lists(project, name) or self._has_trashed(project, name)

    def _lists(self, project: Project, name: str) -> bool:
        if not isinstance(self._request, _ForTrash):
            with contextlib.suppress(WorktidyError):
                return bool(item_names.called(project.list_items(), name, self._request.cwd))
        return False

    def _has_trashed(self, project: Project, name: str) -> bool:
        request = self._request
        operation = request.operation if isinstance(request, _ForTrash) else None
        restorable = not isinstance(request, ShowTrashed | GetTrashed)
        return bool(trashed_as(project, name, request.cwd, operation, restorable=restorable))

    def _project_around(self, path: Path) -> Project | None:
        """Return the project that the path lies in, unless it is the current one."""
        if isinstance(self._request, _ForStraysToo) and strays_among([path]):
            return self.of_strays
        with contextlib.suppress(BadInput):
            project = Project.open(next(filter(os.path.isdir, (path, *path.parents))), self._context)
            return None if self.own and project.git_dir == self.own.git_dir else project
        return None

    def _search(self, name: str) -> Project | None:
        """Return the one known repository that lists the item, or else has it in the trash."""
        found = RepositorySearch.run(SearchScope(), Control())
        roots = (r for r in found.roots if r != strays.root() or isinstance(self._request, _ForStraysToo))

        def look_in(root: Path) -> tuple[Project, bool, bool]:
            project = open_project(root, self._context, found.stray_folders, lock_timeout=None)
            return project, self._lists(project, name), self._has_trashed(project, name)

        answers = [answer for _, answer in in_each(roots, look_in, Control()) if isinstance(answer, tuple)]
        holders = [project for project, is_listed, _ in answers if is_listed]
        holders = holders or [project for project, _, is_trashed in answers if is_trashed]
        discovery.require_one_repository(name, [project.root for project in holders])
        return next(iter(holders), None)

    def _path(self, name: str) -> Path | None:
        is_text = name and "\0" not in name
        return fs.canonical(self._request.cwd / os.path.expanduser(name)) if is_text else None


def _in_one_repository(path: Path, cwd: Path) -> bool:
    """Tell the usual case from the folders alone, without running git."""
    there, here = (
        next(filter(None, map(search.checkout_at, (each, *each.parents))), None) for each in (path, cwd)
    )
    if not (there and here) or there.is_orphaned:
        return False
    return path_identity.is_same(there.git_dir, here.git_dir)
