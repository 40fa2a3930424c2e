"""What one command learns from the network before it judges. Unless it is asked for or set, nothing."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from worktidy.core import wording
from worktidy.core.errors import BadInput
from worktidy.core.model import Control

if TYPE_CHECKING:
    from worktidy.app.project import Project
    from worktidy.app.remotes import Remotes
    from worktidy.core.pull_request import PullRequest


class Online:
    """It goes to the network once for each repository, however often that is opened or judged."""

    def __init__(self, fetch: bool | None = None, pull_requests: bool | None = None) -> None:
        """None leaves it to the settings."""
        self.control = Control()
        self._fetch = fetch
        self._pull_requests = pull_requests
        self._known: dict[Path, dict[str, PullRequest] | None] = {}
        self._remotes: Remotes | None = None
        self._lock = threading.Lock()
        self._stop = threading.Event()

    def join(self, project: "Project") -> "Project":
        project.online = self
        return project

    def stop(self) -> None:
        """End any call that is under way, from any thread, and make no more."""
        self._stop.set()

    def wishes(self, project: "Project") -> tuple[bool, bool]:
        """Whether to fetch, and whether to ask about pull requests."""
        try:
            settings = project.settings()
        except BadInput:  # the scan reports it
            return False, False
        return (
            settings.fetch if self._fetch is None else self._fetch,
            settings.pull_requests if self._pull_requests is None else self._pull_requests,
        )

    def consult(
        self, project: "Project", names: Sequence[str] | None = None, cwd: Path | None = None
    ) -> None:
        """With `names`, only those items' pull requests are asked about."""
        if self._stop.is_set():
            return
        if project.git_dir not in self._known:
            self._known[project.git_dir] = self._ask(project, names, cwd or project.root)
        if (known := self._known[project.git_dir]) is not None:
            project.pull_requests = known

    def warnings(self) -> list[str]:
        """At most one about fetching and one about pull requests, however many repositories failed."""
        if not (remotes := self._remotes):
            return []
        about_gh = _one_warning("could not ask gh about", remotes.unasked)
        if self._pull_requests and not (about_gh or remotes.has_met_github):
            about_gh = ["there are no pull requests to ask about: no remote is on a GitHub that gh knows"]
        return [*_one_warning("could not fetch", remotes.unfetched), *about_gh]

    def _ask(
        self, project: "Project", names: Sequence[str] | None, cwd: Path
    ) -> "dict[str, PullRequest] | None":
        """None leaves what the project knows as it is."""
        fetch, ask = self.wishes(project)
        if fetch:
            self._reach_out().fetch(project)
        return self._reach_out().pull_requests(project, names, cwd) if ask else None

    def _reach_out(self) -> "Remotes":
        from worktidy.app.remotes import Remotes

        control = Control(
            lambda *state: self.control.progress(*state),
            lambda: self._stop.is_set() or self.control.cancelled(),
        )
        with self._lock:
            self._remotes = self._remotes or Remotes(control)
        return self._remotes


def _one_warning(lead: str, failures: Sequence[tuple[str, str]]) -> list[str]:
    if not failures:
        return []
    causes = dict(sorted(failures))
    first, cause = next(iter(causes.items()))
    which = f"{first}: " if len(set(causes.values())) > 1 else ""
    return [f"{lead} {wording.listing(list(causes))}, so the verdicts may be out of date: {which}{cause}"]
