"""Guards the window that gives a command: its unsaved registry, and the removal of its own folder."""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from worktidy.app import editor_windows
from worktidy.app.commands.registry import Register, RepairRegistry, Unregister
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Item
from worktidy.core.results import BatchResult, Closed, Outcome, Result
from worktidy.lsp import uris
from worktidy.lsp.commands import messages
from worktidy.lsp.commands.dialogs import Question
from worktidy.lsp.protocol import Method
from worktidy.lsp.workspace.folders import Workspace
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.present import phrases
from worktidy.system.files import folder_users

_SECONDS_FOR_A_SAVE = 5


class SaveFirst(WorktidyError):
    def __init__(self, clause: str, uri: str | None) -> None:
        super().__init__(f"nothing was changed, since {clause}. Save it first, and try again")
        self.uri = uri  # None if another window has the changes


def needs_consent(workspace: Workspace, root: Path, checkout: Path) -> bool:
    """Return whether this window keeps a checkout from an automatic cleanup, though not from its user."""
    if workspace.folders_in(checkout) or _unsaved(workspace, editor_windows.registry_file(root)):
        return True
    pids = folder_users.processes_in([checkout]).get(checkout, [])
    return bool(pids) and not editor_windows.own_window.without_helpers(pids, checkout)


def require_saved_registry(workspace: Workspace, request: object, root: Path) -> None:
    """Raise SaveFirst if the request edits a registry that has unsaved changes."""
    is_an_edit = isinstance(request, Register | Unregister | RepairRegistry)
    if is_an_edit and (error := _unsaved(workspace, editor_windows.registry_file(root))):
        raise error


async def wait_for_save(workspace: Workspace, uri: str) -> None:
    """Wait until the client reports the file as saved, which it may do after its answer."""
    deadline = time.monotonic() + _SECONDS_FOR_A_SAVE
    while uris.to_file(uri) in workspace.busy() and time.monotonic() < deadline:
        await asyncio.sleep(0.05)


def with_warning(workspace: Workspace, question: Question, preview: BatchResult) -> Question:
    """Return the question with a warning, if this window's own folder would go. It may raise SaveFirst."""
    items = [item for outcome in preview.all_of(Outcome).values() for item in outcome.removed]
    records = {item.anchor.path for item in items if item.anchor}
    for registry in records & {editor_windows.registry_file(live.project.root) for live in workspace.lives}:
        if error := _unsaved(workspace, registry):
            raise error
    if not (own := _own_checkouts(workspace, items)):
        return question
    home = (live := _live_of(workspace, own)) and live.snapshot and live.snapshot.home
    names = wording.short_list(list(dict.fromkeys(item.name for item in own.values())))
    said = f"This window's folder, {names}, will go."
    if home and workspace.editor.custom_messages:
        said += f" The window then moves to the main checkout, {home.name}."
    elif home:
        said += f" The main checkout is {home}."
    details = question.details and [said, "", *question.details]
    return replace(question, summary=[said, "", *question.summary], details=details)


def leave_if_removed(workspace: Workspace, result: BatchResult) -> None:
    """Tell the window where to go if its folder was removed. Call this before the next scan."""
    for outcome in result.all_of(Outcome).values():
        gone = _own_checkouts(workspace, outcome.removed)
        if outcome.dry_run or not (live := _live_of(workspace, gone)):
            continue
        home = live.snapshot and live.snapshot.home
        if workspace.editor.custom_messages:
            params = {
                "folders": list(gone),
                "to": home and home.as_uri(),
                "root": uris.reference(live.project.root),
                "operation": outcome.operation,
                "message": phrases.plain(messages.of(result) or ""),
            }
            workspace.editor.server.protocol.notify(Method.LEAVE.value, params)
        else:
            workspace.editor.tell("This window's folder is gone." + (f" Go on in {home}." if home else ""))


async def show_conflict(workspace: Workspace, closed: Result) -> None:
    """Open the first conflict that a close has left to resolve, unless a button offers another window."""
    if not (isinstance(closed, Closed) and closed.is_resolving and closed.worktree):
        return
    if workspace.folders_in(closed.worktree) or not workspace.editor.custom_messages:
        files = (closed.worktree / name for name in closed.conflicts)
        if file := next(filter(os.path.isfile, files), None):
            row = await asyncio.to_thread(_first_conflict_in, file)
            await workspace.editor.show_document(workspace.uri_of(file), row)


def _first_conflict_in(file: Path) -> int | None:
    with contextlib.suppress(OSError), file.open("rb") as lines:
        return next((row for row, line in enumerate(lines) if line.startswith(b"<<<<<<<")), None)
    return None


def _unsaved(workspace: Workspace, file: Path) -> SaveFirst | None:
    """Return an error if a window has unsaved changes to the file. Their save would clash with our edit."""
    if clause := editor_windows.unsaved_in(editor_windows.other_windows()).get(file):
        return SaveFirst(clause, None)
    clause = workspace.busy().get(file)
    return SaveFirst(clause, workspace.uri_of(file)) if clause else None


def _own_checkouts(workspace: Workspace, items: Iterable[Item]) -> dict[str, Item]:
    """Map the URI of each workspace folder that lies in one of these checkouts to that checkout."""
    checkouts = (item for item in items if item.kind.is_checkout)
    return {uri: item for item in checkouts if item.path for uri in workspace.folders_in(item.path)}


def _live_of(workspace: Workspace, folders: Iterable[str]) -> LiveRepository | None:
    return next((x for uri in folders for x in workspace.lives if x.holds(workspace.folders[uri])), None)
