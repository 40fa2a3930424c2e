"""Adds paths to `.git/info/exclude`, the ignore list that is not shared."""

import re
from collections.abc import Sequence
from pathlib import Path

from worktidy.core.changes import WriteFile
from worktidy.git.repository import Repository
from worktidy.system.files import fs

_SPECIAL = re.compile(rb"[\\*?\[ ]")  # in a pattern, these need a backslash


def exclude_file_change(repository: Repository, paths: Sequence[Path]) -> WriteFile | None:
    """Return the write that makes git ignore these paths of the main checkout, or None if none is needed."""
    if repository.bare:
        return None
    file = repository.git_dir / "info" / "exclude"
    old = file.read_bytes() if file.exists() else b""
    names = (fs.encode(path.relative_to(repository.root).as_posix()) for path in paths)
    lines = (b"/" + _SPECIAL.sub(rb"\\\g<0>", name) for name in names)
    new = b"".join(line + b"\n" for line in lines if line not in old.splitlines())
    return WriteFile(file, old + (b"" if old[-1:] in (b"", b"\n") else b"\n") + new) if new else None
