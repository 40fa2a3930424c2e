"""`start` and `close`, for both front ends."""

import functools
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

from worktidy.agents import claude_pilot
from worktidy.agents.claude_pilot.plans import DONE
from worktidy.agents.claude_pilot.plans import Plan as PlanFile
from worktidy.agents.paths import is_direct
from worktidy.core import wording
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.facts import Scan, item_id
from worktidy.core.model import (
    Anchor,
    Control,
    Item,
    Json,
    Kind,
    Outcome,
    Selection,
    Stage,
    StateFiles,
    StateRole,
    Verdict,
)
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.lifecycle import merge as merging
from worktidy.lifecycle import subject as subjects
from worktidy.lifecycle.creation import Started, all_or_nothing
from worktidy.lifecycle.merge import Merge
from worktidy.lifecycle.start_phase import start_phase
from worktidy.lifecycle.start_plan import start_plan as start_plan_file
from worktidy.lifecycle.subject import Subject
from worktidy.service import naming, report
from worktidy.service.project import Project

__all__ = [
    "Closed",
    "Closing",
    "Started",
    "begin_resolving",
    "close",
    "plan_close",
    "start",
    "start_plan",
    "to_json",
]

_UNWATCHED = Control()


def start(project: Project, phase: str, name: str) -> Started:
    with project.locked(), all_or_nothing(functools.partial(_discard, project)) as rollback:
        scan = project.list_items()
        started = start_phase(project.repository, phase, name, _base(scan.target), rollback)
    unit = scan.units.get(started.owner)
    if unit and unit.stage is Stage.FINISHED:
        warning = f"{unit.note}, so a cleanup takes this worktree whenever it is unused and holds no work"
        return replace(started, notes=(warning,))
    return started


def start_plan(project: Project, file: Path | str | None = None, cwd: Path | None = None) -> Started:
    """Like claude-pilot, it starts from the branch that the main checkout is on."""
    with project.locked(), all_or_nothing(functools.partial(_discard, project)) as rollback:
        scan = project.list_items()
        current = next((facts.branch for facts in scan.facts if facts.path == project.root), None)
        named = None if file is None else str(file)
        base = _base(current or scan.target)
        return start_plan_file(project.repository, named, cwd or project.root, base, rollback)


def _base(branch: str | None) -> str:
    if branch is None:
        raise BadInput("there is no branch to start from: make a first commit, or set target_branch")
    return branch


def _discard(project: Project, worktree: Path) -> None:
    plan = project.plan(Selection(ids=(item_id(Kind.WORKTREE, worktree),), force=True))
    if not project.apply(plan, f"failed start of {worktree.name}").removed:
        raise WorktidyError(f"{worktree} was left")


@dataclass(frozen=True)
class Closed:
    """What a close would do, or did. With conflicts, it does nothing."""

    outcome: Outcome
    summary: str  # one sentence on the merge
    base: str | None
    branch: str | None
    message: str | None = None  # of the squash commit
    commit: str | None = None
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Closing:
    """A close that waits for approval."""

    subject: Subject
    base: str | None
    landed_on: str | None  # the base branch or its remote-tracking branch, if it has the work already
    wants_merge: bool
    wanted_message: str | None
    merge: Merge | None
    cleanup: Plan

    @property
    def preview(self) -> Closed:
        outcome = self.cleanup.preview
        if self.merge:
            outcome = replace(
                outcome, removed=tuple(_as_if_merged(item, self.merge) for item in outcome.removed)
            )
        return _result(self, outcome, None)


def plan_close(
    project: Project,
    subject: Path | str | None = None,
    cwd: Path | None = None,
    *,
    message: str | None = None,
    merge: bool = True,
    recover: bool = True,
) -> Closing:
    """`subject` is a plan, worktree or branch. Without `merge`, the branch stays as it is."""
    if message is not None and (not message.strip() or "\0" in message):
        raise BadInput("the commit message is empty, or is not text")
    notes = project.recover() if recover else ()
    named = None if subject is None else str(subject)
    found, base, cleanup = _look_up(project, named, cwd or project.root, keep_branch=not merge)
    wanted = message and message.strip()
    landed_on = _landed_on(project, found, base, cleanup.preview)
    planned = merging.prepare(project.repository, found, base, wanted) if merge and not landed_on else None
    cleanup = replace(cleanup, notes=(*notes, *cleanup.notes))
    return Closing(found, base, landed_on, merge, wanted, planned, cleanup)


def close(project: Project, approved: Closing, control: Control = _UNWATCHED) -> Closed:
    """Other closes may have moved the base branch since the preview, so the merge is worked out again."""
    with project.locked(control):
        subject, message = approved.subject, approved.wanted_message
        now = plan_close(project, subject.argument, message=message, merge=approved.wants_merge)
        if (now.subject.tip, now.base) != (subject.tip, approved.base) or (now.merge and not approved.merge):
            raise WorktidyError(f"{subject.name} changed after the preview; nothing was merged or removed")
        if control.cancelled():
            raise WorktidyError("stopped before the merge; nothing was changed")
        if now.merge and now.merge.trial.conflicts:
            return _result(now, Outcome(), None)
        commit, current = None, now.cleanup
        if now.merge:
            commit = now.merge.make(project.repository)
            # If git tracks the plan, the merge may have edited or moved it.
            current = _look_up(project, subject.argument, project.root, keep_branch=False)[2]
        cleanup = _with_current_state(approved.cleanup, current)
        outcome = project.apply(cleanup, f"close {subject.name}", control)
    if any(item.kind is Kind.WORKTREE and item.verdict is Verdict.IN_USE for item in outcome.kept):
        outcome = replace(outcome, notes=(*outcome.notes, "close it again once it is no longer in use"))
    return _result(now, outcome, commit)


def begin_resolving(project: Project, closing: Closing) -> str:
    """After a conflict: merge the base branch into the worktree, and say how to go on."""
    merging.begin_resolving(project.repository, closing.subject, closing.base or "")
    return f"Resolve the conflicts in {closing.subject.argument}, commit, and close again."


def to_json(result: Started | Closed) -> Json:
    if isinstance(result, Closed):
        return report.outcome(result.outcome) | {
            "base": result.base,
            "branch": result.branch,
            "commit": result.commit,
            "message": result.message,
            "conflicts": list(result.conflicts),
        }
    return {
        "schema": report.SCHEMA,
        "path": str(result.path),
        "branch": result.branch,
        "base": result.base,
        "owner": {"harness": result.owner.tool, "unit": result.owner.unit},
        "plan": result.plan and str(result.plan),
        "notes": list(result.notes),
    }


def _look_up(
    project: Project, named: str | None, cwd: Path, *, keep_branch: bool
) -> tuple[Subject, str | None, Plan]:
    """What is to be closed, the branch on which it lands, and its cleanup."""
    scan = project.list_items()
    subject = subjects.find(scan, named, cwd, lambda name: naming.resolve(scan, name, cwd))
    base = next((target for facts in subject.items for target in facts.targets), scan.target)
    return subject, base, _plan_cleanup(project, scan, subject, keep_branch=keep_branch)


def _landed_on(project: Project, subject: Subject, base: str | None, preview: Outcome) -> str | None:
    """Merged again, it would conflict with later edits, or repeat a pull request that is not pulled yet."""
    source = subject.items[-1].id if subject.items else None
    landing = next((item.merged for item in (*preview.removed, *preview.kept) if item.id == source), None)
    if landing and base and landing.target in (base, *merging.upstreams(project.repository, base)):
        return landing.target
    return None


def _plan_cleanup(project: Project, scan: Scan, subject: Subject, *, keep_branch: bool) -> Plan:
    ids = [facts.id for facts in subject.items if not (keep_branch and facts.kind is Kind.BRANCH)]
    owners = {claim.owner for facts in subject.items for claim in facts.claims}
    extra = []
    if plan := subject.plan:
        owners.add(subjects.owner_of(plan))
        extra = [] if plan.state == DONE else [_move_to_done(plan)]
    # A phase's signals are for all of its worktrees, so they are left to `cleanup PHASE`.
    pilots = {owner for owner in owners if owner.tool == claude_pilot.NAME}
    ids += [facts.id for facts in scan.facts if facts.state and facts.owner in pilots]
    selection = Selection(ids=tuple(ids), keep_branches=keep_branch, force=True, spare_caller=True)
    return project.plan(selection, False, extra) if ids or extra else Plan(selection)


def _move_to_done(plan: PlanFile) -> StateFiles:
    destination = _done_path(plan)
    if not is_direct(plan.path.parent) or not is_direct(destination.parent):
        raise BadInput(
            f"{plan.file} or {destination.parent} is reached through a link, so the plan cannot move"
        )
    return StateFiles(
        subjects.owner_of(plan),
        "plan",
        f"plan {plan.name}, which moves to {DONE}/",
        StateRole.FOLLOWS_UNIT,
        (plan.path,),
        Anchor(plan.file),
        destination=destination,
    )


def _done_path(plan: PlanFile) -> Path:
    done = plan.moved_to(DONE)
    if os.path.lexists(done.path):
        suffix = done.path.suffix if done.path == done.file else ""
        return done.path.with_name(f"{plan.name}_closed_{time.strftime('%Y%m%d_%H%M%S')}{suffix}")
    return done.path


def _with_current_state(approved: Plan, now: Plan) -> Plan:
    """A pointer that has since come to name another plan stays, and does not hold up the rest."""
    allowed = {file for step in approved.steps for file in step.item.files}
    steps = [step for step in approved.steps if step.item.kind is not Kind.STATE]
    steps += [step for step in now.steps if step.item.kind is Kind.STATE and allowed >= set(step.item.files)]
    return replace(approved, steps=tuple(steps), extra=now.extra)


def _as_if_merged(item: Item, merge: Merge) -> Item:
    if item.kind is not Kind.BRANCH:
        return item
    return replace(
        item,
        verdict=Verdict.SAFE,
        work=(),
        reasons=(Reason(Why.TO_BE_MERGED, f"squashed into {merge.base} first"),),
    )


def _result(closing: Closing, outcome: Outcome, commit: str | None) -> Closed:
    subject, merge = closing.subject, closing.merge
    branch = subject.branch.branch if subject.branch else None
    source = branch or subject.name
    if merge is None:
        if subject.tip is None:
            summary = f"There is nothing to merge: {source} has no worktree or branch."
        elif closing.wants_merge:
            holder = closing.landed_on or closing.base
            summary = f"There is nothing to merge: {holder} has all that is committed in {source}."
        else:
            summary = f"{source} is not merged{', and stays' if branch else ''}."
        return Closed(outcome, summary, closing.base, branch)
    if conflicts := merge.trial.conflicts:
        summary = (
            f"{source} conflicts with {merge.base} in {wording.listing(conflicts)}; nothing was changed."
        )
        return Closed(Outcome(dry_run=outcome.dry_run), summary, merge.base, branch, conflicts=conflicts)
    what = f"{wording.count(merge.commits, 'commit')} of {source} into {merge.base}"
    title = merge.message.partition("\n")[0]
    summary = f"Squashed {what} as {commit[:7]}: {title}" if commit else f"Squash {what}: {title}"
    return Closed(outcome, summary, merge.base, branch, merge.message, commit)
