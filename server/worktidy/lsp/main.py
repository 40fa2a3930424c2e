"""Runs the language server on stdio."""

import gc
import os
import sys
from pathlib import Path

from worktidy.lsp import log
from worktidy.lsp.server import create_server


def serve() -> None:
    # The protocol gets private copies of both streams, so that no stray print and no child can reach them.
    sys.stdout.flush()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    # Editors start a server in the workspace, which may be a worktree that the user wants gone.
    os.chdir(Path(sys.executable).anchor or os.sep)
    log.start()
    server, session = create_server()
    gc.freeze()  # or each full collection would stall a request to walk the protocol's many types
    server.start_io(requests, replies)
    if not session.closing.is_set():
        sys.exit(1)  # as the protocol asks, where no `shutdown` came first
