"""Works out which repositories a command is for."""

import asyncio
import contextlib
from pathlib import Path

from worktidy.app import named_items
from worktidy.app.commands import undo
from worktidy.app.commands.undo import Undo
from worktidy.app.discovery import SearchScope
from worktidy.app.flow import Batch, InScope
from worktidy.app.project import Project
from worktidy.core.errors import BadInput, NoRepository
from worktidy.core.model import Json
from worktidy.lsp.commands.definitions import CLOSE, Command
from worktidy.lsp.workspace.folders import Workspace


async def batch_for(command: Command, values: Json, workspace: Workspace) -> Batch | InScope:
    """Return what to run for a command with these checked arguments."""
    root, own, batch = values.get("root"), None, None
    with contextlib.suppress(BadInput):
        own = (await workspace.find(root)).project
    shown = [live.project for live in workspace.lives]
    # With no one repository to count from, only an absolute path is a path.
    request = command.make(Path(Path.home().anchor), values)

    def open_own() -> Project:
        if own is None:  # after a wrong `root`, no other repository is searched for a name
            raise (BadInput if root else NoRepository)("no repository is meant")
        return Project.open(own.root)

    everywhere = values.get("everywhere", False)
    if scope := SearchScope.from_options(everywhere=everywhere, under=values.get("under")):
        return InScope(request, scope)
    if values.keys() & {"ids", "only", "item"}:
        batch = await asyncio.to_thread(named_items.batch_for, request, open_own, workspace.context())
    elif "rows" in values:
        parts: dict[Project, Json] = {}
        for row in values["rows"]:
            project = (await workspace.find(row.root)).project
            parts.setdefault(project, values | {"rows": []})["rows"].append(row)
        batch = None if list(parts) == [own] else _with_one_undo(command, parts)
    # Without `root`, a plain undo and a deep clean cover every repository that is shown.
    elif isinstance(request, Undo) and shown and not (root or request.operation):
        batch = await asyncio.to_thread(undo.of_last_cleanup, request, shown)
    elif values.get("deep") and len(shown) > 1 and not root:
        batch = _with_one_undo(command, dict.fromkeys(shown, values))
    if batch:
        return batch
    own = own or (await workspace.find(root)).project  # this says why there is none
    # A close without a subject means the worktree that the user is in.
    folder = (root or workspace.only_folder_in(own)) if command is CLOSE else None
    return Batch.of_one(own, command.make(folder or own.root, values))


def _with_one_undo(command: Command, parts: dict[Project, Json]) -> Batch:
    """Return the batch that runs the command in each project, with that project's arguments."""
    requests = {project.root: command.make(project.root, values) for project, values in parts.items()}
    stray_folders = [folder for project in parts for folder in project.stray_folders]
    return Batch(requests, shared_undo=True, stray_folders=stray_folders)
