"""Asks git what a checkout holds, whatever the user's config would hide."""

import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from worktidy.git.checkouts.index import Blob
from worktidy.git.checkouts.worktrees import read_small_file
from worktidy.git.runner import Git, stdin_lines
from worktidy.system import traits
from worktidy.system.files import fs


@dataclass(eq=False, repr=False)
class Status:
    head: str | None = None
    staged: list[str] = field(default_factory=list)
    staged_blobs: dict[str, Blob] = field(default_factory=dict)
    modified: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)  # a nested repository ends in "/"
    ignored: list[str] = field(default_factory=list)  # a folder ends in "/"


def read_status(git: Git, *, submodules: bool = True, staged: bool = True) -> Status:
    """Return a checkout's staged, modified, untracked and ignored files.

    A submodule shows only if it is at another commit. Without a HEAD, every file is staged.
    """
    # Threads that preload the index only compete with the other worktrees' scans.
    settings = ["core.trustctime=true", "core.checkStat=default", "core.preloadIndex=false"]
    if _keeps_modes(git.folder):
        settings.append("core.fileMode=true")
    output = git.configured(*settings).run(
        *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
        *(
            "--untracked-files=all",
            "--ignored=matching",
            f"--ignore-submodules={'dirty' if submodules else 'all'}",
        ),
        fatal_warning=b"could not open directory",
    )
    return _parse_status(fs.decode(output), staged=staged)


def _parse_status(output: str, *, staged: bool) -> Status:
    status = Status()
    for row in output.split("\0")[:-1]:
        if row[0] in "?!":
            (status.untracked if row[0] == "?" else status.ignored).append(row[2:])
        elif row[0] == "u":
            status.modified.append(row.split(" ", 10)[10])
        elif row[0] == "1" and (staged or row[3] != "."):
            _, _, _, _, mode, _, _, oid, name = row.split(" ", 8)
            if staged and row[2] != ".":
                status.staged.append(name)
                status.staged_blobs[name] = Blob(mode, oid)
            if row[3] != ".":
                status.modified.append(name)
        elif row.startswith("# branch.oid ") and row != "# branch.oid (initial)":
            status.head = row.split(" ")[2]
    return status


def _keeps_modes(folder: Path) -> bool:
    """Return whether the disk stores execute bits. One that does not shows the bit even on `.git`."""
    try:
        return traits.HAS_MODES and not os.lstat(folder / ".git").st_mode & stat.S_IXUSR
    except OSError:
        return False


def staged_without_folder(git: Git, head: str) -> list[str]:
    """Return the staged paths of a worktree whose folder is gone."""
    return git.fields("diff-index", "--cached", "--name-only", "-z", head, "--")


def unpushed_commits(git: Git, other_tips: Iterable[str]) -> list[str]:
    """Return the commits of a submodule that came from none of its remotes, as "id subject"."""
    # A commit that was fetched by its id, as in a shallow submodule, is on no remote-tracking branch.
    fetched = re.findall(r"^([0-9a-f]+)\t", read_small_file(git.folder / "FETCH_HEAD") or "", re.MULTILINE)
    return git.rows(
        *("rev-list", "--oneline", "--no-color", "--ignore-missing", "--stdin", "HEAD", "refs/stash"),
        *("--branches", "--not", "--remotes", "--"),
        input=stdin_lines([*other_tips, *(f"^{oid}" for oid in fetched)]),
    )
