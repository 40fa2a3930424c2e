"""Notices changed files sooner or deeper than the poll does, through the client and the system."""

import asyncio
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lsprotocol import types

from worktidy.app.project import Project
from worktidy.core.model import Verdict
from worktidy.lsp.editor import Editor
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.system.files.tree_watcher import TreeWatcher

_TICK_SECONDS = 0.5
_SECONDS_BETWEEN_READINGS = 3.0  # of what the system does not report on
_READINGS_SHARE_OF_THE_TIME = 0.2
# Shares of the system's watches. Few views are visible at a time, but an editor without one always watches.
_SHARE_OF_A_VIEW = 1 / 4
_SHARE_WITHOUT_A_VIEW = 1 / 16

Trees = Mapping[Path, Collection[str]]

_METHOD = types.WORKSPACE_DID_CHANGE_WATCHED_FILES
_IN_GIT_DIR = "{HEAD,packed-refs,refs/**,reftable/*,worktrees,worktrees/*,worktrees/*/*}"


async def follow_deep_edits(live: LiveRepository) -> None:
    """Watch the finished checkouts at every depth, while the view is visible.

    In an editor without a view, the safe ones are always watched, and read only after a change.
    """
    has_view = live.editor.custom_messages
    # With a view, a checkout is read whenever its watch begins.
    read_since_ns = None if has_view else time.time_ns()
    verdicts = (Verdict.SAFE, Verdict.HAS_WORK) if has_view else (Verdict.SAFE,)
    watcher = TreeWatcher(_SHARE_OF_A_VIEW if has_view else _SHARE_WITHOUT_A_VIEW)
    loop, worker, stop = asyncio.get_running_loop(), ThreadPoolExecutor(1), threading.Event()

    def report_changes(trees: Trees) -> None:
        for tree in watcher.changed(trees, read_since_ns):
            if stop.is_set():
                return
            loop.call_soon_threadsafe(live.touch_watched, tree)

    seen, last_reading = None, 0.0
    finished: Trees = {}
    trees: Trees = {}
    try:
        while True:
            if live.snapshot is not seen:
                seen, outputs = live.snapshot, live.project.outputs
                paths = (i.path for i in (seen.inventory.items if seen else ()) if i.verdict in verdicts)
                finished = {path: outputs[path] for path in paths if path and path in outputs}
            before, trees = trees, finished if live.editor.is_view_visible or not has_view else {}
            live.watch_only(trees.keys())
            if trees or before:
                await loop.run_in_executor(worker, report_changes, trees)
            pause = max(_SECONDS_BETWEEN_READINGS, live.scan_cost / _READINGS_SHARE_OF_THE_TIME)
            if has_view and time.monotonic() - last_reading > pause and watcher.unwatched:
                last_reading = time.monotonic()
                live.touch(watcher.unwatched)
            await asyncio.sleep(_TICK_SECONDS)
    finally:
        stop.set()
        worker.submit(watcher.close)
        worker.shutdown(wait=False)


def register_watchers(editor: Editor, project: Project) -> None:
    """Ask the client to watch git's and the agents' records. An event only brings the next poll forward."""
    if not editor.capability("workspace.did_change_watched_files.dynamic_registration"):
        return
    root, git_dir = project.root, project.git_dir
    in_root = f"{{{','.join(dict.fromkeys(('.worktidy.toml', *project.watched_records)))}}}"
    patterns: Sequence[types.GlobPattern]
    if editor.capability("workspace.did_change_watched_files.relative_pattern_support"):
        # Only these fire outside the workspace, where a linked worktree's repository lies.
        patterns = [
            types.RelativePattern(base_uri=git_dir.as_uri(), pattern=_IN_GIT_DIR),
            types.RelativePattern(base_uri=root.as_uri(), pattern=in_root),
        ]
    else:
        patterns = [f"**/.git/{_IN_GIT_DIR}", f"**/{in_root}"]
    options = types.DidChangeWatchedFilesRegistrationOptions(list(map(types.FileSystemWatcher, patterns)))
    registration = types.Registration(git_dir.as_uri(), _METHOD, options)
    # Nothing waits for the answer: if the client refuses, the poll does it all.
    editor.server.client_register_capability(types.RegistrationParams([registration]))


def unregister_watchers(editor: Editor, git_dir: Path) -> None:
    if editor.capability("workspace.did_change_watched_files.dynamic_registration"):
        unregistration = types.Unregistration(git_dir.as_uri(), _METHOD)
        editor.server.client_unregister_capability(types.UnregistrationParams([unregistration]))
