"""Tells a scan what earlier cleanups took. Every scan asks, so no journal is decoded in full."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from worktidy.core.errors import DamagedFile
from worktidy.core.model import FormerWorktree, Json, Kind, Owner
from worktidy.core.value import Value
from worktidy.scan.git_state import TrashedObjects
from worktidy.system.files import fs
from worktidy.trash.store import codec
from worktidy.trash.store.journal import State
from worktidy.trash.store.trash_folder import Store, read_journal

_STORES_READ = 50  # git is told of them in one environment variable, whose length is limited


class _Taken(Value):
    operation: str
    worktrees: tuple[FormerWorktree, ...]
    objects: tuple[str, ...]


class FormerWorktrees:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[tuple[Path, fs.Stamp], _Taken] = {}

    def __call__(self) -> list[FormerWorktree]:
        """Return the owned worktrees that are gone, newest first."""
        return [former for taken in self._read_all() for former in taken.worktrees]

    def trashed(self) -> TrashedObjects:
        """Return the objects of the newest operations that can be undone, and their object packs."""
        newest = [taken for taken in self._read_all() if taken.objects][:_STORES_READ]
        return TrashedObjects(
            frozenset(oid for taken in newest for oid in taken.objects),
            tuple(self._store.objects_named(taken.operation) for taken in newest),
        )

    def _read_all(self) -> Iterable[_Taken]:
        """Read each journal, newest first, unless it is unchanged since the last time."""
        keys = [(path, fs.stamp(path)) for path in map(self._store.journal_of, self._store.ids())]
        before = self._known
        self._known = known = {key: before[key] if key in before else _read(key[0]) for key in keys}
        return known.values()


def _read(path: Path) -> _Taken:
    try:
        stored = codec.parse(read_journal(path), path)
        trashed = (record for record in stored["records"] if record["state"] == State.TRASHED)
        objects = tuple(str(oid) for record in trashed for oid in record["objects"])
        return _Taken(f"{stored['id']}-{stored['token']}", tuple(_owned_worktrees(stored)), objects)
    except (DamagedFile, LookupError, TypeError, ValueError):  # the trash reports damage
        return _Taken("", (), ())


def _owned_worktrees(stored: Json) -> Iterator[FormerWorktree]:
    for record in stored["records"]:
        item = record["item"]
        is_gone = item["kind"] == Kind.WORKTREE and record["state"] != State.RESTORED
        if is_gone and item["owner"] and item["branch"] and record["tip"]:
            owner = Owner(*map(str, item["owner"]))
            yield FormerWorktree(owner, str(item["branch"]), str(record["tip"]), float(stored["time"]))
