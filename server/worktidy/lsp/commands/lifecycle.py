"""The commands that start a worktree, and close it."""

from dataclasses import replace
from functools import partial

from worktidy.core.model import Outcome
from worktidy.lsp import dialogs, uris
from worktidy.lsp.arguments import BadArgument
from worktidy.lsp.commands import removal
from worktidy.lsp.commands.call import Call, Result, declined
from worktidy.service import lifecycle
from worktidy.service.lifecycle import Closed, Closing


async def start(call: Call) -> Result:
    values, project = call.values, call.project
    given = values.keys() & {"phase", "name", "file"}
    if call.flag("plan") and given <= {"file"}:
        work = partial(lifecycle.start_plan, project, uris.dereference(values["file"]) if given else None)
    elif not call.flag("plan") and given == {"phase", "name"}:
        work = partial(lifecycle.start, project, values["phase"], values["name"])
    else:
        raise BadArgument("worktidy.start takes phase and name, or plan: true with an optional file")
    started = await call.change("Start a worktree", lambda _: work(), cancellable=False)
    news = f"Started {started.branch} from {started.base} in {started.path}."
    return Result(lifecycle.to_json(started), dialogs.told([news], started.notes))


async def close(call: Call) -> Result:
    values = call.values
    merge, subject = values.get("merge", True), values.get("subject")
    if not merge and "message" in values:
        raise BadArgument("worktidy.close takes no message with merge: false")
    closing = await call.look(
        lifecycle.plan_close,
        call.project,
        subject and uris.dereference(subject),
        call.folder,
        message=values.get("message"),
        merge=merge,
        recover=not call.flag("dryRun"),
    )
    return (
        Result(lifecycle.to_json(closing.preview)) if call.flag("dryRun") else await _carry_out(call, closing)
    )


async def _carry_out(call: Call, closing: Closing) -> Result:
    preview = closing.preview
    closed = replace(preview, outcome=Outcome(kept=preview.outcome.kept), message=None)
    if not preview.conflicts and (closing.merge or preview.outcome.removed):
        question = dialogs.closing(
            closing.subject.name, preview.summary, preview.outcome, merges=bool(closing.merge)
        )
        if not await call.ask(question, lifecycle.to_json(closed)):
            return declined(lifecycle.to_json(closed))
        closed = await call.change(
            f"Close {closing.subject.name}", partial(lifecycle.close, call.project, closing)
        )
    if closed.conflicts:
        return await _after_conflict(call, closing, closed)
    result = removal.result_of(closed.outcome)
    message = f"{closed.summary.removesuffix('.')}. {result.message}"
    return replace(result, json=lifecycle.to_json(closed), message=message)


async def _after_conflict(call: Call, closing: Closing, closed: Closed) -> Result:
    json = lifecycle.to_json(closed)
    name = closed.branch or closing.subject.name
    answer = await call.ask(dialogs.conflict(name, closed.base or "", closed.conflicts), json)
    if answer is None:
        return declined(json)
    if answer.action == "keep":
        unmerged = await call.look(lifecycle.plan_close, call.project, closing.subject.argument, merge=False)
        return await _carry_out(call, unmerged)
    resolve = partial(lifecycle.begin_resolving, call.project, closing)
    return Result(json, await call.change(f"Merge {closed.base}", lambda _: resolve(), cancellable=False))
