"""Guards the window that gives a command: its unsaved registry, and the removal of its own folder."""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.app import editor_windows
from worktidy.app.batch.running import BatchProposal
from worktidy.app.commands import registry
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Item, Kind
from worktidy.core.reasons import Why
from worktidy.core.results import BatchResult, Closed, Outcome
from worktidy.lsp.client import uris
from worktidy.lsp.client.editor import Question
from worktidy.lsp.commands import messages
from worktidy.lsp.protocol import Method
from worktidy.lsp.workspace.folders import Workspace
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.present import phrases
from worktidy.system.files import folder_users, path_identity

_EDITS_OF_THE_REGISTRY = (registry.Register, registry.Unregister, registry.RepairRegistry)
_SECONDS_FOR_A_SAVE = 5


class SaveFirst(WorktidyError):
    def __init__(self, clause: str, uri: str | None) -> None:
        super().__init__(f"nothing was changed, since {clause}. Save it first, and try again")
        self.uri = uri  # None if another window has the changes


def needs_consent(workspace: Workspace, root: Path, checkout: Path) -> bool:
    """Return whether this window keeps a checkout from an automatic cleanup, though not from its user."""
    return bool(
        _folders_in(workspace, [checkout])
        or editor_windows.registry_file(root) in workspace.busy() | _unsaved_elsewhere()
        or _has_only_helpers(checkout)
    )


def require_saved_registry(workspace: Workspace, request: object, live: LiveRepository | None) -> None:
    """Raise SaveFirst if the request edits a registry that has unsaved changes."""
    if live and isinstance(request, _EDITS_OF_THE_REGISTRY):
        _require_saved(workspace, {editor_windows.registry_file(live.project.root)})


async def wait_for_save(workspace: Workspace, uri: str) -> None:
    """Wait until the client reports the file as saved, which it may do after its answer."""
    deadline = time.monotonic() + _SECONDS_FOR_A_SAVE
    while uris.to_file(uri) in workspace.busy() and time.monotonic() < deadline:
        await asyncio.sleep(0.05)


def leave_if_removed(workspace: Workspace, result: BatchResult) -> None:
    """Tell the window where to go if its folder was removed. Call this before the next scan."""
    for outcome in _outcomes(result):
        gone = _folders_in(workspace, _checkouts(outcome.removed))
        if outcome.dry_run or not gone or not (live := _live_of(workspace, gone)):
            continue
        home = _home(live)
        if workspace.editor.custom_messages:
            params = {
                "folders": gone,
                "to": home and home.as_uri(),
                "root": uris.reference(live.project.root),
                "operation": outcome.operation,
                "message": phrases.plain(messages.of(result) or ""),
            }
            workspace.editor.server.protocol.notify(Method.LEAVE.value, params)
        else:
            workspace.editor.tell("This window's folder is gone." + (f" Go on in {home}." if home else ""))


async def show_conflict(workspace: Workspace, result: BatchResult) -> None:
    """Open the first conflict that a close has left to resolve, unless a button offers another window."""
    closed = result.unwrapped
    if not (isinstance(closed, Closed) and closed.is_resolving and closed.worktree):
        return
    if _folders_in(workspace, [closed.worktree]) or not workspace.editor.custom_messages:
        files = (closed.worktree / name for name in closed.conflicts)
        if file := next(filter(os.path.isfile, files), None):
            row = await asyncio.to_thread(_first_conflict_in, file)
            await workspace.editor.show_document(workspace.uri_of(file), row)


def with_warning(workspace: Workspace, question: Question, proposal: BatchProposal) -> Question:
    """Return the question with a warning, if this window's own folder would go. It may raise SaveFirst."""
    items = [item for outcome in _outcomes(proposal.preview) for item in outcome.removed]
    registries = {editor_windows.registry_file(live.project.root) for live in workspace.lives}
    _require_saved(workspace, registries & {item.anchor.path for item in items if item.anchor})
    own = [item for item in items if _folders_in(workspace, _checkouts([item]))]
    if not own:
        return question
    gone = _folders_in(workspace, _checkouts(own))
    home = (live := _live_of(workspace, gone)) and _home(live)
    names = wording.short_list(list(dict.fromkeys(item.name for item in own)))
    said = f"This window's folder, {names}, will go."
    if home and workspace.editor.custom_messages:
        said += f" The window then moves to the main checkout, {home.name}."
    elif home:
        said += f" The main checkout is {home}."
    details = question.details and [said, "", *question.details]
    return replace(question, summary=[said, "", *question.summary], details=details)


def _require_saved(workspace: Workspace, files: set[Path]) -> None:
    # worktidy would edit the old text, and the user's save would then conflict with that.
    own, elsewhere = workspace.busy(), _unsaved_elsewhere()
    for file, clause in (own | elsewhere).items():
        if file in files:
            raise SaveFirst(clause, None if file in elsewhere else workspace.uri_of(file))


def _unsaved_elsewhere() -> dict[Path, str]:
    return editor_windows.unsaved_in(editor_windows.other_windows())


def _folders_in(workspace: Workspace, checkouts: Sequence[Path]) -> list[str]:
    folders = workspace.folders.items()
    return [
        uri for uri, folder in folders if any(path_identity.is_within(folder, each) for each in checkouts)
    ]


def _live_of(workspace: Workspace, folders: Sequence[str]) -> LiveRepository | None:
    return next((x for x in workspace.lives if x.holds(workspace.folders[folders[0]])), None)


def _has_only_helpers(checkout: Path) -> bool:
    """Return whether processes stand in the checkout, and all of them are this editor's own."""
    pids = folder_users.processes_in([checkout]).get(checkout, [])
    return bool(pids) and not editor_windows.own_window.without_helpers(pids, checkout)


def _first_conflict_in(file: Path) -> int | None:
    with contextlib.suppress(OSError), file.open("rb") as lines:
        return next((row for row, line in enumerate(lines) if line.startswith(b"<<<<<<<")), None)
    return None


def _outcomes(result: BatchResult) -> list[Outcome]:
    return [each for each in result.by_repository.values() if isinstance(each, Outcome)]


def _checkouts(items: Iterable[Item]) -> list[Path]:
    return [item.path for item in items if item.path and item.kind in (Kind.WORKTREE, Kind.FOLDER)]


def _home(live: LiveRepository) -> Path | None:
    """Return the main checkout or, in a bare repository, that of the target branch."""
    if live.snapshot is None:
        return None
    inventory = live.snapshot.inventory
    checkouts = [item for item in inventory.items if item.kind is Kind.WORKTREE and not item.gone]
    homes = [item for item in checkouts if item.has(Why.MAIN_CHECKOUT, Why.HOME_CHECKOUT)]
    return next(
        (item.path for item in (*homes, *(i for i in checkouts if i.branch == inventory.target))), None
    )
