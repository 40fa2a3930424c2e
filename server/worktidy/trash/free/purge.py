"""Ends the undo of trashed items. Without force, only what is proved re-creatable is destroyed at once."""

import contextlib
import errno
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import BadInput, DamagedFile, WorktidyError
from worktidy.core.hints import EmptyHint
from worktidy.core.model import Item, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.trash.free import recheck
from worktidy.trash.free.packing import Packer, Stays
from worktidy.trash.store import garbage
from worktidy.trash.store.journal import BranchRecord, MoveRecord, Operation, Record, State, WorktreeRecord

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_PASSING_DOUBTS = (Why.UNREADABLE, Why.NO_PROOF)  # judged anew each time


class Purge:
    """Deletes items of one operation from the trash."""

    def __init__(self, packer: Packer, operation: Operation) -> None:
        self._packer = packer
        self._store = packer.store
        self._operation = operation

    def unforced(self, ids: Collection[str]) -> None:
        """Pack each item that holds no work, and mark it as deleted. Its packs then stay for 90 days."""
        packer, operation = self._packer, self._operation
        records = [record for record in operation.trashed if record.id in ids]
        expiring = [record for record in records if not record.archived]
        unmerged = packer.recheck.unmerged(expiring, self._store.object_pack_of(operation))
        going: dict[str, int] = {}
        likely = [
            record for record in expiring if record.parts and not (record.item.work or record.id in unmerged)
        ]
        packer.save_objects_of_all(operation, likely)
        for record in sorted(records, key=lambda record: isinstance(record, BranchRecord)):
            work = partial(self._prepare, record, unmerged.get(record.id, ()), ids, going)
            known = len(packer.kept)
            if (freed := packer.attempt_on(operation, record, work)) is not None:
                going[record.id] = freed
            packer.kept[known:] = [_kept(item, record, operation) for item in packer.kept[known:]]
        records = [record for record in records if record.id in going]
        try:
            if records:
                packer.save_objects(operation, records)
                records = self._mark_deleted(records, force=False)[0]
        except (WorktidyError, OSError) as error:
            failure = Reason(Why.FAILED, wording.cause(error))
            packer.failed += [replace(record.item.shown(), reasons=(failure,)) for record in records]
        else:
            packer.removed += [replace(r.item.shown(), size=going[r.id]) for r in records if _is_listed(r)]

    def forced(self, ids: Collection[str], *, archives_too: bool) -> None:
        """Delete items with all that was saved of them."""
        packer, operation = self._packer, self._operation
        records = [r for r in operation.records if r.id in ids]
        spared = [r for r in records if r.archived and r.state is State.TRASHED and not archives_too]
        packer.kept += [_kept(replace(r.item.shown(), reasons=(_ARCHIVE,)), r, operation) for r in spared]
        records = [r for r in records if r not in spared and (r.state is State.TRASHED or r.has_saved_files)]
        # A folder is marked as deleted only when its turn comes, so that stopping leaves the others whole.
        groups = [*([record] for record in records if record.parts), [r for r in records if not r.parts]]
        for group in filter(None, groups):
            done: list[Record] = []
            freed = packer.attempt(group[0].item.shown(), partial(self._destroy, group, done))
            if freed is not None:
                packer.removed += [replace(r.item.shown(), size=freed) for r in done if _is_listed(r)]
        if not (spared if packer.dry_run else self._still_trashed()):
            with contextlib.suppress(OSError):
                packer.erase(operation.title, [self._store.object_pack_of(operation)])

    def _prepare(
        self, record: Record, unmerged: tuple[Reason, ...], asked: Collection[str], going: Collection[str]
    ) -> None:
        """Pack an item if it is not packed yet. Raise Stays unless it may then be marked as deleted."""
        if record.archived:
            raise Stays(_ARCHIVE)
        if record.item.work:
            raise Stays(*record.item.work)
        if unmerged:
            self._keep_as_work(record, unmerged)
        if isinstance(record, BranchRecord):
            for holder in self._operation.trashed:
                is_its = isinstance(holder, WorktreeRecord) and holder.item.branch == record.item.branch
                if is_its and holder.id not in going and (holder.id in asked or holder.item.work):
                    raise Stays(Reason(Why.WAITING, f"it stays with its worktree {holder.item.name}"))
        elif record.packs:
            try:
                self._store.require_sound_packs(record)
            except DamagedFile as error:
                raise Stays(recheck.unreadable(error)) from None
        elif self._is_here(record):
            self._packer.pack(self._operation, record, partial(self._keep_as_work, record))

    def _is_here(self, record: Record) -> bool:
        """Return whether its files are this repository's. In a copy, those outside are the original's."""
        if not self._store.belongs_to_original(self._operation, record):
            return True
        return all(move.places[0].exists() for move in record.all_moves)

    def _keep_as_work(self, record: Record, work: tuple[Reason, ...]) -> None:
        """Record that an item has turned out to hold work, and raise Stays."""
        if not self._packer.dry_run and work[0].code not in _PASSING_DOUBTS:
            with contextlib.suppress(OSError), self._store.locked():
                operation = self._store.find(self._operation.id)
                operation.record(record.id).mark_as_work(work)
                self._store.save(operation)
        record.mark_as_work(work)
        raise Stays(*work)

    def _destroy(self, records: Sequence[Record], done: list[Record]) -> None:
        deleted, places = self._mark_deleted(records, force=True)
        self._packer.erase(records[0].item.name, places)
        done += deleted

    def _mark_deleted(self, wanted: Sequence[Record], *, force: bool) -> tuple[list[Record], list[Path]]:
        """Mark them as deleted, unless they were restored meanwhile. Also return what to erase."""
        store, ids = self._store, {record.id: record for record in wanted}
        if self._packer.dry_run:
            return list(wanted), [
                p for r in wanted for p in (*store.places_of(self._operation, r), *store.all_packs_of(r))
            ]
        with store.locked():
            operation = store.find(self._operation.id)
            was_restored = {record.id for record in wanted if record.state is State.RESTORED}
            records = [r for r in operation.records if r.id in ids]
            records = [r for r in records if r.state is not State.RESTORED or r.id in was_restored]
            # An undo that met a clash has unpacked it again.
            records = [record for record in records if force or record.packs == ids[record.id].packs]
            places = [place for record in records for place in store.places_of(operation, record)]
            doomed_packs = (
                [pack for record in records for pack in store.all_packs_of(record)] if force else []
            )
            for record in records:
                if record.state is State.TRASHED:
                    record.state = State.DELETED
                if force:
                    record.packs, record.dependencies = [], None
                # Forget a side trash that only the original may empty, or that was not there to be looked at.
                if store.belongs_to_original(operation, record) or (
                    record.parts and not force and not record.packs
                ):
                    record.moves = [replace(move, places=move.places[:1]) for move in record.moves]
            try:
                store.save(operation)
            except OSError as error:
                if not force or error.errno not in _NO_ROOM:
                    raise
                self._packer.erase(records[0].item.name, [*places, *doomed_packs])  # to make room
                store.save(operation)
                return records, []
            return records, [*garbage.rename_for_deletion(places), *doomed_packs]

    def _still_trashed(self) -> list[Record]:
        try:
            return self._store.find(self._operation.id).trashed
        except BadInput:  # it is being undone
            return self._operation.records


_ARCHIVE = Reason(Why.ARCHIVED, "it is an archive, which goes only when its operation is named")


def _is_listed(record: Record) -> bool:
    """Return whether deleting the record deletes anything. A file that was only moved stays where it is."""
    return not isinstance(record, MoveRecord)


def _kept(item: Item, record: Record, operation: Operation) -> Item:
    verdict = Verdict.HAS_WORK if record.item.work or item.has(Why.WAITING) else item.verdict
    is_passing = item.has(Why.LIVE_PROCESS, Why.CANCELLED, Why.CHANGED)
    hint = None if is_passing else EmptyHint(operation.id, force=True)
    return replace(item, verdict=verdict, work=record.item.work, hint=hint)
