"""Takes a request through its states. The agent's app has asked the user, so nothing is asked here."""

import asyncio
import itertools
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from worktidy.app.batch import known_repositories
from worktidy.app.commands import agent_cleanup
from worktidy.app.flow import Answer, Job, Request
from worktidy.app.project import Context as ProjectContext
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Control, Json
from worktidy.core.results import Report, Result
from worktidy.present import json_output

_SECONDS_BETWEEN_REPORTS = 0.5


async def carry_out(context: Context, path: str, request_in: Callable[[Path], Request]) -> Json:
    """The usual JSON of the result. A call that is cancelled stops between items."""
    if not path or "\0" in path:
        raise ToolError(f"path must be a folder in the repository, not {path!r}")
    client = context.session.client_params
    agent = wording.one_line(client and client.client_info.name) or "an agent"
    stop = threading.Event()
    try:
        return await asyncio.to_thread(
            _run, path, request_in, agent, Control(_progress(context), stop.is_set)
        )
    except (WorktidyError, OSError) as error:
        raise ToolError(wording.printable(wording.cause(error))) from None
    finally:
        stop.set()


def _run(path: str, request_in: Callable[[Path], Request], agent: str, control: Control) -> Json:
    folder = Path(os.path.abspath(os.path.expanduser(path)))
    online = agent_cleanup.network()
    online.control = control
    # It starts no expiry, which deletes for good.
    project = Project.open(folder, ProjectContext(online, agent=agent))
    state = request_in(folder).begin(project)
    while not isinstance(state, Result):
        state = state.run(control) if isinstance(state, Job) else state.accept(Answer())
    if isinstance(state, Report) and state.operation and not state.dry_run:
        known_repositories.remember(project.root)
    return {
        "repository": str(project.root),
        "warnings": online.warnings() or None,
        **json_output.result_to_json(state),
    }


def _progress(context: Context) -> Callable[[str, int, int], None]:
    """The protocol wants a number that only grows, and each part of a job counts from 0."""
    loop, numbers, last = asyncio.get_running_loop(), itertools.count(1), time.monotonic()

    def report(message: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_REPORTS and not loop.is_closed():
            last = time.monotonic()
            said = context.report_progress(next(numbers), message=wording.printable(message))
            asyncio.run_coroutine_threadsafe(said, loop)

    return report
