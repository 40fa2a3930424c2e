"""Asks GitHub for each branch's pull request, and decides whether that proves a merge.

A merged one is a proof if the tip is its head or among its commits, its base lasts, and that base, as last
fetched, has not reverted it whole or dropped it. An open one is a branch's if it has the tip as its head, or
has the name of the branch or its upstream and comes from one of the user's remotes. A list that is
incomplete proves nothing, but the open pull requests in it still count.
"""

import contextlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from worktidy.core import wording
from worktidy.core.model import Control, PullRequest, PullState
from worktidy.core.value import Value
from worktidy.git.remotes.gh import Gh, GitHubRepository
from worktidy.git.remotes.network import NetworkError
from worktidy.git.runner import OBJECT_ID

K = TypeVar("K", str, int)
T = TypeVar("T")

_BATCH = 100
_PAGE_SIZES = (10, 100, 100, 100)  # most lists are short, and GitHub charges by what is asked for
_MORE = "pageInfo { hasNextPage endCursor }"
_REQUESTS = (
    "{ nodes { number state title url baseRefName headRefName headRefOid "
    f"headRepository {{ nameWithOwner }} mergeCommit {{ oid }} }} {_MORE} }}"
)
# Each takes a key and a page.
_BY_NAME = f"pullRequests(headRefName: %s, orderBy: {{field: CREATED_AT, direction: DESC}}, %s) {_REQUESTS}"
_BY_COMMIT = f"object(oid: %s) {{ ... on Commit {{ found: associatedPullRequests(%s) {_REQUESTS} }} }}"
_COMMITS = f"pullRequest(number: %s) {{ found: commits(%s) {{ nodes {{ commit {{ oid }} }} {_MORE} }} }}"
_EMPTY_PAGE: Any = {"nodes": [], "pageInfo": {"hasNextPage": False}}


class ListedPullRequest(Value):
    """A pull request, with the branch that it comes from."""

    request: PullRequest
    branch: str  # the name of its head
    source: str | None  # the repository of its head, unless that was deleted


class GitHub:
    """One repository's pull requests. A question that fails costs only its own answer, and sets `failure`."""

    def __init__(self, gh: Gh, hosted: GitHubRepository, control: Control) -> None:
        self.hosted = hosted
        self.names = {hosted.name}  # with the new one, if it has been renamed
        self.parent: GitHubRepository | None = None  # of a fork; known after the first answer
        self.incomplete: set[str | int] = set()  # the names, commits and numbers whose lists were cut short
        self.failure: NetworkError | None = None
        self._gh = gh
        self._control = control

    def requests(self, template: str, keys: Iterable[str]) -> dict[str, list[ListedPullRequest]]:
        """Return the pull requests of each branch name or commit, or of an incomplete list the open ones."""
        return {
            key: [each for each in listed if each.request.is_open or key not in self.incomplete]
            for key, listed in self._read_lists(template, keys, _parse_listed).items()
        }

    def commits_of(self, numbers: Iterable[int]) -> dict[int, list[str]]:
        """Return the commits of each pull request whose list is complete."""
        lists = self._read_lists(_COMMITS, numbers, lambda node: _matching(OBJECT_ID, node["commit"]["oid"]))
        return {number: commits for number, commits in lists.items() if number not in self.incomplete}

    def _read_lists(self, template: str, keys: Iterable[K], read: Callable[[Any], T]) -> dict[K, list[T]]:
        """Return the list that `template` asks for with each key, converting each node with `read`."""
        found: dict[K, list[T]] = {key: [] for key in keys}
        incomplete = set(found)
        cursors: dict[K, str | None] = dict.fromkeys(found)
        doing = f"Asking about pull requests in {self.hosted.name}"
        for size in _PAGE_SIZES:
            pending, cursors = list(cursors.items()), {}
            for start in range(0, len(pending), _BATCH):
                self._control.progress(doing, start, len(pending))
                answers, is_whole = self._ask(template, dict(pending[start : start + _BATCH]), size)
                for key, answer in answers.items():
                    with self._recording_failure():
                        # GitHub has no answer about a commit that it lacks.
                        page = answer if template is _BY_NAME else answer["found"] if answer else _EMPTY_PAGE
                        found[key] += map(read, _of_type(list, page["nodes"]))
                        if is_whole and _of_type(bool, page["pageInfo"]["hasNextPage"]):
                            cursors[key] = _of_type(str, page["pageInfo"]["endCursor"])
                        elif is_whole:
                            incomplete.remove(key)
        self.incomplete |= incomplete
        if endless := wording.short_list(list(map(str, cursors))):
            self.failure = self.failure or NetworkError(f"the list for {endless} is too long to read")
        return found

    def _ask(self, template: str, cursors: Mapping[K, str | None], size: int) -> tuple[dict[K, Any], bool]:
        """Ask for the next page of each key. Return the answers that came, and whether no error came too."""
        if self.failure and self.failure.is_of_host:
            return {}, False
        aliases = {f"q{number}": key for number, key in enumerate(cursors)}
        asked = "nameWithOwner parent { nameWithOwner }"
        for alias, key in aliases.items():
            page = f"first: {size}, after: {_graphql_literal(cursors[key])}"
            asked += f"\n{alias}: {template % (_graphql_literal(key), page)}"
        owner, name = map(_graphql_literal, self.hosted.name.split("/"))
        query = f"query {{ repository(owner: {owner}, name: {name}) {{ {asked} }} }}"
        with self._recording_failure():
            data, error = self._gh.query(self.hosted.host, query)
            self.failure = error or self.failure
            reply = data["repository"]
            self.names.add(_repository_name(reply))
            if reply["parent"]:
                self.parent = GitHubRepository(self.hosted.host, _repository_name(reply["parent"]))
            answers = {key: reply.get(alias) if error else reply[alias] for alias, key in aliases.items()}
            return answers, not error
        return {}, False

    @contextlib.contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except NetworkError as error:
            self.failure = error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.failure = self.failure or NetworkError("its reply is incomplete, or cannot be read")


def _parse_listed(node: Any) -> ListedPullRequest:
    request = PullRequest(
        _of_type(int, node["number"]),
        PullState(node["state"].lower()),
        wording.one_line(_of_type(str, node["title"])) or "",
        _of_type(str, node["url"]),
        _of_type(str, node["baseRefName"]),
        _matching(OBJECT_ID, node["headRefOid"]),
        _matching(OBJECT_ID, node["mergeCommit"]["oid"]) if node["mergeCommit"] else None,
    )
    source = _repository_name(node["headRepository"]) if node["headRepository"] else None
    return ListedPullRequest(request, _of_type(str, node["headRefName"]), source)


def _graphql_literal(value: str | int | None) -> str:
    return json.dumps(value, ensure_ascii=False)


def _repository_name(repository: Any) -> str:
    return _matching(r"[\w.-]+/[\w.-]+", repository["nameWithOwner"]).lower()


def _matching(pattern: str, value: str) -> str:
    if not re.fullmatch(pattern, value):
        raise ValueError(value)
    return value


def _of_type(kind: type[T], value: object) -> T:
    if type(value) is not kind:
        raise TypeError(value)
    return value


class LocalWork(Value):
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
    decodable = (name for work in works for name in work.names if not re.search("[\ud800-\udfff]", name))
    named = server.requests(_BY_NAME, decodable)
    candidates = {work: [each for name in work.names for each in named.get(name, ())] for work in works}
    commits_by_number: dict[int, list[str]] = {}
    sources = {*ours, *server.names}

    def matches(work: LocalWork) -> Iterator[PullRequest]:
        for each in candidates[work]:
            request, has_its_name = each.request, each.branch in work.names
            if work.tip == request.head or work.tip in commits_by_number.get(request.number, ()):
                # An open one of another branch that is further on is that branch's.
                if has_its_name or work.tip == request.head or not request.is_open:
                    is_proof = request.state is PullState.MERGED and request.base in lasting
                    yield replace(request, tip=work.tip, is_proof=is_proof)
            elif request.is_open and has_its_name and each.source in sources:
                yield request

    def unsettled() -> list[LocalWork]:
        # Where the list for its name was cut short, an open one may be missing, so no proof is sought.
        open_to_proof = (w for w in works if w.is_outside and server.incomplete.isdisjoint(w.names))
        return [w for w in open_to_proof if not any(r.is_open or r.is_proof for r in matches(w))]

    asked = unsettled()
    with_commit = server.requests(_BY_COMMIT, (work.tip for work in asked))  # some may have dropped it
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


def _may_hold(listed: ListedPullRequest, work: LocalWork, associated: Collection[ListedPullRequest]) -> bool:
    """Return whether a pull request with another head may have the work's tip among its commits."""
    is_its_own = listed in associated and listed.branch in work.names
    return listed.request.head != work.tip and (listed.request.state is PullState.MERGED or is_its_own)


def most_relevant(requests: Iterable[PullRequest]) -> PullRequest | None:
    """Return the pull request that counts most: an open one, else a proof, else the newest."""
    return max(requests, key=lambda each: (each.is_open, each.is_proof, each.number), default=None)
