"""What every use case that moves things to the trash does with its plan."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from worktidy.app.flow import Answer, Job, Proposal, Stage
from worktidy.app.project import Project
from worktidy.core.model import Control
from worktidy.core.plan import Plan
from worktidy.core.results import Outcome

if TYPE_CHECKING:
    from worktidy.trash.apply import Title

O = TypeVar("O", bound=Outcome)  # noqa: E741


def as_kind(kind: type[O], outcome: Outcome, **more: Any) -> O:
    return kind(**vars(outcome) | more)


def propose(
    project: Project,
    plan: Plan,
    title: "Title",
    shape: Callable[[Outcome], Outcome],
    *,
    dry_run: bool,
    free: bool = False,
    menu: Plan | None = None,
) -> Stage:
    """`shape` adds what the use case knows to each outcome. The user may pick among the steps of `menu`."""
    preview = shape(plan.preview)
    unchanged = replace(preview, removed=(), dry_run=False)
    if free:
        from worktidy.app import freeing

        preview, unchanged = replace(preview, freed=0), replace(unchanged, freed=0)
    if dry_run:
        return freeing.foresee(project, plan, preview) if free else preview
    if not plan.steps:
        project.start_expiry()
        return unchanged

    def accept(answer: Answer) -> Job:
        approved = menu.narrowed(answer.picked) if menu and answer.picked is not None else plan

        def run(control: Control) -> Outcome:
            apply = partial(freeing.apply_and_pack, project) if free else project.apply
            outcome = apply(approved, title, control)
            project.start_expiry()
            return shape(outcome)

        return Job(title(approved.preview.removed), run)

    return Proposal(
        preview, replace(unchanged, named_kept=False), accept, menu.preview.removed if menu else ()
    )
