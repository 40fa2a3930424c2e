"""Begins a request that names items. They may lie in any repository, or in the trash."""

from worktidy.app import named_items
from worktidy.app.commands.browse_trash import is_restorable
from worktidy.app.flow import Batch, BatchState, Request
from worktidy.cli import running, terminal
from worktidy.cli.options import Invocation
from worktidy.core.errors import BadInput, UnknownName
from worktidy.core.hints import CommandHint


def begin(call: Invocation, request: Request) -> BatchState:
    if call.scope:
        return running.begin(call, request)
    with terminal.Spinner("Scanning"):
        elsewhere = named_items.batch_for(request, call.project, call.context)
    if elsewhere:
        call.has_shared_undo = elsewhere.shared_undo
        call.hint_folder = elsewhere.project.root if elsewhere.project else None
    batch = elsewhere or Batch.of_one(call.project(), request)
    try:
        return running.begin_batch(call, batch)
    except UnknownName as error:
        if not (batch.project and is_restorable(batch.project, error.name, call.cwd)):
            raise
        look = CommandHint(("trash", "show", error.name), effect="looks inside")
        undo = CommandHint(("undo", "--only", error.name), effect="restores it")
        raise BadInput(f"{error.name} is in the trash", look, undo) from None
