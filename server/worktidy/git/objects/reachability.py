"""Lists the objects that a worktree needs, and those that would be lost with some refs."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from worktidy.core.value import Value
from worktidy.git import refs
from worktidy.git.repository import Repository, read_config
from worktidy.git.runner import GITLINK, Git, GitError, GitTimeout, stdin_lines
from worktidy.system.files import fs

_NOT_STATE = ("index", "sharedindex.", "modules", "reftable", "gitdir", "lfs", "fsmonitor")
_ID_LENGTHS = (40, 64)
_FEW = 40  # so many prefixes take as long as one more process
_KINDS = ("commit", "tree", "blob", "tag")
_ALL_OBJECTS = ("--objects", "--no-object-names", "--missing=allow-any")
_STATE_FILE_LIMIT = 64 * 1024 * 1024
_ANCESTORS_NOTED = 200
_MERGED_COMMITS_KEPT = 1000  # an old branch that kept up with the target would bring all of its history


def state_files(entry: Path) -> list[str]:
    """Return the files of a worktree's entry that may name objects: reflogs, refs, paused operations."""
    found = []
    for child in fs.children(entry):
        if not child.name.startswith(_NOT_STATE):
            members = fs.walk(child.path) if child.is_dir(follow_symlinks=False) else (child,)
            found += [member.path for member in members if member.is_file(follow_symlinks=False)]
    return found


def needed_by(repository: Repository, entry: Path, head: str | None) -> set[str]:
    """Return the ids that a worktree's entry refers to, and the words in it that may be ids."""
    git = Git.for_git_dir(entry)
    names = {head} if head else set()
    for file in state_files(entry):
        with open(file, "rb") as stream:
            words = re.findall(rb"\b[0-9a-f]{7,64}\b", stream.read(_STATE_FILE_LIMIT))
        names.update(word.decode() for word in words)
    if repository.reftable:
        names.update(private_refs(repository, entry))
        only_root_refs = ("--include-root-refs", "--exclude=refs/")
        names.update(git.rows("for-each-ref", *only_root_refs, "--format=%(objectname)"))
        names.update(e.new for e in refs.read_reflogs_through_git(git, ["HEAD"])["HEAD"])
    # Unlike ls-files, this includes the cache-tree and the resolve-undo data.
    beyond_head = ("--not", f"{head}^{{tree}}") if head else ()
    names.update(git.rows("rev-list", "--single-worktree", *_ALL_OBJECTS, "--indexed-objects", *beyond_head))
    return {name for name in names if name.strip("0")}


def private_refs(repository: Repository, entry: Path) -> list[str]:
    """Return the tips of the refs that only this worktree can see."""
    if not repository.reftable and not any(file.is_file() for file in fs.walk(entry / "refs")):
        return []
    return Git.for_git_dir(entry).rows("for-each-ref", "--format=%(objectname)", *refs.PRIVATE)


def resolve_objects(git: Git, names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Return the id and type of each name that is an object here."""
    asked = list(names)
    if not asked:
        return {}
    spelled = asked if len(asked) > _FEW and not may_lack_objects(git) else map(as_prefix, asked)
    command = ("cat-file", "--buffer", "--batch-check=%(objectname) %(objecttype)")
    rows = git.rows(*command, input=stdin_lines(spelled))
    answers = zip(asked, (row.partition(" ") for row in rows), strict=True)
    return {name: (oid, kind) for name, (oid, _, kind) in answers if kind in _KINDS and oid.startswith(name)}


def empty_tree(git: Git) -> str:
    return git.text("hash-object", "-t", "tree", "--stdin")


def may_lack_objects(git: Git) -> bool:
    return read_config(git).is_partial_clone


def as_prefix(name: str) -> str:
    """Shorten an id, since old git dies on a full one that a partial clone has yet to fetch."""
    # Git first tries a prefix as a ref, which is slow.
    return name[:-1] if len(name) in _ID_LENGTHS else name


class Boundary(Value):
    """Where the history that must be saved ends."""

    lasting: frozenset[str] = frozenset()  # what these commits lead to is left out,
    merged: frozenset[str] = frozenset()  # except for these


def unreferenced_objects(
    repository: Repository, ids: Collection[str], boundary: Boundary
) -> tuple[list[str], set[str]]:
    """Find all that `ids` lead to, down to the boundary. Objects that are not here are passed over.

    Also return the bases: the commits beyond the boundary that they build on, or that were asked about.
    """
    git = repository.git
    kinds = dict(resolve_objects(git, ids).values())
    if not kinds:
        return [], set()
    lasting = [f"^{tip}" for tip in boundary.lasting]
    rows = git.rows("rev-list", "--parents", "--stdin", input=stdin_lines([*kinds, *lasting]))
    if boundary.merged:
        rows += git.rows("rev-list", "--parents", "--no-walk", "--stdin", input=stdin_lines(boundary.merged))
    commits = dict.fromkeys(row.partition(" ")[0] for row in rows)
    named = {oid for row in rows for oid in row.split()} | {o for o, k in kinds.items() if k == "commit"}
    bases = named - commits.keys()
    trees = [f"{base}^{{tree}}" for base in bases]
    loose = [oid for oid, kind in kinds.items() if kind != "commit"]
    found = [*commits, *_added_by(git, commits), *loose]
    if bases and repository.is_shallow:  # its next fetch cuts the bases off, so they are saved whole
        found += [*bases, *_walk(git, trees)]
    if loose:  # without the bases' trees, a staged tree would bring the whole checkout
        found += _walk(git, [*(f"^{tree}" for tree in trees), *loose, *lasting])
    return list(dict.fromkeys(found)), bases


def commits_since(git: Git, start: str, tip: str) -> list[str]:
    """List the newest commits that lead to `tip` and not to `start`."""
    return git.rows("rev-list", f"--max-count={_MERGED_COMMITS_KEPT}", tip, f"^{start}", "--")


def _walk(git: Git, revisions: Collection[str]) -> list[str]:
    return git.rows("rev-list", *_ALL_OBJECTS, "--ignore-missing", "--stdin", input=stdin_lines(revisions))


def _added_by(git: Git, commits: Collection[str]) -> list[str]:
    """List each commit's tree, and the trees and blobs in it that none of its parents has at that path.

    A walk would leave out what any base holds, such as a later one into which the commit was squashed.
    """
    if not commits:
        return []
    options = ("-r", "-t", "-c", "--raw", "--root", "--always", "--no-renames", "--no-abbrev", "--format=%T")
    try:
        rows = git.rows("diff-tree", "--stdin", *options, input=stdin_lines(commits))
    except GitError as error:
        if isinstance(error, GitTimeout) or not may_lack_objects(git):
            raise
        rows = _walk(git, [f"{commit}^{{tree}}" for commit in commits])  # a partial clone lacks trees
    found = {row for row in rows if row and not row.startswith(":")}
    for row in (row for row in rows if row.startswith(":")):
        # A colon, a mode and an id for each parent; the commit's own mode and id follow theirs.
        fields = row.partition("\t")[0].split()
        if fields[len(fields) // 2 - 1] != GITLINK and fields[-2].strip("0"):
            found.add(fields[-2])
    return list(resolve_objects(git, found))


def parent_rows(git: Git, commits: Collection[str]) -> list[str]:
    """Return a row "commit parent..." for each of these commits and for its nearest ancestors."""
    parents: dict[str, list[str]] = {}
    wanting = sorted(commits)
    while wanting:
        limit = f"--max-count={2 * _ANCESTORS_NOTED + len(wanting)}"
        rows = git.rows("rev-list", "--parents", limit, "--stdin", input=stdin_lines(wanting))
        parents |= {commit: its for commit, *its in map(str.split, rows)}
        # Git lists the newest first, which may leave no room for the older ones.
        newest = rows[0].partition(" ")[0]
        wanting = [each for each in wanting if each != newest and not _has_enough_ancestors(each, parents)]
    return [" ".join([commit, *its]) for commit, its in parents.items()]


def _has_enough_ancestors(commit: str, parents: Mapping[str, list[str]]) -> bool:
    """Return whether `parents` has enough of a commit's first parents, or all of them."""
    for _ in range(_ANCESTORS_NOTED):
        if not parents.get(commit):
            return commit in parents
        commit = parents[commit][0]
    return True
