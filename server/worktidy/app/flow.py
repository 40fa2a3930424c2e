"""How every use case runs: Request -> Proposal -> Job -> Result.

A front end begins a request, and then handles each state until it has a result: it asks about a proposal, and
shows the progress of a job. A state that is not needed is left out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto

from worktidy.app.project import Project
from worktidy.core.model import Control, Item
from worktidy.core.results import Result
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


FlowState = Proposal | Job | Result


class Request(Value, ABC):
    """What a user asks for in one repository. Options that do not go together are refused when it is made."""

    @abstractmethod
    def begin(self, project: Project) -> FlowState:
        """Return the first state. Its only change is to recover an interrupted command, if no dry run."""
