"""How every use case runs: Request -> Proposal -> Job -> Result.

A front end begins a request, and then handles each state until it has a result: it asks about a proposal, and
shows the progress of a job. A state that is not needed is left out. A `Batch` gives the requests of any
number of repositories one question, one result and one undo.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from pathlib import Path

from worktidy.app import discovery, strays
from worktidy.app.discovery import RepositorySearch, SearchScope
from worktidy.app.project import Context, Project
from worktidy.app.state_files import BatchUndoLog
from worktidy.core.hints import Note
from worktidy.core.model import Control, Item, Problem
from worktidy.core.results import BatchResult, Inventory, Report, Result
from worktidy.core.value import Value


class AnswerOption(Enum):
    GO_AHEAD = auto()
    RESOLVE = auto()  # these two follow a conflict
    KEEP_BRANCH = auto()


class Answer(Value):
    """What the user said to a proposal, unless they declined it."""

    way: AnswerOption = AnswerOption.GO_AHEAD
    picked: frozenset[str] | None = None  # ids among the choices; None for those of the preview


class Job(Value):
    """Approved work, which a front end runs while it shows the progress."""

    title: str
    run: "Callable[[Control], FlowState]"
    stoppable: bool = True


class Proposal(Value):
    """A preview that needs the user's consent."""

    preview: Result
    unchanged: Result  # the result if the user declines
    accept: Callable[[Answer], Job]
    choices: tuple[Item, ...] = ()  # what the user may pick from, one by one
    ways: tuple[AnswerOption, ...] = (AnswerOption.GO_AHEAD,)


class BatchJob(Job):
    run: "Callable[[Control], BatchState]"


class BatchProposal(Proposal):
    preview: BatchResult
    unchanged: BatchResult
    accept: Callable[[Answer], BatchJob]


FlowState = Proposal | Job | Result
BatchState = BatchProposal | BatchJob | BatchResult  # a `FlowState` in which every result is a `BatchResult`
OnStatus = Callable[[Inventory], None]


class Request(Value, ABC):
    """What a user asks for in one repository. Options that do not go together are refused when it is made."""

    @abstractmethod
    def begin(self, project: Project) -> FlowState:
        """Return the first state. Its only change is to recover an interrupted command, if no dry run."""

    def batch_in(self, scope: SearchScope, control: Control) -> "Batch":
        """Return what this asks of each repository with `--everywhere` or `--under`, or refuse that."""
        return Batch.of_all(scope, control, self)


class InScope(Value):
    """A request for every repository in a scope."""

    request: Request
    scope: SearchScope

    def begin(self, context: Context, control: Control, on_status: OnStatus = lambda _: None) -> BatchState:
        """Find the repositories, and begin the request in them as `Batch.begin` does."""
        return self.request.batch_in(self.scope, control).begin(context, control, on_status)


class Batch(Value):
    """A request for each of some repositories."""

    requests: Mapping[Path, Request]  # by the repository's root
    problems: tuple[Problem, ...] = ()  # of repositories that are left out
    notes: tuple[Note, ...] = ()
    shared_undo: bool = False  # whether `undo --everywhere` restores what it removes
    stray_folders: Sequence[Path] = ()  # what a request for the strays' root is about
    project: Project | None = None  # set if the user asked about this one repository alone

    @classmethod
    def of_one(cls, project: Project, request: Request, *, shared_undo: bool = False) -> "Batch":
        """Return the batch for one open repository. Its errors are raised, and its name is never said."""
        return cls({project.root: request}, shared_undo=shared_undo, project=project)

    @classmethod
    def of_all(
        cls, scope: SearchScope, control: Control, request: Request, for_strays: Request | None = None
    ) -> "Batch":
        """Search a scope, and return the batch for all that is found."""
        found = RepositorySearch.run(scope, control)
        discovery.raise_if_cancelled(control)
        requests = dict.fromkeys(found.roots, request)
        if for_strays and strays.root() in requests:
            requests[strays.root()] = for_strays
        return cls(requests, notes=found.notes, shared_undo=True, stray_folders=found.stray_folders)

    def begin(self, context: Context, control: Control, on_status: OnStatus = lambda _: None) -> BatchState:
        """Begin every request. `on_status` is called with each repository's status as soon as it is ready."""
        context = replace(context, undo_log=BatchUndoLog() if self.shared_undo else None)
        if self.project:
            project = self.project.with_context(replace(context, progress=control.progress))
            return self._combine({project.root: self.requests[project.root].begin(project)})

        def begin_in(root: Path) -> FlowState:
            return self.requests[root].begin(discovery.open_project(root, context, self.stray_folders))

        states: dict[Path, FlowState | Problem] = {problem.path: problem for problem in self.problems}
        for root, state in discovery.in_each(self.requests, begin_in, control):
            states[root] = state
            if isinstance(state, Inventory):
                on_status(state)
        discovery.raise_if_cancelled(control)
        return self._combine(states)

    def _combine(self, states: Mapping[Path, FlowState | Problem]) -> BatchState:
        """Merge the repositories' proposals into one question, or else their jobs into one job."""
        strays_root = strays.root()
        asked, jobs = {}, {}
        unchanged: dict[Path, Result | Problem] = {}
        for root in sorted(states, key=lambda root: (root == strays_root, root)):
            match state := states[root]:
                case Proposal():
                    asked[root], unchanged[root] = state, state.unchanged
                case Job():
                    jobs[root] = state
                case _:
                    unchanged[root] = state
        if not asked:
            return self._job(jobs, unchanged) if jobs else self._result(unchanged)

        def accept(answer: Answer) -> BatchJob:
            return self._job(jobs | {root: each.accept(answer) for root, each in asked.items()}, unchanged)

        preview = self._result(unchanged | {root: each.preview for root, each in asked.items()})
        first = next(iter(asked.values()))  # only a request for one repository asks for more than a yes
        return BatchProposal(preview, self._result(unchanged), accept, first.choices, first.ways)

    def _job(self, jobs: Mapping[Path, Job], unchanged: Mapping[Path, Result | Problem]) -> BatchJob:
        """Return a job that runs these in turn. A repository that is skipped keeps its `unchanged` result."""

        def run(control: Control) -> BatchState:
            if self.project:
                return self._combine({root: job.run(control) for root, job in jobs.items()})
            states: dict[Path, FlowState | Problem] = dict(unchanged)
            for root, job in jobs.items():
                if not control.cancelled():
                    states[root] = discovery.or_problem(root, partial(job.run, _with_name(root, control)))
                elif isinstance(untouched := states.get(root), Report):
                    states[root] = replace(untouched, cancelled=True)
            state = self._combine(states)
            return replace(state, cancelled=control.cancelled()) if isinstance(state, BatchResult) else state

        titles = {job.title for job in jobs.values()}
        title = titles.pop() if len(titles) == 1 else f"Clean up {len(jobs):,} repositories"
        return BatchJob(title, run, all(job.stoppable for job in jobs.values()))

    def _result(self, members: Mapping[Path, Result | Problem]) -> BatchResult:
        results = {root: each for root, each in members.items() if isinstance(each, Result)}
        problems = tuple(each for each in members.values() if isinstance(each, Problem))
        return BatchResult(results, problems, strays.root(), self.notes, is_single=self.project is not None)


def _with_name(root: Path, control: Control) -> Control:
    """Return a control that puts the repository's name before each report of progress."""
    control.progress(root.name, 0, 0)
    return replace(control, progress=lambda said, *count: control.progress(f"{root.name}: {said}", *count))
