"""Finds the folders that environment variables move, also in a run that lacks those variables.

Cron, a hook or an agent may start worktidy with a bare environment. So each run notes where its variables
point, at a path that only HOME moves: {"version": 1, "folders": {VARIABLE: [PATH, ...]}}, newest first. Later
versions only add fields, and a file of one is read but never written.
"""

import contextlib
import json
import os
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from worktidy.system import threads
from worktidy.system.files import fs

T = TypeVar("T")

_FILE = "~/.local/state/worktidy/moved-folders.json"
_VERSION = 1
_MOST_PER_VARIABLE = 8

_Choice = dict[str, Path]  # a place for each of some variables
# During `in_every_place`: the present choice, and those that are still to try.
_choices: ContextVar[tuple[_Choice, list[_Choice]]] = ContextVar("choices")


@threads.shared
def places(variable: str, usual: Path | None = None) -> list[Path]:
    """Return the folder of this run, and then those that exist of the ones noted earlier and `usual`."""
    current = _named_by(variable) or usual
    noted = remember(variable, [current] if current and current != usual else [])
    others = [*noted, usual] if usual and os.path.exists(usual) else noted
    return list(dict.fromkeys(filter(None, [current, *others])))


def remember(variable: str, folders: Iterable[Path]) -> list[Path]:
    """Note folders that a variable names now, and return all that were ever noted for it and still exist."""
    version, noted = _read()
    earlier = [path for path in map(Path, noted.get(variable, ())) if os.path.exists(path)]
    new = [path for path in folders if path not in earlier and os.path.exists(path)]
    if new and version <= _VERSION:
        _write(noted | {variable: list(map(str, [*new, *earlier][:_MOST_PER_VARIABLE]))})
    return [*new, *earlier]


def from_variable(variable: str, usual: Path) -> Path:
    """Return the folder that the variable names, or else `usual`. `in_every_place` varies the answer."""
    if (choices := _choices.get(None)) is None:
        return _named_by(variable) or usual
    chosen, to_try = choices
    if variable not in chosen:
        first, *others = places(variable, usual)
        to_try += (chosen | {variable: other} for other in others)
        chosen[variable] = first
    return chosen[variable]


def in_every_place(read: Callable[[], T]) -> list[T]:
    """Call `read`, and then again for each other place of the folders that it asks `from_variable` for."""
    results = []
    to_try: list[_Choice] = [{}]
    while to_try:
        token = _choices.set((to_try.pop(0), to_try))
        try:
            results.append(read())
        finally:
            _choices.reset(token)
    return results


def _named_by(variable: str) -> Path | None:
    named = os.path.expanduser(os.environ.get(variable, "").strip())
    return Path(named) if os.path.isabs(named) else None


def _read() -> tuple[int, dict[str, list[str]]]:
    """Return the file's version and its folders. A damaged file counts as empty, and is begun anew."""
    damage = (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError)
    with contextlib.suppress(*damage), open(os.path.expanduser(_FILE), "rb") as file:
        stored = json.load(file)
        folders = stored["folders"].items()
        return int(stored["version"]), {name: list(filter(os.path.isabs, paths)) for name, paths in folders}
    return _VERSION, {}


def _write(folders: dict[str, list[str]]) -> None:
    # A note that is lost, to a race or to a read-only home, is made again by the next run.
    with contextlib.suppress(OSError):
        file = Path(os.path.expanduser(_FILE))
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        content = json.dumps({"version": _VERSION, "folders": folders}, indent=1) + "\n"
        fs.write_atomically(file, content.encode())
