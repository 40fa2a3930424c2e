"""Finds the local objects of Git LFS, without needing git-lfs."""

import re
from collections.abc import Iterable
from pathlib import Path

from worktidy.git.objects import stores
from worktidy.git.repository import Repository
from worktidy.git.runner import LONG, stdin_lines

_LARGEST_POINTER = 1024
_POINTER = re.compile(rb"\s*version https?://\S+\s(?:.*\n)*?oid sha256:([0-9a-f]{64})\s")


def lfs_store(repository: Repository) -> Path:
    storage = repository.git.text("config", "--get", "lfs.storage", ok=(0, 1))
    return repository.git_dir / (storage or "lfs") / "objects"


def lfs_object_path(objects: Path, oid: str) -> Path:
    return objects / oid[:2] / oid[2:4] / oid


def lfs_ids_in(repository: Repository, ids: Iterable[str]) -> set[str]:
    """The LFS ids in those of these git objects that are pointers."""
    git = stores.git_for_store(repository, *stores.read_by(repository))
    rows = map(str.split, git.rows("cat-file", "--batch-check", input=stdin_lines(ids), timeout_factor=LONG))
    small = [row[0] for row in rows if row[1] == "blob" and int(row[2]) <= _LARGEST_POINTER]
    matches = (_POINTER.match(b"".join(pieces or ())) for pieces in stores.contents(git, small))
    return {match[1].decode() for match in matches if match}
