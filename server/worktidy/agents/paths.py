"""Paths that records name, and the bounds on what a record may point at."""

import functools
import os
from pathlib import Path

from worktidy.core.errors import DamagedFile
from worktidy.system import fs, spelling

_LONGEST_PATH = 4096
_as_path = functools.lru_cache(1)(Path)  # every app asks for the home folder, for every repository


def is_path(text: str) -> bool:
    """Whether the file system could hold such a name."""
    try:
        return 0 < len(os.fsencode(fs.as_name(text))) <= _LONGEST_PATH and "\0" not in text
    except UnicodeError:
        return False


def recorded_path(text: str, root: Path) -> Path | None:
    """The place that a record means: absolute, relative to the main checkout, or under `~`."""
    if not is_path(text):
        return None
    text = fs.as_name(text)
    return fs.canonical(root / (os.path.expanduser(text) if text.startswith(("~/", "~\\")) else text))


def recorded_worktree(text: str, root: Path) -> Path | None:
    """Like `recorded_path`, but the main checkout is no one's worktree."""
    path = recorded_path(text, root)
    return None if path is None or spelling.same(spelling.real(path), root) else path


def branch_name(text: str) -> str | None:
    return fs.as_name(text).strip().removeprefix("refs/heads/") or None


def home() -> Path:
    return _as_path(os.path.expanduser("~"))


def beside(root: Path, suffix: str) -> Path:
    """The place for a new worktree."""
    return root.parent / f"{root.name.removesuffix('.git')}-{suffix}"


def is_direct(folder: Path) -> bool:
    """Whether no symlink leads a folder of the main checkout elsewhere. Only then may its files go."""
    return Path(os.path.realpath(folder)) == folder


def listing(folder: Path) -> list[os.DirEntry[str]]:
    """A folder's entries by name. One that cannot be listed must not pass for an empty one."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise DamagedFile(folder, f"it cannot be listed ({error.strerror})") from None
