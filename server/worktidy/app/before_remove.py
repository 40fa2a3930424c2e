"""What no undo reverses: stopping a worktree's leftover processes, and the user's `before_remove` command."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from worktidy.core.hints import Note
from worktidy.core.model import Control, Item, LeftoverProcess
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.git.runner import users_environment
from worktidy.system.processes import programs
from worktidy.trash.remove.apply import CANCELLED, Recheck

_DEFAULT_SECONDS = 120.0


def stop_leftovers(
    approved: Plan, current: Plan, control: Control
) -> tuple[Plan, tuple[LeftoverProcess, ...]]:
    """Stop the processes that both plans list. Return what may still go, and the processes that ended.

    `current` is the same plan, made just now. A worktree stays unless all of its processes end.
    """
    from worktidy.system.processes import orphans  # it imports psutil

    plan = approved.confirmed_by(current)
    by_folder: dict[Path, list[LeftoverProcess]] = defaultdict(list)
    for process in (each for each in plan.to_stop if each in approved.to_stop):
        by_folder[process.folder].append(process)
    signalled: list[LeftoverProcess] = []
    refusals: dict[Path, Reason] = {}
    for done, (folder, group) in enumerate(by_folder.items()):
        names = _labels(group)
        control.progress(f"Stopping {names}", done, len(by_folder))
        if control.cancelled():
            refusals[folder] = CANCELLED
        elif orphans.terminate(group):
            signalled += group
        else:
            said = f"{names} changed after the preview, and was not stopped"
            refusals[folder] = Reason(Why.LIVE_PROCESS, said)
    running = orphans.wait_for(signalled, control.cancelled)
    for folder in {process.folder for process in running}:
        names = _labels(process for process in running if process.folder == folder)
        refusals[folder] = Reason(Why.LIVE_PROCESS, f"{names} was asked to stop, and did not end")
    stopped = tuple(process for process in signalled if process not in running)

    kept = {s.id: s.stopped_by(refusals.pop(s.facts.path)) for s in plan.steps if s.facts.path in refusals}
    notes = [Note(reason.message).about(by_folder[folder][0].path) for folder, reason in refusals.items()]
    notes += [Note(f"stopped {_labels(stopped)}")] if stopped else []
    # From here on, any process keeps its worktree.
    rest = replace(plan, selection=replace(plan.selection, stop=False), other_leftovers=())
    return rest.without(kept).with_notes(*notes), stopped


def _labels(processes: Iterable[LeftoverProcess]) -> str:
    return ", ".join(process.label for process in processes)


def run_command(plan: Plan, control: Control, recheck: Recheck) -> Plan:
    """Run the user's command in each worktree, after one more check. Return the plan without the failures."""
    assert plan.before_remove
    command, steps = plan.before_remove, plan.before_remove_steps
    seconds = programs.seconds_set_by("WORKTIDY_HOOK_TIMEOUT", _DEFAULT_SECONDS)
    inherited = users_environment()
    stopped: dict[str, Item] = {}
    for done, step in enumerate(steps):
        if control.cancelled():
            stopped[step.id] = step.stopped_by(CANCELLED)
        elif step.needs.isdisjoint(stopped):
            control.progress(f"Running before_remove in {step.item.name}", done, len(steps))
            env = inherited | {"WORKTIDY_PATH": str(step.path), "WORKTIDY_BRANCH": step.item.branch or ""}
            if change := recheck([step.facts]).get(step.id):
                stopped[step.id] = step.stopped_by(change)
            elif why := programs.run_user_command(command, step.path, env, seconds, control.cancelled):
                failure = Reason(Why.FAILED, f"before_remove {why}")
                stopped[step.id] = step.stopped_by(CANCELLED if control.cancelled() else failure)
    return replace(plan, before_remove=None).without(stopped)
