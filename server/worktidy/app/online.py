"""Uses the network for one command before it scans, if a flag or a setting asks for that."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from worktidy.app.remotes import Remotes
from worktidy.core import wording
from worktidy.core.errors import BadInput
from worktidy.core.model import Control, PullRequest

if TYPE_CHECKING:
    from worktidy.app.project import Project


class Online:
    """One command's use of the network: once for each repository, however often that is scanned."""

    def __init__(self, fetch: bool | None = None, pull_requests: bool | None = None) -> None:
        """For each of the two, None leaves the choice to the settings."""
        self.control = Control()
        self._fetch = fetch
        self._pull_requests = pull_requests
        self._known: dict[Path, dict[str, PullRequest] | None] = {}
        self._remotes: Remotes | None = None
        self._lock = threading.Lock()
        self._stop = threading.Event()

    def join(self, project: "Project") -> "Project":
        """Make the project use this object for the network, and return the project."""
        project.online = self
        return project

    def stop(self) -> None:
        """End any call that is under way, from any thread, and make no more."""
        self._stop.set()

    def enabled_lookups(self, project: "Project") -> tuple[bool, bool]:
        """Return whether to fetch, and whether to ask about pull requests."""
        try:
            settings = project.settings()
        except BadInput:  # the scan reports it
            return False, False
        return (
            settings.fetch if self._fetch is None else self._fetch,
            settings.pull_requests if self._pull_requests is None else self._pull_requests,
        )

    def update_from_network(
        self, project: "Project", names: Sequence[str] | None = None, cwd: Path | None = None
    ) -> None:
        """Fetch and ask about pull requests, as wished. With `names`, ask only about those items."""
        if self._stop.is_set():
            return
        if project.git_dir not in self._known:
            self._known[project.git_dir] = self._fetch_and_ask(project, names, cwd or project.root)
        if (known := self._known[project.git_dir]) is not None:
            project.pull_requests = known

    def warnings(self) -> list[str]:
        """Return at most one warning about fetching and one about gh, however many repositories failed."""
        if not (remotes := self._remotes):
            return []
        about_gh = _one_warning("could not ask gh about", remotes.unasked)
        if self._pull_requests and not (about_gh or remotes.has_met_github):
            about_gh = ["there are no pull requests to ask about: no remote is on a GitHub that gh knows"]
        return [*_one_warning("could not fetch", remotes.unfetched), *about_gh]

    def _fetch_and_ask(
        self, project: "Project", names: Sequence[str] | None, cwd: Path
    ) -> dict[str, PullRequest] | None:
        """Return the pull requests, or None if they were not to be asked about."""
        fetch, ask = self.enabled_lookups(project)
        if fetch:
            self._shared_remotes().fetch(project)
        return self._shared_remotes().pull_requests(project, names, cwd) if ask else None

    def _shared_remotes(self) -> Remotes:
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
    return [f"{lead} {wording.short_list(list(causes))}, so the verdicts may be out of date: {which}{cause}"]
