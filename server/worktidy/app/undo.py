"""Puts back what a cleanup took."""

from dataclasses import dataclass, replace
from functools import partial

from worktidy.app.flow import Job, Request
from worktidy.app.project import Project, told
from worktidy.core.model import Control
from worktidy.core.results import UndoOutcome
from worktidy.trash.undo import undo


@dataclass(frozen=True)
class Undo(Request):
    operation: str | None = None  # by default the user's last

    def begin(self, project: Project) -> Job:
        return Job("Undo", partial(self._run, project))

    def _run(self, project: Project, control: Control) -> UndoOutcome:
        if not project.store.folder.exists():
            return undo(project.store, self.operation, control)
        with project.locked(control) as recovered:
            if recovered and self.operation in (None, recovered.operation):
                return recovered
            outcome = undo(project.store, self.operation, control)
            return replace(outcome, notes=(*told(recovered), *outcome.notes))
