"""Reads what a checkout's index says and `git status` does not."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from worktidy.core.value import Value
from worktidy.git.runner import GITLINK, LITERAL_PATHS, Git, quoted, stdin_lines
from worktidy.system.files import fs

_UNUSUAL_ENTRY = re.compile(rb"\0(?!H 1[02])(\S) (\d+) ([0-9a-f]+) \d\t([^\0]*)")
_SYMLINK = "120000"
_SPARSE_FOLDER = "040000"

# An entry of index version 2 with SHA-1, as gitformat-index describes it: stat data with the mode of a file
# or a link, the id, flags without assume-valid, and a name that NULs pad to a multiple of eight bytes.
# The first form of the name is quicker, and fits where the next entry begins with a ctime.
_PLAIN_ENTRIES = re.compile(
    rb"(?:.{24}\0\0(?:\x81[\xa4\xed]|\xa0\0).{32}[\0-\x3f]."
    rb"(?:[^\0]++\0{1,8}+(?!\0)|[^\0]\0|[^\0]{2}(?:[^\0]{8})*+.{8}))*+",
    re.DOTALL,
)
_PLAIN_HEADER = b"DIRC\0\0\0\2"
_CHECKSUM_LENGTH = 20
_PLAIN_EXTENSIONS = (b"TREE", b"REUC", b"UNTR", b"FSMN", b"EOIE", b"IEOT")


class Blob(NamedTuple):
    mode: str
    oid: str


class UnwatchedFile(Value):
    """An index entry that status skips: assume-unchanged or skip-worktree."""

    name: str
    mode: str
    oid: str
    may_be_absent: bool


class SpecialEntries(Value):
    """The index entries whose changes `git status` does not fully report."""

    submodules: tuple[str, ...]
    unwatched: tuple[UnwatchedFile, ...]


def read_special_entries(git: Git, entry: Path) -> SpecialEntries:
    if _plain_entries(entry) is not None:
        return SpecialEntries((), ())
    submodules = []
    unwatched = []
    for match in _UNUSUAL_ENTRY.finditer(b"\0" + git.run("ls-files", "-z", "-v", "--stage", "--sparse")):
        tag, mode, oid, name = map(fs.decode, match.groups())
        if mode == GITLINK:
            submodules.append(name)
        elif mode != _SPARSE_FOLDER and tag in "hsS":
            unwatched.append(UnwatchedFile(name, mode, oid, may_be_absent=tag != "h"))
    return SpecialEntries(tuple(dict.fromkeys(submodules)), tuple(unwatched))


def hidden_edits(git: Git, files: tuple[UnwatchedFile, ...]) -> list[str]:
    """Return the names of those of the files whose content differs from the index."""
    on_disk = hash_files(git, (file.name for file in files))

    def is_edited(file: UnwatchedFile) -> bool:
        path = os.path.join(git.folder, file.name)
        if not os.path.lexists(path):
            return not file.may_be_absent
        return on_disk.get(file.name) != file.oid or (os.path.islink(path) and file.mode != _SYMLINK)

    return [file.name for file in files if is_edited(file)]


def hash_files(git: Git, names: Iterable[str]) -> dict[str, str]:
    """Return the blob id that git would give each of the paths that is a file or a link."""
    paths = {name: os.path.join(git.folder, name) for name in names}
    links = {name: fs.encode(os.readlink(path)) for name, path in paths.items() if os.path.islink(path)}
    found = {name: git.text("hash-object", "--stdin", input=target) for name, target in links.items()}
    if files := [name for name, path in paths.items() if name not in links and os.path.isfile(path)]:
        asked = stdin_lines(map(quoted, files))
        oids = git.rows("hash-object", "--stdin-paths", input=asked)
        found.update(zip(files, oids, strict=True))
    return found


def files_of_index(git: Git) -> dict[str, str]:
    """Return the blob id of each file and link in the index, or "" for one that is in conflict."""
    files = {}
    for row in git.fields("ls-files", "-z", "--stage", "--sparse"):
        details, _, name = row.partition("\t")
        mode, oid, stage = details.split(" ")
        if mode not in (GITLINK, _SPARSE_FOLDER):
            files[name] = oid if stage == "0" else ""
    return files


def files_of_commit(git: Git, commit: str) -> dict[str, Blob]:
    """Return the mode and blob of each path in a commit."""
    files = {}
    for row in git.fields("ls-tree", "-r", "-z", "--full-tree", commit):
        details, _, name = row.partition("\t")
        mode, _, oid = details.split(" ")
        files[name] = Blob(mode, oid)
    return files


def tracked(git: Git, *names: str) -> list[str]:
    """Return the tracked files at or under these paths."""
    return git.text("ls-files", "-z", "--", *names, env=LITERAL_PATHS).split("\0")[:-1]


def with_lossy_filter(git: Git) -> list[str]:
    """Return the tracked files whose clean filter may leave something out, as one for notebooks does."""
    harmless = ("!filter", "-filter", "filter=lfs", "filter=git-crypt")
    return git.fields("ls-files", "-z", "--", *(f":(exclude,attr:{each})" for each in harmless))


def tracks(git: Git, entry: Path, name: str) -> bool:
    """Return whether the index has a file at or under this path."""
    plain = _plain_entries(entry)
    return (plain is None or fs.encode(name) in plain) and bool(tracked(git, name))


def _plain_entries(entry: Path) -> bytes | None:
    """Return the raw entries of an index that holds only ordinary files, and None for any other index.

    This saves a git process for each worktree.
    """
    try:
        index = (entry / "index").read_bytes()
    except OSError:
        return None
    if not index.startswith(_PLAIN_HEADER) or any(
        c.name.startswith("sharedindex.") for c in fs.children(entry)
    ):
        return None
    match = _PLAIN_ENTRIES.match(index, 12, len(index) - _CHECKSUM_LENGTH)
    position = match.end() if match else 0
    while index[position : position + 4] in _PLAIN_EXTENSIONS:
        position += 8 + int.from_bytes(index[position + 4 : position + 8])
    return match[0] if match and position == len(index) - _CHECKSUM_LENGTH else None
