"""Records which operations belong to one cleanup of many repositories, so that one undo finds them all.

`sweeps.json` lists the last such cleanups, newest first. Each names its operations: {ROOT: "7-3e9439ae"}.
"""

import contextlib
from pathlib import Path
from typing import Any

from worktidy.app.batch import known_repositories
from worktidy.app.state_file import StateFile
from worktidy.core import wording
from worktidy.core.errors import DamagedFile, WorktidyError
from worktidy.core.hints import Note

# Follows the name of an operation that has not ended. It may have been killed before it wrote its journal.
BEGUN = "-begun"
_FILE = StateFile("sweeps", durable=True)
_BATCHES_KEPT = 20


def batches() -> list[dict[Path, str]]:
    """Return the last batches, newest first, each with the name of its operation by repository."""
    stored = _FILE.read()
    if not all(isinstance(each, dict) and all(isinstance(v, str) for v in each.values()) for each in stored):
        raise DamagedFile(_FILE.path, "it is no list of cleanups")
    return [{Path(root): name for root, name in each.items()} for each in stored]


class BatchUndoLog:
    """The log of one batch. Each operation is recorded before it changes anything, in case it is killed."""

    def __init__(self) -> None:
        self._operations: dict[str, str] = {}
        self._stored: dict[str, str] = {}

    def begin(self, root: Path, operation_name: str) -> None:
        """Record an operation that is about to write its journal."""
        self._operations[str(root)] = operation_name + BEGUN
        with contextlib.suppress(WorktidyError, OSError):  # `end` tries again, and reports a failure
            self._store()

    def end(self, root: Path, *, took_something: bool) -> tuple[Note, ...]:
        """Confirm the operation, or drop it if it took nothing. Return notes for the user."""
        name = self._operations.pop(str(root)).removesuffix(BEGUN)
        if took_something:
            self._operations[str(root)] = name
            known_repositories.remember(root)
        try:
            self._store()
        except (WorktidyError, OSError) as error:
            if took_something:
                return (Note(f"only an undo in this repository restores it, since {wording.cause(error)}"),)
        return ()

    def _store(self) -> None:
        """Store this batch as the newest, in place of what was stored of it. An empty one is not kept."""

        def with_this_first(before: list[Any]) -> list[Any]:
            others = (each for each in before if isinstance(each, dict) and each != self._stored)
            return [each for each in (self._operations, *others) if each][:_BATCHES_KEPT]

        _FILE.update(with_this_first)
        self._stored = dict(self._operations)
