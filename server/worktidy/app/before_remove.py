"""Runs the user's `before_remove` command in each worktree that is about to go."""

import contextlib
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from worktidy.core.errors import BadInput
from worktidy.core.facts import Facts
from worktidy.core.model import Control, Item
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.core.steps import TrashWorktree
from worktidy.git.runner import INHERITED
from worktidy.system import user_command

_DEFAULT_SECONDS = 120.0
_CANCELLED = Reason(Why.CANCELLED, "the cleanup was stopped before its turn")


def run_before_remove(
    plan: Plan, control: Control, recheck: Callable[[Sequence[Facts]], Mapping[str, Reason]]
) -> Plan:
    """What is left of the plan. No undo reverses the command, so it runs only where the worktree can go."""
    steps, seconds = plan.before_remove_steps, _seconds()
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
    if said := user_command.run_user_command(command, step.path, env, seconds, control.cancelled):
        return _CANCELLED if control.cancelled() else Reason(Why.FAILED, f"before_remove {said}")
    return None


def _seconds() -> float:
    text = os.environ.get("WORKTIDY_HOOK_TIMEOUT")
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(text or _DEFAULT_SECONDS)) < math.inf:
            return seconds
    raise BadInput(f"WORKTIDY_HOOK_TIMEOUT must be a positive number of seconds, not {text!r}")
