"""Finds the objects that would be lost with some refs."""

from collections.abc import Collection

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
    """Rows of "commit parent...", for these and their nearest ancestors."""
    limit = f"--max-count={_ANCESTORS_NOTED + len(commits)}"
    return git.rows("rev-list", "--parents", limit, "--stdin", input=lines(commits), patience=LONG)
