"""Reads a checkout's index, and how its files differ from it, whatever the user's config would hide."""

import contextlib
import os
import re
import stat
from collections.abc import Iterable
from dataclasses import field
from pathlib import Path
from typing import NamedTuple

from worktidy.core.value import Value
from worktidy.git.runner import GITLINK, LITERAL_PATHS, Git, quoted, stdin_lines
from worktidy.system import traits
from worktidy.system.files import fs, path_identity

_UNUSUAL_ENTRY = rb"\0(?!H 1[02])(\S) (\d+) ([0-9a-f]+) \d\t([^\0]*)"
_SYMLINK = "120000"
_SPARSE_FOLDER = "040000"

# An entry of index version 2 with SHA-1, as gitformat-index describes it: stat data with the mode of a file
# or a link, the id, flags without assume-valid, and a name that NULs pad to a multiple of eight bytes.
# The first form of the name is quicker, and fits where the next entry begins with a ctime.
_PLAIN_ENTRIES = (
    rb"(?s)(?:.{24}\0\0(?:\x81[\xa4\xed]|\xa0\0).{32}[\0-\x3f]."
    rb"(?:[^\0]++\0{1,8}+(?!\0)|[^\0]\0|[^\0]{2}(?:[^\0]{8})*+.{8}))*+"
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


class Status(Value, frozen=False):
    head: str | None = None
    staged: dict[str, Blob] = field(default_factory=dict)
    modified: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)  # a nested repository ends in "/"
    ignored: list[str] = field(default_factory=list)  # a folder ends in "/"


def read_status(git: Git, *, submodules: bool = True, staged: bool = True) -> Status:
    """Return a checkout's staged, modified, untracked and ignored files.

    A submodule shows only if it is at another commit. Without a HEAD, every file is staged.
    """
    # Threads that preload the index only compete with the other worktrees' scans.
    settings = ["core.trustctime=true", "core.checkStat=default", "core.preloadIndex=false"]
    with contextlib.suppress(OSError):
        # A disk that stores no execute bits shows one even on `.git`.
        if traits.HAS_MODES and not os.lstat(git.folder / ".git").st_mode & stat.S_IXUSR:
            settings.append("core.fileMode=true")
    if not path_identity.ignores_case(git.folder / ".git"):  # the config may have come from another disk
        settings.append("core.ignoreCase=false")
    output = git.configured(*settings).run(
        *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
        *("--untracked-files=all", "--ignored=matching"),
        f"--ignore-submodules={'dirty' if submodules else 'all'}",
        fatal_warning=b"could not open directory",
    )
    status = Status()
    for row in fs.decode(output).split("\0")[:-1]:
        if row[0] in "?!":
            (status.untracked if row[0] == "?" else status.ignored).append(row[2:])
        elif row[0] == "u":
            status.modified.append(row.split(" ", 10)[10])
        elif row[0] == "1" and (staged or row[3] != "."):
            _, _, _, _, mode, _, _, oid, name = row.split(" ", 8)
            if staged and row[2] != ".":
                status.staged[name] = Blob(mode, oid)
            if row[3] != ".":
                status.modified.append(name)
        elif row.startswith("# branch.oid ") and row != "# branch.oid (initial)":
            status.head = row.split(" ")[2]
    return status


def staged_without_folder(git: Git, head: str) -> list[str]:
    """Return the staged paths of a worktree whose folder is gone."""
    return git.fields("diff-index", "--cached", "--name-only", "-z", head, "--")


def read_special_entries(git: Git, entry: Path) -> SpecialEntries:
    if _plain_entries(entry) is not None:
        return SpecialEntries((), ())
    submodules = []
    unwatched = []
    for match in re.finditer(_UNUSUAL_ENTRY, b"\0" + git.run("ls-files", "-z", "-v", "--stage", "--sparse")):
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
        oids = git.rows("hash-object", "--stdin-paths", input=stdin_lines(map(quoted, files)))
        found.update(zip(files, oids, strict=True))
    return found


def files_of_commit(git: Git, commit: str) -> dict[str, Blob]:
    """Return the mode and blob of each path in a commit."""
    entries = git.entries("ls-tree", "-r", "--full-tree", commit)
    return {name: Blob(mode, oid) for mode, _, oid, name in entries}


def tracked(git: Git, *names: str) -> list[str]:
    """Return the tracked files at or under these paths."""
    return git.text("ls-files", "-z", "--", *names, env=LITERAL_PATHS).split("\0")[:-1]


def not_in_index(git: Git) -> list[str]:
    """Return the untracked and ignored files. A folder with no tracked file is one name, ending in "/"."""
    return git.fields("ls-files", "-z", "--others", "--directory")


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
    is_split = any(child.name.startswith("sharedindex.") for child in fs.children(entry))
    if is_split or not index.startswith(_PLAIN_HEADER):
        return None
    match = re.compile(_PLAIN_ENTRIES).match(index, 12, len(index) - _CHECKSUM_LENGTH)
    position = match.end() if match else 0
    while index[position : position + 4] in _PLAIN_EXTENSIONS:
        position += 8 + int.from_bytes(index[position + 4 : position + 8])
    return match[0] if match and position == len(index) - _CHECKSUM_LENGTH else None
