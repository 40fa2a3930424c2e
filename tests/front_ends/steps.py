"""The words in which scenarios are written. They belong to no front end."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum


class Refusal(Enum):
    MALFORMED = "the request is wrong in any repository"
    IMPOSSIBLE = "the request cannot be met in this one"


@dataclass
class Step:
    use_case: str
    options: dict
    answers: tuple = ()  # "yes", "no", "keep" or "resolve", in turn; with none, the user approves
    expected: dict | Refusal = field(default_factory=dict)

    def answering(self, *answers):
        self.answers = answers
        return self

    def gives(self, **fields):
        """Fields of the JSON. A set stands for a list of items with these labels."""
        self.expected = fields
        return self

    def declined(self):
        return self.answering("no").gives(declined=True, removed=set(), operation=None)

    def refused(self, refusal):
        self.expected = refusal
        return self

    @property
    def changes_nothing(self):
        return isinstance(self.expected, Refusal) or self.options.get("dry_run") or "no" in self.answers

    def __str__(self):
        return f"{self.use_case} {self.options} {' '.join(self.answers)}".strip()


def do(use_case, /, **options):
    return Step(use_case, options)


@dataclass
class Scenario:
    given: list[Callable]  # each adds to the repository
    steps: list[Step | Callable]  # a function is something that the user does to the repository in between
    trashed: set | None = None  # the labels of all that is in the trash at the end
