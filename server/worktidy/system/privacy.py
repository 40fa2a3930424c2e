"""The folders that macOS lets a program list only after asking the user."""

import os
import sys
from pathlib import Path

_GUARDED = frozenset({"desktop", "documents", "downloads", "library", "movies", "music", "pictures"})
_in_use: set[str] = set()


def asks_first() -> bool:
    return sys.platform == "darwin"


def is_off_limits(folder: Path | str) -> bool:
    """Whether it is one of them, and no checkout that worktidy was pointed at lies in it."""
    name = os.path.basename(folder).lower()
    return name in _GUARDED and name not in _in_use and _is_home(os.path.dirname(folder))


def leads_off_limits(path: Path | str) -> bool:
    """Like `is_off_limits`, for what lies in one of them too, or links into one."""
    real = Path(os.path.realpath(path))
    return any(map(is_off_limits, (real, *real.parents)))


def note_use(checkout: Path | str) -> None:
    """Git is about to read it anyway. Library stays shut: it holds all other programs' data."""
    if not _GUARDED.isdisjoint(os.fspath(checkout).lower().split(os.sep)) and os.path.lexists(checkout):
        around = (Path(checkout), *Path(checkout).parents)
        _in_use.update({folder.name.lower() for folder in around if is_off_limits(folder)} - {"library"})


def _is_home(folder: str) -> bool:
    try:
        return os.path.samefile(folder, os.path.expanduser("~"))
    except (OSError, ValueError):
        return False
