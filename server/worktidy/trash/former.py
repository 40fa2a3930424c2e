"""The owned worktrees that earlier cleanups took. Every scan may ask, so no journal is decoded in full."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from worktidy.core.errors import DamagedFile
from worktidy.core.model import FormerWorktree, Kind, Owner
from worktidy.system import fs
from worktidy.trash import codec
from worktidy.trash.journal import State
from worktidy.trash.store import Store, read_journal


class FormerWorktrees:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[tuple[Path, fs.Stamp], list[FormerWorktree]] = {}

    def __call__(self) -> list[FormerWorktree]:
        """Newest first. A journal is read again only when it has changed."""
        keys = [(path, fs.stamp(path)) for path in map(self._store.journal_of, self._store.ids())]
        before = self._known
        self._known = known = {key: before[key] if key in before else list(_read(key[0])) for key in keys}
        return [former for found in known.values() for former in found]


def _read(path: Path) -> Iterator[FormerWorktree]:
    with contextlib.suppress(DamagedFile, LookupError, TypeError, ValueError):  # the trash reports damage
        stored = codec.parse(read_journal(path), path)
        for record in stored["records"]:
            item = record["item"]
            is_gone = item["kind"] == Kind.WORKTREE and record["state"] != State.RESTORED
            if is_gone and item["owner"] and item["branch"] and record["tip"]:
                owner = Owner(*map(str, item["owner"]))
                yield FormerWorktree(owner, str(item["branch"]), str(record["tip"]), float(stored["time"]))
