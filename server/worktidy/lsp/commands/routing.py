"""Works out which repositories a command is for."""

import asyncio
import contextlib
from pathlib import Path

from worktidy.app.batch import named_strays
from worktidy.app.batch.discovery import SearchScope
from worktidy.app.batch.in_scope import InScope
from worktidy.app.batch.running import Batch
from worktidy.app.flow import Request
from worktidy.app.project import Project
from worktidy.core.errors import BadInput, BadRequest, NoRepository
from worktidy.core.model import Json
from worktidy.lsp.client.editor import Editor
from worktidy.lsp.commands import tickets
from worktidy.lsp.commands.call import Call
from worktidy.lsp.commands.definitions import Command, Places
from worktidy.lsp.workspace.folders import Workspace


async def call_for(command: Command, values: Json, workspace: Workspace, editor: Editor) -> Call:
    if batch := await _beyond_one_repository(command, values, workspace):
        return Call(editor, batch, workspace.context(), workspace.lives)
    live = await workspace.find(values.get("root"))
    root = live.project.root
    folder = workspace.folder_of(live, values.get("root")) or root
    return Call.in_repository(editor, live, command.make(Places(root, folder), **values))


async def _beyond_one_repository(
    command: Command, values: Json, workspace: Workspace
) -> Batch | InScope | None:
    """Return what to run, or None if the command is for just the workspace's repository at `root`."""
    await workspace.ready.wait()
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

    return await asyncio.to_thread(named_strays.batch_for, request, open_own, workspace.context())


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
