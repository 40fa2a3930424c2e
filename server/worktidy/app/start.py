"""Starts work in a new worktree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from worktidy import agents
from worktidy.app.flow import Job, Request
from worktidy.app.project import Project, told
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.results import Started
from worktidy.git import creation, exclude
from worktidy.git.runner import GitError
from worktidy.trash import changes
from worktidy.trash.store import Action


@dataclass(frozen=True)
class Start(Request):
    noun: str  # of the unit that the work belongs to
    words: Sequence[str]  # what its agent tool needs to know
    cwd: Path

    def begin(self, project: Project) -> Job:
        return Job("Start a worktree", lambda _: self._run(project), stoppable=False)

    def _run(self, project: Project) -> Started:
        repository, start = project.repository, agents.with_noun(self.noun).start
        assert start
        try:
            with project.locked() as recovered:
                beginning = start(project.list_items(), self.words, self.cwd)
                hiding = filter(None, [exclude.hiding(repository, beginning.unshared)])
                wanted = [*beginning.changes, *hiding, creation.check(repository, beginning.started)]
                with changes.all_or_nothing(project.store, Action.START, wanted, project.discard):
                    return replace(beginning.started, notes=(*told(recovered), *beginning.started.notes))
        except (OSError, GitError) as error:
            raise WorktidyError(f"nothing was started: {wording.cause(error)}") from None
