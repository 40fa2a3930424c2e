"""What worktidy remembers across repositories: where it has been used, and its last batches of cleanups.

The files are {"version": 1, "repositories": [ROOT, ...]} and {"version": 1, "sweeps": [{ROOT:
"7-3e9439ae"}]}. The name of an operation that has not ended is followed by "-begun". A file of a newer
version is left alone, and a damaged one is begun anew.
"""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from worktidy.core.errors import DamagedFile, NewerFormat
from worktidy.system.files import fs, own_folders

_VERSION = 1
_REPOSITORIES = "repositories.json"
_BATCHES = "sweeps.json"
_BATCHES_KEPT = 20

Operations = Mapping[Path, str]  # by repository, the name of its operation, which no other repository's has


def repositories() -> list[Path]:
    with contextlib.suppress(DamagedFile):
        return [Path(root) for root in _read(_REPOSITORIES, "repositories") if isinstance(root, str)]
    return []


def remember(root: Path) -> None:
    """It writes only for a new repository. One that is lost in a race is noted at its next use."""
    with contextlib.suppress(OSError, NewerFormat):
        known = _read_or_begin_anew(_REPOSITORIES, "repositories")
        if str(root) not in known:
            # A repository whose parent is missing too may be on a disk that is not mounted.
            kept = [
                r for r in known if isinstance(r, str) and (os.path.exists(r) or not Path(r).parent.exists())
            ]
            _write(_REPOSITORIES, "repositories", [*kept[-999:], str(root)])


def batches() -> list[Operations]:
    """Return the operations of each of the last batches, newest first."""
    stored = _read(_BATCHES, "sweeps")
    if not all(isinstance(each, dict) and all(isinstance(v, str) for v in each.values()) for each in stored):
        raise DamagedFile(_path(_BATCHES), "it is no list of sweeps")
    return [{Path(root): name for root, name in each.items()} for each in stored]


def replace_batch(recorded: Operations, current: Operations) -> None:
    """Store a batch as the newest, in place of what was recorded of it. An empty one is not kept."""
    old, new = ({str(root): name for root, name in each.items()} for each in (recorded, current))
    _path(_BATCHES).parent.mkdir(0o700, parents=True, exist_ok=True)
    import filelock

    with filelock.FileLock(_path("lock")):
        before = (each for each in _read_or_begin_anew(_BATCHES, "sweeps") if isinstance(each, dict))
        every = [new, *(each for each in before if each != old)]
        _write(_BATCHES, "sweeps", [each for each in every if each][:_BATCHES_KEPT])


def _path(name: str) -> Path:
    return own_folders.in_home("state") / name


def _read(name: str, key: str) -> list[Any]:
    path = _path(name)
    if not os.path.isfile(path):
        return []
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] > _VERSION:
            raise NewerFormat(path, "a later worktidy wrote it")
        return [*stored[key]]
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        raise DamagedFile(path, "it cannot be read") from None


def _read_or_begin_anew(name: str, key: str) -> list[Any]:
    try:
        return _read(name, key)
    except NewerFormat:
        raise
    except DamagedFile:
        return []


def _write(name: str, key: str, values: list[Any]) -> None:
    path = _path(name)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    content = json.dumps({"version": _VERSION, key: values}, indent=1) + "\n"
    fs.write_atomically(path, content.encode(), durable=name == _BATCHES)
