"""Works out which repositories a command is for."""

import asyncio
import contextlib
from pathlib import Path

from worktidy.app.batch import named_items, undo
from worktidy.app.batch.discovery import SearchScope
from worktidy.app.batch.in_scope import InScope
from worktidy.app.batch.running import Batch
from worktidy.app.commands.undo import Undo
from worktidy.app.project import Project
from worktidy.core.errors import BadInput, BadRequest, NoRepository
from worktidy.core.model import Json
from worktidy.lsp.commands import definitions, tickets
from worktidy.lsp.commands.call import Call
from worktidy.lsp.commands.definitions import Command
from worktidy.lsp.workspace.folders import Workspace


async def call_for(command: Command, values: Json, workspace: Workspace) -> Call:
    await workspace.ready.wait()
    for route in (_for_the_window, _beyond_one_repository):
        if batch := await route(command, values, workspace):
            project = batch.project if isinstance(batch, Batch) else None
            return Call(workspace, batch, next((x for x in workspace.lives if x.project is project), None))
    live = await workspace.find(values.get("root"))
    # A close without a subject means the worktree that the user is in.
    folder = workspace.folder_of(live, values.get("root")) if command is definitions.close else None
    request = command.make(folder or live.project.root, **values)
    return Call(workspace, Batch.of_one(live.project, request), live)


async def _for_the_window(command: Command, values: Json, workspace: Workspace) -> Batch | None:
    """Return what to run for a plain undo or a deep clean, which cover every repository that is shown."""
    projects = [live.project for live in workspace.lives]
    if not projects or any(values.get(key) for key in ("root", "everywhere", "under", "operation", "only")):
        return None
    if command is definitions.undo:
        request = command.make(projects[0].root, **values)
        assert isinstance(request, Undo)
        last = await asyncio.to_thread(undo.of_last_cleanup, request, projects, workspace.context())
        return last or Batch.of_one(projects[0], request)
    if values.get("deep") and len(projects) > 1:
        return _with_one_undo(command, [(project, values) for project in projects])
    return None


async def _beyond_one_repository(
    command: Command, values: Json, workspace: Workspace
) -> Batch | InScope | None:
    """Return what to run, or None if the command is for just the workspace's repository at `root`."""
    own = None
    with contextlib.suppress(BadInput):
        own = (await workspace.find(values.get("root"))).project.root
    if "rows" in values:
        parts = [
            ((await workspace.find(str(root))).project, values | {"rows": rows})
            for root, rows in tickets.by_root(values["rows"]).items()
        ]
        batch = _with_one_undo(command, parts)
        return None if list(batch.requests) == [own] else batch
    everywhere, under = values.get("everywhere", False), values.get("under")
    if not (everywhere or under or values.keys() & {"ids", "only", "item"}):
        return None
    # With no one repository to count from, only an absolute path is a path.
    request = command.make(Path(Path.home().anchor), **values)
    if under and not Path(under).is_absolute():
        raise BadRequest(f"under must be an absolute path or a file: URI, not {under}")
    if scope := SearchScope.from_options(everywhere=everywhere, under=under and Path(under)):
        return InScope(request, scope)

    def open_own() -> Project:
        if own is None:  # after a wrong `root`, no other repository is searched for a name
            raise (BadInput if values.get("root") else NoRepository)("no repository is meant")
        return Project.open(own)

    return await asyncio.to_thread(named_items.batch_for, request, open_own, workspace.context())


def _with_one_undo(command: Command, parts: list[tuple[Project, Json]]) -> Batch:
    """Return the batch that runs the command in each project, with that project's arguments."""
    requests = {project.root: command.make(project.root, **values) for project, values in parts}
    stray_folders = [folder for project, _ in parts for folder in project.stray_folders]
    return Batch(requests, shared_undo=True, stray_folders=stray_folders)
