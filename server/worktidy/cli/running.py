"""Takes a request through its flow, asking at the terminal."""

import os

from worktidy.app.batch import named_strays
from worktidy.app.batch.in_scope import InScope
from worktidy.app.batch.running import Batch, BatchJob, BatchProposal, BatchState
from worktidy.app.commands.browse_trash import is_restorable
from worktidy.app.commands.cleanup import CleanUp
from worktidy.app.flow import Answer, AnswerOption, Request
from worktidy.app.project import Project
from worktidy.cli.options import Invocation
from worktidy.cli.output import batch_output, quiet_output, result_output, terminal
from worktidy.core.errors import BadInput, NoRepository, UnknownName
from worktidy.core.results import BatchResult, Closed, FileContent, Outcome, Report, Result, Started
from worktidy.present import json_output
from worktidy.system import shell

FAILED = 1
NAMED_ITEM_KEPT = 3
_INTO_THE_TRASH = (("trash", "show"), ("undo", "--only"))
_NO_TERMINAL = "nothing was changed, since there is no terminal to ask in; pass --yes to go ahead"


def carry_out(call: Invocation, request: Request) -> int:
    """Begin the request, ask its questions, run its jobs and print its result. Return the exit code."""
    shown = None
    terminal.shows_progress = not call.quiet
    state, project = _begin(call, request)
    for warning in call.online.warnings():
        terminal.warn(warning)
    while not isinstance(state, BatchResult):
        if isinstance(state, BatchJob):
            if project and not project.strays:
                os.chdir(project.root)  # Windows cannot move a folder that a process stands in
            with terminal.working(state.title, stoppable=state.stoppable) as control:
                state = state.run(control)
        elif AnswerOption.GO_AHEAD not in state.ways:
            answer = _choose_a_way(call, state)
            state = state.accept(answer) if answer else state.unchanged
        elif call.is_approved:
            state = state.accept(Answer())
        elif answer := _confirm(call, state):
            shown, state = state.preview.unwrapped, state.accept(answer)
        else:
            return _declined(call, state)
    _print(call, state.unwrapped, shown)
    return _exit_code(state, request)


def _begin(call: Invocation, request: Request) -> tuple[BatchState, Project | None]:
    """Return the request's first state, and its repository if it is for just one."""
    if call.scope:
        return batch_output.begin(call, InScope(request, call.scope)), None
    with terminal.working("Scanning", stoppable=False) as call.online.control:
        strays = named_strays.batch_for(request, call.project, call.context)
        call.is_on_strays = strays is not None
        try:
            batch = strays or Batch.of_one(call.project(), request)
        except NoRepository:
            if call.quiet and isinstance(request, CleanUp):  # a hook runs in any folder
                return BatchResult.of_one(call.cwd, Outcome(dry_run=call.dry_run)), None
            raise
        try:
            return batch.begin(call.context, call.online.control), batch.project
        except UnknownName as error:
            if not (batch.project and is_restorable(batch.project, error.name, call.cwd)):
                raise
            look, back = (shell.command("worktidy", *words, error.name) for words in _INTO_THE_TRASH)
            raise BadInput(
                f"{error.name} is in the trash: `{look}` looks inside, and `{back}` restores it"
            ) from None


def _print(call: Invocation, result: Result, shown: Result | None) -> None:
    if call.json:
        terminal.print_json(json_output.result_to_json(result))
    if call.quiet and not isinstance(result, Started | FileContent):  # which scripts read
        quiet_output.tell(result)
    elif isinstance(result, BatchResult):
        batch_output.tell(result, call, shown)
    elif not call.json or isinstance(result, Report):
        result_output.tell(result, call, shown)


def _confirm(call: Invocation, proposal: BatchProposal) -> Answer | None:
    if call.quiet and not terminal.can_ask():
        raise BadInput(_NO_TERMINAL)
    preview = proposal.preview.unwrapped
    if isinstance(preview, BatchResult):
        question = batch_output.preview(preview, call)
    else:
        question = result_output.preview(preview, call)
    if not terminal.can_ask():
        raise BadInput(_NO_TERMINAL)
    said = terminal.ask(f"{question} [y/N{', or c to choose' if proposal.choices else ''}]")
    if not (proposal.choices and said in ("c", "choose")):
        return Answer() if terminal.is_yes(said) else None
    listed = (item for item in proposal.choices if item in getattr(preview, "removed", ()))
    picked = frozenset(
        item.id for item in listed if terminal.is_yes(terminal.ask(f"Remove {item.name}? [y/N]"))
    )
    return Answer(picked=picked) if picked else None


def _choose_a_way(call: Invocation, proposal: BatchProposal) -> Answer | None:
    if call.yes or call.force or not terminal.can_ask():
        return None
    said = terminal.ask(result_output.preview(proposal.preview.unwrapped, call))
    way = {
        "r": AnswerOption.RESOLVE,
        "resolve": AnswerOption.RESOLVE,
        "k": AnswerOption.KEEP_BRANCH,
        "keep": AnswerOption.KEEP_BRANCH,
    }.get(said)
    return way and Answer(way)


def _declined(call: Invocation, proposal: BatchProposal) -> int:
    if call.json:
        terminal.print_json(json_output.result_to_json(proposal.unchanged, declined=True))
    else:
        terminal.say("Nothing was changed.")
    return 0


def _exit_code(result: BatchResult, request: Request) -> int:
    reports = [each for each in result.by_repository.values() if isinstance(each, Report)]
    if result.cancelled or any(report.cancelled for report in reports):
        terminal.hint("Stopped early, as you asked.")
        return terminal.INTERRUPTED
    was_to_change = not getattr(request, "dry_run", True)  # what only looks has no dry run
    if result.problems and was_to_change:
        return FAILED
    if any(report.failed or (isinstance(report, Closed) and report.conflicts) for report in reports):
        return FAILED
    return NAMED_ITEM_KEPT if any(report.named_kept for report in reports) else 0
