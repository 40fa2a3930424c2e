"""Records which operations belong to one cleanup of many repositories, so that one undo finds them all."""

import contextlib
from pathlib import Path

from worktidy.app.batch import known_repositories
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.hints import Note

# Follows the name of an operation that has not ended. It may have been killed before it wrote its journal.
BEGUN = "-begun"


class BatchUndoLog:
    """The log of one batch. Each operation is recorded before it changes anything, in case it is killed."""

    def __init__(self) -> None:
        self._operations: dict[Path, str] = {}
        self._stored: dict[Path, str] = {}

    def begin(self, root: Path, operation_name: str) -> None:
        """Record an operation that is about to write its journal."""
        self._operations[root] = operation_name + BEGUN
        with contextlib.suppress(WorktidyError, OSError):  # `end` tries again, and reports a failure
            self._store()

    def end(self, root: Path, *, took_something: bool) -> tuple[Note, ...]:
        """Confirm the operation, or drop it if it took nothing. Return notes for the user."""
        name = self._operations.pop(root).removesuffix(BEGUN)
        if took_something:
            self._operations[root] = name
            known_repositories.remember(root)
        try:
            self._store()
        except (WorktidyError, OSError) as error:
            if took_something:
                return (Note(f"only an undo in this repository restores it, since {wording.cause(error)}"),)
        return ()

    def _store(self) -> None:
        known_repositories.replace_batch(self._stored, self._operations)
        self._stored = dict(self._operations)
