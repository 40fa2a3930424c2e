"""Reads and writes the small lists that worktidy keeps in the user's state folder.

Each file is {"version": 1, KEY: [...]}. A newer version is left alone, and a damaged file is begun anew.
"""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from worktidy.core.errors import DamagedFile, NewerFormat
from worktidy.core.value import Value
from worktidy.system.files import fs, own_folders

_VERSION = 1


class StateFile(Value):
    key: str  # also the file's name
    durable: bool = False  # it must survive a power cut

    @property
    def path(self) -> Path:
        """The file that was written last, so that the shell and cron share it if XDG_STATE_HOME is moved."""
        paths = (folder / f"{self.key}.json" for folder in own_folders.everywhere("state"))
        return max(paths, key=lambda path: fs.modified_at(path) or 0)

    def read(self) -> list[Any]:
        if not os.path.isfile(self.path):
            return []
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["version"] > _VERSION:
                raise NewerFormat(self.path, "a later worktidy wrote it")
            return [*stored[self.key]]
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            raise DamagedFile(self.path, "it cannot be read") from None

    def update(self, change: Callable[[list[Any]], list[Any]]) -> None:
        """Replace the list by what `change` makes of it, under a lock."""
        import filelock

        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with filelock.FileLock(self.path.with_name("lock")):
            self.write(change(self.read_or_begin_anew()))

    def read_or_begin_anew(self) -> list[Any]:
        try:
            return self.read()
        except NewerFormat:
            raise
        except DamagedFile:
            return []

    def write(self, values: list[Any]) -> None:
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        content = json.dumps({"version": _VERSION, self.key: values}, indent=1) + "\n"
        fs.write_atomically(self.path, content.encode(), durable=self.durable)
