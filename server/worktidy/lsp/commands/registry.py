"""The commands that read and edit gsd-ralph's registry."""

from dataclasses import replace

from worktidy.lsp import dialogs, uris
from worktidy.lsp.commands import removal
from worktidy.lsp.commands.call import Call, Result
from worktidy.service import registry


async def listing(call: Call) -> Result:
    return Result(await call.live.call(registry.entries, call.project))


async def add(call: Call) -> Result:
    project, phase, item = call.project, call.values["phase"], uris.dereference(call.values["item"])
    added = await call.change(
        "Register", lambda _: registry.add(project, phase, item, project.root), cancellable=False
    )
    state = "is now" if added["added"] else "was already"
    return Result(added, f"{added['entry']['branch'] or item} {state} registered in phase {phase}.")


async def remove(call: Call) -> Result:
    project, phase = call.project, call.values["phase"]
    item = uris.dereference(call.values["item"]) if "item" in call.values else None
    outcome = await call.change(
        "Unregister", lambda _: registry.remove(project, phase, item, project.root), cancellable=False
    )
    return removal.result_of(outcome, f"phase {phase}")


async def repair(call: Call) -> Result:
    plan = await call.look(registry.plan_repair, call.project, not call.flag("dryRun"))
    lines = [*plan.preview.notes, "The damaged file goes to the trash, and Undo brings it back."]
    question = dialogs.question("Repair the registry?", {"repair": "Repair"}, [], lines)
    result = await removal.carry_out(call, plan, question, "Repair the registry", "the registry")
    if result.undoable:
        return replace(result, message=dialogs.told(["Repaired the registry."], plan.preview.notes))
    if result.message and not (plan.preview.removed or plan.preview.kept):
        return replace(result, message="The registry needs no repair.")
    return result
