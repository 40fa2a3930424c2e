"""Puts an operation's items back. Doing so twice changes nothing, so it also recovers from a kill.

The order: bring back missing objects from the object pack; create the branches; move the state files back;
unpack each worktree, mend its pointers, and move its folder, then its entry; add the registry entries. An
entry whose id git has given away gets a free one. Registry entries return to their old places, or to the end
of their phase if the file was edited since. An `index.lock` comes back too, but no ref lock does.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.hints import Note, UndoHint
from worktidy.core.model import Control, Item
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import UndoOutcome
from worktidy.git import refs
from worktidy.git.checkouts import worktrees
from worktidy.git.checkouts.worktrees import Worktree
from worktidy.git.objects.reachability import resolve_objects
from worktidy.git.refs import HEADS
from worktidy.git.runner import GitError
from worktidy.system.files import fs
from worktidy.trash import packs
from worktidy.trash.free import low_disk, packing
from worktidy.trash.restore.branches import Branches, Clash, PathTaken
from worktidy.trash.restore.worktrees import (
    note_on_dependencies,
    place_aside,
    require_free_way,
    restore_files,
    restore_worktree,
    saved_in_packages,
    stub_of,
    unpack,
)
from worktidy.trash.store import garbage, moves, object_packs, registry_edits
from worktidy.trash.store.journal import BranchRecord, Operation, Record, State, WorktreeRecord
from worktidy.trash.store.object_packs import Restored
from worktidy.trash.store.trash_folder import Action, Pending, Store

R = TypeVar("R", bound=Record)
_BRANCHES_AT_ONCE = 50


class Restore:
    """One undo, or the recovery from a `crash` during a cleanup or an undo."""

    def __init__(
        self,
        store: Store,
        operation: Operation,
        control: Control,
        crash: Pending | None = None,
        *,
        move_aside: bool = False,
    ) -> None:
        self._move_aside = move_aside
        self._store = store
        self._repository = store.repository
        self._operation = operation
        self._records = [r for r in operation.trashed if not operation.only or r.id in operation.only]
        self._control = control
        self._recovering = crash is not None
        self._rolling_back = crash is not None and crash.action is Action.APPLY
        self._kept: dict[str, Item] = {}
        self._failed: dict[str, Item] = {}
        self._notes: list[Note] = []
        self._thrown_away: list[str] = []
        self._dropped = {record.id: packing.dropped_of(record) for record in self._records}
        self._emptied: set[str] = set()  # tools' folders of which nothing returns
        self._again = UndoHint(operation.id)
        self._cancelled = False
        self._checkouts: list[Worktree] = []  # as they were before any worktree returned
        for record in self._records:
            if store.belongs_to_original(operation, record):
                self._stop(
                    record, Clash(f"it belongs to {operation.git_dir}, of which this repository is a copy")
                )

    def preview(self) -> UndoOutcome:
        """Return what `run` would do, and change nothing."""
        self._read_checkouts()
        branches = Branches(self._repository)
        for record in filter(self._is_back, reversed(self._records)):
            try:
                self._require_parent(record)
                stub = self._stub_to_move(record)
                require_free_way(record, self._checkouts, branches, stub)
                self._store.require_sound_packs(record)
                if stub:
                    self._note_stub(record, f"would move to {place_aside(stub)}")
                if record.packs and _is_tools_folder(record):
                    self._note_if_pack_is_empty(record)
            except (Clash, WorktidyError, OSError) as error:
                self._stop(record, error)
        return replace(self._outcome(), dry_run=True)

    def run(self, journal: Path) -> UndoOutcome:
        """Restore the items. `journal` is the operation's file in `pending/`."""
        objects = self._bring_back_objects()
        branches = Branches(self._repository)
        self._restore_branches(branches, objects)
        self._read_checkouts()
        # In reverse, so that an outer worktree is back before those that were inside it.
        for record in self._turns([r for r in reversed(self._records) if not isinstance(r, BranchRecord)]):
            try:
                self._require_parent(record)
                if (stub := self._stub_to_move(record)) or record.packs:
                    require_free_way(_on_new_commits(record, objects), self._checkouts, branches, stub)
                if stub:
                    self._store.require_sound_packs(record)
                    self._note_stub(record, f"has moved to {moves.rename(stub, place_aside(stub))}")
                self._unpack(record, journal)
                if isinstance(record, WorktreeRecord):
                    self._restore_worktree(record, objects, branches)
                elif not self._discard_if_empty(record):
                    restore_files(record, recovering=self._recovering)
            except (Clash, WorktidyError, OSError) as error:
                self._stop(record, error)
        self._restore_entries(list(filter(self._is_back, self._records)))
        for record in filter(self._is_back, self._records):
            self._mark_restored(record)
        return self._outcome()

    def _read_checkouts(self) -> None:
        main, linked = worktrees.list_worktrees(self._repository)
        self._checkouts = [main, *linked]

    def _stub_to_move(self, record: Record) -> Path | None:
        return stub_of(record, self._checkouts) if self._move_aside else None

    def _note_stub(self, record: Record, fate: str) -> None:
        self._notes.append(Note(f"what stood in the place of {record.item.name} {fate}"))

    def _note_if_pack_is_empty(self, record: Record) -> None:
        if not packs.listing(self._store.pack_of(record.parts[0])).files:
            self._emptied.add(record.id)

    def _mark_restored(self, record: Record) -> None:
        record.state = State.RESTORED
        for links in record.link_folders:
            garbage.discard(links)
            moves.tidy(links)
        if record.dependencies and record.dependencies.work:
            self._notes.append(note_on_dependencies(self._operation, record, record.dependencies))
        elif saved := saved_in_packages(self._dropped[record.id]):
            self._notes.append(
                Note(
                    f"before you install again in {self._dropped[record.id][0].item}, "
                    f"copy what you edited, or it may be overwritten: {wording.short_list(saved)}"
                )
            )

    def _outcome(self) -> UndoOutcome:
        restored = list(filter(self._is_back, self._records))
        return UndoOutcome(
            operation=self._operation.id,
            restored=tuple(record.item.shown() for record in restored if record.id not in self._emptied),
            kept=tuple(self._kept.values()),
            failed=tuple(self._failed.values()),
            named_kept=bool(self._kept),
            notes=(*self._notes, *packing.notes_on_thrown_away(self._thrown_away)),
            dropped=tuple(each for record in restored for each in self._dropped[record.id]),
            cancelled=self._cancelled,
        )

    def _bring_back_objects(self) -> Restored:
        """Put back, from the operation's object pack, what git has pruned."""
        needed = {name for record in self._records for name in record.objects}
        try:
            objects = object_packs.restore(
                self._repository, self._store.object_pack_of(self._operation), needed
            )
        except (WorktidyError, OSError) as error:
            self._notes.append(Note(wording.cause(error)))
            objects = Restored(lost=frozenset(needed - resolve_objects(self._repository.git, needed).keys()))
        if objects.lost_lfs:
            self._notes.append(
                Note(f"the copy of {wording.count(len(objects.lost_lfs), 'LFS file')} is damaged")
            )
        for record in self._records:
            has_left = not self._rolling_back or any(map(moves.place_of, record.all_moves))
            if has_left and not objects.stand_ins.keys().isdisjoint(record.objects):
                self._notes.append(
                    Note(f"history was rewritten, so {record.item.name} returns on the new commits")
                )
            if has_left and not objects.lost.isdisjoint(record.objects):
                self._notes.append(
                    Note(f"git has pruned objects of {record.item.name} that the trash has no copy of")
                )
        self._notes = list(dict.fromkeys(self._notes))  # a worktree and its branch may share a name
        return objects

    def _restore_branches(self, branches: Branches, objects: Restored) -> None:
        turns = self._turns([record for record in self._records if isinstance(record, BranchRecord)])
        while batch := list(itertools.islice(turns, _BRANCHES_AT_ONCE)):
            errors = branches.restore(
                [_on_new_commits(record, objects) for record in batch], recovering=self._recovering
            )
            for record in (record for record in batch if record.id in errors):
                self._stop(record, errors[record.id])

    def _unpack(self, record: Record, journal: Path) -> None:
        """Turn a packed item into a folder in the trash again."""
        lost = []
        if record.packs:
            lost += unpack(
                self._store,
                record,
                lambda: self._store.save(self._operation, journal),
                lambda name: self._thrown_away.append(f"{record.item.name}/{name}"),
            )
        if isinstance(record, WorktreeRecord) and (tree := moves.place_of(record.parts[0].files)):
            lost += low_disk.write_back(self._repository, tree, record.borrowed)
        if lost:
            names = wording.short_list(list(dict.fromkeys(lost)))
            self._notes.append(Note(f"git no longer has these files of {record.item.name}: {names}"))

    def _discard_if_empty(self, record: Record) -> bool:
        """Remove a tool's folder of which nothing returns, and say whether it was one."""
        place = moves.place_of(record.moves[0]) if _is_tools_folder(record) else None
        if place is None or fs.children(place):
            return False
        place.rmdir()
        moves.tidy(place)
        self._emptied.add(record.id)
        return True

    def _restore_worktree(self, record: WorktreeRecord, objects: Restored, branches: Branches) -> None:
        def mend(entry: Path) -> None:
            if any(objects.current(oid) != oid for oid in record.objects) and (
                unstaged := object_packs.mend_entry(self._repository, entry, record.objects, objects)
            ):
                names = wording.short_list(unstaged)
                self._notes.append(Note(f"worktree {record.item.name} has lost what was staged of {names}"))

        required = None if self._rolling_back else branches
        try:
            restore_worktree(
                _on_new_commits(record, objects),
                required,
                self._checkouts,
                mend,
                recovering=self._recovering,
            )
        except GitError as error:
            tree = moves.place_of(record.moves[0]) if record.moves else None
            raise GitError(f"{error}; its files are in {tree}" if tree else str(error)) from None
        in_use = {HEADS + name for checkout in self._checkouts for name in checkout.branches}
        spare = {name: tip for name, tip in record.new_branches.items() if name not in in_use}
        refs.change_where_possible(refs.delete, self._repository.git, spare)

    @functools.cached_property
    def _trashed_by_others(self) -> list[tuple[str, Record]]:
        others = (each for each in self._store.operations() if each.id != self._operation.id)
        return [(each.id, record) for each in others for record in each.trashed if record.moves]

    def _turns(self, records: Sequence[R]) -> Iterator[R]:
        for done, record in enumerate(filter(self._is_back, records)):
            self._cancelled = self._cancelled or self._control.cancelled()
            if self._cancelled:
                reason = Reason(Why.CANCELLED, "the undo was stopped before its turn")
                self._kept[record.id] = replace(record.item.shown(), reasons=(reason,), hint=self._again)
            else:
                self._control.progress(f"Restoring {record.item.name}", done, len(records))
                yield record

    def _require_parent(self, record: Record) -> None:
        """Raise Clash if the item lay inside a worktree that stays in the trash, and would block its undo."""
        coming = {each.id for each in self._records if self._is_back(each)}
        here = [(self._operation.id, each) for each in self._operation.trashed if each.id not in coming]
        for move in record.moves:
            for identity, outer in (*here, *self._trashed_by_others):
                path = outer.item.path
                if outer.moves and path and fs.is_inside(move.origin.parent, path) and not path.exists():
                    raise Clash(f"it was inside {path}, which is in the trash", UndoHint(identity))

    def _restore_entries(self, records: Sequence[Record]) -> None:
        try:
            if entries := [entry for record in records for entry in record.entries]:
                registry_edits.put_back(self._store.repository, self._operation, entries)
        except (WorktidyError, OSError) as error:
            for record in (record for record in records if record.entries):
                self._stop(
                    record, WorktidyError(f"its registry entry could not be put back: {wording.cause(error)}")
                )

    def _is_back(self, record: Record) -> bool:
        """Return whether nothing has stopped the item so far."""
        return record.id not in self._kept and record.id not in self._failed

    def _stop(self, record: Record, error: Exception) -> None:
        if isinstance(error, Clash):
            way_on = UndoHint(self._operation.id, None if error.hint == self._again else error.hint)
            if isinstance(error, PathTaken) and stub_of(record, self._checkouts):
                way_on = UndoHint(self._operation.id, move_aside=True)
            reason = Reason(Why.CLASH, str(error))
            self._kept[record.id] = replace(record.item.shown(), reasons=(reason,), hint=way_on)
        else:
            reason = Reason(Why.FAILED, wording.cause(error))
            self._failed[record.id] = replace(record.item.shown(), reasons=(reason,), hint=self._again)


def _is_tools_folder(record: Record) -> bool:
    return record.item.shown().has(Why.REBUILDABLE)


def _on_new_commits(record: R, objects: Restored) -> R:
    """Return a copy of the record with the commits that stand for its own after a rewrite of history."""
    if isinstance(record, BranchRecord) and (objects.stand_ins or objects.lost):
        return replace(
            record, tip=objects.stand_ins.get(record.tip, record.tip), reflog=objects.reflog(record.reflog)
        )
    if isinstance(record, WorktreeRecord) and record.tip and record.tip in objects.stand_ins:
        return replace(record, tip=objects.stand_ins[record.tip])
    return record
