"""The commands that move things to the trash."""

from dataclasses import replace
from functools import partial

from worktidy.core.model import Outcome, Owner, Selection, StateRole
from worktidy.core.plan import Plan
from worktidy.lsp import dialogs, phrases, uris
from worktidy.lsp.arguments import BadArgument
from worktidy.lsp.commands.call import Call, Result, declined
from worktidy.lsp.editor import Question
from worktidy.service import report


async def cleanup_phase(call: Call) -> Result:
    phase = call.values["phase"]
    return await remove_selection(call, Selection(phase=phase, force=call.flag("force")), f"phase {phase}")


async def cleanup(call: Call) -> Result:
    task, given = call.values.get("task"), call.values.get("owner")
    if task and given:
        raise BadArgument("worktidy.cleanup takes a task or an owner, not both")
    owner = Owner(given["harness"], given["unit"]) if given else None
    selection = Selection(
        task=task,
        owner=owner,
        failed=call.flag("failed"),
        unowned=call.flag("unowned"),
        force=call.flag("force"),
    )
    units = call.live.snapshot.inventory.units if call.live.snapshot else ()
    label = next((unit.label for unit in units if unit.owner == owner), owner.unit if owner else None)
    return await remove_selection(call, selection, f"task {task}" if task else label)


async def remove(call: Call) -> Result:
    if call.flag("evenIfInUse") and not call.flag("force"):
        raise BadArgument("worktidy.remove takes evenIfInUse only together with force")
    names = [uris.dereference(name) for name in call.values["ids"]]
    ids = await call.live.call(call.project.resolve, names, call.project.root)
    selection = Selection(ids=tuple(ids), force=call.flag("force"), even_if_in_use=call.flag("evenIfInUse"))
    return await remove_selection(call, selection, None)


async def remove_selection(
    call: Call, selection: Selection, subject: str | None, preface: str | None = None
) -> Result:
    plan = await _plan(call, selection)
    question = dialogs.removal(plan.preview, subject, preface)
    title = f"Clean up {subject}" if subject else f"Remove {phrases.these(plan.preview.removed)}"
    return await carry_out(call, plan, question, title, subject)


async def cleanup_state(call: Call, preface: str | None = None) -> Result:
    memory = call.flag("memory")
    # Memory is planned too, so that it can be offered; it goes only if the user picks it.
    plan = await _plan(
        call, Selection(state=True, memory=memory or not call.flag("dryRun"), force=call.flag("force"))
    )
    if not memory:
        plan = replace(plan, kept=tuple(item for item in plan.kept if item.role is not StateRole.MEMORY))
        if all(item.role is StateRole.MEMORY for item in plan.preview.removed):
            plan = plan.narrowed(())
    question = dialogs.state_files(plan.preview, memory, preface)
    return await carry_out(call, plan, question, "Clean up Ralph's state", "Ralph's state")


async def carry_out(call: Call, plan: Plan, question: Question, title: str, subject: str | None) -> Result:
    preview = plan.preview
    if call.flag("dryRun"):
        return Result(report.outcome(preview))
    unchanged = replace(preview, removed=(), dry_run=False)
    if not preview.removed:
        return result_of(unchanged, subject)
    answer = await call.ask(question, report.outcome(unchanged))
    if answer is None or (question.choices and not answer.choices):
        return declined(report.outcome(unchanged))
    if question.choices:
        plan = plan.narrowed(answer.choices)
    return result_of(await call.change(title, partial(call.project.apply, plan, title)), subject)


def result_of(outcome: Outcome, subject: str | None = None) -> Result:
    return Result(
        report.outcome(outcome),
        dialogs.outcome(outcome, subject),
        warning=bool(outcome.failed or (outcome.named_kept and not outcome.removed)),
        undoable=[outcome.operation] if outcome.operation and outcome.removed else [],
    )


async def _plan(call: Call, selection: Selection) -> Plan:
    return await call.look(call.project.plan, selection, recover=not call.flag("dryRun"))
