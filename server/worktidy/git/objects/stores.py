"""Reads and writes raw objects and LFS objects, in the repository's store or in another folder."""

import hashlib
import os
import re
import zlib
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

from worktidy.git.commits import diffs
from worktidy.git.objects import reachability
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError, GitOutput, stdin_lines

_PIECE = 256 * 1024
# Without these, git holds a blob of up to 512 MB in memory, and maps a whole pack.
_FRUGAL = ("core.bigFileThreshold=8m", "core.packedGitWindowSize=8m", "core.packedGitLimit=32m")
_LARGEST_POINTER = 1024
_POINTER = rb"\s*version https?://\S+\s(?:.*\n)*?oid sha256:([0-9a-f]{64})\s"


def git_for_store(repository: Repository, store: Path, *others: Path) -> Git:
    """Return a git that writes objects to `store`, and reads them from there and from `others`."""
    return Git.for_git_dir(repository.git_dir).writing_to(store).reading_from(others).configured(*_FRUGAL)


def contents(git: Git, ids: Iterable[str]) -> Generator[Iterator[bytes] | None, None, None]:
    """Yield each object's raw bytes, or None if it is missing. Read each before asking for the next."""
    spelled = map(reachability.as_prefix, ids) if reachability.may_lack_objects(git) else ids
    asked = (f"{oid}\n".encode() for oid in spelled)
    with git.stream("cat-file", "--batch", "--buffer", input=asked) as output:
        while header := output.line().split():
            yield _pieces(output, int(header[2])) if len(header) == 3 else None


def _pieces(output: GitOutput, left: int) -> Iterator[bytes]:
    while left:
        if not (piece := output.read(min(left, _PIECE))):
            raise GitError("git cat-file stopped in the middle of an object")
        left -= len(piece)
        yield piece
    output.line()


def verified_objects(repository: Repository, store: Path) -> dict[str, str]:
    """Verify a store, and return the type of each object in it."""
    verify(repository, store)
    rows = git_for_store(repository, store).rows("cat-file", "--batch-all-objects", "--batch-check")
    return {oid: kind for oid, kind, *_ in map(str.split, rows)}


def disk_size(git: Git, ids: Iterable[str]) -> int:
    rows = git.rows("cat-file", "--batch-check=%(objectsize:disk)", input=stdin_lines(ids))
    return sum(int(row) for row in rows if row.isdigit())


def write_pack(git: Git, ids: Iterable[str], store: Path) -> None:
    """Write these objects as a pack that needs no other. `store` is the one that `git` writes to."""
    git.configured("core.fsync=pack,pack-metadata", "pack.windowMemory=32m").run(
        *("pack-objects", "--quiet", "--delta-base-offset", os.path.abspath(store / "pack" / "pack")),
        input=stdin_lines(ids),
    )


def verify(repository: Repository, store: Path) -> None:
    """Raise GitError if a pack there is damaged. Other commands would just call its objects missing."""
    for index in (store / "pack").glob("*.idx"):
        git_for_store(repository, store).run("verify-pack", os.path.abspath(index))


def write_loose(repository: Repository, store: Path, kind: str, body: bytes) -> str:
    """Write an object into a temporary store without starting git, and return its id."""
    whole = b"%s %d\0%s" % (kind.encode(), len(body), body)
    oid = hashlib.new(repository.object_format, whole).hexdigest()
    (store / oid[:2]).mkdir(exist_ok=True)
    (store / oid[:2] / oid[2:]).write_bytes(zlib.compress(whole, 1))
    return oid


def lfs_store(repository: Repository) -> Path:
    storage = repository.git.text("config", "--get", "lfs.storage", ok=(0, 1))
    return repository.git_dir / (storage or "lfs") / "objects"


def lfs_object_path(objects: Path, oid: str) -> Path:
    return objects / oid[:2] / oid[2:4] / oid


def lfs_ids_in(repository: Repository, ids: Iterable[str]) -> set[str]:
    """Return the LFS ids in those of these git objects that are pointers."""
    git = git_for_store(repository, *repository.stores)
    small = [oid for oid, size in diffs.blob_sizes(git, ids).items() if size <= _LARGEST_POINTER]
    matches = (re.match(_POINTER, b"".join(pieces or ())) for pieces in contents(git, small))
    return {match[1].decode() for match in matches if match}
