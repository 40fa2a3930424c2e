"""Replaces files in one step, and clears the drafts that a killed process left. The caller holds the lock."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from worktidy.system import fs

_DRAFT = re.compile(r"\..*\.[0-9a-f]{8}\.worktidy", re.DOTALL)


def write(path: Path, content: bytes) -> None:
    """A file that has this content already is left alone."""
    clear(path.parent)
    if not path.is_file() or path.read_bytes() != content:
        fs.write_atomically(path, content)


@contextlib.contextmanager
def becoming(path: Path) -> Iterator[Path]:
    """The name of a draft, which takes the place of `path` unless the block raises."""
    clear(path.parent)
    draft = path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.worktidy")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def left_in(folder: Path) -> list[str]:
    return [child.path for child in fs.children(folder) if _DRAFT.fullmatch(child.name)]


def clear(folder: Path) -> None:
    for draft in left_in(folder):
        with contextlib.suppress(OSError):
            os.unlink(draft)
