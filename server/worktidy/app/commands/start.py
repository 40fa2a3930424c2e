"""Starts work in a new worktree."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from worktidy import agents
from worktidy.agents.paths import beside
from worktidy.agents.tool import Beginning
from worktidy.app.flow import Job, Request
from worktidy.app.project import Project, recovery_notes
from worktidy.core import wording
from worktidy.core.errors import BadInput, BadRequest, WorktidyError
from worktidy.core.facts import Scan
from worktidy.core.results import Started
from worktidy.git.checkouts import worktrees
from worktidy.git.runner import GitError
from worktidy.trash import transactions
from worktidy.trash.store.trash_folder import Action


class Start(Request):
    noun: str | None  # of the unit that the work belongs to, if it belongs to one
    words: Sequence[str]  # what its agent tool needs to know
    cwd: Path

    def __post_init__(self) -> None:
        if self.noun is None and re.fullmatch(r"[0-9.]+[A-Za-z]?", self.words[0].strip()):
            raise BadRequest("a number stands for a {}, which needs a name beside it", "phase")

    def begin(self, project: Project) -> Job:
        return Job("Start a worktree", lambda _: self._run(project), stoppable=False)

    def _run(self, project: Project) -> Started:
        repository = project.repository
        start = agents.with_noun(self.noun).start if self.noun else _of_no_unit
        assert start
        try:
            with project.locked() as recovered:
                beginning = start(project.list_items(), self.words, self.cwd)
                hiding = filter(None, [worktrees.exclude_file_change(repository, beginning.unshared)])
                started = beginning.started
                wanted = [*beginning.changes, *hiding, worktrees.check_new_worktree(repository, started)]
                with transactions.all_or_nothing(project.store, Action.START, wanted, project.discard):
                    return replace(started, notes=(*recovery_notes(recovered), *started.notes))
        except (OSError, GitError) as error:
            raise WorktidyError(f"nothing was started: {wording.cause(error)}") from None


def startable_plans(project: Project) -> list[tuple[Path, str]]:
    """Return the file and title of each plan that could be started."""
    return list(agents.startable_plans(project.root))


def _of_no_unit(scan: Scan, words: Sequence[str], cwd: Path) -> Beginning:
    branch = re.sub(r"\s+", "-", words[0].strip())
    if not branch.strip("-/") or branch.startswith("-") or branch == "HEAD":
        raise BadInput(f"{words[0]!r} cannot name a branch: give a name such as login")
    path = beside(scan.root, re.sub(r"[/\\]+", "-", branch))
    return Beginning(Started(path, branch, scan.base_for_new_work(), None), [], [])
