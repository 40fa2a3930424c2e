"""Commands that reach past the workspace's repositories."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path

from worktidy.app import machine
from worktidy.app.across import Across
from worktidy.app.chosen import InEach
from worktidy.app.flow import Request
from worktidy.app.machine import Reach
from worktidy.app.named_strays import OnStrays, strays_meant
from worktidy.app.project import Project
from worktidy.core.errors import BadInput, BadRequest, NoRepository
from worktidy.core.model import Json
from worktidy.lsp import tickets
from worktidy.lsp.commands import Command, Places
from worktidy.lsp.workspace import Workspace


async def request_of(
    command: Command, values: Json, root: str | None, workspace: Workspace
) -> Across | OnStrays | InEach | None:
    """None if the command is for one repository of the workspace."""
    await workspace.ready.wait()
    if "rows" in values:
        return await _of_rows(command, values, root, workspace)
    everywhere, under = values.get("everywhere", False), values.get("under")
    if not (everywhere or under or values.keys() & {"ids", "only", "item"}):
        return None
    # With no one repository to count from, only an absolute path is a path.
    request = command.make(Places(Path(Path.home().anchor), Path(Path.home().anchor)), **values)
    assert isinstance(request, Request)
    if under and not Path(under).is_absolute():
        raise BadRequest(f"under must be an absolute path or a file: URI, not {under}")
    if everywhere or under:
        return Across(request, Reach.of(everywhere, under and Path(under)), _opener(workspace))
    try:
        own = (await workspace.find(root)).project.root
    except BadInput:
        own = None

    def current() -> Project:
        if own is None:
            raise NoRepository("no repository is meant")
        return Project.open(own)

    strays = await asyncio.to_thread(strays_meant, request, current, _opener(workspace))
    return OnStrays(request, strays) if strays else None


async def _of_rows(command: Command, values: Json, root: str | None, workspace: Workspace) -> InEach | None:
    requests = {}
    for place, rows in tickets.by_root(values["rows"]).items():
        home = (await workspace.find(place)).project.root
        request = command.make(Places(home, home), **values | {"rows": rows})
        assert request
        requests[home] = request
    with contextlib.suppress(BadInput):
        if list(requests) == [(await workspace.find(root)).project.root]:
            return None
    return InEach(requests, _opener(workspace))


def _opener(workspace: Workspace) -> Callable[[Path], Project]:
    """Unsaved files count everywhere, and so does what the editor protects."""
    settings = {live.project.git_dir: live.project.editor_settings for live in workspace.lives}
    patterns = [each.get("protect") or () for each in (workspace.initial_settings, *settings.values())]
    lists = [[each] if isinstance(each, str) else each for each in patterns]
    protect = [pattern for each in lists if isinstance(each, list | tuple) for pattern in each]

    answers = {live.project.git_dir: live.project.pull_requests for live in workspace.lives}

    def open_at(root: Path) -> Project:
        project = machine.project_at(root, workspace.busy)
        project.editor_settings = settings.get(project.git_dir, {"protect": protect})
        project.pull_requests = answers.get(project.git_dir, {})
        return project

    return open_at
