"""Questions to one repository on GitHub, a hundred to a request. Their cost does not grow with its size."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from worktidy.core import wording
from worktidy.core.model import Control
from worktidy.core.pull_request import PullRequest, PullState
from worktidy.git.gh import Gh, Hosted
from worktidy.git.network import NetworkError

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


class Listed(NamedTuple):
    request: PullRequest
    branch: str  # the name of its head
    source: str | None  # the repository of its head, unless that was deleted


class GitHub:
    """A list that does not end within a few pages counts as empty."""

    def __init__(self, gh: Gh, hosted: Hosted, control: Control) -> None:
        self.hosted = hosted
        self.names = {hosted.name}  # with the new one, if it has been renamed
        self.parent: Hosted | None = None  # of a fork; known after the first answer
        self.endless: list[str] = []
        self._gh = gh
        self._control = control

    def named(self, branches: Iterable[str]) -> dict[str, list[Listed]]:
        return self._ask(_BY_NAME, branches, _listed)

    def with_commit(self, commits: Iterable[str]) -> dict[str, list[Listed]]:
        """Only leads: a commit stays associated with a pull request that has dropped it."""
        return self._ask(_BY_COMMIT, commits, _listed)

    def commits_of(self, numbers: Iterable[int]) -> dict[int, list[str]]:
        return self._ask(_COMMITS, numbers, lambda node: _oid(node["commit"]["oid"]))

    def _ask(self, template: str, keys: Iterable[K], read: Callable[[Any], T]) -> dict[K, list[T]]:
        found: dict[K, list[T]] = {key: [] for key in keys}
        cursors: dict[K, str | None] = dict.fromkeys(found)
        for size in _PAGE_SIZES:
            pending, cursors = list(cursors.items()), {}
            for start in range(0, len(pending), _BATCH):
                batch = dict(pending[start : start + _BATCH])
                said = f"Asking about pull requests in {self.hosted.name}"
                self._control.progress(said, start, len(pending))
                try:
                    for key, page in zip(batch, self._pages(template, batch, size), strict=True):
                        if page is not None:
                            found[key] += map(read, _of_type(list, page["nodes"]))
                            if _of_type(bool, page["pageInfo"]["hasNextPage"]):
                                cursors[key] = _of_type(str, page["pageInfo"]["endCursor"])
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    raise NetworkError("its reply is incomplete, or cannot be read") from None
        self.endless += map(str, cursors)
        return found | {key: [] for key in cursors}

    def _pages(self, template: str, cursors: Mapping[K, str | None], size: int) -> list[Any]:
        """None for a commit that the server lacks."""
        questions: list[str] = [
            f"q{number}: {template % (_literal(key), f'first: {size}, after: {_literal(cursor)}')}"
            for number, (key, cursor) in enumerate(cursors.items())
        ]
        owner, name = map(_literal, self.hosted.name.split("/"))
        asked = "\n".join(["nameWithOwner parent { nameWithOwner }", *questions])
        query = f"query {{ repository(owner: {owner}, name: {name}) {{ {asked} }} }}"
        reply = self._gh.query(self.hosted.host, query)["repository"]
        self.names.add(_name(reply))
        self.parent = Hosted(self.hosted.host, _name(reply["parent"])) if reply["parent"] else None
        answers = [reply[f"q{number}"] for number in range(len(questions))]
        if template is _BY_NAME:
            return [_of_type(dict, answer) for answer in answers]
        return [None if answer is None else _of_type(dict, answer["found"]) for answer in answers]


def _listed(node: Any) -> Listed:
    request = PullRequest(
        _of_type(int, node["number"]),
        PullState(node["state"].lower()),
        wording.title(_of_type(str, node["title"])) or "",
        _of_type(str, node["url"]),
        _of_type(str, node["baseRefName"]),
        _oid(node["headRefOid"]),
        _oid(node["mergeCommit"]["oid"]) if node["mergeCommit"] else None,
    )
    source = _name(node["headRepository"]) if node["headRepository"] else None
    return Listed(request, _of_type(str, node["headRefName"]), source)


def _literal(value: str | int | None) -> str:
    return json.dumps(value, ensure_ascii=False)


def _name(repository: Any) -> str:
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
