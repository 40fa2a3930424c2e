"""Lists the objects that a worktree needs, and looks objects up without fetching any."""

import re
from collections.abc import Iterable
from pathlib import Path

from worktidy.git import refs
from worktidy.git.repository import Repository
from worktidy.git.runner import LONG, Git, stdin_lines
from worktidy.system.files import fs

_HEX_WORD = re.compile(rb"\b[0-9a-f]{7,64}\b")
_NOT_STATE = ("index", "sharedindex.", "modules", "reftable", "gitdir", "lfs", "fsmonitor")
_ID_LENGTHS = (40, 64)
_FEW = 40  # so many prefixes take as long as one more process
_KINDS = ("commit", "tree", "blob", "tag")
_STATE_FILE_LIMIT = 64 * 1024 * 1024


def state_files(entry: Path) -> list[str]:
    """The files of a worktree's entry that may name objects: reflogs, refs, paused operations."""
    found = []
    for child in fs.children(entry):
        if not child.name.startswith(_NOT_STATE):
            members = fs.walk(child.path) if child.is_dir(follow_symlinks=False) else (child,)
            found += [member.path for member in members if member.is_file(follow_symlinks=False)]
    return found


def needed_by(repository: Repository, entry: Path, head: str | None) -> set[str]:
    """Ids, and words that may be ids, of all that a worktree's entry refers to."""
    git = Git.for_git_dir(entry)
    names = {head} if head else set()
    for file in state_files(entry):
        with open(file, "rb") as stream:
            names.update(word.decode() for word in _HEX_WORD.findall(stream.read(_STATE_FILE_LIMIT)))
    if repository.reftable:
        names.update(private_refs(repository, entry))
        names.update(
            git.rows("for-each-ref", "--include-root-refs", "--format=%(objectname)", "--exclude=refs/")
        )
        names.update(e.new for e in refs.read_reflogs_through_git(git, ["HEAD"])["HEAD"])
    # Unlike ls-files, this includes the cache-tree and the resolve-undo data.
    names.update(
        git.rows(
            *("rev-list", "--single-worktree", "--objects", "--no-object-names", "--missing=allow-any"),
            *("--indexed-objects", *(("--not", f"{head}^{{tree}}") if head else ())),
            timeout_factor=LONG,
        )
    )
    return {name for name in names if name.strip("0")}


def private_refs(repository: Repository, entry: Path) -> list[str]:
    """The tips of the refs that only this worktree can see."""
    if not repository.reftable and not any(file.is_file() for file in fs.walk(entry / "refs")):
        return []
    return Git.for_git_dir(entry).rows(
        "for-each-ref", "--format=%(objectname)", "refs/worktree/", "refs/bisect/", "refs/rewritten/"
    )


def resolve_objects(git: Git, names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The id and type of each name that is an object here."""
    asked = list(names)
    if not asked:
        return {}
    spelled = asked if len(asked) > _FEW and takes_full_ids(git) else map(as_prefix, asked)
    rows = git.rows(
        "cat-file",
        "--buffer",
        "--batch-check=%(objectname) %(objecttype)",
        input=stdin_lines(spelled),
        timeout_factor=LONG,
    )
    answers = zip(asked, (row.partition(" ") for row in rows), strict=True)
    return {name: (oid, kind) for name, (oid, _, kind) in answers if kind in _KINDS and oid.startswith(name)}


def empty_tree(git: Git) -> str:
    return git.text("hash-object", "-t", "tree", "--stdin")


def takes_full_ids(git: Git) -> bool:
    """Old git dies on a full id that a partial clone has yet to fetch."""
    return not git.text("config", "--get-regexp", r"\.(promisor|partialclone(filter)?)$", ok=(0, 1))


def as_prefix(name: str) -> str:
    """A prefix is only looked up, and never fetched. But git first tries it as a ref, which is slow."""
    return name[:-1] if len(name) in _ID_LENGTHS else name
