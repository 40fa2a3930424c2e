"""Two versions of each changed file, for an editor to compare."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from worktidy.git import history, objects, stores
from worktidy.git.output import parsing
from worktidy.git.runner import LONG, Git, lines

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=all")


class BlobPair(NamedTuple):
    name: str
    before: str | None  # None where there is no such file
    after: str | None


def spans(git: Git, commits: Sequence[str]) -> list[tuple[str | None, str]]:
    """For each tip among these commits, where it parted from all others, and the tip."""
    rows = git.rows("rev-list", "--no-walk=unsorted", "--parents", "--stdin", input=lines(commits))
    parents = {parent for row in rows for parent in row.split()[1:]}
    outside = sorted(parents.difference(commits))
    tips = (commit for commit in commits if commit not in parents)
    return [(history.merge_base(git, tip, *outside) if outside else None, tip) for tip in tips]


def committed(git: Git, base: str | None, tip: str) -> list[BlobPair]:
    return _pairs(
        git.text("diff-tree", "-r", *_RAW, base or objects.empty_tree(git), tip, "--", patience=LONG)
    )


def staged(git: Git) -> list[BlobPair]:
    head = git.text("rev-parse", "--verify", "--quiet", "HEAD", ok=(0, 1)) or objects.empty_tree(git)
    return _pairs(git.text("diff-index", "--cached", *_RAW, head, "--", patience=LONG))


def in_index(git: Git) -> dict[str, str]:
    """Of a file in conflict, the first of its versions."""
    rows = (
        row.split("\t", 1) for row in git.text("ls-files", "--stage", "-z", patience=LONG).split("\0")[-2::-1]
    )
    return {name: about.split()[1] for about, name in rows}


def sizes(git: Git, blobs: Collection[str]) -> dict[str, int]:
    """Of those that are here."""
    rows = (row.split() for row in git.rows("cat-file", "--batch-check", input=lines(blobs), patience=LONG))
    return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}


def contents(git: Git, blobs: Collection[str]) -> dict[str, bytes]:
    found = zip(blobs, stores.contents(git, blobs), strict=True)
    return {blob: b"".join(pieces or ()) for blob, pieces in found}


def _pairs(raw: str) -> list[BlobPair]:
    fields = raw.split("\0")[:-1]
    with parsing("diff"):
        return [
            BlobPair(name, *(oid if oid.strip("0") else None for oid in about.split()[2:4]))
            for about, name in zip(fields[::2], fields[1::2], strict=True)
        ]
