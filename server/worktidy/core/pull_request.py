"""A branch's pull request, as the hosting service reports it."""

from enum import StrEnum

from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


class PullRequest(Value):
    number: int
    state: PullState
    title: str  # someone else's text
    url: str
    base: str
    head: str
    merged_as: str | None = None  # this commit may not have been fetched
    tip: str | None = None  # the local commit that its head is, or contains
    is_proof: bool = False  # it merged `tip` into a long-lived branch

    @property
    def is_open(self) -> bool:
        return self.state is PullState.OPEN

    @property
    def reason(self) -> Reason:
        is_elsewhere = self.state is PullState.MERGED and not self.is_proof
        state = f"merged into {self.base}, which does not last" if is_elsewhere else self.state
        said = f"pull request #{self.number} ({state})" + (f": {self.title}" if self.title else "")
        return Reason(Why.OPEN_PULL_REQUEST if self.is_open else Why.PULL_REQUEST, said)
