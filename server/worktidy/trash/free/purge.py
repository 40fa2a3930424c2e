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
from worktidy.core.model import Control, Item, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.trash.free import packing, recheck
from worktidy.trash.free.packing import Packer, Stays
from worktidy.trash.store import garbage
from worktidy.trash.store.journal import BranchRecord, MoveRecord, Operation, Record, State, WorktreeRecord

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_PASSING_DOUBTS = (Why.UNREADABLE, Why.NO_PROOF)  # judged anew each time


class Purge:
    """Of one operation. A dry run lists and counts the same, and changes nothing."""

    def __init__(self, packer: Packer, operation: Operation, *, dry_run: bool = False) -> None:
        self._packer = packer
        self._store = packer.store
        self._operation = operation
        self._dry_run = dry_run

    def unforced(self, ids: Collection[str]) -> None:
        """Each item is packed first. Its incidental files and its commits then stay for their 90 days."""
        packer, operation = self._packer, self._operation
        records = [record for record in operation.trashed if record.id in ids]
        expiring = [record for record in records if not record.archived]
        unmerged = packer.look.unmerged(expiring, self._store.copy_of(operation))
        going: dict[str, int] = {}
        if not self._dry_run:
            likely = (r for r in records if r.parts and not (r.archived or r.item.work or r.id in unmerged))
            packer.save_objects_of_all([(operation, record) for record in likely])
        for record in sorted(records, key=lambda record: isinstance(record, BranchRecord)):
            work = partial(self._ready, record, unmerged.get(record.id, ()), ids, going)
            known = len(packer.kept)
            if (freed := packer.attempt_on(operation, record, work)) is not None:
                going[record.id] = freed
            packer.kept[known:] = [_kept(item, record, operation) for item in packer.kept[known:]]
        records = [record for record in records if record.id in going]
        try:
            if records and not self._dry_run:
                packer.save_objects(operation, records)
                records = self._condemn(records, force=False)[0]
        except (WorktidyError, OSError) as error:
            packer.failed += [_failed(record.item.shown(), error) for record in records]
        else:
            packer.removed += [replace(r.item.shown(), size=going[r.id]) for r in records if _is_listed(r)]

    def forced(self, ids: Collection[str], *, archives_too: bool) -> None:
        packer, operation = self._packer, self._operation
        records = [r for r in operation.records if r.id in ids]
        spared = [r for r in records if r.archived and r.state is State.TRASHED and not archives_too]
        packer.kept += [_kept(replace(r.item.shown(), reasons=(_ARCHIVE,)), r, operation) for r in spared]
        records = [r for r in records if r not in spared and (r.state is State.TRASHED or r.has_saved_files)]
        # A folder is condemned only when its turn comes, so that stopping leaves the others whole.
        groups = [*([record] for record in records if record.parts), [r for r in records if not r.parts]]
        for group in filter(None, groups):
            done: list[Record] = []
            if (
                freed := packer.attempt(group[0].item.shown(), partial(self._destroy, group, done))
            ) is not None:
                packer.removed += [replace(r.item.shown(), size=freed) for r in done if _is_listed(r)]
        if not (spared if self._dry_run else self._current_trash()):
            copy = self._store.copy_of(operation)
            with contextlib.suppress(OSError):
                if self._dry_run:
                    packer.estimate_whole([copy])
                else:
                    packer.erase(operation.title, [copy])

    def _ready(
        self, record: Record, unmerged: tuple[Reason, ...], asked: Collection[str], going: Collection[str]
    ) -> None:
        """Raises unless the item may be marked as deleted."""
        if record.archived:
            raise Stays(_ARCHIVE)
        if record.item.work:
            raise Stays(*record.item.work)
        if unmerged:
            self._hold(record, unmerged)
        if isinstance(record, BranchRecord):
            for holder in self._operation.trashed:
                is_its = isinstance(holder, WorktreeRecord) and holder.item.branch == record.item.branch
                if is_its and holder.id not in going and (holder.id in asked or holder.item.work):
                    raise Stays(Reason(Why.WAITING, f"it stays with its worktree {holder.item.name}"))
        elif record.packs:
            try:
                packing.require_sound_packs(self._store, record)
            except DamagedFile as error:
                raise Stays(recheck.unreadable(error)) from None
        elif self._is_here(record):
            by_part = self._packer.classify_files(record)
            if work := recheck.work_among(file for files in by_part for file in files):
                self._hold(record, work)
            if self._dry_run:
                self._packer.estimate_trashed(record, by_part)
            else:
                self._packer.pack(self._operation, record, by_part)

    def _is_here(self, record: Record) -> bool:
        """In a copy of a repository, files that lie outside the copy are the original's."""
        if not self._store.belongs_to_original(self._operation, record):
            return True
        return all(move.places[0].exists() for move in record.all_moves)

    def _hold(self, record: Record, work: tuple[Reason, ...]) -> None:
        """It has turned out to hold work, so it never expires."""
        if not self._dry_run and work[0].code not in _PASSING_DOUBTS:
            with contextlib.suppress(OSError), self._store.editing(self._operation.id) as operation:
                packing.mark_as_work(operation.record(record.id), work)
        packing.mark_as_work(record, work)
        raise Stays(*work)

    def _destroy(self, records: Sequence[Record], done: list[Record]) -> None:
        if self._dry_run:
            places = [
                p
                for r in records
                for p in (*self._store.places_of(self._operation, r), *self._store.all_packs_of(r))
            ]
            self._packer.estimate_whole(places)
            done += records
            return
        condemned, places = self._condemn(records, force=True)
        self._packer.erase(records[0].item.name, places)
        done += condemned

    def _condemn(self, wanted: Sequence[Record], *, force: bool) -> tuple[list[Record], list[Path]]:
        """Mark them as deleted, unless they were restored meanwhile. Also returns what is to be erased."""
        store, ids = self._store, {record.id: record for record in wanted}
        with store.locked(Control()):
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

    def _current_trash(self) -> list[Record]:
        try:
            return self._store.find(self._operation.id).trashed
        except BadInput:  # it is being undone
            return self._operation.records


_ARCHIVE = Reason(Why.ARCHIVED, "it is an archive, which goes only when its operation is named")


def _is_listed(record: Record) -> bool:
    """A file that was only moved is not deleted with its undo."""
    return not isinstance(record, MoveRecord)


def _kept(item: Item, record: Record, operation: Operation) -> Item:
    verdict = Verdict.HAS_WORK if record.item.work or item.has(Why.WAITING) else item.verdict
    hint = (
        None
        if item.has(Why.LIVE_PROCESS, Why.CANCELLED, Why.CHANGED)
        else EmptyHint(operation.id, force=True)
    )
    return replace(item, verdict=verdict, work=record.item.work, hint=hint)


def _failed(item: Item, error: Exception) -> Item:
    return replace(item, reasons=(Reason(Why.FAILED, wording.cause(error)),))
