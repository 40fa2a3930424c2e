"""Works out which repositories a command is for."""

import asyncio
import contextlib
from pathlib import Path

from worktidy.app.batch import named_items, undo
from worktidy.app.batch.discovery import SearchScope
from worktidy.app.batch.in_scope import InScope
from worktidy.app.batch.running import Batch
from worktidy.app.commands.undo import Undo
from worktidy.app.flow import Request
from worktidy.app.project import Project
from worktidy.core.errors import BadInput, BadRequest, NoRepository
from worktidy.core.model import Json
from worktidy.lsp.client.editor import Editor
from worktidy.lsp.commands import definitions, tickets
from worktidy.lsp.commands.call import Call
from worktidy.lsp.commands.definitions import Command, Places
from worktidy.lsp.workspace.folders import Workspace


async def call_for(command: Command, values: Json, workspace: Workspace, editor: Editor) -> Call:
    await workspace.ready.wait()
    root_key = values.get("root")
    batch = await _for_the_window(command, values, workspace) or await _beyond_one_repository(
        command, values, workspace
    )
    if isinstance(batch, Batch) and (lives := [x for x in workspace.lives if x.project is batch.project]):
        return Call.in_repository(editor, lives[0], *batch.requests.values())
    if batch:
        return Call(editor, batch, workspace.context(), workspace.lives)
    live = await workspace.find(root_key)
    root = live.project.root
    folder = workspace.folder_of(live, root_key) or root
    return Call.in_repository(editor, live, command.make(Places(root, folder), **values))


async def _for_the_window(command: Command, values: Json, workspace: Workspace) -> Batch | None:
    """Return what to run for a plain undo or a deep clean, which cover every repository that is shown."""
    projects = [live.project for live in workspace.lives]
    if not projects or any(values.get(key) for key in ("root", "everywhere", "under", "operation", "only")):
        return None
    if command is definitions.undo:
        request = _request(command, values, projects[0].root)
        assert isinstance(request, Undo)
        last = await asyncio.to_thread(undo.of_last_cleanup, request, projects, workspace.context())
        return last or Batch.of_one(projects[0], request)
    if values.get("deep") and len(projects) > 1:
        requests = {project.root: _request(command, values, project.root) for project in projects}
        stray_folders = [
            folder for project in projects if project.strays for folder in project.strays.folders
        ]
        return Batch(requests, shared_undo=True, stray_folders=stray_folders)
    return None


async def _beyond_one_repository(
    command: Command, values: Json, workspace: Workspace
) -> Batch | InScope | None:
    """Return what to run, or None if the command is for just the workspace's repository at `root`."""
    own = None
    with contextlib.suppress(BadInput):
        own = (await workspace.find(values.get("root"))).project.root
    if "rows" in values:
        batch = await _of_rows(command, values, workspace)
        return None if list(batch.requests) == [own] else batch
    everywhere, under = values.get("everywhere", False), values.get("under")
    if not (everywhere or under or values.keys() & {"ids", "only", "item"}):
        return None
    # With no one repository to count from, only an absolute path is a path.
    request = _request(command, values, Path(Path.home().anchor))
    if under and not Path(under).is_absolute():
        raise BadRequest(f"under must be an absolute path or a file: URI, not {under}")
    if scope := SearchScope.from_options(everywhere=everywhere, under=under and Path(under)):
        return InScope(request, scope)

    def open_own() -> Project:
        if own is None:  # after a wrong `root`, no other repository is searched for a name
            raise (BadInput if values.get("root") else NoRepository)("no repository is meant")
        return Project.open(own)

    return await asyncio.to_thread(named_items.batch_for, request, open_own, workspace.context())


async def _of_rows(command: Command, values: Json, workspace: Workspace) -> Batch:
    requests = {}
    stray_folders: list[Path] = []
    for root, rows in tickets.by_root(values["rows"]).items():
        project = (await workspace.find(str(root))).project
        requests[project.root] = _request(command, values | {"rows": rows}, project.root)
        stray_folders += project.strays.folders if project.strays else ()
    return Batch(requests, shared_undo=True, stray_folders=stray_folders)


def _request(command: Command, values: Json, folder: Path) -> Request:
    return command.make(Places(folder, folder), **values)
