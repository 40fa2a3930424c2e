"""Asks git what a checkout holds, whatever the user's config would hide."""

import hashlib
import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path

from worktidy.git.runner import Git, lines, quoted

_UNUSUAL_ENTRY = re.compile(rb"\0(?!H 1[02])(\S) (\d+) ([0-9a-f]+) \d\t([^\0]*)")
_GITLINK = "160000"
_SYMLINK = "120000"
_SPARSE_FOLDER = "040000"


@dataclass
class Status:
    head: str | None = None
    branch: str | None = None
    staged: list[str] = field(default_factory=list)
    modified: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)  # a nested repository ends in "/"
    ignored: list[str] = field(default_factory=list)  # a folder ends in "/"


@dataclass(frozen=True, slots=True)
class UnwatchedFile:
    """An index entry that status skips: assume-unchanged or skip-worktree."""

    name: str
    mode: str
    oid: str
    may_be_absent: bool


@dataclass(frozen=True)
class IndexOddities:
    submodules: tuple[str, ...]
    unwatched: tuple[UnwatchedFile, ...]


def read_status(git: Git, *, submodules: bool = True) -> Status:
    """Of a submodule this tells only that it is at another commit."""
    # Threads that preload the index only compete with the other worktrees' scans.
    settings = ["core.trustctime=true", "core.checkStat=default", "core.preloadIndex=false"]
    if _keeps_modes(git.folder):
        settings.append("core.fileMode=true")
    output = git.configured(*settings).text(
        *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
        *(
            "--untracked-files=all",
            "--ignored=matching",
            f"--ignore-submodules={'dirty' if submodules else 'all'}",
        ),
    )
    status = Status()
    for row in output.split("\0")[:-1]:
        if row[0] in "?!":
            (status.untracked if row[0] == "?" else status.ignored).append(row[2:])
        elif row[0] == "u":
            status.modified.append(row.split(" ", 10)[10])
        elif row[0] == "1":
            name = row.split(" ", 8)[8]
            if row[2] != ".":
                status.staged.append(name)
            if row[3] != ".":
                status.modified.append(name)
        elif row.startswith("# branch.oid ") and row != "# branch.oid (initial)":
            status.head = row.split(" ")[2]
        elif row.startswith("# branch.head ") and row != "# branch.head (detached)":
            status.branch = row.split(" ")[2]
    return status


def _keeps_modes(folder: Path) -> bool:
    """A mount that has no execute bit shows it on every file, the .git file included."""
    try:
        return os.name != "nt" and not os.lstat(folder / ".git").st_mode & stat.S_IXUSR
    except OSError:
        return False


def read_index(git: Git) -> IndexOddities:
    submodules = []
    unwatched = []
    for match in _UNUSUAL_ENTRY.finditer(b"\0" + git.run("ls-files", "-z", "-v", "--stage", "--sparse")):
        tag, mode, oid, name = map(os.fsdecode, match.groups())
        if mode == _GITLINK:
            submodules.append(name)
        elif mode != _SPARSE_FOLDER and tag in "hsS":
            unwatched.append(UnwatchedFile(name, mode, oid, may_be_absent=tag != "h"))
    return IndexOddities(tuple(dict.fromkeys(submodules)), tuple(unwatched))


def hidden_edits(git: Git, files: tuple[UnwatchedFile, ...]) -> list[str]:
    edited = []
    to_hash = []
    for file in files:
        path = os.path.join(git.folder, file.name)
        if os.path.islink(path):
            if file.mode != _SYMLINK or _blob_id(os.fsencode(os.readlink(path)), len(file.oid)) != file.oid:
                edited.append(file.name)
        elif os.path.isfile(path):
            to_hash.append(file)
        elif os.path.lexists(path) or not file.may_be_absent:
            edited.append(file.name)
    if to_hash:
        oids = git.rows("hash-object", "--stdin-paths", input=lines(quoted(file.name) for file in to_hash))
        edited += [file.name for file, oid in zip(to_hash, oids, strict=True) if oid != file.oid]
    return edited


def _blob_id(content: bytes, digits: int) -> str:
    return hashlib.new(
        "sha1" if digits == 40 else "sha256", b"blob %d\0%s" % (len(content), content)
    ).hexdigest()


def staged_without_folder(git: Git, head: str) -> list[str]:
    return git.text("diff-index", "--cached", "--name-only", "-z", head, "--").split("\0")[:-1]


def tracked(git: Git, *names: str) -> list[str]:
    """The tracked files at or under these paths."""
    return git.text("ls-files", "-z", "--", *names, env={"GIT_LITERAL_PATHSPECS": "1"}).split("\0")[:-1]


def unpushed_commits(module: Path) -> list[str]:
    """Commits in a submodule's git folder that none of its remotes has, as "id subject"."""
    git = Git(module, (f"--git-dir={module}", f"--work-tree={module}"))
    return git.rows(
        *("rev-list", "--oneline", "--no-color", "--ignore-missing", "HEAD", "refs/stash", "--branches"),
        *("--not", "--remotes", "--"),
    )
