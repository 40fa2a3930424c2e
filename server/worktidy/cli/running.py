"""Takes a request through its stages, asking at the terminal."""

import os
from pathlib import Path

from worktidy.app.flow import Answer, Job, Proposal, Request, Stage, Way
from worktidy.cli import terminal
from worktidy.cli.invocation import Invocation
from worktidy.core.errors import BadInput, NoRepository, UnknownName
from worktidy.core.results import Closed, FileContent, Outcome, Report, Result, Several, Started
from worktidy.system import shell

FAILED = 1
NAMED_ITEM_KEPT = 3
_INTO_THE_TRASH = (("trash", "show"), ("undo", "--only"))
_NO_TERMINAL = "nothing was changed, since there is no terminal to ask in; pass --yes to go ahead"


def carry_out(call: Invocation, request: Request) -> int:
    """Returns the exit code."""
    shown = None
    terminal.shows_progress = not call.quiet
    try:
        stage, root = _begin(call, request)
    except NoRepository:
        from worktidy.app.cleanup import CleanUp

        if not (call.quiet and isinstance(request, CleanUp)):
            raise
        stage, root = Outcome(dry_run=call.dry_run), None  # a hook runs in any folder
    for warning in call.online.warnings():
        terminal.warn(warning)
    while not isinstance(stage, Result):
        if isinstance(stage, Job):
            if root:
                os.chdir(root)  # Windows cannot move a folder that a process stands in
            with terminal.working(stage.title, stoppable=stage.stoppable) as control:
                stage = stage.run(control)
        elif Way.GO_AHEAD not in stage.ways:
            answer = _choose_a_way(call, stage)
            stage = stage.accept(answer) if answer else stage.unchanged
        elif call.is_approved:
            stage = stage.accept(Answer())
        elif answer := _confirm(call, stage):
            shown, stage = stage.preview, stage.accept(answer)
        else:
            return _declined(call, stage)
    if call.json:
        _print_json(stage)
    if call.quiet and not isinstance(stage, Started | FileContent):  # which scripts read
        from worktidy.cli import failures

        failures.tell(stage)
    elif isinstance(stage, Several):
        from worktidy.cli import machine

        machine.tell(stage, call, shown)
    elif not call.json or isinstance(stage, Report):
        from worktidy.cli import telling

        telling.tell(stage, call, shown)
    return _exit_code_of_all(stage, request) if isinstance(stage, Several) else _exit_code(stage)


def _begin(call: Invocation, request: Request) -> tuple[Stage, Path | None]:
    """With the repository's root, if there is one repository."""
    if call.reach:
        from worktidy.app.across import Across
        from worktidy.cli import machine

        return machine.begin(call, Across(request, call.reach, online=call.online)), None
    with terminal.working("Scanning", stoppable=False) as call.online.control:
        if request.may_name_strays:
            from worktidy.app.named_strays import strays_meant

            if strays := strays_meant(request, call.project):
                call.is_on_strays = True
                return request.begin(strays), None
        project = call.project()
        try:
            return request.begin(project), project.root
        except UnknownName as error:
            from worktidy.app.history import is_restorable

            if not is_restorable(project, error.name, call.cwd):
                raise
            look, back = (shell.command("worktidy", *words, error.name) for words in _INTO_THE_TRASH)
            raise BadInput(
                f"{error.name} is in the trash: `{look}` looks inside, and `{back}` restores it"
            ) from None


def _confirm(call: Invocation, proposal: Proposal) -> Answer | None:
    from worktidy.cli import telling

    if call.quiet and not terminal.can_ask():
        raise BadInput(_NO_TERMINAL)
    if isinstance(proposal.preview, Several):
        from worktidy.cli import machine

        question = machine.preview(proposal.preview, call)
    else:
        question = telling.preview(proposal.preview, call)
    if not terminal.can_ask():
        raise BadInput(_NO_TERMINAL)
    said = terminal.ask(f"{question} [y/N{', or c to choose' if proposal.choices else ''}]")
    if not (proposal.choices and said in ("c", "choose")):
        return Answer() if terminal.is_yes(said) else None
    listed = (item for item in proposal.choices if item in getattr(proposal.preview, "removed", ()))
    picked = frozenset(
        item.id for item in listed if terminal.is_yes(terminal.ask(f"Remove {item.name}? [y/N]"))
    )
    return Answer(picked=picked) if picked else None


def _choose_a_way(call: Invocation, proposal: Proposal) -> Answer | None:
    if call.yes or call.force or not terminal.can_ask():
        return None
    from worktidy.cli import telling

    said = terminal.ask(telling.preview(proposal.preview, call))
    way = {"r": Way.RESOLVE, "resolve": Way.RESOLVE, "k": Way.KEEP_BRANCH, "keep": Way.KEEP_BRANCH}.get(said)
    return way and Answer(way)


def _declined(call: Invocation, proposal: Proposal) -> int:
    if call.json:
        _print_json(proposal.unchanged, declined=True)
    else:
        terminal.say("Nothing was changed.")
    return 0


def _print_json(result: Result, *, declined: bool = False) -> None:
    from worktidy.present import json_output

    terminal.print_json(json_output.of(result, declined=declined))


def _exit_code(result: Result) -> int:
    if not isinstance(result, Report):
        return 0
    if result.cancelled:
        terminal.hint("Stopped early, as you asked.")
        return terminal.INTERRUPTED
    if result.failed or (isinstance(result, Closed) and result.conflicts):
        return FAILED
    return NAMED_ITEM_KEPT if result.named_kept else 0


def _exit_code_of_all(several: Several, request: Request) -> int:
    """A repository that was skipped is a failure of what was to change something."""
    if several.cancelled:
        return _exit_code(Report(cancelled=True))
    codes = {_exit_code(each) for each in several.by_repository.values()}
    was_to_change = not getattr(request, "dry_run", True)  # what only looks has no dry run
    return FAILED if FAILED in codes or (several.problems and was_to_change) else max(codes, default=0)
