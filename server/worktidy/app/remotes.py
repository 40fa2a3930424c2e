"""Fetches, and asks about pull requests, for any number of repositories. A failure is only recorded."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from worktidy.app import item_names
from worktidy.core import wording
from worktidy.core.errors import BadInput
from worktidy.core.facts import Facts, Scan
from worktidy.core.model import Control, PullRequest
from worktidy.git.commits import history
from worktidy.git.refs import HEADS
from worktidy.git.remotes import fetch, network
from worktidy.git.remotes.gh import Gh, GitHubRepository
from worktidy.git.remotes.network import NetworkError
from worktidy.git.repository import remote_urls
from worktidy.git.runner import GitError
from worktidy.proofs import pull_requests
from worktidy.proofs.pull_requests import GitHub, LocalWork
from worktidy.scan.scanner import WatchedScan

if TYPE_CHECKING:
    from worktidy.app.project import Project

Failures = list[tuple[str, str]]  # what failed, and why

_USUAL_BASES = ("origin", "upstream", "github")


class Remotes:
    def __init__(self, control: Control) -> None:
        self.unfetched: Failures = []
        self.unasked: Failures = []
        self.has_met_github = False
        self._control = control
        self._gh = Gh(control.cancelled)
        # By host, so that fifty repositories do not each wait for one that is down.
        self._unreachable_by_git: dict[str, NetworkError] = {}
        self._unreachable_by_gh: dict[str, NetworkError] = {}

    def fetch(self, project: "Project") -> None:
        if not os.path.isdir(project.git_dir):  # that of the strays is made on first use
            return
        listed = project.listing()
        config, branches = listed.state.config_rows, listed.merges.remotes
        lasting = {name for branch in branches.lasting for name in branches.copies_of(branch)}
        for remote, url in fetch.remotes(config).items():
            address = network.address(url)
            host = address.host if address else url
            with _recording_failure(
                f"{remote} of {project.root.name}", self.unfetched, host, self._unreachable_by_git
            ):
                if host in self._unreachable_by_git:
                    raise self._unreachable_by_git[host]
                if not fetch.is_mirrored(config, remote):
                    fetch.fetch(project.repository, config, remote, lasting, self._control)
                elif listed.state.linked:  # one that nobody works in is a backup
                    raise NetworkError("this is a mirror, where a fetch would change the local branches")

    def pull_requests(
        self, project: "Project", names: Sequence[str] | None, cwd: Path
    ) -> dict[str, PullRequest]:
        """Return the pull request of each branch, or of a detached HEAD by its commit.

        What was known before stays, unless every server has answered.
        """
        known = dict(project.pull_requests)
        if not os.path.isdir(project.git_dir):
            return known
        with _recording_failure(project.root.name, self.unasked, "", {}):
            listed = project.listing()
            urls = remote_urls(listed.state.config_rows).items()
            hosted = {
                name: at for name, url in urls if (at := self._gh.hosted(project.repository, name, url))
            }
            self.has_met_github |= bool(hosted)
            works = _local_work(project, listed, _facts_named(listed.result, names, cwd)) if hosted else {}
            found, is_whole = self._ask_servers(listed, hosted, list(works.values())) if works else ({}, True)
            for key, work in works.items():
                if request := pull_requests.most_relevant(found.get(work, ())):
                    known[key] = request
                elif is_whole:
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
            with _recording_failure(each.name, self.unasked, each.host, self._unreachable_by_gh):
                if each.host in self._unreachable_by_gh:
                    raise self._unreachable_by_gh[each.host]
                server = GitHub(self._gh, each, self._control)
                for work, requests in pull_requests.find(server, works, lasting, ours).items():
                    found[work] += requests
                ours |= server.names
                if server.parent and server.parent not in queue:
                    queue.append(server.parent)
                if server.endless:
                    raise NetworkError(
                        f"the list for {wording.short_list(server.endless)} is too long to read"
                    )
                answered += 1
        return found, answered == len(queue)


@contextlib.contextmanager
def _recording_failure(
    what: str, failures: Failures, host: str, hosts: dict[str, NetworkError]
) -> Iterator[None]:
    """Add an error to `failures`, and also to `hosts` if any request to that host would meet it."""
    try:
        yield
    except (NetworkError, GitError, OSError) as error:
        failures.append((what, wording.cause(error)))
        if isinstance(error, NetworkError) and error.is_of_host:
            hosts[host] = error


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


def _local_work(project: "Project", listed: WatchedScan, wanted: Sequence[Facts]) -> dict[str, LocalWork]:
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
