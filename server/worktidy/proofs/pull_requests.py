"""Finds each branch's pull request, and whether that proves a merge. A name alone proves nothing.

A merged one is a proof if the tip is its head or among its commits, its base lasts, and that base, as last
fetched, has not reverted it whole or dropped it. An open one is a branch's if it has the tip as its head, or
has the name of the branch or its upstream and comes from one of the user's remotes. A reply that fails,
cannot be read or is too long proves nothing, and keeps nothing.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from worktidy.core.pull_request import PullRequest, PullState
from worktidy.proofs.github import GitHub, ListedPullRequest

_UNDECODABLE = re.compile("[\ud800-\udfff]")


class LocalWork(NamedTuple):
    """A branch, or a detached HEAD."""

    tip: str
    names: tuple[str, ...]  # what its branch may be called on a server
    is_outside: bool  # no branch that lasts on a remote contains its tip


def find(
    server: GitHub, works: Sequence[LocalWork], lasting: Collection[str], ours: Collection[str]
) -> dict[LocalWork, list[PullRequest]]:
    """Return the pull requests of each branch or detached HEAD.

    `ours` are the repositories that the user pushes to. A branch of the same name elsewhere is unrelated.
    """
    named = server.named(name for work in works for name in work.names if not _UNDECODABLE.search(name))
    candidates = {work: [each for name in work.names for each in named.get(name, ())] for work in works}
    commits_by_number: dict[int, list[str]] = {}
    sources = {*ours, *server.names}

    def matches(work: LocalWork) -> Iterator[PullRequest]:
        for request, branch, source in candidates[work]:
            if work.tip == request.head or work.tip in commits_by_number.get(request.number, ()):
                # An open one of another branch that is further on is that branch's.
                if branch in work.names or work.tip == request.head or not request.is_open:
                    is_proof = request.state is PullState.MERGED and request.base in lasting
                    yield replace(request, tip=work.tip, is_proof=is_proof)
            elif request.is_open and branch in work.names and source in sources:
                yield request

    def unsettled() -> list[LocalWork]:
        return [w for w in works if w.is_outside and not any(r.is_open or r.is_proof for r in matches(w))]

    asked = unsettled()
    with_commit = server.with_commit(work.tip for work in asked)
    for work in asked:
        candidates[work] += with_commit[work.tip]
    # Only the server can say what a head contains, since it may never have been fetched.
    commits_by_number |= server.commits_of(
        each.request.number
        for work in unsettled()
        for each in candidates[work]
        if _may_hold(each, work, with_commit[work.tip])
    )
    return {work: list(matches(work)) for work in works}


def _may_hold(
    candidate: ListedPullRequest, work: LocalWork, associated: Collection[ListedPullRequest]
) -> bool:
    """Return whether a pull request with another head may have the work's tip among its commits."""
    if candidate.request.head == work.tip:
        return False
    return candidate.request.state is PullState.MERGED or (
        candidate in associated and candidate.branch in work.names
    )


def most_relevant(requests: Iterable[PullRequest]) -> PullRequest | None:
    """Return the pull request that counts most: an open one, else a proof, else the newest."""
    return max(requests, key=lambda each: (each.is_open, each.is_proof, each.number), default=None)
