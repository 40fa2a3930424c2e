"""claude-pilot's actions. Starting a plan gives it a worktree, and closing it moves it to `done/`."""

import contextlib
import os
import re
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from worktidy.agents.claude_pilot import ownership, plans, sections
from worktidy.agents.claude_pilot.plans import DONE, IN_PROGRESS, PENDING, PlanFile, find_plans
from worktidy.agents.paths import beside, has_no_symlink
from worktidy.agents.tool import AgentTool, Assignment, Beginning
from worktidy.core import wording
from worktidy.core.changes import Change, MakeFolder, Rename, WriteFile
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.facts import Facts, Scan
from worktidy.core.model import Anchor, FileMove, Kind, Owner, StateRole, UnitStatus
from worktidy.core.results import Started
from worktidy.system import shell
from worktidy.system.files import fs, textfile


def _start(scan: Scan, words: Sequence[str], cwd: Path) -> Beginning:
    """Lock a plan, move it and point at it. Like claude-pilot, branch from the main checkout's branch."""
    root = scan.root
    base = scan.base_for_new_work(next((facts.branch for facts in scan.facts if facts.path == root), None))
    waiting = _first_unlocked(_candidates(root, next(iter(words), None), cwd))
    plan = waiting.moved_to(IN_PROGRESS)
    slug = re.sub(r"[\W_]+", "-", plan.name).strip("-") or "plan"
    new = Started(beside(root, f"wt-{slug}"), f"feature/{slug}", base, plan.owner, plan.file)
    fields = {
        "Branch": new.branch,
        "Worktree Path": str(new.path),
        "Main Branch": base,
        "Main Project": str(root),
        "Lock File": str(plan.lock),
        "Created At": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
    }
    content = textfile.read_parsed(waiting.file, lambda document: sections.appended(document, fields))
    if content is None:
        raise BadInput(f"{waiting.file} is gone")
    pointers = [plans.pointer_path(plan.home, branch) for branch in (base, new.branch)]
    for path in (waiting.file, plan.file, plan.lock, *pointers):
        if not has_no_symlink(path):
            raise BadInput(
                f"{path} is reached through a link, and worktidy writes only inside the plans' folder"
            )
    changes: list[Change] = [
        MakeFolder(plan.lock),  # it keeps claude-pilot out
        Rename(waiting.path, plan.path),
        WriteFile(plan.file, content),
        *(WriteFile(pointer, os.fsencode(plan.file)) for pointer in pointers),
    ]
    return Beginning(new, changes, [pointers[0].parent])


def pending(root: Path) -> Iterator[tuple[Path, str]]:
    """Yield the pending plans and their titles, oldest first. Errors are left for a start to report."""
    with contextlib.suppress(BadInput):
        for plan in _candidates(root, None, root):
            yield plan.file, wording.one_line(ownership.title_of(plan)) or plan.name


def _candidates(root: Path, named: str | None, cwd: Path) -> list[PlanFile]:
    """Return the named plan, or else all pending ones, oldest first. Refuse if none can be started."""
    every = find_plans(root, [])
    begun = {plan.name: plan for plan in every if plan.state in (IN_PROGRESS, DONE)}
    if named is None:
        found = [plan for plan in every if plan.state == PENDING]
        found.sort(key=lambda plan: (plan.dated or fs.modified_at(plan.file) or 0, plan.name))
        if not found:
            raise BadInput(f"there is no plan to start in {root / '.pilot' / 'plan' / PENDING}")
    elif matching := plans.plans_named(named, cwd, root, every):
        found = [min(matching, key=lambda plan: plan.state != PENDING)]
    else:
        raise BadInput(f"{named or 'an empty name'} is no plan under {root / '.pilot' / 'plan'}")
    if free := [plan for plan in found if plan.name not in begun]:
        return free
    twin = begun[found[0].name]
    remedy = "" if found[0].state in (IN_PROGRESS, DONE) else f"; if {found[0].file} is a new plan, rename it"
    raise BadInput(f"plan {twin.name} is {twin.state.replace('_', ' ')} already: {twin.file}{remedy}")


def _first_unlocked(candidates: Sequence[PlanFile]) -> PlanFile:
    if free := next((plan for plan in candidates if not os.path.lexists(plan.lock)), None):
        return free
    unlock = shell.command("rmdir", candidates[0].lock)
    locked = f"plan {candidates[0].name} is" if len(candidates) == 1 else "every pending plan is"
    raise BadInput(f"{locked} locked by another session; if that has ended, run: {unlock}")


def plan_named(scan: Scan, name: str | None, cwd: Path) -> Assignment | None:
    """Return the plan of this name or path, to be closed. With no name, return the only one in progress."""
    every = find_plans(scan.root, [])
    if name is None:
        plan = _only_one_in_progress([plan for plan in every if plan.state == IN_PROGRESS])
    elif matching := plans.plans_named(name, cwd, scan.root, every):
        plan = _current_copy([plan for plan in every if plan.name == matching[0].name])
    else:
        return None
    return _assignment(plan, _item_of(plan, scan))


def plan_owned_by(scan: Scan, owners: Collection[Owner]) -> Assignment | None:
    copies = [plan for plan in find_plans(scan.root, []) if plan.owner in owners]
    return _assignment(_current_copy(copies), None) if copies else None


def _only_one_in_progress(running: Sequence[PlanFile]) -> PlanFile:
    if not running:
        raise BadInput("no plan is in progress and this is no linked worktree: name the worktree to close")
    if len(running) > 1:
        names = wording.short_list([plan.name for plan in running])
        raise BadInput(f"{len(running)} plans are in progress, so name the one to close: {names}")
    return running[0]


def _current_copy(copies: Sequence[PlanFile]) -> PlanFile:
    """Choose among the copies of a plan that is in several states: in progress first, then done."""
    return min(copies, key=lambda plan: (plan.state != IN_PROGRESS, plan.state != DONE))


def _item_of(plan: PlanFile, scan: Scan) -> Facts | None:
    """Return the worktree, or else the branch, that a plan owns. Refuse a plan that cannot be closed."""
    for problem in scan.problems:
        if problem.path == plan.file:
            raise DamagedFile(problem.path, problem.message, problem.line, problem.column)
    claimed = [facts for facts in scan.facts if not facts.state and plan.owner in facts.owners]
    worktrees = [facts for facts in claimed if facts.kind is Kind.WORKTREE]
    if len(choices := worktrees or claimed) > 1:
        names = wording.short_list([str(facts.path or facts.branch) for facts in choices])
        raise BadInput(f"plan {plan.name} names more than one, so name the one to close: {names}")
    if choices:
        return choices[0]
    if plan.state not in (IN_PROGRESS, DONE):
        raise BadInput(f"plan {plan.name} has not been started, so there is nothing to close")
    active = scan.units.get(ownership.ACTIVE_OWNER)
    if plan.state == IN_PROGRESS and active and active.stage is UnitStatus.UNFINISHED:
        raise BadInput(
            f"plan {plan.name} names no worktree, but .pilot/worktree_active.txt does: close that one first"
        )
    return None


def _assignment(plan: PlanFile, item: Facts | None) -> Assignment:
    title = textfile.read_parsed(plan.file, sections.title)
    move = None if plan.state == DONE else _move_to_done(plan)
    return Assignment(plan.owner, f"plan {plan.name}", plan.file, title, f"Plan: {plan.name}", move, item)


def _move_to_done(plan: PlanFile) -> FileMove:
    place = plan.moved_to(DONE).path
    if os.path.lexists(place):
        suffix = place.suffix if plan.path == plan.file else ""
        place = place.with_name(f"{plan.name}_closed_{time.strftime('%Y%m%d_%H%M%S')}{suffix}")
    if not has_no_symlink(plan.path.parent) or not has_no_symlink(place.parent):
        raise BadInput(f"{plan.file} or {place.parent} is reached through a link, so the plan cannot move")
    label, role = f"plan {plan.name}, which moves to {DONE}/", StateRole.FOLLOWS_UNIT
    return FileMove(plan.owner, "plan", label, role, (plan.path,), Anchor(plan.file), destination=place)


TOOL = AgentTool(
    plans.NAME,
    ownership.read,
    noun="plan",
    watched=(".pilot/*", ".pilot/plan/**", ".cgcode/plan/**"),
    claims_in=ownership.claims_in,
    unit_for_branch=ownership.unit_for_branch,
    start=_start,
)
