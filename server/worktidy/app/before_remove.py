"""What no undo reverses: stopping a worktree's leftover processes, and the user's `before_remove` command."""

import contextlib
import math
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from worktidy.core.errors import BadInput
from worktidy.core.hints import Note
from worktidy.core.model import Control, Item, LeftoverProcess
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.git.runner import INHERITED
from worktidy.system.processes import programs
from worktidy.trash.remove.apply import Recheck

_DEFAULT_SECONDS = 120.0
_CANCELLED = Reason(Why.CANCELLED, "the cleanup was stopped before its turn")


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
            refusals[folder] = _CANCELLED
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
    command, steps, seconds = plan.before_remove, plan.before_remove_steps, _timeout()
    inherited = {name: value for name, value in os.environ.items() if not INHERITED.fullmatch(name)}
    stopped: dict[str, Item] = {}
    for done, step in enumerate(steps):
        if control.cancelled():
            stopped[step.id] = step.stopped_by(_CANCELLED)
        elif step.needs.isdisjoint(stopped):
            control.progress(f"Running before_remove in {step.item.name}", done, len(steps))
            env = inherited | {"WORKTIDY_PATH": str(step.path), "WORKTIDY_BRANCH": step.item.branch or ""}
            if change := recheck([step.facts]).get(step.id):
                stopped[step.id] = step.stopped_by(change)
            elif why := programs.run_user_command(command, step.path, env, seconds, control.cancelled):
                failure = Reason(Why.FAILED, f"before_remove {why}")
                stopped[step.id] = step.stopped_by(_CANCELLED if control.cancelled() else failure)
    return replace(plan, before_remove=None).without(stopped)


def _timeout() -> float:
    text = os.environ.get("WORKTIDY_HOOK_TIMEOUT")
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(text or _DEFAULT_SECONDS)) < math.inf:
            return seconds
    raise BadInput(f"WORKTIDY_HOOK_TIMEOUT must be a positive number of seconds, not {text!r}")
