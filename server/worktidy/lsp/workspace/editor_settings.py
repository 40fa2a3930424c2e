"""The editor's settings, spelt as `app/` reads them."""

import re
from collections.abc import Iterable
from dataclasses import fields

from worktidy.core.model import Json
from worktidy.core.settings import Settings

SECTION = "worktidy"
_KEYS = frozenset(field.name for field in fields(Settings)) - {"roots", "repository_litter"}
_CLIENTS_OWN = frozenset({"python_path", "trace"})


def read(given: object) -> Json:
    """Return the settings that are set, with keys in snake case. `app/` checks their values."""
    if not isinstance(given, dict):
        return {}
    values = {re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower(): value for key, value in given.items()}
    return {key: value for key, value in values.items() if value is not None and key not in _CLIENTS_OWN}


def section(given: object) -> object:
    """Return our section of the settings. Some clients send only that, without its name."""
    return given[SECTION] if isinstance(given, dict) and SECTION in given else given


def complaints(settings: Json) -> list[str]:
    """Return a warning for each key that an editor cannot set."""
    return [_complaint(key) for key in settings if key not in _KEYS]


def _complaint(key: str) -> str:
    if key == "roots":
        return "roots can be set in your own config.toml, but not in the editor."
    return f"{key} is not a setting of worktidy; there are {', '.join(sorted(_KEYS))}."


def merged(of_folders: Iterable[Json]) -> Json:
    """Merge the settings of folders that share a repository. The first wins, but all protections add up."""
    settings: Json = {}
    for each in of_folders:
        if "protect" in each and "protect" in settings and each["protect"] != settings["protect"]:
            settings["protect"] = [*_as_list(settings["protect"]), *_as_list(each["protect"])]
        settings = each | settings
    return settings


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
