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


def clear(folder: Path) -> None:
    for child in fs.children(folder):
        if _DRAFT.fullmatch(child.name):
            with contextlib.suppress(OSError):
                os.unlink(child.path)
