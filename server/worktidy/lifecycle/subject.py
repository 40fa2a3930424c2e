"""Works out what `close` is about, from the records and never from the current folder alone."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from worktidy.agents import claude_pilot
from worktidy.agents.claude_pilot.plans import DONE, IN_PROGRESS, Plan, find_plans, plans_named
from worktidy.agents.paths import real
from worktidy.core import wording
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.facts import Facts, Scan
from worktidy.core.model import Kind, Owner, Stage
from worktidy.system import fs, shell


@dataclass(frozen=True)
class Subject:
    """Any of the three may be missing, but not all."""

    plan: Plan | None
    worktree: Facts | None
    branch: Facts | None

    @property
    def items(self) -> list[Facts]:
        return [facts for facts in (self.worktree, self.branch) if facts]

    @property
    def name(self) -> str:
        return f"plan {self.plan.name}" if self.plan else self.items[0].name

    @property
    def argument(self) -> str:
        """What names it on the command line."""
        if self.items:
            return str(self.items[0].path or self.items[0].branch)
        return str(self.plan and self.plan.file)

    @property
    def tip(self) -> str | None:
        return self.items[-1].tip if self.items else None


def owner_of(plan: Plan) -> Owner:
    return Owner(claude_pilot.NAME, plan.name)


def find(scan: Scan, named: str | None, cwd: Path, resolve: Callable[[str], Facts]) -> Subject:
    plans = find_plans(scan.root)
    if named is None:
        if worktree := _worktree_around(scan, real(cwd)):
            return _of_item(scan, worktree, plans)
        return _of_plan(scan, _only_one_in_progress(plans))
    if matching := plans_named(named, cwd, scan.root, plans):
        return _of_plan(scan, _current([plan for plan in plans if plan.name == matching[0].name]))
    return _of_item(scan, resolve(named), plans)


def _worktrees(scan: Scan) -> list[Facts]:
    return [facts for facts in scan.facts if facts.kind is Kind.WORKTREE and facts.entry]


def _worktree_around(scan: Scan, cwd: Path) -> Facts | None:
    """Whoever stands in a former worktree means that one, so a second `close` must not find another."""
    worktrees = {facts.path: facts for facts in _worktrees(scan)}
    for folder in (cwd, *cwd.parents):
        if folder in worktrees:
            return worktrees[folder]
        if fs.inside(scan.root, folder):
            break
        if os.path.lexists(folder / ".git") or not folder.is_dir():
            raise BadInput(
                f"{folder} was closed, removed or moved, and is no worktree now: name the one to close"
            )
    return None


def _only_one_in_progress(plans: Sequence[Plan]) -> Plan:
    running = [plan for plan in plans if plan.state == IN_PROGRESS]
    if len(running) == 1:
        return running[0]
    if not running:
        raise BadInput("no plan is in progress and this is no linked worktree: name the worktree to close")
    names = wording.listing([plan.name for plan in running])
    raise BadInput(f"{len(running)} plans are in progress, so name the one to close: {names}")


def _current(copies: Sequence[Plan]) -> Plan:
    """A plan can be in two states at once."""
    return min(copies, key=lambda plan: (plan.state != IN_PROGRESS, plan.state != DONE))


def _of_plan(scan: Scan, plan: Plan) -> Subject:
    for problem in scan.problems:
        if problem.path == plan.file:
            raise DamagedFile(problem.path, problem.message, problem.line, problem.column)
    claimed = [facts for facts in scan.facts if any(c.owner == owner_of(plan) for c in facts.claims)]
    worktrees = [facts for facts in claimed if facts.kind is Kind.WORKTREE]
    if len(choices := worktrees or claimed) > 1:
        names = wording.listing([str(facts.path or facts.branch) for facts in choices])
        raise BadInput(f"plan {plan.name} names more than one, so name the one to close: {names}")
    if choices:
        return _of_item(scan, choices[0], [plan])
    if plan.state not in (IN_PROGRESS, DONE):
        raise BadInput(f"plan {plan.name} has not been started, so there is nothing to close")
    active = scan.units.get(claude_pilot.ACTIVE_OWNER)
    if plan.state == IN_PROGRESS and active and active.stage is Stage.UNFINISHED:
        raise BadInput(
            f"plan {plan.name} names no worktree, but .pilot/worktree_active.txt does: close that one first"
        )
    return Subject(plan, None, None)


def _of_item(scan: Scan, item: Facts, plans: Sequence[Plan]) -> Subject:
    if item.kind not in (Kind.WORKTREE, Kind.BRANCH):
        raise BadInput(f"{item.name} is no worktree, branch or plan, so it cannot be closed")
    holders = (facts for facts in _worktrees(scan) if facts.branch == item.branch)
    worktree = item if item.kind is Kind.WORKTREE else next(holders, None)
    branch = next((f for f in scan.facts if f.kind is Kind.BRANCH and f.branch == item.branch), None)
    claims = [claim for facts in (worktree, branch) if facts for claim in facts.claims]
    copies = [plan for plan in plans if any(claim.owner == owner_of(plan) for claim in claims)]
    subject = Subject(_current(copies) if copies else None, worktree, branch)
    for facts in subject.items:
        if facts.protections:
            raise BadInput(f"{facts.name} cannot be closed: {facts.protections[0].reason.message}")
    return subject


def require_recorded_branch(subject: Subject) -> None:
    """Merging the wrong one of two branches cannot be undone."""
    worktree = subject.worktree
    recorded = (
        [claim.branch for claim in worktree.claims if claim.branch and claim.anchor] if worktree else []
    )
    if worktree and recorded and worktree.branch not in recorded:
        switch = shell.command("git", "-C", worktree.path, "switch", recorded[-1])
        raise BadInput(
            f"{worktree.name} is on {worktree.branch or 'no branch'}, but was started on {recorded[-1]}; "
            f"bring the work there ({switch}), or close it with --no-merge"
        )
