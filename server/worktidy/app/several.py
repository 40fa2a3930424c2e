"""Any request, for several repositories at once: one question, and one result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from worktidy.app.flow import Answer, Job, Proposal, Request, Stage, Way
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Control, Problem
from worktidy.core.results import Result, Several


def begin(request: Request, projects: Sequence[Project]) -> Stage:
    """A repository that fails is a problem in the result, and stops no other."""
    return _advance({each.root: partial(request.begin, each) for each in projects}, Several({}))


def _advance(work: Mapping[Path, Callable[[], Stage]], done: Several) -> Stage:
    stages: dict[Path, Stage] = dict(done.by_repository)
    problems = list(done.problems)
    for root, step in work.items():
        try:
            stages[root] = step()
        except (WorktidyError, OSError) as error:
            problems.append(Problem(root, wording.cause(error)))
    return _joined(stages, tuple(problems))


def _joined(stages: Mapping[Path, Stage], problems: tuple[Problem, ...]) -> Stage:
    """What needs more than a yes is left as it is, for the user to take up in its own repository."""
    asked = {r: s for r, s in stages.items() if isinstance(s, Proposal) and Way.GO_AHEAD in s.ways}
    jobs = {root: stage for root, stage in stages.items() if isinstance(stage, Job)}
    results: dict[Path, Result] = {
        root: stage.unchanged if isinstance(stage, Proposal) else stage
        for root, stage in stages.items()
        if not isinstance(stage, Job)
    }
    unchanged = Several(results, problems)

    def job(approved: Mapping[Path, Job]) -> Job:
        def run(control: Control) -> Stage:
            others = {root: result for root, result in results.items() if root not in approved}
            work = {root: partial(each.run, control) for root, each in approved.items()}
            return _advance(work, replace(unchanged, by_repository=others))

        return Job(
            next(iter(approved.values())).title, run, all(each.stoppable for each in approved.values())
        )

    if not asked:
        return job(jobs) if jobs else unchanged
    preview = Several(results | {root: each.preview for root, each in asked.items()}, problems)
    return Proposal(
        preview, unchanged, lambda _: job(jobs | {r: p.accept(Answer()) for r, p in asked.items()})
    )
