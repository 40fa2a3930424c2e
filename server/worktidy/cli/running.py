"""Takes a request through its flow, asking at the terminal."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path

from worktidy.app.batch import named_items
from worktidy.app.batch.in_scope import InScope
from worktidy.app.batch.running import Batch, BatchJob, BatchProposal, BatchState
from worktidy.app.commands.browse_trash import is_restorable
from worktidy.app.commands.cleanup import CleanUp
from worktidy.app.commands.status import ShowStatus
from worktidy.app.flow import Answer, AnswerOption, Request
from worktidy.app.project import Project
from worktidy.cli.options import Invocation
from worktidy.cli.output import result_output, status_output, summary_output, terminal
from worktidy.core.errors import BadInput, NoRepository, UnknownName
from worktidy.core.hints import CommandHint, Note, ShellHint
from worktidy.core.model import Control, Kind
from worktidy.core.results import BatchResult, Closed, DiskOutcome, Inventory, Outcome, Report
from worktidy.present import hints, json_output, phrases
from worktidy.present.summary import Summary, summarize
from worktidy.system import processes
from worktidy.system.files import fs

FAILED = 1
NAMED_ITEM_KEPT = 3
_NO_TERMINAL = "nothing was changed, since there is no terminal to ask in; pass --yes to go ahead"
_WAYS_OUT_OF_A_CONFLICT = {"resolve": AnswerOption.RESOLVE, "keep": AnswerOption.KEEP_BRANCH}


def carry_out(call: Invocation, request: Request) -> int:
    """Begin the request, ask its questions, run its jobs and print its result. Return the exit code."""
    shown = None
    terminal.shows_progress = not call.quiet
    state, project = _begin(call, request)
    for warning in call.online.warnings():
        terminal.warn(warning)
    while not isinstance(state, BatchResult):
        if isinstance(state, BatchJob):
            if project and not project.of_strays:
                os.chdir(project.root)  # Windows cannot move a folder that a process stands in
            with terminal.working(state.title, stoppable=state.stoppable) as control:
                state = state.run(control)
        elif AnswerOption.GO_AHEAD not in state.ways:
            answer = _choose_a_way(call, state)
            state = state.accept(answer) if answer else state.unchanged
        elif call.is_approved:
            state = state.accept(Answer())
        else:
            shown = summarize(_located(state.preview, call), is_question=True, reach=call.reach)
            if not (answer := _confirm(call, state, shown)):
                return _declined(call, state)
            state = state.accept(answer)
    _print(call, state, shown)
    return _exit_code(state, request)


def _begin(call: Invocation, request: Request) -> tuple[BatchState, Project | None]:
    """Return the request's first state, and its repository if it is for just one."""
    if call.scope:
        call.hint_folder = None
        return _begin_in_scope(call, InScope(request, call.scope)), None
    with terminal.working("Scanning", stoppable=False) as call.online.control:
        elsewhere = named_items.batch_for(request, call.project, call.context)
        call.has_shared_undo = bool(elsewhere and elsewhere.shared_undo)
        try:
            batch = elsewhere or Batch.of_one(call.project(), request)
        except NoRepository:
            if call.quiet and isinstance(request, CleanUp):  # a hook runs in any folder
                return BatchResult.of_one(call.cwd, Outcome(dry_run=call.dry_run)), None
            raise
        if elsewhere:
            call.hint_folder = elsewhere.project.root if elsewhere.project else None
        try:
            return batch.begin(call.context, call.online.control), batch.project
        except UnknownName as error:
            if not (batch.project and is_restorable(batch.project, error.name, call.cwd)):
                raise
            raise BadInput(
                f"{error.name} is in the trash",
                CommandHint(("trash", "show", error.name), effect="looks inside"),
                CommandHint(("undo", "--only", error.name), effect="restores it"),
            ) from None


def _begin_in_scope(call: Invocation, request: InScope) -> BatchState:
    """Print each repository's status as it is read, unless they have to be sorted by size."""
    with contextlib.ExitStack() as bar:
        control = bar.enter_context(terminal.working("Looking for repositories", stoppable=False))

        def show(found: Inventory) -> None:
            nonlocal control
            is_streamed = request.request == ShowStatus() and not (call.json or call.quiet)
            if is_streamed and (lines := list(status_output.of_member(found, call))):
                bar.close()  # it would draw over them
                terminal.write(lines)
                control = bar.enter_context(terminal.working("Scanning", stoppable=False))

        try:
            return request.begin(call.context, Control(lambda *state: control.progress(*state)), show)
        except KeyboardInterrupt:
            bar.close()
            processes.exit_with_children(terminal.INTERRUPTED)  # a normal exit waits for the slowest scan
            raise


def _located(batch: BatchResult, call: Invocation) -> BatchResult:
    """Return the result with hints that work from where the user stands."""
    members = {root: hints.in_folder(each, call.hint_folder) for root, each in batch.by_repository.items()}
    return replace(batch, by_repository=members) if batch.is_single else batch


def _print(call: Invocation, batch: BatchResult, shown: Summary | None) -> None:
    root = _root_if_folder_is_gone(batch, call.cwd)
    call.hint_folder = root or call.hint_folder
    batch = _located(batch, call)
    if call.json:
        terminal.print_json(json_output.result_to_json(batch))
    result_output.print_result(batch, call, shown)
    if root and not (call.quiet or call.folder):
        leave = ShellHint(("cd", str(root)), effect="leaves it")
        summary_output.notes([Note("this folder is in the trash now", (leave,))], call)


def _root_if_folder_is_gone(batch: BatchResult, folder: Path) -> Path | None:
    for root, each in batch.by_repository.items():
        removed = each.removed if isinstance(each, Outcome) and not each.dry_run else ()
        if any(
            item.kind is Kind.WORKTREE and item.path and fs.is_inside(folder, item.path) for item in removed
        ):
            return root
    return None


def _confirm(call: Invocation, proposal: BatchProposal, summary: Summary) -> Answer | None:
    if terminal.can_ask() or not call.quiet:
        summary_output.preview(summary, call)
    if not terminal.can_ask():
        raise BadInput(_NO_TERMINAL)
    preview = next(iter(proposal.preview.by_repository.values()))
    if isinstance(preview, DiskOutcome) or getattr(preview, "freed", None) is not None:
        terminal.hint(phrases.consequence(preview))
    said = terminal.ask(f"{summary.question} [y/N{', or c to choose' if proposal.choices else ''}]")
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
    closed = proposal.preview.unwrapped
    assert isinstance(closed, Closed)
    summary_output.conflicts(closed, err=call.json or terminal.is_redirected())
    said = terminal.ask("[r]esolve in the worktree, close and [k]eep the branch unmerged, or [C]ancel?")
    return next(
        (Answer(way) for name, way in _WAYS_OUT_OF_A_CONFLICT.items() if said in (name, name[0])), None
    )


def _declined(call: Invocation, proposal: BatchProposal) -> int:
    if call.json:
        terminal.print_json(json_output.result_to_json(_located(proposal.unchanged, call), declined=True))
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
