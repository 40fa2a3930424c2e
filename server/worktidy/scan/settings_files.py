"""Loads settings from the user's config.toml, the editor, and the repository's .worktidy.toml."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.settings import Settings
from worktidy.scan.files.rules import is_catch_all
from worktidy.system.files import fs, own_folders, textfile

_REPOSITORY_FILE = ".worktidy.toml"
_ALL_KEYS = tuple(field.name for field in fields(Settings) if field.name != "repository_litter")
# A repository may come from a stranger, so it cannot turn on or hasten what is automatic.
_REPOSITORY_KEYS = ("target_branch", "idle_days", "protect", "litter")
# These reach the network or run a command. An editor does not say whether a value is the user's or a
# workspace's, so they count only if whoever started the server, and so runs code already, vouches for it.
_USERS_KEYS = ("fetch", "pull_requests", "before_remove")


class _BadSetting(Exception):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


def files(root: Path) -> list[Path]:
    """Return every file that a repository's settings may come from."""
    return [*_user_files(), root / _REPOSITORY_FILE]


def _user_files() -> list[Path]:
    return [folder / "config.toml" for folder in own_folders.everywhere("config")]


def load_user_settings() -> Settings:
    """Return the settings of the user's config.toml alone, for commands that need no repository.

    A run without XDG_CONFIG_HOME finds the file where an earlier run did. If there are several files, one
    gives the settings, and what any of them protects is protected.
    """
    paths = _user_files()
    if not os.environ.get("XDG_CONFIG_HOME"):
        paths.sort(key=lambda path: not os.path.lexists(path))
    main, *others = (_with_file(Settings(), path, _ALL_KEYS) for path in paths)
    return replace(main, protect=(*main.protect, *(pattern for each in others for pattern in each.protect)))


def load(root: Path, editor: Mapping[str, Any]) -> Settings:
    """Return a repository's settings. Later sources override single values, and add to lists."""
    own = load_user_settings()
    # An editor's `litter` may come from the repository's workspace settings, so it is limited too.
    settings = replace(own, litter=())
    barred = ("roots", *(() if os.environ.get("WORKTIDY_TRUST_EDITOR") == "1" else _USERS_KEYS))
    editor = {key: value for key, value in editor.items() if key not in barred}
    try:
        settings = _with_values(settings, {k: v for k, v in editor.items() if k in _ALL_KEYS}, _ALL_KEYS)
    except _BadSetting as error:
        raise BadInput(f"in the editor's settings, {error}") from None
    return _limited(_with_file(settings, root / _REPOSITORY_FILE, _REPOSITORY_KEYS), own)


def _limited(shared: Settings, own: Settings) -> Settings:
    """Limit the editor's and the repository's settings, so that they cannot make work look disposable."""
    # Catch-all litter patterns are dropped, and with any litter, `idle_days` cannot go below one day.
    litter = tuple(pattern for pattern in shared.litter if not is_catch_all(pattern))
    idle_days = max(shared.idle_days, min(own.idle_days, 1)) if shared.litter else shared.idle_days
    return replace(shared, litter=own.litter, repository_litter=litter, idle_days=idle_days)


def _with_file(settings: Settings, path: Path, allowed: tuple[str, ...]) -> Settings:
    text = textfile.read_text(path)
    if not text:
        return settings
    try:
        return _with_values(settings, tomllib.loads(text), allowed)
    except RecursionError:
        raise DamagedFile(path, "it is nested too deeply") from None
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        line, column = map(int, re.findall(r"\d+", place) or (len(text.splitlines()), 1))
        raise DamagedFile(path, f"not valid TOML: {cause}", line, column) from None
    except _BadSetting as error:
        rows = enumerate(text.split("\n"), 1)
        key_line = next((n for n, row in rows if row.lstrip(" \t[\"'").startswith(error.key)), None)
        raise DamagedFile(path, str(error), key_line) from None


def _with_values(settings: Settings, values: Mapping[str, Any], allowed: tuple[str, ...]) -> Settings:
    changes: dict[str, Any] = {}
    for key, value in values.items():
        if key not in allowed:
            raise _BadSetting(key, _unknown_key_message(key, allowed))
        if value is not None and value != "":
            changes[key] = _parse_value(settings, key, value)
    return replace(settings, **changes)


def _parse_value(settings: Settings, key: str, value: Any) -> Any:
    """Return the setting's new value, or raise _BadSetting. Patterns are added to those in `settings`."""
    if key in ("protect", "litter", "rebuildable"):
        patterns = [value] if isinstance(value, str) else value
        valid = isinstance(patterns, list | tuple) and all(isinstance(p, str) for p in patterns)
        _require(key, value, "a list of patterns", valid=valid)
        return (*getattr(settings, key), *map(fs.as_name, patterns))
    if key == "roots":
        is_list = isinstance(value, list) and all(isinstance(p, str) and "\0" not in p for p in value)
        valid = is_list and all(os.path.isabs(os.path.expanduser(folder)) for folder in value)
        _require(key, value, "a list of folders, each absolute or starting with ~", valid=valid)
        return tuple(map(fs.as_name, value))
    if key == "target_branch":
        _require(key, value, "a branch name", valid=isinstance(value, str))
        return fs.as_name(value)
    if key == "before_remove":
        _require(key, value, "a command, as one string", valid=isinstance(value, str) and "\0" not in value)
        return fs.as_name(value)
    if key in ("auto_cleanup", "fetch", "pull_requests"):
        _require(key, value, "true or false", valid=isinstance(value, bool))
        return value
    _require(key, value, "a number of days, 0 or more", valid=type(value) in (int, float) and value >= 0)
    return min(value, 10**6)


def _require(key: str, value: object, expected: str, *, valid: bool) -> None:
    if not valid:
        raise _BadSetting(key, f"{key} must be {expected}, not {value!r:.80}")


def _unknown_key_message(key: str, allowed: tuple[str, ...]) -> str:
    if key in _ALL_KEYS:
        return f"{key} can be set in your own config.toml, but not by a repository"
    close = difflib.get_close_matches(key.lower(), allowed, 1)
    return f"{key} is not a setting; " + (
        f"did you mean {close[0]}?" if close else f"there are {', '.join(allowed)}"
    )
