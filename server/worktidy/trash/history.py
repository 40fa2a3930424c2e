"""Tells a scan and a plan what earlier cleanups took, and what the user has restored."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from worktidy.core.errors import DamagedFile
from worktidy.core.facts import Scan
from worktidy.core.model import FormerWorktree, Kind, LeftoverProcess, Owner, Verdict
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.scan.git_state import TrashedObjects
from worktidy.scan.usage import leftovers
from worktidy.system.files import fs
from worktidy.trash.store import codec
from worktidy.trash.store.journal import SIDE_TRASH, State
from worktidy.trash.store.trash_folder import Store, read_journal

_STORES_READ = 50  # git is told of them in one environment variable, whose length is limited


class _Taken(Value):
    operation: str
    worktrees: list[FormerWorktree]
    objects: list[str]


class FormerWorktrees:
    """Tells a scan what earlier cleanups took. Every scan asks, so no journal is decoded in full."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[tuple[Path, fs.Stamp], _Taken] = {}

    def __call__(self) -> list[FormerWorktree]:
        """Return the owned worktrees that are gone, newest first."""
        return [former for taken in self._read_all() for former in taken.worktrees]

    def trashed(self) -> TrashedObjects:
        """Return the objects of the newest operations that can be undone, and their object packs."""
        newest = [taken for taken in self._read_all() if taken.objects][:_STORES_READ]
        packs = tuple(self._store.objects_named(taken.operation) for taken in newest)
        return TrashedObjects(frozenset(oid for taken in newest for oid in taken.objects), packs)

    def _read_all(self) -> Iterable[_Taken]:
        """Read each journal, newest first, unless it is unchanged since the last time."""
        keys = [(path, fs.stamp(path)) for path in map(self._store.journal_of, self._store.ids())]
        self._known = known = {key: self._known.get(key) or _read(key[0]) for key in keys}
        return known.values()


def _read(path: Path) -> _Taken:
    try:
        stored = codec.parse(read_journal(path), path)
        taken = _Taken(f"{stored['id']}-{stored['token']}", [], [])
        for record in stored["records"]:
            item, state = record["item"], record["state"]
            taken.objects.extend(map(str, record["objects"] if state == State.TRASHED else ()))
            is_gone = item["kind"] == Kind.WORKTREE and state != State.RESTORED
            if is_gone and item["owner"] and item["branch"] and record["tip"]:
                owner, time = Owner(*map(str, item["owner"])), float(stored["time"])
                taken.worktrees.append(FormerWorktree(owner, str(item["branch"]), str(record["tip"]), time))
        return taken
    except (DamagedFile, LookupError, TypeError, ValueError):  # the trash reports damage
        return _Taken("", [], [])


def leftovers_of_removed_worktrees(
    scan: Scan, store: Store, busy: Mapping[Path, str]
) -> tuple[LeftoverProcess, ...]:
    """Return the leftover processes of the worktrees that are in the trash, or gone for good."""

    def is_in_trash(folder: str) -> bool:
        return fs.is_inside(folder, store.folder) or SIDE_TRASH in folder.split(os.sep)

    def former_places() -> dict[Path, Path]:
        records = (record for operation in store.operations() for record in operation.records)
        return {
            place: record.item.path
            for record in records
            if record.item.kind is Kind.WORKTREE and record.state is not State.RESTORED and record.item.path
            for place in (record.item.path, *(place for move in record.moves for place in move.places))
        }

    return tuple(leftovers.of_removed_worktrees(scan, busy, is_in_trash, former_places))


def without_restored(plan: Plan, store: Store) -> Plan:
    """Keep each item that was restored and not removed since, for a cleanup that nobody watches."""
    events = []
    for operation in store.operations() if plan.steps else ():
        # No journal records the time of its undo, but that cannot be later than its last change.
        undone = fs.modified_at(store.journal_of(operation.id)) or operation.time
        for record in operation.records:
            is_back = record.state is State.RESTORED
            events.append((undone if is_back else operation.time, is_back, record.id))
    # The last event counts, since a new item may take an old one's name.
    is_restored = {item: is_back for _, is_back, item in sorted(events)}
    why = (Reason(Why.RESTORED, "it was restored, so it goes only when a person asks"),)
    restored = (step.item for step in plan.steps if is_restored.get(step.id))
    return plan.without({item.id: replace(item, verdict=Verdict.ACTIVE, reasons=why) for item in restored})
