"""Checks the paths and branch names in records, and finds the folders in which apps keep their data."""

import functools
import os
from pathlib import Path

from worktidy.core.errors import DamagedFile
from worktidy.system.files import fs, moved_folders, path_identity

_LONGEST_PATH = 4096
MAC_SUPPORT = "Library/Application Support"  # in the home folder
_joined = functools.cache(Path)  # every repository's scan asks for the same few dozen paths in the home


def is_path(text: str) -> bool:
    """Say whether the file system could hold such a name."""
    try:
        return 0 < len(os.fsencode(fs.as_name(text))) <= _LONGEST_PATH and "\0" not in text
    except UnicodeError:
        return False


def recorded_path(text: str, root: Path) -> Path | None:
    """Resolve a record's path, which is absolute, relative to the main checkout, or under `~`."""
    if not is_path(text):
        return None
    text = fs.as_name(text)
    return fs.canonical(root / (os.path.expanduser(text) if text.startswith(("~/", "~\\")) else text))


def recorded_worktree(text: str, root: Path) -> Path | None:
    """Resolve a record's path to a worktree. The main checkout gives None, since no tool owns it."""
    path = recorded_path(text, root)
    return None if path is None or path_identity.is_same(path_identity.real(path), root) else path


def branch_name(text: str) -> str | None:
    return fs.as_name(text).strip().removeprefix("refs/heads/") or None


def beside(root: Path, suffix: str) -> Path:
    """Return the path for a new, visible worktree: next to the main checkout, with a suffix to its name."""
    name = root.name.removesuffix(".git").lstrip(".")
    # A `.bare` or `.git` folder lies in the project's own folder, which has the name already.
    return root.parent / (f"{name}-{suffix}" if name and root.name != ".bare" else suffix)


def has_no_symlink(path: Path) -> bool:
    """Say whether no part of a path is a symlink. Files behind one may be shared, so they must stay."""
    return Path(os.path.realpath(path)) == path


def list_folder(folder: Path, sources: list[Path]) -> list[os.DirEntry[str]]:
    """Note a folder as a source, and return its sorted entries. An unreadable one raises DamagedFile."""
    sources.append(folder)
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise DamagedFile(folder, f"it cannot be listed ({error.strerror})") from None


def folder_setting(value: object) -> list[Path]:
    """Return the folder that a setting names, as a list. A relative one gives []: its base is unknown."""
    if not isinstance(value, str) or not is_path(value):
        return []
    path = Path(os.path.expanduser(value.strip()))
    return [path] if path.is_absolute() else []


def home(below: str = "", moved_by: str | None = None) -> Path:
    """Return a path in the home folder, or the folder that the environment variable `moved_by` names."""
    usual = _joined(os.path.expanduser("~"), below)
    return moved_folders.from_variable(moved_by, usual) if moved_by else usual


def config_home() -> Path:
    return home(".config", moved_by="XDG_CONFIG_HOME")


def data_home() -> Path:
    return home(".local/share", moved_by="XDG_DATA_HOME")


def roaming() -> Path:
    return home("AppData/Roaming", moved_by="APPDATA")


def existing(*folders: Path) -> list[Path]:
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]


def electron_data(name: str) -> list[Path]:
    """Return an Electron app's data folders, wherever Linux, macOS or Windows has them."""
    return existing(config_home() / name, home(MAC_SUPPORT) / name, roaming() / name)
