"""Keeps the verdicts of finished worktrees true, when files change deeper than the poll looks."""

import asyncio
import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from worktidy.core.model import Verdict
from worktidy.lsp.live import Live
from worktidy.system.trees import TreeWatcher

_TICK_SECONDS = 0.5
# Of the system's watches. A view is visible in few windows at a time; an editor without one always watches.
_SHARE_OF_A_VIEW = 1 / 4
_SHARE_WITHOUT_A_VIEW = 1 / 16


async def follow(live: Live, is_visible: Callable[[], bool] | None) -> None:
    """Without a view, only what costs nothing while all is quiet: the system's reports about what is safe."""
    verdicts = (Verdict.SAFE, Verdict.HAS_WORK) if is_visible else (Verdict.SAFE,)
    watcher = TreeWatcher(
        _SHARE_OF_A_VIEW if is_visible else _SHARE_WITHOUT_A_VIEW, looks_again=is_visible is not None
    )
    loop, worker, stop = asyncio.get_running_loop(), ThreadPoolExecutor(1), threading.Event()

    def look(trees: Mapping[Path, Collection[str]], since_ns: int) -> None:
        for tree in watcher.changed(trees, since_ns):
            if stop.is_set():
                return
            loop.call_soon_threadsafe(live.touch, [tree])

    seen, finished = None, {}
    trees: Mapping[Path, Collection[str]] = {}
    try:
        while True:
            if live.snapshot is not seen:
                seen, outputs = live.snapshot, live.project.outputs
                items = seen.inventory.items if seen else ()
                finished = {
                    i.path: outputs[i.path] for i in items if i.path in outputs and i.verdict in verdicts
                }
            before, trees = trees, finished if is_visible is None or is_visible() else {}
            if trees or before:
                await loop.run_in_executor(worker, look, trees, live.read_since_ns)
            await asyncio.sleep(_TICK_SECONDS)
    finally:
        stop.set()
        worker.submit(watcher.close)
        worker.shutdown(wait=False)
