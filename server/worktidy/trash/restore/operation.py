"""Puts an operation's items back. Doing so twice changes nothing, so it also recovers from a kill.

The order: bring back missing objects from the object pack; create the branches; move the state files back;
unpack each worktree, mend its pointers, and move its folder, then its entry; add the registry entries. An
entry whose id git has given away gets a free one. Registry entries return to their old places, or to the end
of their phase if the file was edited since. An `index.lock` comes back too, but no ref lock does.
"""

import contextlib
import functools
import itertools
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from worktidy.core.errors import DamagedFile, WorktidyError
from worktidy.core.hints import CommandHint, Hint, Note, UndoHint
from worktidy.core.model import Control, Item
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import UndoOutcome
from worktidy.core.wording import cause, count, short_list, size
from worktidy.git import config_files, refs
from worktidy.git.checkouts import worktrees
from worktidy.git.objects.reachability import resolve_objects
from worktidy.git.runner import GitError
from worktidy.system import processes
from worktidy.system.files import fs
from worktidy.trash import transactions
from worktidy.trash.free import low_disk, packing, tasks
from worktidy.trash.restore import files
from worktidy.trash.restore.branches import Branches, Clash
from worktidy.trash.store import atomic_writes, garbage, moves, object_packs, registry_edits
from worktidy.trash.store.journal import BranchRecord, Operation, Record, State, WorktreeRecord
from worktidy.trash.store.object_packs import Restored
from worktidy.trash.store.trash_folder import Action, Pending, Store

R = TypeVar("R", bound=Record)
_BRANCHES_AT_ONCE = 50
_SECONDS_FOR_ORPHANED_GIT = 60
_IN_A_PACKAGE = r"(?s)(?:.*/)?(?:node_modules|site-packages)/[^./][^/]*/(?!.*\.bin/).*"


def recover(store: Store, discard: transactions.Discard) -> UndoOutcome | None:
    """Migrate an earlier release's pins, and roll back or finish each command that was interrupted."""
    object_packs.migrate_pins(store)
    outcome, notes = None, []
    for pending in store.pending():
        processes.wait_for_children_of(pending.pid, _SECONDS_FOR_ORPHANED_GIT)
        with contextlib.suppress(DamagedFile):  # every scan reports it, and it holds up nothing else
            if pending.action in (Action.START, Action.CLOSE):
                said, outcome = transactions.recover(store, pending, discard), UndoOutcome()
            else:
                with contextlib.suppress(OSError):
                    atomic_writes.release_gits_lock(config_files.config_file(store.repository))
                operation = store.read(pending.path)
                outcome = Restore(store, operation, Control(), crash=pending).run()
                said = f'rolled back the interrupted "{operation.title}"'
                if pending.action is Action.UNDO:
                    said = f"finished the interrupted undo of operation {operation.id}"
            notes += [Note(said), *outcome.notes]
    return outcome and replace(outcome, notes=tuple(notes))


class Restore:
    """One undo, or the recovery from a `crash` during a cleanup or an undo."""

    def __init__(
        self, store: Store, operation: Operation, control: Control, *, crash: Pending | None = None
    ) -> None:
        self._store = store
        self._repository = store.repository
        self._operation = operation
        self._records = [r for r in operation.trashed if not operation.only or r.id in operation.only]
        self._control = control
        self._crash = crash
        self._rolling_back = crash is not None and crash.action is Action.APPLY
        self._objects = Restored()
        self._stopped: dict[str, Item] = {}  # kept or failed
        self._notes: list[Note] = []
        self._thrown_away: list[str] = []
        self._dropped = {record.id: packing.dropped_of(record) for record in self._records}
        self._emptied: set[str] = set()  # tools' folders of which nothing returns
        self._again = UndoHint(operation.id)
        self._cancelled = False
        self._turn = 0, 0  # how many items are done, and of how many
        copied = Clash(f"it belongs to {operation.git_dir}, of which this repository is a copy")
        for record in (record for record in self._records if store.belongs_to_original(operation, record)):
            self._stop(record, copied)

    @functools.cached_property
    def _branches(self) -> Branches:
        return Branches(self._repository, recovering=bool(self._crash))

    @functools.cached_property
    def _checkouts(self) -> list[worktrees.Worktree]:
        """The checkouts as they were before any worktree returned."""
        main, linked = worktrees.list_worktrees(self._repository)
        return [main, *linked]

    @functools.cached_property
    def _trashed_by_others(self) -> list[tuple[str, Record]]:
        others = (each for each in self._store.operations() if each.id != self._operation.id)
        return [(each.id, record) for each in others for record in each.trashed if record.moves]

    def preview(self, *, move_aside: bool) -> UndoOutcome:
        """Return what `run` would do, and change nothing."""
        from worktidy.trash.packs import reading

        for record in self._turns(self._records[::-1]):
            try:
                if stub := self._check(record, move_aside=move_aside):
                    self._note(f"what stood in the place of {record.item.name} would move to {_aside(stub)}")
                is_packed_output = record.packs and _is_tools_folder(record)
                if is_packed_output and not reading.listing(self._store.pack_of(record.parts[0])):
                    self._emptied.add(record.id)
            except (WorktidyError, OSError) as error:
                self._stop(record, error)
        return self._outcome()

    def run(self, *, move_aside: bool = False) -> UndoOutcome:
        """Restore the items, and file the journal. The caller holds the lock."""
        operation = self._operation
        journal = self._crash.path if self._crash else self._store.begin_undo(operation)
        self._objects = self._bring_back_objects()
        branches = self._turns([record for record in self._records if isinstance(record, BranchRecord)])
        while batch := list(map(self._on_new_commits, itertools.islice(branches, _BRANCHES_AT_ONCE))):
            for branch, obstacle in self._branches.restore(batch):
                self._stop(branch, obstacle)
        # In reverse, so that an outer worktree is back before those that were inside it.
        for record in self._turns([r for r in reversed(self._records) if not isinstance(r, BranchRecord)]):
            try:
                self._restore(record, journal, move_aside=move_aside)
            except (WorktidyError, OSError) as error:
                self._stop(record, error)
        self._restore_entries([record for record in self._returning if record.entries])
        for record in self._returning:
            self._mark_restored(record)
        if self._rolling_back:
            operation.records = operation.trashed
        if all(record.state is State.RESTORED for record in operation.records):
            garbage.discard(self._store.object_pack_of(operation))
        self._store.finish(operation, journal)
        return self._outcome()

    @property
    def _returning(self) -> list[Record]:
        """The items that nothing has stopped so far."""
        return [record for record in self._records if record.id not in self._stopped]

    def _outcome(self) -> UndoOutcome:
        kept = tuple(item for item in self._stopped.values() if not item.has(Why.FAILED))
        return UndoOutcome(
            operation=self._operation.id,
            restored=tuple(r.item.shown() for r in self._returning if r.id not in self._emptied),
            kept=kept,
            failed=tuple(item for item in self._stopped.values() if item.has(Why.FAILED)),
            named_kept=bool(kept),
            notes=(*self._notes, *tasks.notes_on_thrown_away(self._thrown_away)),
            dropped=tuple(each for record in self._returning for each in self._dropped[record.id]),
            cancelled=self._cancelled,
        )

    def _turns(self, records: Sequence[R]) -> Iterator[R]:
        """Yield each record just before its turn, unless it was stopped or the user cancels."""
        for done, record in enumerate(record for record in records if record.id not in self._stopped):
            self._cancelled = self._cancelled or self._control.cancelled()
            if self._cancelled:
                self._leave(record, Why.CANCELLED, "the undo was stopped before its turn", self._again)
            else:
                self._turn = done, len(records)
                self._control.progress(f"Restoring {record.item.name}", *self._turn)
                yield record

    def _check(self, record: Record, *, move_aside: bool) -> Path | None:
        """Raise unless an item can return. Return what must first be moved out of its place, if anything."""
        self._require_parent(record)
        stub = files.stub_of(record, self._checkouts)
        if stub and not move_aside:
            raise Clash(f"{stub} exists again", replace(self._again, move_aside=True))
        if isinstance(record, BranchRecord):
            self._branches.check(record)
        elif isinstance(record, WorktreeRecord):
            files.check_worktree(record, self._checkouts, recovering=bool(self._crash))
            if files.is_in_trash(record, record.entry) and not self._rolling_back:
                self._branches.require_not_checked_out(record, self._checkouts)
                self._branches.check(self._on_new_commits(record))
        else:
            files.check(record, recovering=bool(self._crash))
        self._store.require_sound_packs(record)
        return stub

    def _require_parent(self, record: Record) -> None:
        """Raise Clash if the item lay inside a worktree that stays in the trash, and would block its undo."""
        for move in record.moves:
            coming = {each.id for each in self._returning}
            here = [(self._operation.id, each) for each in self._operation.trashed if each.id not in coming]
            for identity, outer in (*here, *self._trashed_by_others):
                path = outer.item.path
                if outer.moves and path and fs.is_inside(move.origin.parent, path) and not path.exists():
                    raise Clash(f"it was inside {path}, which is in the trash", UndoHint(identity))

    def _bring_back_objects(self) -> Restored:
        """Put back, from the operation's object pack, what git has pruned."""
        repository, needed = self._repository, {name for record in self._records for name in record.objects}
        try:
            objects = object_packs.restore(repository, self._store.object_pack_of(self._operation), needed)
        except (WorktidyError, OSError) as error:
            self._note(cause(error))
            objects = Restored(lost=needed - resolve_objects(repository.git, needed).keys())
        if objects.lost_lfs:
            self._note(f"the copy of {count(len(objects.lost_lfs), 'LFS file')} is damaged")
        for record in self._records:
            has_left = not self._rolling_back or any(map(moves.place_of, record.all_moves))
            if has_left and not objects.stand_ins.keys().isdisjoint(record.objects):
                self._note(f"history was rewritten, so {record.item.name} returns on the new commits")
            if has_left and not objects.lost.isdisjoint(record.objects):
                self._note(f"git has pruned objects of {record.item.name} that the trash has no copy of")
        self._notes = list(dict.fromkeys(self._notes))  # a worktree and its branch may share a name
        return objects

    def _on_new_commits(self, record: R) -> R:
        """Return the record with the commits that stand for its own after a rewrite of history."""
        objects = self._objects
        if isinstance(record, BranchRecord) and (objects.stand_ins or objects.lost):
            return replace(record, tip=objects.renamed(record.tip), reflog=objects.reflog(record.reflog))
        if isinstance(record, WorktreeRecord) and record.tip:
            return replace(record, tip=objects.renamed(record.tip))
        return record

    def _restore(self, record: Record, journal: Path, *, move_aside: bool) -> None:
        """Restore an item that is no branch."""
        if stub := self._check(record, move_aside=move_aside):
            aside = moves.rename(stub, _aside(stub))
            self._note(f"what stood in the place of {record.item.name} has moved to {aside}")
        lost = self._unpack(record, journal) if record.packs else []
        place = moves.place_of(record.moves[0]) if record.moves else None
        if place and isinstance(record, WorktreeRecord):
            lost += low_disk.write_back(self._repository, place, record.borrowed)
        if names := list(dict.fromkeys(lost)):
            self._note(f"git no longer has these files of {record.item.name}: {short_list(names)}")
        if isinstance(record, WorktreeRecord):
            self._restore_worktree(record, place)
        elif place and _is_tools_folder(record) and not fs.children(place):
            place.rmdir()
            moves.tidy(place)
            self._emptied.add(record.id)
        else:
            files.put_back(record)

    def _unpack(self, record: Record, journal: Path) -> list[str]:
        """Unpack an item into the trash, save its record, and only then delete its packs.

        Return the files whose content git no longer has. If it fails, the item stays packed.
        """
        from worktidy.trash.packs import reading

        store, packed, lost, thrown_away = self._store, record.packs, [], []
        try:
            for part, facts in zip(record.parts, packed, strict=True):
                for place in filter(os.path.lexists, (p for move in part.moves for p in move.places)):
                    garbage.erase(place)  # what a kill left
                tree = part.files.places[facts.place] if part.files else store.packs / "none"
                moves.make_folder_for(tree)
                entry = part.entry.places[0] if part.entry else None
                pack, on_progress = store.pack_of(part), self._progress_of(record)
                missing, dropped = reading.unpack(pack, tree, entry, store.repository, on_progress)
                lost += missing
                thrown_away += [f"{record.item.name}/{name}" for name in dropped]
            record.packs = []
            store.save(self._operation, journal)
        except (WorktidyError, OSError):
            record.packs = packed
            garbage.discard(*record.trash_places)
            raise
        garbage.discard(*map(store.pack_of, record.parts))
        self._thrown_away += thrown_away
        return lost

    def _progress_of(self, record: Record) -> Callable[[int], None]:
        """Return a function that is told how many more bytes of an item are back, and shows their sum."""
        done = 0

        def on_progress(amount: int) -> None:
            nonlocal done
            done += amount
            self._control.progress(f"Restoring {record.item.name}: {size(done)}", *self._turn)

        return on_progress

    def _restore_worktree(self, record: WorktreeRecord, tree: Path | None) -> None:
        """Put back a worktree whose files lie at `tree`, and delete the branches made for its archive."""
        try:
            if entry := moves.place_of(record.entry):
                if not self._rolling_back:
                    self._branches.create_if_missing(self._on_new_commits(record))
                files.drop_ref_locks(entry)
                if names := object_packs.mend_entry(self._repository, entry, record.objects, self._objects):
                    self._note(f"worktree {record.item.name} has lost what was staged of {short_list(names)}")
                files.put_worktree_back(record, entry)
        except GitError as error:
            raise GitError(f"{error}; its files are in {tree}" if tree else str(error)) from None
        in_use = {refs.HEADS + name for checkout in self._checkouts for name in checkout.branches}
        spare = {name: tip for name, tip in record.new_branches.items() if name not in in_use}
        refs.change_where_possible(refs.delete, self._repository.git, spare)

    def _restore_entries(self, records: Sequence[Record]) -> None:
        try:
            if entries := [entry for record in records for entry in record.entries]:
                registry_edits.put_back(self._repository, self._operation, entries)
        except (WorktidyError, OSError) as error:
            for record in records:
                self._stop(record, WorktidyError(f"its registry entry could not be put back: {cause(error)}"))

    def _mark_restored(self, record: Record) -> None:
        """Record that an item is back, and say what becomes of the user's edits to its dependencies."""
        record.state = State.RESTORED
        garbage.discard(*record.link_folders)
        name, saved, dropped = record.item.name, record.dependencies, self._dropped[record.id]
        if saved and saved.work:
            name, _, prefix = name.partition("/") if self._operation.is_slim else (name, "", "")
            edited = [posixpath.join(prefix, file) for file in saved.work]
            fact = f"what you changed in {name} stays in the trash, since {short_list(saved.folders)} must be"
            words = ("trash", "get", name, edited[0], "--operation", self._operation.id)
            get = CommandHint(words, effect="prints it")
            self._note(f"{fact} installed again: {short_list(edited)}", get)
            return
        # An older release's pack brings such files back, without the rest of their package.
        returned = (
            f"{each.folder}/{Path(member).relative_to(each.path).as_posix()}"
            for each in dropped
            for member in fs.walk(each.path)
            if member.is_file(follow_symlinks=False)
        )
        if edited := sorted(file for file in returned if re.fullmatch(_IN_A_PACKAGE, file)):
            advice = f"before you install again in {dropped[0].item}, copy what you edited"
            self._note(f"{advice}, or it may be overwritten: {short_list(edited)}")

    def _note(self, text: str, *hints: Hint) -> None:
        self._notes.append(Note(text, hints))

    def _stop(self, record: Record, error: Exception) -> None:
        """Leave an item in the trash: as kept after a clash, and as failed after any other error."""
        if not isinstance(error, Clash):
            self._leave(record, Why.FAILED, cause(error), self._again)
            return
        way_on = error.hints[0] if error.hints else self._again
        if not (isinstance(way_on, UndoHint) and way_on.operation == self._operation.id):
            way_on = replace(self._again, first=way_on)
        self._leave(record, Why.CLASH, str(error), way_on)

    def _leave(self, record: Record, code: Why, message: str, hint: Hint) -> None:
        self._stopped[record.id] = replace(record.item.shown(), reasons=(Reason(code, message),), hint=hint)


def _is_tools_folder(record: Record) -> bool:
    return record.item.shown().has(Why.REBUILDABLE)


def _aside(stub: Path) -> Path:
    return files.free_name(stub.with_name(f"{stub.name}-new"))
