"""Remembers where worktidy has been used, in `repositories.json`: a list of the repositories' roots."""

import contextlib
import os
from pathlib import Path

from worktidy.app.state_file import StateFile
from worktidy.core.errors import DamagedFile, NewerFormat

_FILE = StateFile("repositories")


def repositories() -> list[Path]:
    with contextlib.suppress(DamagedFile):
        return [Path(root) for root in _FILE.read() if isinstance(root, str)]
    return []


def remember(root: Path) -> None:
    """Add a repository if it is new. One that is lost in a race is added at its next use."""
    with contextlib.suppress(OSError, NewerFormat):
        known = [each for each in _FILE.read_or_begin_anew() if isinstance(each, str)]
        if str(root) not in known:
            # A repository whose parent is missing too may be on a disk that is not mounted.
            kept = [each for each in known if os.path.exists(each) or not Path(each).parent.exists()]
            _FILE.write([*kept[-999:], str(root)])
