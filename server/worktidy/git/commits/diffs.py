"""Asks git what has changed, whatever the user's diff config: as patches, pairs of blobs or line counts."""

from collections.abc import Collection, Iterable, Sequence

from worktidy.core.results import FileStat
from worktidy.git import refs
from worktidy.git.objects import reachability
from worktidy.git.runner import Git, parsing, stdin_lines

_PATCH = ("--patch", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")
_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=all")

ChangedBlob = tuple[str, str | None, str | None]  # a file's name, and its blobs before and after, if any


def commits_patch(git: Git, commits: Sequence[str]) -> str:
    options = ("--no-walk=unsorted", "--root", "--format=medium", "--no-show-signature", *_PATCH)
    return git.text("log", *options, "--stdin", "--", input=stdin_lines(commits))


def staged_patch(git: Git, head: str) -> str:
    return git.text("diff-index", "--cached", *_PATCH, head, "--")


def unstaged_patch(git: Git) -> str:
    return git.text("diff-files", *_PATCH)


def committed_blobs(git: Git, commits: Sequence[str]) -> dict[str, list[ChangedBlob]]:
    """Return, for each tip among these commits, what it has changed since it left all other commits."""
    rows = git.rows("rev-list", "--no-walk=unsorted", "--parents", "--stdin", input=stdin_lines(commits))
    parents = {parent for row in rows for parent in row.split()[1:]}
    outside = sorted(parents.difference(commits))
    return {
        tip: _parse_raw(git.fields("diff-tree", "-r", *_RAW, _start_of(git, tip, outside), tip, "--"))
        for tip in commits
        if tip not in parents
    }


def diffstat(git: Git, tip: str, known: Collection[str]) -> list[FileStat]:
    """Return the lines that `tip` has added and removed in each file since it parted from `known`."""
    rows = git.fields("diff-tree", "-r", "--numstat", "-z", "--no-renames", _start_of(git, tip, known), tip)
    with parsing("diff-tree"):
        return [
            FileStat(name, None, None) if added == "-" else FileStat(name, int(added), int(removed))
            for added, removed, name in (row.split("\t", 2) for row in rows)
        ]


def _start_of(git: Git, tip: str, known: Collection[str]) -> str:
    """Return the commit at which `tip` parted from `known`, or else the empty tree."""
    base = git.text("merge-base", tip, *known, ok=(0, 1)) if known else ""
    return base or reachability.empty_tree(git)


def staged_blobs(git: Git) -> list[ChangedBlob]:
    head = refs.resolve(git, "HEAD") or reachability.empty_tree(git)
    return _parse_raw(git.fields("diff-index", "--cached", *_RAW, head, "--"))


def index_blobs(git: Git) -> dict[str, str]:
    """Return the blob of each file in the index. A file in conflict gets the first of its versions."""
    return {name: oid for _, oid, _, name in reversed(git.entries("ls-files", "--stage"))}


def blob_sizes(git: Git, blobs: Iterable[str]) -> dict[str, int]:
    """Return the size of each blob that this clone has."""
    rows = (row.split() for row in git.rows("cat-file", "--batch-check", input=stdin_lines(blobs)))
    return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}


def _parse_raw(fields: Sequence[str]) -> list[ChangedBlob]:
    changed = []
    with parsing("diff"):
        for about, name in zip(fields[::2], fields[1::2], strict=True):
            before, after = (oid if oid.strip("0") else None for oid in about.split()[2:4])
            changed.append((name, before, after))
    return changed
