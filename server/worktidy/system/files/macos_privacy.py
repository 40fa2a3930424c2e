"""The folders that macOS lets a program list only after asking the user."""

import os
import sys
from pathlib import Path

_PROTECTED_NAMES = frozenset({"desktop", "documents", "downloads", "library", "movies", "music", "pictures"})
_allowed_names: set[str] = set()


def is_enforced() -> bool:
    """Return whether this system asks the user before a program lists these folders."""
    return sys.platform == "darwin"


def is_off_limits(folder: Path | str) -> bool:
    """Return whether the folder is protected, and holds no checkout that worktidy was pointed at."""
    name = os.path.basename(folder).lower()
    return name in _PROTECTED_NAMES and name not in _allowed_names and _is_home(os.path.dirname(folder))


def leads_off_limits(path: Path | str) -> bool:
    """Return whether the path, with links resolved, is or lies in a folder that is off limits."""
    real = Path(os.path.realpath(path))
    return any(map(is_off_limits, (real, *real.parents)))


def allow_checkout(checkout: Path | str) -> None:
    """Allow listing the protected folder that contains this checkout, since git will read it anyway."""
    # Library is never allowed: it holds all other programs' data.
    around = (Path(checkout), *Path(checkout).parents)
    names = {folder.name.lower() for folder in around if is_off_limits(folder)}
    if names and os.path.lexists(checkout):
        _allowed_names.update(names - {"library"})


def _is_home(folder: str) -> bool:
    try:
        return os.path.samefile(folder, os.path.expanduser("~"))
    except (OSError, ValueError):
        return False
