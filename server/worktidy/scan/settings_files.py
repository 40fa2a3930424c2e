"""Loads settings from the user's config.toml, the editor, and the repository's .worktidy.toml."""

import os
import re
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.model import Problem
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
    try:
        for key, value in editor.items():
            if key in _ALL_KEYS and key not in barred:
                settings = _with_value(settings, key, value, _ALL_KEYS)
    except BadInput as error:
        raise BadInput(f"in the editor's settings, {error}") from None
    shared = _with_file(settings, root / _REPOSITORY_FILE, _REPOSITORY_KEYS)
    # Neither the editor nor the repository may make work look disposable. So their catch-all litter patterns
    # are dropped, and with any litter of theirs, `idle_days` cannot go below one day.
    litter = tuple(pattern for pattern in shared.litter if not is_catch_all(pattern))
    idle_days = max(shared.idle_days, min(own.idle_days, 1)) if shared.litter else shared.idle_days
    return replace(shared, litter=own.litter, repository_litter=litter, idle_days=idle_days)


def missing_target(root: Path, branch: str) -> Problem:
    """Return the problem of a missing target branch, at the line that sets it if a file does."""
    message = f"target_branch is set to {branch}, and there is no such branch"
    for file in reversed(files(root)):
        if line := _line_that_sets("target_branch", textfile.read_text(file) or "", branch):
            return Problem(file, message, line)
    return Problem(root, message)


def _line_that_sets(key: str, text: str, value: str = "") -> int | None:
    rows = enumerate(text.split("\n"), 1)
    return next(
        (number for number, row in rows if row.lstrip(" \t[\"'").startswith(key) and value in row), None
    )


def _with_file(settings: Settings, path: Path, allowed: tuple[str, ...]) -> Settings:
    text = textfile.read_text(path)
    if not text:
        return settings
    import tomllib

    try:
        for key, value in tomllib.loads(text).items():
            settings = _with_value(settings, key, value, allowed)
    except BadInput as error:
        raise DamagedFile(path, str(error), _line_that_sets(key, text)) from None
    except RecursionError:
        raise DamagedFile(path, "it is nested too deeply") from None
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        line, column = map(int, re.findall(r"\d+", place) or (len(text.splitlines()), 1))
        raise DamagedFile(path, f"not valid TOML: {cause}", line, column) from None
    return settings


def _with_value(settings: Settings, key: str, value: Any, allowed: tuple[str, ...]) -> Settings:
    """Return the settings with one more value, or raise BadInput. Patterns are added to the earlier ones."""

    def require(expected: str, *, valid: bool) -> None:
        if not valid:
            raise BadInput(f"{key} must be {expected}, not {value!r:.80}")

    if key not in allowed:
        raise BadInput(_unknown_key_message(key, allowed))
    if value is None or value == "":
        return settings
    is_text = isinstance(value, str)
    is_list = isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)
    if key in ("protect", "litter", "rebuildable"):
        require("a list of patterns", valid=is_text or is_list)
        value = (*getattr(settings, key), *map(fs.as_name, [value] if is_text else value))
    elif key == "roots":
        valid = is_list and all("\0" not in at and os.path.isabs(os.path.expanduser(at)) for at in value)
        require("a list of folders, each absolute or starting with ~", valid=valid)
        value = tuple(map(fs.as_name, value))
    elif key == "target_branch":
        require("a branch name", valid=is_text)
    elif key == "before_remove":
        require("a command, as one string", valid=is_text and "\0" not in value)
    elif key in ("auto_cleanup", "fetch", "pull_requests"):
        require("true or false", valid=isinstance(value, bool))
    else:
        require("a number of days, 0 or more", valid=type(value) in (int, float) and value >= 0)
        value = min(value, 10**6)
    changes: dict[str, Any] = {key: fs.as_name(value) if isinstance(value, str) else value}
    return replace(settings, **changes)


def _unknown_key_message(key: str, allowed: tuple[str, ...]) -> str:
    import difflib

    if key in _ALL_KEYS:
        return f"{key} can be set in your own config.toml, but not by a repository"
    close = difflib.get_close_matches(key.lower(), allowed, 1)
    advice = f"did you mean {close[0]}?" if close else f"there are {', '.join(allowed)}"
    return f"{key} is not a setting; {advice}"
