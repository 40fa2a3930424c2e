"""Any request, for several repositories at once: one question, one result, and one undo."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from worktidy.app import known, strays
from worktidy.app.flow import Answer, Job, Proposal, Stage, Way
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Control, Problem
from worktidy.core.results import Report, Result, Several

T = TypeVar("T")


def guarded(root: Path, work: Callable[[], T]) -> T | Problem:
    """A repository that fails is a problem in the result, and stops no other."""
    try:
        return work()
    except (WorktidyError, OSError) as error:
        return Problem(root, wording.cause(error))


class Sweep:
    """Notes each operation as soon as it is made, so that one undo finds all of them, after a crash too."""

    def __init__(self) -> None:
        self._operations: dict[Path, str] = {}

    def join(self, project: Project) -> Project:
        project.on_operation = partial(self._note, project)
        return project

    def _note(self, project: Project, identity: str) -> tuple[str, ...]:
        try:
            self._operations[project.root] = project.store.find(identity).name
            known.note_sweep(self._operations)
            known.note_use(project.root)
        except (WorktidyError, OSError) as error:
            return (f"only an undo in this repository restores it, since {wording.cause(error)}",)
        return ()


def joined(found: Mapping[Path, Stage | Problem], notes: Iterable[str] = ()) -> Stage:
    """What needs more than a yes is left as it is, for the user to take up in its own repository."""
    strays_root, notes = strays.root(), (*notes,)
    found = dict(sorted(found.items(), key=lambda each: (each[0] == strays_root, each[0])))
    asked = {r: s for r, s in found.items() if isinstance(s, Proposal) and Way.GO_AHEAD in s.ways}
    jobs = {root: stage for root, stage in found.items() if isinstance(stage, Job)}
    settled = {
        root: stage.unchanged if isinstance(stage, Proposal) else stage
        for root, stage in found.items()
        if not isinstance(stage, Job)
    }

    def several(members: Mapping[Path, Result | Problem]) -> Several:
        results = {root: each for root, each in members.items() if isinstance(each, Result)}
        problems = tuple(each for each in members.values() if isinstance(each, Problem))
        return Several(results, problems, strays_root, notes)

    def job(approved: Mapping[Path, Job]) -> Job:
        def run(control: Control) -> Stage:
            after: dict[Path, Stage | Problem] = dict(settled)
            for root, each in approved.items():
                if not control.cancelled():
                    after[root] = guarded(root, partial(each.run, _within(root, control)))
                elif isinstance(untouched := after.get(root), Report):
                    after[root] = replace(untouched, cancelled=True)
            stage = joined(after, notes)
            return replace(stage, cancelled=control.cancelled()) if isinstance(stage, Several) else stage

        titles = {each.title for each in approved.values()}
        title = titles.pop() if len(titles) == 1 else f"Clean up {len(approved):,} repositories"
        return Job(title, run, all(each.stoppable for each in approved.values()))

    if not asked:
        return job(jobs) if jobs else several(settled)
    return Proposal(
        several(settled | {root: each.preview for root, each in asked.items()}),
        several(settled),
        lambda _: job(jobs | {root: each.accept(Answer()) for root, each in asked.items()}),
    )


def _within(root: Path, control: Control) -> Control:
    control.progress(root.name, 0, 0)
    return replace(control, progress=lambda said, *count: control.progress(f"{root.name}: {said}", *count))
