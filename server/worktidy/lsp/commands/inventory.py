"""The commands that only look."""

from worktidy.lsp import progress
from worktidy.lsp.commands.call import Call, Result
from worktidy.service import report


async def status(call: Call) -> Result:
    return Result(report.status(await call.look(call.project.status, sizes=call.flag("sizes"))))


async def refresh(call: Call) -> Result:
    call.live.sizes.forget()
    async with progress.shown(call.editor, f"Checking {call.project.root.name}", None, call.token):
        await call.live.scan(everything=True)
    return Result(None)
