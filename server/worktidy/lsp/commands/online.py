"""Brings the view up to date with the network: on request, and once when the settings turn that on."""

import asyncio
import contextlib
import threading

from lsprotocol import types

from worktidy.app.online import Online
from worktidy.core.errors import WorktidyError
from worktidy.lsp.client.editor import Editor, show_progress
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.present import phrases


async def update(editor: Editor, live: LiveRepository, online: Online) -> None:
    """Fetch and look up pull requests, in a thread of its own, so that no scan or command waits."""
    shown = live.project
    fetches, asks = await asyncio.to_thread(online.enabled_lookups, shown)
    if not asks:
        shown.forget_pull_requests()  # nothing would ever bring them up to date
    if not (fetches or asks):
        return
    async with show_progress(editor, f"Updating {shown.root.name}", threading.Event()) as online.control:
        try:
            await asyncio.to_thread(shown.update_in_background, online)
        finally:
            online.stop()


async def follow_settings(editor: Editor, live: LiveRepository) -> None:
    """Go online once whenever a scan finds that the network settings have changed."""
    last = (False, False)
    while await live.was_scanned.wait():
        live.was_scanned.clear()
        online = Online()
        if last != (last := await asyncio.to_thread(online.enabled_lookups, live.project)):
            with contextlib.suppress(WorktidyError, OSError):  # it was stopped, or the scan reports it
                await update(editor, live, online)
            for warning in online.warnings():
                editor.warn_once(phrases.note(warning))
            await live.catch_up()


def warn(editor: Editor, online: Online) -> None:
    for warning in online.warnings():
        editor.tell(phrases.note(warning), types.MessageType.Warning)
