"""Begins a request in each repository of a batch, and combines their questions, jobs and results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from worktidy.app import strays
from worktidy.app.batch.discovery import open_project
from worktidy.app.batch.undo_log import BatchUndoLog
from worktidy.app.flow import Answer, AnswerOption, FlowState, Job, Proposal, Request
from worktidy.app.project import Context, Project
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.hints import Note
from worktidy.core.model import Control, Problem
from worktidy.core.results import BatchResult, Inventory, Report, Result
from worktidy.core.value import Value
from worktidy.system import threads

T = TypeVar("T")
OnStatus = Callable[[Inventory], None]

_REPOSITORIES_AT_ONCE = 4
_SECONDS_BETWEEN_REPORTS = 0.2


class BatchJob(Job):
    run: "Callable[[Control], BatchState]"


class BatchProposal(Proposal):
    preview: BatchResult
    unchanged: BatchResult
    accept: Callable[[Answer], BatchJob]


BatchState = BatchProposal | BatchJob | BatchResult  # a `FlowState` in which every result is a `BatchResult`


class Batch(Value):
    """A request for each of some repositories, with one question and one result for them all."""

    requests: Mapping[Path, Request]  # by the repository's root
    problems: tuple[Problem, ...] = ()  # of repositories that are left out
    notes: tuple[Note, ...] = ()
    shared_undo: bool = False  # whether `undo --everywhere` restores what it removes
    stray_folders: Sequence[Path] = ()  # what a request for the strays' root is about
    project: Project | None = None  # set if the user asked about this one repository alone

    @classmethod
    def of_one(cls, project: Project, request: Request, *, shared_undo: bool = False) -> "Batch":
        """Return the batch for one open repository. Its errors are raised, not listed as problems."""
        return cls({project.root: request}, shared_undo=shared_undo, project=project)

    def begin(self, context: Context, control: Control, on_status: OnStatus = lambda _: None) -> BatchState:
        """Begin every request. `on_status` is called with each repository's status as soon as it is ready."""
        context = replace(context, undo_log=BatchUndoLog() if self.shared_undo else None)
        if self.project:
            root = self.project.root
            return _as_batch_of_one(root, self.requests[root].begin(self.project.with_context(context)))

        def begin_in(root: Path) -> FlowState:
            return self.requests[root].begin(open_project(root, context, self.stray_folders))

        states: dict[Path, FlowState | Problem] = {problem.path: problem for problem in self.problems}
        for root, state in in_each(self.requests, begin_in, control):
            states[root] = state
            if isinstance(state, Inventory):
                on_status(state)
        raise_if_cancelled(control)
        return _combine(states, self.notes)


def raise_if_cancelled(control: Control) -> None:
    if control.cancelled():
        raise WorktidyError("stopped during the search; nothing was changed")


def or_problem(root: Path, work: Callable[[], T]) -> T | Problem:
    """Return what `work` returns, or its failure as a problem, so that one repository stops no other."""
    try:
        return work()
    except WorktidyError as error:
        return Problem(root, str(error), hint=next(iter(error.hints), None))
    except OSError as error:
        return Problem(root, wording.cause(error))


def in_each(
    roots: Iterable[Path], work: Callable[[Path], T], control: Control
) -> Iterator[tuple[Path, T | Problem]]:
    """Run `work` for several roots at once, and yield each result when it is ready. The strays come last."""
    roots, strays_root = list(roots), strays.root()
    pool = ThreadPoolExecutor(_REPOSITORIES_AT_ONCE, initializer=threads.SharedReadings().use_in_this_thread)
    pending = {pool.submit(or_problem, r, partial(work, r)): r for r in roots if r != strays_root}
    total = len(pending)
    try:
        while pending and not control.cancelled():
            names = wording.short_list([root.name for root in pending.values()][:_REPOSITORIES_AT_ONCE])
            control.progress(f"Scanning {names}", total - len(pending), total)
            for future in wait(pending, _SECONDS_BETWEEN_REPORTS, FIRST_COMPLETED).done:
                yield pending.pop(future), future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if strays_root in roots and not control.cancelled():
        yield strays_root, or_problem(strays_root, partial(work, strays_root))


def _as_batch_of_one(root: Path, state: FlowState) -> BatchState:
    """Put each of the flow's results into a `BatchResult`, and change nothing else."""

    def wrapped(job: Job) -> BatchJob:
        return BatchJob(job.title, lambda control: _as_batch_of_one(root, job.run(control)), job.stoppable)

    if isinstance(state, Proposal):
        preview, unchanged = (BatchResult.of_one(root, each) for each in (state.preview, state.unchanged))
        return BatchProposal(
            preview, unchanged, lambda said: wrapped(state.accept(said)), state.choices, state.ways
        )
    return wrapped(state) if isinstance(state, Job) else BatchResult.of_one(root, state)


def _combine(states: Mapping[Path, FlowState | Problem], notes: tuple[Note, ...]) -> BatchState:
    """Merge the repositories' proposals into one question, or else their jobs into one job.

    A proposal that needs more than a yes counts as declined. The user can take it up in its own repository.
    """
    strays_root = strays.root()
    states = dict(sorted(states.items(), key=lambda each: (each[0] == strays_root, each[0])))
    asked = {
        root: s for root, s in states.items() if isinstance(s, Proposal) and AnswerOption.GO_AHEAD in s.ways
    }
    jobs = {root: state for root, state in states.items() if isinstance(state, Job)}
    unchanged = {
        root: state.unchanged if isinstance(state, Proposal) else state
        for root, state in states.items()
        if not isinstance(state, Job)
    }
    if not asked:
        return _combined_job(jobs, unchanged, notes) if jobs else _result(unchanged, notes)

    def accept(_: Answer) -> BatchJob:
        accepted = {root: proposal.accept(Answer()) for root, proposal in asked.items()}
        return _combined_job(jobs | accepted, unchanged, notes)

    previews = {root: proposal.preview for root, proposal in asked.items()}
    return BatchProposal(_result(unchanged | previews, notes), _result(unchanged, notes), accept)


def _combined_job(
    jobs: Mapping[Path, Job], unchanged: Mapping[Path, Result | Problem], notes: tuple[Note, ...]
) -> BatchJob:
    """Return a job that runs these in turn. A repository that is skipped keeps its `unchanged` result."""

    def run(control: Control) -> BatchState:
        states: dict[Path, FlowState | Problem] = dict(unchanged)
        for root, job in jobs.items():
            if not control.cancelled():
                states[root] = or_problem(root, partial(job.run, _naming_repository(root, control)))
            elif isinstance(untouched := states.get(root), Report):
                states[root] = replace(untouched, cancelled=True)
        state = _combine(states, notes)
        return replace(state, cancelled=control.cancelled()) if isinstance(state, BatchResult) else state

    titles = {job.title for job in jobs.values()}
    title = titles.pop() if len(titles) == 1 else f"Clean up {len(jobs):,} repositories"
    return BatchJob(title, run, all(job.stoppable for job in jobs.values()))


def _result(members: Mapping[Path, Result | Problem], notes: tuple[Note, ...]) -> BatchResult:
    results = {root: each for root, each in members.items() if isinstance(each, Result)}
    problems = tuple(each for each in members.values() if isinstance(each, Problem))
    return BatchResult(results, problems, strays.root(), notes)


def _naming_repository(root: Path, control: Control) -> Control:
    """Return a control that puts the repository's name before each report of progress."""
    control.progress(root.name, 0, 0)
    return replace(control, progress=lambda said, *count: control.progress(f"{root.name}: {said}", *count))
