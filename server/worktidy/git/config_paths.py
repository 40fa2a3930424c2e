"""The files, folders and programs that git's config names."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from worktidy.git.checkouts.worktrees import read_small_file
from worktidy.git.repository import Config, Repository, read_config

# Not every value that is a path is a need: safe.directory and maintenance.repo only mention one.
_INCLUDE = re.compile(r"include\.path|includeif\..*\.path")
_PATH = re.compile(
    r"core\.(hookspath|excludesfile|attributesfile)|commit\.template|init\.templatedir|lfs\.(storage|url)"
    r"|(remote|submodule)\..*\.(url|pushurl)|blame\.ignorerevsfile|mailmap\.file|diff\.orderfile"
    r"|user\.signingkey|gpg\.ssh\.(allowedsigners|revocation)file|http\.(.*\.)?ssl(cainfo|capath|cert|key)"
)
_COMMAND = re.compile(
    r"core\.(editor|pager|sshcommand|askpass|fsmonitor)|sequence\.editor|diff\.external|(alias|pager)\..*"
    r"|(filter|diff|merge|difftool|mergetool|hook|gpg|credential)\.(.*\.)?"
    r"(clean|smudge|process|command|textconv|driver|cmd|path|program|helper)"
)


def paths_in(config: Config, checkout: Path, config_folder: Path) -> Iterator[tuple[str, str]]:
    """Yield each key with each path that it needs. A path may be a `file:` URL, and need not exist."""
    for key, value in config:
        if not value or key.startswith("branch."):
            continue
        if _INCLUDE.fullmatch(key):
            yield key, os.path.join(config_folder, os.path.expanduser(value))
        elif _PATH.fullmatch(key):
            yield key, value if "://" in value else os.path.join(checkout, os.path.expanduser(value))
        elif _COMMAND.fullmatch(key):
            for path in _paths_in_command(value):
                yield key, os.path.join(checkout, os.path.expanduser(path))


def _paths_in_command(command: str) -> list[str]:
    try:
        return [word for word in shlex.split(command.removeprefix("!")) if "/" in word]
    except ValueError:  # a quote is not closed
        return []


def read_worktree_config(repository: Repository, entry: Path) -> Config:
    """Return a worktree's own config, or [] without running git if it can name no path."""
    file = entry / "config.worktree"
    return read_config(repository.git, f"--file={file}") if "/" in (read_small_file(file) or "") else []


def alternates(repository: Repository) -> list[str]:
    """Return the other object stores that the repository borrows from."""
    objects = repository.git_dir / "objects"
    rows = (read_small_file(objects / "info" / "alternates") or "").splitlines()
    return [os.path.join(objects, row.strip('"')) for row in rows if row and not row.startswith("#")]
