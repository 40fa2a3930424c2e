"""Fetches, and asks about pull requests, before a command scans. A failure is only a warning."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from worktidy.app import item_names
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import BadInput
from worktidy.core.facts import Facts, Scan
from worktidy.core.model import Control, PullRequest
from worktidy.git.commits import history
from worktidy.git.refs import HEADS
from worktidy.git.remotes import fetch, network
from worktidy.git.remotes.gh import Gh, GitHubRepository
from worktidy.git.remotes.network import NetworkError
from worktidy.git.runner import GitError
from worktidy.proofs import pull_requests
from worktidy.proofs.pull_requests import GitHub, LocalWork
from worktidy.scan.scanner import WatchedScan

_USUAL_BASES = ("origin", "upstream", "github")


class _Failures:
    """The failures of one kind of request, in all repositories."""

    def __init__(self, lead: str) -> None:
        self._lead = lead  # "could not fetch"
        self._causes: dict[str, str] = {}  # by what failed
        self._unreachable: dict[str, NetworkError] = {}  # so that fifty repositories do not each wait for it

    @contextlib.contextmanager
    def recording(self, what: str, host: str | None = None) -> Iterator[None]:
        try:
            yield
        except (NetworkError, GitError, OSError) as error:
            self._causes[what] = wording.cause(error)
            if host and isinstance(error, NetworkError) and error.is_of_host:
                self._unreachable[host] = error

    def raise_if_unreachable(self, host: str) -> None:
        if host in self._unreachable:
            raise self._unreachable[host]

    def as_one_warning(self) -> list[str]:
        if not (names := sorted(self._causes)):
            return []
        which = f"{names[0]}: " if len(set(self._causes.values())) > 1 else ""
        cause = which + self._causes[names[0]]
        return [f"{self._lead} {wording.short_list(names)}, so the verdicts may be out of date: {cause}"]


class Online:
    """One command's use of the network: once for each repository, however often that is scanned."""

    def __init__(self, *, fetch: bool | None = None, pull_requests: bool | None = None) -> None:
        """For each of the two, None leaves the choice to the settings."""
        self.control = Control()  # the front end replaces it whenever it shows progress
        self._fetch_option = fetch
        self._pull_requests_option = pull_requests
        self._stop = threading.Event()
        self._control = Control(
            lambda *state: self.control.progress(*state),
            lambda: self._stop.is_set() or self.control.cancelled(),
        )
        self._gh = Gh(self._control.cancelled)
        self._known: dict[Path, dict[str, PullRequest] | None] = {}  # by git folder; None if not asked
        self._unfetched = _Failures("could not fetch")
        self._unasked = _Failures("could not ask gh about")
        self._has_met_github: bool | None = None  # None until a repository is asked about

    def stop(self) -> None:
        """End any call that is under way, from any thread, and make no more."""
        self._stop.set()

    def enabled_lookups(self, project: Project, *, wants_fetch: bool = False) -> tuple[bool, bool]:
        """Return whether to fetch, and whether to ask about pull requests.

        With `wants_fetch`, it fetches whatever the settings say, unless the user's option forbids that.
        """
        try:
            settings = project.settings()
        except BadInput:  # the scan reports it
            return False, False
        return (
            wants_fetch or settings.fetch if self._fetch_option is None else self._fetch_option,
            settings.pull_requests if self._pull_requests_option is None else self._pull_requests_option,
        )

    def update_from_network(
        self, project: Project, names: Sequence[str] | None, cwd: Path | None, *, wants_fetch: bool
    ) -> dict[str, PullRequest] | None:
        """Fetch and ask about pull requests, as enabled. With `names`, ask only about those items."""
        if self._stop.is_set():
            return None
        if project.git_dir not in self._known:
            fetches, asks = self.enabled_lookups(project, wants_fetch=wants_fetch)
            if fetches:
                self._fetch(project)
            answers = self._pull_requests(project, names, cwd or project.root) if asks else None
            self._known[project.git_dir] = answers
        return self._known[project.git_dir]

    def warnings(self) -> list[str]:
        """Return at most one warning about fetching and one about gh, however many repositories failed."""
        about_gh = self._unasked.as_one_warning()
        if self._pull_requests_option and self._has_met_github is False and not about_gh:
            about_gh = ["there are no pull requests to ask about: no remote is on a GitHub that gh knows"]
        return [*self._unfetched.as_one_warning(), *about_gh]

    def _fetch(self, project: Project) -> None:
        listed = project.listing()
        config, branches = listed.state.config, listed.merges.remotes
        lasting = {name for branch in branches.lasting for name in branches.copies_of(branch)}
        for remote, url in fetch.remotes(config).items():
            address = network.address(url)
            host = address.host if address else url
            with self._unfetched.recording(f"{remote} of {project.root.name}", host):
                self._unfetched.raise_if_unreachable(host)
                if not fetch.is_mirrored(config, remote):
                    fetch.fetch(project.repository, config, remote, lasting, self._control)
                elif listed.state.linked:  # one that nobody works in is a backup
                    raise NetworkError("this is a mirror, where a fetch would change the local branches")

    def _pull_requests(
        self, project: Project, names: Sequence[str] | None, cwd: Path
    ) -> dict[str, PullRequest]:
        """Return the pull request of each branch, or of a detached HEAD by its commit.

        What was known before stays, unless every server has answered.
        """
        known = dict(project.pull_requests)
        with self._unasked.recording(project.root.name):
            listed = project.listing()
            urls = listed.state.config.remote_urls.items()
            hosted = {
                name: at for name, url in urls if (at := self._gh.hosted(project.repository, name, url))
            }
            self._has_met_github = self._has_met_github or bool(hosted)
            works = _local_work(project, listed, _facts_named(listed.result, names, cwd)) if hosted else {}
            found, is_whole = self._ask_servers(listed, hosted, list(works.values())) if works else ({}, True)
            for key, work in works.items():
                earlier = [] if is_whole or key not in known else [known[key]]
                if request := pull_requests.most_relevant([*found.get(work, ()), *earlier]):
                    known[key] = request
                else:
                    known.pop(key, None)
        return known

    def _ask_servers(
        self, listed: WatchedScan, hosted: Mapping[str, GitHubRepository], works: Sequence[LocalWork]
    ) -> tuple[dict[LocalWork, list[PullRequest]], bool]:
        """Return the pull requests of each branch, and whether every server has answered."""
        merges = listed.merges
        lasting = {*merges.remotes.lasting, *filter(None, [merges.target])} if merges.target_exists() else ()
        queue = _likely_bases(listed, hosted)
        ours = {each.name for each in hosted.values()}
        found: dict[LocalWork, list[PullRequest]] = defaultdict(list)
        answered = 0
        for each in queue:
            with self._unasked.recording(each.name, each.host):
                self._unasked.raise_if_unreachable(each.host)
                server = GitHub(self._gh, each, self._control)
                for work, requests in pull_requests.find(server, works, lasting, ours).items():
                    found[work] += requests
                ours |= server.names
                if server.parent and server.parent not in queue:
                    queue.append(server.parent)
                if server.failure:
                    raise server.failure
                answered += 1
        return found, answered == len(queue)


def _likely_bases(listed: WatchedScan, hosted: Mapping[str, GitHubRepository]) -> list[GitHubRepository]:
    """Return the repositories that pull requests go to. A maintainer has remotes for contributors too."""
    config = listed.state.config
    of_target = config.get(f"branch.{listed.merges.target}.remote")
    bases = [n for n in hosted if n in (*_USUAL_BASES, of_target) or f"remote.{n}.gh-resolved" in config]
    return list(dict.fromkeys(hosted[name] for name in bases or hosted))


def _facts_named(scan: Scan, names: Sequence[str] | None, cwd: Path) -> Sequence[Facts]:
    """Return the named items and all that share their branches, or else every item."""
    with contextlib.suppress(BadInput):  # a pattern may mean any
        if names is not None:
            named = [item_names.resolve(scan, name, cwd) for name in names]
            branches = {facts.branch for facts in named} - {None}
            return [*named, *(facts for facts in scan.facts if facts.branch in branches)]
    return scan.facts


def _local_work(project: Project, listed: WatchedScan, wanted: Sequence[Facts]) -> dict[str, LocalWork]:
    """Return what to ask GitHub about, by branch, or by the commit of a detached HEAD."""
    state, remotes = listed.state, listed.merges.remotes
    # Branches come after their worktrees, whose HEAD may be in the middle of a rebase.
    by_key = {f.branch or f.tip: (f.branch, f.tip) for f in wanted if f.tip and not f.protections}
    lasting = [state.refs[name].tip for branch in remotes.lasting for name in remotes.copies_of(branch)]
    outside = history.commits_outside(project.repository.git, {tip for _, tip in by_key.values()}, *lasting)

    def names(branch: str) -> tuple[str, ...]:
        upstream = (state.config.get(f"branch.{branch}.merge") or "").removeprefix(HEADS)
        # A new branch often follows the one that it started from.
        is_other = (
            upstream in ("", branch, listed.merges.target, *remotes.lasting) or HEADS + upstream in state.refs
        )
        return (branch,) if is_other else (branch, upstream)

    return {
        key: LocalWork(tip, names(branch) if branch else (), tip in outside)
        for key, (branch, tip) in by_key.items()
        if branch not in remotes.lasting
    }
