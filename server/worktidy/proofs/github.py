"""Asks one repository on GitHub about pull requests, a hundred questions to a request."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from worktidy.core import wording
from worktidy.core.model import Control
from worktidy.core.pull_request import PullRequest, PullState
from worktidy.git.remotes.gh import Gh, GitHubRepository
from worktidy.git.remotes.network import NetworkError

K = TypeVar("K", str, int)
T = TypeVar("T")

_BATCH = 100
_PAGE_SIZES = (10, 100, 100, 100)  # most lists are short, and GitHub charges by what is asked for
_FIELDS = (
    "number state title url baseRefName headRefName headRefOid "
    "headRepository { nameWithOwner } mergeCommit { oid }"
)
_MORE = "pageInfo { hasNextPage endCursor }"
# Each takes a key and a page.
_BY_NAME = (
    "pullRequests(headRefName: %s, orderBy: {field: CREATED_AT, direction: DESC}, %s) "
    f"{{ nodes {{ {_FIELDS} }} {_MORE} }}"
)
_BY_COMMIT = (
    "object(oid: %s) { ... on Commit { found: associatedPullRequests(%s) "
    f"{{ nodes {{ {_FIELDS} }} {_MORE} }} }} }}"
)
_COMMITS = f"pullRequest(number: %s) {{ found: commits(%s) {{ nodes {{ commit {{ oid }} }} {_MORE} }} }}"


class ListedPullRequest(NamedTuple):
    """A pull request, with the branch that it comes from."""

    request: PullRequest
    branch: str  # the name of its head
    source: str | None  # the repository of its head, unless that was deleted


class GitHub:
    """One repository's pull requests. A list that is too long counts as empty, and is named in `endless`."""

    def __init__(self, gh: Gh, hosted: GitHubRepository, control: Control) -> None:
        self.hosted = hosted
        self.names = {hosted.name}  # with the new one, if it has been renamed
        self.parent: GitHubRepository | None = None  # of a fork; known after the first answer
        self.endless: list[str] = []
        self._gh = gh
        self._control = control

    def named(self, branches: Iterable[str]) -> dict[str, list[ListedPullRequest]]:
        """Return the pull requests that come from a branch of each name."""
        return self._read_lists(_BY_NAME, branches, _parse_listed)

    def with_commit(self, commits: Iterable[str]) -> dict[str, list[ListedPullRequest]]:
        """Return the pull requests that GitHub associates with each commit. Some may have dropped it."""
        return self._read_lists(_BY_COMMIT, commits, _parse_listed)

    def commits_of(self, numbers: Iterable[int]) -> dict[int, list[str]]:
        """Return the commits of each pull request."""
        return self._read_lists(_COMMITS, numbers, lambda node: _oid(node["commit"]["oid"]))

    def _read_lists(self, template: str, keys: Iterable[K], read: Callable[[Any], T]) -> dict[K, list[T]]:
        """Return the list that `template` asks for with each key, converting each node with `read`."""
        found: dict[K, list[T]] = {key: [] for key in keys}
        cursors: dict[K, str | None] = dict.fromkeys(found)
        for size in _PAGE_SIZES:
            pending, cursors = list(cursors.items()), {}
            for start in range(0, len(pending), _BATCH):
                batch = dict(pending[start : start + _BATCH])
                said = f"Asking about pull requests in {self.hosted.name}"
                self._control.progress(said, start, len(pending))
                with _reading_a_reply():
                    pages = zip(batch, self._read_pages(template, batch, size), strict=True)
                    for key, page in ((key, page) for key, page in pages if page is not None):
                        found[key] += map(read, _of_type(list, page["nodes"]))
                        if _of_type(bool, page["pageInfo"]["hasNextPage"]):
                            cursors[key] = _of_type(str, page["pageInfo"]["endCursor"])
        self.endless += map(str, cursors)
        return found | {key: [] for key in cursors}

    def _read_pages(self, template: str, cursors: Mapping[K, str | None], size: int) -> list[Any]:
        """Return the next page for each key, or None for a commit that the server lacks."""
        questions: list[str] = [
            f"q{number}: " + template % (_graphql_literal(key), _page_arguments(size, cursor))
            for number, (key, cursor) in enumerate(cursors.items())
        ]
        owner, name = map(_graphql_literal, self.hosted.name.split("/"))
        asked = "\n".join(["nameWithOwner parent { nameWithOwner }", *questions])
        query = f"query {{ repository(owner: {owner}, name: {name}) {{ {asked} }} }}"
        reply = self._gh.query(self.hosted.host, query)["repository"]
        self.names.add(_repository_name(reply))
        self.parent = (
            GitHubRepository(self.hosted.host, _repository_name(reply["parent"])) if reply["parent"] else None
        )
        answers = [reply[f"q{number}"] for number in range(len(questions))]
        if template is _BY_NAME:
            return [_of_type(dict, answer) for answer in answers]
        return [None if answer is None else _of_type(dict, answer["found"]) for answer in answers]


@contextlib.contextmanager
def _reading_a_reply() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise NetworkError("its reply is incomplete, or cannot be read") from None


def _parse_listed(node: Any) -> ListedPullRequest:
    request = PullRequest(
        _of_type(int, node["number"]),
        PullState(node["state"].lower()),
        wording.one_line(_of_type(str, node["title"])) or "",
        _of_type(str, node["url"]),
        _of_type(str, node["baseRefName"]),
        _oid(node["headRefOid"]),
        _oid(node["mergeCommit"]["oid"]) if node["mergeCommit"] else None,
    )
    source = _repository_name(node["headRepository"]) if node["headRepository"] else None
    return ListedPullRequest(request, _of_type(str, node["headRefName"]), source)


def _page_arguments(size: int, cursor: str | None) -> str:
    return f"first: {size}, after: {_graphql_literal(cursor)}"


def _graphql_literal(value: str | int | None) -> str:
    return json.dumps(value, ensure_ascii=False)


def _repository_name(repository: Any) -> str:
    return _matching(r"[\w.-]+/[\w.-]+", repository["nameWithOwner"]).lower()


def _oid(value: Any) -> str:
    return _matching("[0-9a-f]{40}|[0-9a-f]{64}", value)


def _matching(pattern: str, value: str) -> str:
    if not re.fullmatch(pattern, value):
        raise ValueError(value)
    return value


def _of_type(kind: type[T], value: object) -> T:
    if type(value) is not kind:
        raise TypeError(value)
    return value
