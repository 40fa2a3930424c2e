"""The commands that list the trash, restore from it, and free its space."""

from dataclasses import replace
from functools import partial

from worktidy.core import wording
from worktidy.lsp import dialogs, phrases
from worktidy.lsp.commands.call import Call, Result, declined
from worktidy.service import disk, report


async def listing(call: Call) -> Result:
    return Result(report.trash(await call.live.call(call.project.operations, sizes=call.flag("sizes"))))


async def undo(call: Call) -> Result:
    done = await call.change("Undo", partial(call.project.undo, call.values.get("operation")))
    parts = dialogs.result("Restored", done.restored, done.kept, done.failed)
    message = dialogs.told([*["Cancelled."] * done.cancelled, *parts], done.notes) or "Nothing to undo."
    return Result(report.undo(done), message, warning=bool(done.kept or done.failed))


async def empty(call: Call) -> Result:
    plan = await call.look(disk.plan_empty, call.project, call.values.get("operation"), call.flag("force"))
    return await _free(call, plan, f"Delete {phrases.these(plan.preview.removed)} from the trash?")


async def slim(call: Call) -> Result:
    plan = await call.look(disk.plan_slim, call.project)
    return await _free(
        call, plan, f"Delete {wording.count(len(plan.preview.removed), 'rebuildable folder')}?"
    )


async def _free(call: Call, plan: disk.DiskPlan, title: str) -> Result:
    preview = plan.preview
    if call.flag("dryRun"):
        return Result(report.disk(preview))
    done = replace(preview, removed=(), freed=0, dry_run=False)
    if preview.removed:
        if not await call.ask(dialogs.deletion(preview.removed, preview.kept, title), report.disk(done)):
            return declined(report.disk(done))
        done = await call.change("Free space", partial(disk.free, call.project, plan))
        call.live.sizes.forget()
    freed = f"Freed {wording.size(done.freed)}." if done.removed else "Nothing was deleted."
    held = [f"{wording.size(done.held)} is held for undo."] if done.held else []
    parts = [
        *["Cancelled."] * done.cancelled,
        freed,
        *held,
        *dialogs.result("Deleted", (), done.kept, done.failed),
    ]
    return Result(report.disk(done), " ".join(parts), warning=bool(done.failed))
