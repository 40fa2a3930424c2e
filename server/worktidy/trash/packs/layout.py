"""The names and rows in a pack.

A pack is a gzipped POSIX tar (PAX) of: the version file; `git-entry/`, with the submodules' repositories;
`worktree/`, the work and the incidental files (for a state file, that file); and the manifest.

Each member has its mode, its time to the nanosecond, and a PAX `comment` of work, incidental or entry. Links,
hard links and pipes are kept, and sparse files use GNU's format 1.0. Sockets are not kept, and an item with a
device in it is not packed. Only its owner may read a pack.

The manifest has a line for what was left out: {"git": GitFile}, {"output": DroppedOutput}, or
{"dropped": name} for a file outside a tool's folder.
"""

from typing import NamedTuple, TypedDict

from worktidy.core.value import Value

VERSION = 1
VERSION_FILE = "worktidy-pack-version"  # the first member
ENTRY = "git-entry"
TREE = "worktree"
MANIFEST = "manifest.jsonl"  # the last member

LINK_KIND = "LIBARCHIVE.symlinktype"  # "dir" for Windows's link to a folder, as its own tar writes it
PIECE = 256 * 1024


class GitFile(NamedTuple):
    """A file or link whose bytes git holds."""

    name: str
    mode: int
    mtime_ns: int
    size: int
    blob: str
    module: str


class DroppedOutput(TypedDict):
    folder: str
    remake: str | None
    count: int
    bytes: int


class Summary(Value):
    sha256: str
    outputs: list[DroppedOutput]  # those with a command first, then by size; the manifest has them all
