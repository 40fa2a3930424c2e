"""The folders in which applications keep their settings and data, on each system."""

import os
from pathlib import Path

from worktidy.agents.paths import home, is_path


def chosen(value: object) -> Path | None:
    """The folder that a setting names. A relative one depends on where the app ran, so it says nothing."""
    if not isinstance(value, str) or not is_path(value):
        return None
    path = Path(os.path.expanduser(value.strip()))
    return path if path.is_absolute() else None


def moved_by(variable: str, usual: Path) -> Path:
    return chosen(os.environ.get(variable)) or usual


def config_home() -> Path:
    return moved_by("XDG_CONFIG_HOME", home() / ".config")


def data_home() -> Path:
    return moved_by("XDG_DATA_HOME", home() / ".local/share")


def mac_support() -> Path:
    return home() / "Library/Application Support"


def roaming() -> Path:
    return moved_by("APPDATA", home() / "AppData/Roaming")


def existing(*folders: Path) -> list[Path]:
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]


def electron_data(name: str) -> list[Path]:
    """Those that exist of an Electron app's folders on Linux, macOS and Windows."""
    return existing(config_home() / name, mac_support() / name, roaming() / name)
