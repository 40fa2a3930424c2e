"""Ends the undo of trashed items. Without force, only what is proved re-creatable is destroyed at once."""

import contextlib
import errno
import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from worktidy.core.errors import BadInput, DamagedFile, WorktidyError
from worktidy.core.hints import EmptyHint
from worktidy.core.model import Item, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.trash.free import packing, recheck
from worktidy.trash.free.tasks import Ending, Freeing, Stays, Task
from worktidy.trash.store import garbage
from worktidy.trash.store.journal import BranchRecord, MoveRecord, Operation, Record, State, WorktreeRecord

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_PASSING_DOUBTS = (Why.UNREADABLE, Why.NO_PROOF)  # judged anew each time
_ARCHIVE = Reason(Why.ARCHIVED, "it is an archive, which goes only when its operation is named")


class Purge:
    """Deletes items of one operation from the trash. Call `finish` once its tasks have run.

    Without force, an item that holds no work is packed and marked as deleted, and its packs stay for 90 days.
    """

    def __init__(
        self, freeing: Freeing, operation: Operation, ids: Collection[str], *, force: bool, archives_too: bool
    ) -> None:
        self._freeing, self._store, self._operation = freeing, freeing.store, operation
        self._force, self._archives_too = force, force and archives_too
        self._records = [
            record
            for record in operation.records
            if record.id in ids and (record.state is State.TRASHED or (force and record.has_saved_files))
        ]
        work = self._destroy if force else self._prepare
        self._tasks = {r.id: packing.add_task(freeing, operation, r, partial(work, r)) for r in self._records}
        self._deleted: set[str] = set()

    def finish(self) -> None:
        """Mark all that may go as deleted, in one write of the journal."""
        freeing, tasks = self._freeing, self._tasks
        passed = (record for record in self._records if tasks[record.id].ending is Ending.REMOVED)
        going = [record for record in passed if not (self._force and record.parts)]
        try:
            if going and not self._force:
                packing.save_objects(freeing, self._operation, going)
            if going:
                self._mark_deleted(going, freeing.discard)
        except (WorktidyError, OSError) as error:
            for record in going:
                tasks[record.id].fail(error)
        for record in self._records:
            task = tasks[record.id]
            is_gone = record.id in self._deleted and not isinstance(record, MoveRecord)  # its file stays
            if task.ending is Ending.KEPT:
                task.item = _kept(task.item, record, self._operation)
            elif task.ending is Ending.REMOVED and not is_gone:
                task.ending = Ending.UNLISTED
        if self._force and not self._has_trashed_items():
            freeing.discard([self._store.object_pack_of(self._operation)])

    def _destroy(self, record: Record, task: Task) -> None:
        """Delete a folder with all that was saved of it."""
        if record.archived and record.state is State.TRASHED and not self._archives_too:
            raise Stays(_ARCHIVE)
        if record.parts:  # it is marked only when its turn comes, so that stopping leaves the others whole
            task.erase(self._mark_deleted([record], task.erase))

    def _prepare(self, record: Record, task: Task) -> None:
        """Pack an item if it is not packed yet. Raise Stays unless it may then be marked as deleted."""
        if record.archived:
            raise Stays(_ARCHIVE)
        if record.item.work:
            raise Stays(*record.item.work)
        if unmerged := self._unmerged.get(record.id):
            self._keep_as_work(record, unmerged)
        if isinstance(record, BranchRecord):
            for holder in self._operation.trashed:
                if isinstance(holder, WorktreeRecord) and holder.item.branch == record.item.branch:
                    its_task = self._tasks.get(holder.id)
                    if its_task.ending is not Ending.REMOVED if its_task else holder.item.work:
                        raise Stays(Reason(Why.WAITING, f"it stays with its worktree {holder.item.name}"))
        elif record.packs:
            try:
                self._store.require_sound_packs(record)
            except DamagedFile as error:
                raise Stays(recheck.unreadable(error)) from None
        elif self._is_here(record):
            packing.pack(self._operation, record, task, partial(self._keep_as_work, record))

    @functools.cached_property
    def _unmerged(self) -> dict[str, tuple[Reason, ...]]:
        expiring = [record for record in self._records if not record.archived]
        return self._freeing.recheck.unmerged(expiring, self._store.object_pack_of(self._operation))

    def _is_here(self, record: Record) -> bool:
        """Return whether its files are this repository's. In a copy, those outside are the original's."""
        if not self._store.belongs_to_original(self._operation, record):
            return True
        return all(move.places[0].exists() for move in record.all_moves)

    def _keep_as_work(self, record: Record, work: tuple[Reason, ...]) -> None:
        """Record that an item has turned out to hold work, and raise Stays."""
        if not self._freeing.dry_run and work[0].code not in _PASSING_DOUBTS:
            with contextlib.suppress(OSError), self._freeing.locked():
                operation = self._store.find(self._operation.id)
                operation.record(record.id).mark_as_work(work)
                self._store.save(operation)
        record.mark_as_work(work)
        raise Stays(*work)

    def _mark_deleted(self, wanted: Sequence[Record], erase: Callable[[list[Path]], None]) -> list[Path]:
        """Mark them as deleted, unless they were restored meanwhile, and return what to erase.

        On a full disk, `erase` gets that first.
        """
        store, force, known = self._store, self._force, {record.id: record for record in wanted}
        if self._freeing.dry_run:
            self._deleted.update(known)
            return [p for r in wanted for p in (*store.places_of(self._operation, r), *store.all_packs_of(r))]
        with self._freeing.locked():
            operation = store.find(self._operation.id)
            records = [r for r in operation.records if r.id in known]
            records = [r for r in records if r.state is not State.RESTORED or known[r.id].state is r.state]
            # An undo that met a clash has unpacked it again.
            records = [record for record in records if force or record.packs == known[record.id].packs]
            places = [place for record in records for place in store.places_of(operation, record)]
            packs = [pack for record in records if force for pack in store.all_packs_of(record)]
            for record in records:
                if record.state is State.TRASHED:
                    record.state = State.DELETED
                if force:
                    record.packs, record.dependencies = [], None
                # Forget a side trash that only the original may empty, or that was not there to be looked at.
                was_not_there = record.parts and not force and not record.packs
                if was_not_there or store.belongs_to_original(operation, record):
                    record.moves = [replace(move, places=move.places[:1]) for move in record.moves]
            try:
                store.save(operation)
            except OSError as error:
                if not force or error.errno not in _NO_ROOM:
                    raise
                erase([*places, *packs])
                store.save(operation)
                places = packs = []
            self._deleted.update(record.id for record in records)
            return [*garbage.rename_for_deletion(places), *packs]

    def _has_trashed_items(self) -> bool:
        if self._freeing.dry_run:
            return any(record.id not in self._deleted for record in self._operation.trashed)
        try:
            return bool(self._store.find(self._operation.id).trashed)
        except BadInput:  # it is being undone
            return True


def _kept(item: Item, record: Record, operation: Operation) -> Item:
    verdict = Verdict.HAS_WORK if record.item.work or item.has(Why.WAITING) else item.verdict
    is_passing = item.has(Why.LIVE_PROCESS, Why.CANCELLED, Why.CHANGED)
    hint = None if is_passing else EmptyHint(operation.id, force=True)
    return replace(item, verdict=verdict, work=record.item.work, hint=hint)
