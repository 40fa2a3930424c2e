"""Finds the plan that a `close` is about, and moves it to `done/`."""

import os
import time
from collections.abc import Collection, Sequence
from pathlib import Path

from worktidy.agents.claude_pilot import sections
from worktidy.agents.claude_pilot.plans import DONE, IN_PROGRESS, PlanFile, find_plans, plans_named
from worktidy.agents.claude_pilot.reading import ACTIVE_OWNER, NAME
from worktidy.agents.paths import has_no_symlink
from worktidy.agents.tool import Assignment
from worktidy.core import wording
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.facts import Facts, Scan
from worktidy.core.model import Anchor, FileMove, Kind, Owner, StateRole, UnitStatus
from worktidy.system.files import textfile


def plan_named(scan: Scan, name: str | None, cwd: Path) -> Assignment | None:
    """Return the plan of this name or path. With no name, return the only one in progress."""
    plans = find_plans(scan.root)
    if name is None:
        plan = _only_one_in_progress(plans)
    elif matching := plans_named(name, cwd, scan.root, plans):
        plan = _current_copy([plan for plan in plans if plan.name == matching[0].name])
    else:
        return None
    return _assignment(plan, _item_of(plan, scan))


def plan_owned_by(scan: Scan, owners: Collection[Owner]) -> Assignment | None:
    copies = [plan for plan in find_plans(scan.root) if Owner(NAME, plan.name) in owners]
    return _assignment(_current_copy(copies), None) if copies else None


def _only_one_in_progress(plans: Sequence[PlanFile]) -> PlanFile:
    running = [plan for plan in plans if plan.state == IN_PROGRESS]
    if len(running) == 1:
        return running[0]
    if not running:
        raise BadInput("no plan is in progress and this is no linked worktree: name the worktree to close")
    names = wording.short_list([plan.name for plan in running])
    raise BadInput(f"{len(running)} plans are in progress, so name the one to close: {names}")


def _current_copy(copies: Sequence[PlanFile]) -> PlanFile:
    """Choose among the copies of a plan that is in several states: in progress first, then done."""
    return min(copies, key=lambda plan: (plan.state != IN_PROGRESS, plan.state != DONE))


def _item_of(plan: PlanFile, scan: Scan) -> Facts | None:
    """Return the worktree, or else the branch, that a plan owns. Refuse a plan that cannot be closed."""
    for problem in scan.problems:
        if problem.path == plan.file:
            raise DamagedFile(problem.path, problem.message, problem.line, problem.column)
    claimed = [facts for facts in scan.facts if not facts.state and Owner(NAME, plan.name) in facts.owners]
    worktrees = [facts for facts in claimed if facts.kind is Kind.WORKTREE]
    if len(choices := worktrees or claimed) > 1:
        names = wording.short_list([str(facts.path or facts.branch) for facts in choices])
        raise BadInput(f"plan {plan.name} names more than one, so name the one to close: {names}")
    if choices:
        return choices[0]
    if plan.state not in (IN_PROGRESS, DONE):
        raise BadInput(f"plan {plan.name} has not been started, so there is nothing to close")
    active = scan.units.get(ACTIVE_OWNER)
    if plan.state == IN_PROGRESS and active and active.stage is UnitStatus.UNFINISHED:
        raise BadInput(
            f"plan {plan.name} names no worktree, but .pilot/worktree_active.txt does: close that one first"
        )
    return None


def _assignment(plan: PlanFile, item: Facts | None) -> Assignment:
    title = textfile.read_parsed(plan.file, sections.title)
    move = None if plan.state == DONE else _move_to_done(plan)
    return Assignment(
        Owner(NAME, plan.name), f"plan {plan.name}", plan.file, title, f"Plan: {plan.name}", move, item
    )


def _move_to_done(plan: PlanFile) -> FileMove:
    done = plan.moved_to(DONE)
    destination = done.path
    if os.path.lexists(destination):
        suffix = done.path.suffix if done.path == done.file else ""
        destination = done.path.with_name(f"{plan.name}_closed_{time.strftime('%Y%m%d_%H%M%S')}{suffix}")
    if not has_no_symlink(plan.path.parent) or not has_no_symlink(destination.parent):
        raise BadInput(
            f"{plan.file} or {destination.parent} is reached through a link, so the plan cannot move"
        )
    return FileMove(
        Owner(NAME, plan.name),
        "plan",
        f"plan {plan.name}, which moves to {DONE}/",
        StateRole.FOLLOWS_UNIT,
        (plan.path,),
        Anchor(plan.file),
        destination=destination,
    )
