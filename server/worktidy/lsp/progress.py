"""Reports long work to the client, and lets the user stop it between items."""

import asyncio
import contextlib
import threading
import time
import uuid
from collections.abc import AsyncIterator

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from worktidy.core.model import Control
from worktidy.lsp.client.editor import Editor
from worktidy.present import phrases

_SECONDS_BETWEEN_REPORTS = 0.1
_SECONDS_TO_CREATE = 10  # without its answer, the work has no Cancel


@contextlib.asynccontextmanager
async def show_progress(
    editor: Editor, title: str, stop: threading.Event | None, token: types.ProgressToken | None = None
) -> AsyncIterator[Control]:
    """Without `stop`, the work cannot be cancelled."""
    bars = editor.server.work_done_progress
    bar = token if token is not None else await _new_token(editor)
    if bar is None:
        yield Control(cancelled=stop.is_set) if stop else Control()
        return
    loop = asyncio.get_running_loop()
    next_report = 0.0

    def report(message: str, done: int, total: int) -> None:
        nonlocal next_report
        if time.monotonic() >= next_report:
            next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            percentage = min(100, 100 * done // max(total, 1))
            value = types.WorkDoneProgressReport(message=phrases.plain(message), percentage=percentage)
            with contextlib.suppress(RuntimeError):  # the loop has ended, and the work goes on to its end
                loop.call_soon_threadsafe(bars.report, bar, value)

    bars.begin(
        bar, types.WorkDoneProgressBegin(title=phrases.plain(title), cancellable=bool(stop), percentage=0)
    )
    if stop:
        bars.tokens[bar].add_done_callback(lambda _: stop.set())
    try:
        yield Control(report, stop.is_set) if stop else Control(report)
    finally:
        bars.end(bar, types.WorkDoneProgressEnd())


async def _new_token(editor: Editor) -> str | None:
    if not editor.supports("window.work_done_progress"):
        return None
    token = uuid.uuid4().hex
    try:
        await asyncio.wait_for(editor.server.work_done_progress.create_async(token), _SECONDS_TO_CREATE)
    except (JsonRpcException, TimeoutError):
        return None
    return token
