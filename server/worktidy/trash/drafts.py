"""Replaces files in one step, and clears the drafts that a killed process left. The caller holds the lock."""

import contextlib
import os
import re
from pathlib import Path

from worktidy.system import fs

_DRAFT = re.compile(r"\..*\.[0-9a-f]{8}\.worktidy", re.DOTALL)


def write(path: Path, content: bytes) -> None:
    """A file that has this content already is left alone."""
    clear(path.parent)
    if not path.is_file() or path.read_bytes() != content:
        fs.write_atomically(path, content)


def left_in(folder: Path) -> list[str]:
    return [child.path for child in fs.children(folder) if _DRAFT.fullmatch(child.name)]


def clear(folder: Path) -> None:
    for draft in left_in(folder):
        with contextlib.suppress(OSError):
            os.unlink(draft)
