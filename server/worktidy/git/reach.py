"""Finds the objects that would be lost with some refs."""

from collections.abc import Collection, Mapping

from worktidy.core.value import Value
from worktidy.git import objects
from worktidy.git.refs import HEADS, REMOTES
from worktidy.git.runner import LONG, Git, lines

_ANCESTORS_NOTED = 200


class Unheld(Value):
    objects: list[str]
    bases: set[str]  # the held commits that they build on, or that were asked about


def unheld(git: Git, ids: Collection[str], doomed_refs: Collection[str]) -> Unheld:
    """All that `ids` reach and no lasting ref does. Git may add files that a ref holds in another commit."""
    kinds = dict(objects.identify(git, ids).values())
    if not kinds:
        return Unheld([], set())
    doomed = set(doomed_refs)
    refs = git.rows(
        "for-each-ref", "--format=%(objectname) %(refname) %(symref)", HEADS, REMOTES, "refs/tags/"
    )
    fields = (row.split(" ") for row in refs)
    lasting = {f"^{tip}" for tip, name, points_to in fields if name not in doomed and not points_to}
    rows = git.rows("rev-list", "--parents", "--stdin", input=lines([*kinds, *lasting]), patience=LONG)
    named = {oid for row in rows for oid in row.split()} | {o for o, k in kinds.items() if k == "commit"}
    bases = named - {row.partition(" ")[0] for row in rows}
    # Git leaves out only what the parents of new commits hold. A staged tree would bring the whole checkout.
    trees = [f"^{base}^{{tree}}" for base in bases]
    found = git.rows(
        *("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin"),
        input=lines([*trees, *kinds, *lasting]),
        patience=LONG,
    )
    return Unheld(found, bases)


def ancestry(git: Git, commits: Collection[str]) -> list[str]:
    """Rows of "commit parent...", for these and the nearest ancestors of each."""
    parents: dict[str, list[str]] = {}
    wanting = sorted(commits)
    while wanting:
        limit = f"--max-count={2 * _ANCESTORS_NOTED + len(wanting)}"
        rows = git.rows("rev-list", "--parents", limit, "--stdin", input=lines(wanting), patience=LONG)
        parents |= {commit: its for commit, *its in map(str.split, rows)}
        # Git lists the newest first, which may leave no room for the older ones.
        newest = rows[0].partition(" ")[0]
        wanting = [each for each in wanting if each != newest and not _has_enough(each, parents)]
    return [" ".join([commit, *its]) for commit, its in parents.items()]


def _has_enough(commit: str, parents: Mapping[str, list[str]]) -> bool:
    """Whether its first parents are known, down to the root or as far as is noted."""
    for _ in range(_ANCESTORS_NOTED):
        if not parents.get(commit):
            return commit in parents
        commit = parents[commit][0]
    return True
