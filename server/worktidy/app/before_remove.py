"""Runs the user's `before_remove` command in each worktree that is about to go."""

import contextlib
import math
import os
from dataclasses import replace

from worktidy.core.errors import BadInput
from worktidy.core.model import Control, Item
from worktidy.core.plan import Plan, TrashWorktree
from worktidy.core.reasons import Reason, Why
from worktidy.git.runner import INHERITED
from worktidy.system.processes import programs
from worktidy.trash.remove.apply import Recheck

_DEFAULT_SECONDS = 120.0
_CANCELLED = Reason(Why.CANCELLED, "the cleanup was stopped before its turn")


def run(plan: Plan, control: Control, recheck: Recheck) -> Plan:
    """Return the plan without the worktrees in which the command failed.

    No undo reverses the command, so each worktree is checked again just before it runs there.
    """
    steps, seconds = plan.before_remove_steps, _timeout()
    stopped: dict[str, Item] = {}
    for done, step in enumerate(steps):
        if control.cancelled():
            stopped[step.id] = step.stopped_by(_CANCELLED)
        elif step.needs.isdisjoint(stopped):
            assert plan.before_remove
            control.progress(f"Running before_remove in {step.item.name}", done, len(steps))
            reason = recheck([step.facts]).get(step.id) or _run_in(step, plan.before_remove, seconds, control)
            stopped |= {step.id: step.stopped_by(reason)} if reason else {}
    return replace(plan, before_remove=None).without(stopped)


def _run_in(step: TrashWorktree, command: str, seconds: float, control: Control) -> Reason | None:
    env = {name: value for name, value in os.environ.items() if not INHERITED.fullmatch(name)}
    env |= {"WORKTIDY_PATH": str(step.path), "WORKTIDY_BRANCH": step.item.branch or ""}
    if failure := programs.run_user_command(command, step.path, env, seconds, control.cancelled):
        return _CANCELLED if control.cancelled() else Reason(Why.FAILED, f"before_remove {failure}")
    return None


def _timeout() -> float:
    text = os.environ.get("WORKTIDY_HOOK_TIMEOUT")
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(text or _DEFAULT_SECONDS)) < math.inf:
            return seconds
    raise BadInput(f"WORKTIDY_HOOK_TIMEOUT must be a positive number of seconds, not {text!r}")
