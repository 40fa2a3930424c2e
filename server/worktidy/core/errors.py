"""Errors whose message is one sentence for the user."""

from collections.abc import Callable
from pathlib import Path

from worktidy.core.hints import Hint


class WorktidyError(Exception):
    """The base of all errors that are shown to the user. By itself, it means that a step failed."""

    exit_code = 1

    def __init__(self, message: str, *hints: Hint) -> None:
        super().__init__(message)
        self.hints = hints


class BadInput(WorktidyError):
    """The call, or something that it depends on, is wrong. Nothing was changed."""

    exit_code = 2


class BadRequest(BadInput):
    """The options do not go together. Each `{}` in the template stands for one of them."""

    def __init__(self, template: str, *options: str) -> None:
        super().__init__(template.format(*options) if options else template)
        self.template = template
        self.options = options

    @classmethod
    def clash(cls, first: str, second: str, why: str = "give one, not both") -> "BadRequest":
        return cls(f"{{0}} and {{1}} cannot be used together: {why}", first, second)

    def format_options(self, spell: Callable[[str], str]) -> str:
        """Return the message with each option written as this front end names it."""
        return self.template.format(*map(spell, self.options)) if self.options else self.template


class NoRepository(BadInput):
    """The folder is not inside a git repository."""


class UnknownName(BadInput):
    def __init__(self, name: str, suggestion: str) -> None:
        super().__init__(f"{name} is no worktree, branch or item id of this repository{suggestion}")
        self.name = name


class DamagedFile(BadInput):
    """A record or settings file cannot be read. Lines and columns count from 1, in code points."""

    def __init__(
        self, path: Path, cause: str, line: int | None = None, column: int | None = None, *hints: Hint
    ) -> None:
        super().__init__(f"{path}{f':{line}' if line else ''}: {cause}", *hints)
        self.path = path
        self.cause = cause
        self.line = line
        self.column = column


class NewerFormat(DamagedFile):
    """A file was written by a later version of worktidy."""
