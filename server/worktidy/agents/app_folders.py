"""The folders in which applications keep their settings and data, on each system."""

import os
from pathlib import Path

from worktidy.agents.paths import home, is_path
from worktidy.system.files.moved_folders import from_variable as from_variable


def from_setting(value: object) -> Path | None:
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
