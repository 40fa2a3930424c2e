"""The editor's settings, spelt as `app/` reads them."""

from collections.abc import Iterable, Iterator
from dataclasses import fields

from worktidy.core.model import Json
from worktidy.core.settings import Settings
from worktidy.lsp.commands.arguments import snake_case

SECTION = "worktidy"
_KEYS = frozenset(field.name for field in fields(Settings)) - {"roots", "repository_litter"}
_CLIENTS_OWN = frozenset({"python_path", "trace"})


def read(given: object) -> Json:
    """Return the settings that are set, with keys in snake case. `app/` checks their values."""
    values = {snake_case(key): value for key, value in given.items()} if isinstance(given, dict) else {}
    return {key: value for key, value in values.items() if value is not None and key not in _CLIENTS_OWN}


def read_initial(given: object) -> Json:
    """Read the settings of `initializationOptions`, which may come with or without their section's name."""
    return read(given.get(SECTION, given) if isinstance(given, dict) else None)


def complaints(settings: Json) -> Iterator[str]:
    """Yield a warning for each key that an editor cannot set."""
    for key in settings:
        if key == "roots":
            yield "roots can be set in your own config.toml, but not in the editor."
        elif key not in _KEYS:
            yield f"{key} is not a setting of worktidy; there are {', '.join(sorted(_KEYS))}."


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
