"""Checks the paths and branch names in records, and finds the folders in which apps keep their data."""

import os
from pathlib import Path

from worktidy.core.errors import DamagedFile
from worktidy.system.files import fs, path_identity
from worktidy.system.files.moved_folders import from_variable as from_variable

_LONGEST_PATH = 4096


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


def home() -> Path:
    return Path(os.path.expanduser("~"))


def beside(root: Path, suffix: str) -> Path:
    """Return the path for a new, visible worktree: next to the main checkout, with a suffix to its name."""
    name = root.name.removesuffix(".git").lstrip(".")
    # A `.bare` or `.git` folder lies in the project's own folder, which has the name already.
    return root.parent / (f"{name}-{suffix}" if name and root.name != ".bare" else suffix)


def has_no_symlink(path: Path) -> bool:
    """Say whether no part of a path is a symlink. Files behind one may be shared, so they must stay."""
    return Path(os.path.realpath(path)) == path


def list_folder(folder: Path) -> list[os.DirEntry[str]]:
    """Return a folder's sorted entries. It may be missing, but raises DamagedFile if it is unreadable."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise DamagedFile(folder, f"it cannot be listed ({error.strerror})") from None


def folder_from_setting(value: object) -> Path | None:
    """Return the absolute folder that a setting names. A relative one gives None: its base is unknown."""
    if not isinstance(value, str) or not is_path(value):
        return None
    path = Path(os.path.expanduser(value.strip()))
    return path if path.is_absolute() else None


def config_home() -> Path:
    return from_variable("XDG_CONFIG_HOME", home() / ".config")


def data_home() -> Path:
    return from_variable("XDG_DATA_HOME", home() / ".local/share")


def mac_support() -> Path:
    return home() / "Library/Application Support"


def roaming() -> Path:
    return from_variable("APPDATA", home() / "AppData/Roaming")


def existing(*folders: Path) -> list[Path]:
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]


def electron_data(name: str) -> list[Path]:
    """Return an Electron app's data folders, wherever Linux, macOS or Windows has them."""
    return existing(config_home() / name, mac_support() / name, roaming() / name)
