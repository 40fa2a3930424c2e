"""Asks the client to watch the records. An event only brings the next poll forward."""

import logging
from collections.abc import Sequence
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from worktidy.app.project import Project
from worktidy.lsp.client.editor import Editor

log = logging.getLogger(__name__)

_METHOD = types.WORKSPACE_DID_CHANGE_WATCHED_FILES
_IN_GIT_DIR = "{HEAD,packed-refs,refs/**,reftable/*,worktrees,worktrees/*,worktrees/*/*}"


async def register_watchers(editor: Editor, project: Project) -> None:
    if not editor.supports("workspace.did_change_watched_files.dynamic_registration"):
        return
    root, git_dir = project.root, project.git_dir
    in_root = f"{{{','.join(dict.fromkeys(('.worktidy.toml', *project.watched_records)))}}}"
    patterns: Sequence[types.GlobPattern]
    if editor.supports("workspace.did_change_watched_files.relative_pattern_support"):
        # Only these fire outside the workspace, where a linked worktree's repository lies.
        patterns = [
            types.RelativePattern(base_uri=git_dir.as_uri(), pattern=_IN_GIT_DIR),
            types.RelativePattern(base_uri=root.as_uri(), pattern=in_root),
        ]
    else:
        patterns = [f"**/.git/{_IN_GIT_DIR}", f"**/{in_root}"]
    options = types.DidChangeWatchedFilesRegistrationOptions(
        watchers=[types.FileSystemWatcher(glob_pattern=pattern) for pattern in patterns]
    )
    registration = types.Registration(id=git_dir.as_uri(), method=_METHOD, register_options=options)
    try:
        await editor.server.client_register_capability_async(types.RegistrationParams([registration]))
    except JsonRpcException as error:
        log.info("The client watches no files, so the poll does it all: %s", error)


async def unregister_watchers(editor: Editor, git_dir: Path) -> None:
    if editor.supports("workspace.did_change_watched_files.dynamic_registration"):
        params = types.UnregistrationParams([types.Unregistration(id=git_dir.as_uri(), method=_METHOD)])
        try:
            await editor.server.client_unregister_capability_async(params)
        except JsonRpcException as error:
            log.info("The client goes on watching %s: %s", git_dir, error)
