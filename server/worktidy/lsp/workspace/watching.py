"""Keeps the verdicts of finished worktrees true, when files change deeper than the poll looks."""

import asyncio
import threading
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from worktidy.core.model import Verdict
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.system.files.tree_watcher import TreeWatcher

_TICK_SECONDS = 0.5
_SECONDS_BETWEEN_READINGS = 3.0  # of what the system does not report on
_READINGS_SHARE_OF_THE_TIME = 0.2
# Of the system's watches. A view is visible in few windows at a time; an editor without one always watches.
_SHARE_OF_A_VIEW = 1 / 4
_SHARE_WITHOUT_A_VIEW = 1 / 16

Trees = Mapping[Path, Collection[str]]


async def follow_deep_edits(live: LiveRepository, is_visible: Callable[[], bool] | None) -> None:
    """Without a view, only what is safe is watched, and git runs only after a change."""
    verdicts = (Verdict.SAFE, Verdict.HAS_WORK) if is_visible else (Verdict.SAFE,)
    watcher = TreeWatcher(_SHARE_OF_A_VIEW if is_visible else _SHARE_WITHOUT_A_VIEW)
    loop, worker, stop = asyncio.get_running_loop(), ThreadPoolExecutor(1), threading.Event()

    def look(trees: Trees) -> None:
        for tree in watcher.changed(trees, None if is_visible else live.read_since_ns):
            if stop.is_set():
                return
            loop.call_soon_threadsafe(live.watched, tree)

    seen, last_reading = None, 0.0
    finished: Trees = {}
    trees: Trees = {}
    try:
        while True:
            if live.snapshot is not seen:
                seen, outputs = live.snapshot, live.project.outputs
                paths = (i.path for i in (seen.inventory.items if seen else ()) if i.verdict in verdicts)
                finished = {path: outputs[path] for path in paths if path and path in outputs}
            before, trees = trees, finished if is_visible is None or is_visible() else {}
            live.watch_only(trees.keys())
            if trees or before:
                await loop.run_in_executor(worker, look, trees)
            pause = max(_SECONDS_BETWEEN_READINGS, live.scan_cost / _READINGS_SHARE_OF_THE_TIME)
            if is_visible and time.monotonic() - last_reading > pause and watcher.unwatched:
                last_reading = time.monotonic()
                live.touch(watcher.unwatched)
            await asyncio.sleep(_TICK_SECONDS)
    finally:
        stop.set()
        worker.submit(watcher.close)
        worker.shutdown(wait=False)
