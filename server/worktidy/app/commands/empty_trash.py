"""Empties the trash."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from worktidy.app.commands.free_space import new_packer
from worktidy.app.flow import FlowState, Job, Proposal, Request
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import BadInput, NewerFormat
from worktidy.core.facts import item_id
from worktidy.core.hints import EmptyHint, Note
from worktidy.core.model import Control, Item, Kind, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import DiskOutcome
from worktidy.system.files import disk_space
from worktidy.trash.free import maintenance, retention
from worktidy.trash.free.packing import Packer
from worktidy.trash.free.purge import Purge
from worktidy.trash.store import damage, garbage, pin_migration
from worktidy.trash.store.damage import Damage
from worktidy.trash.store.journal import Operation, State
from worktidy.trash.store.trash_folder import Store


class EmptyTrash(Request):
    """What holds work stays, unless forced. An archive also needs its operation to be named."""

    operation: str | None = None
    force: bool = False
    dry_run: bool = False
    is_approved: bool = False  # then no preview is worked out, which takes as long as the work

    def begin(self, project: Project) -> FlowState:
        notes, store = project.recover(self.dry_run), project.store
        unreadable = self._named_damage(store)
        if self.operation is None:
            operations = store.operations()[0]
            notes += damage.notes(store)
        else:
            operations = [] if unreadable else [store.find(self.operation)]
        # Only what is in the trash now is asked about.
        asked = {each.id: {record.id for record in each.records} for each in operations}
        job = Job("Free space", partial(self._run, project, asked, unreadable, notes))
        if self.is_approved and not self.dry_run:
            return job
        packer = new_packer(project)
        for operation in operations:
            self._purge(packer, operation, asked[operation.id], dry_run=True)
        for (number, identity), places in garbage.by_record(store, operations).items():
            packer.estimate_whole(places)
            record = next(each for each in operations if each.id == number).record(identity)
            if all(item.id != identity for item in packer.removed):
                packer.removed.append(record.item.shown())
        if unreadable:
            packer.estimate_whole(unreadable.paths)
            packer.removed.append(_unreadable_item(unreadable))
        held = maintenance.trash_size(store)
        preview = replace(self._result(packer, notes, held - packer.freed), dry_run=True)
        if self.dry_run:
            return preview
        unchanged = DiskOutcome(kept=preview.kept, held=held, notes=notes)
        return Proposal(preview, unchanged, lambda _: job) if preview.removed else job

    def _named_damage(self, store: Store) -> Damage | None:
        """Return the named operation if its journal is damaged or missing. Raise unless it is to go."""
        found = next((each for each in damage.find(store) if each.id == self.operation), None)
        if found and (not self.force or isinstance(found.error, NewerFormat)):
            raise BadInput(found.note.text, *found.note.hints)
        return found

    def _run(
        self,
        project: Project,
        asked: Mapping[str, set[str]],
        unreadable: Damage | None,
        notes: Sequence[Note],
        control: Control,
    ) -> DiskOutcome:
        packer, store = new_packer(project, control), project.store
        operations = store.operations()[0]
        records = (record for each in operations if each.id in asked for record in each.records)
        is_holding = any(r.state is not State.RESTORED or r.has_saved_files for r in records)
        if unreadable or is_holding or maintenance.is_needed(store, operations):
            with store.locked_for_freeing(control):
                pin_migration.migrate(store)
                project.recover()
                operations = [each for each in store.operations()[0] if each.id in asked]
                packer.total = sum(len(each.trashed) for each in operations)
                for operation in operations:
                    self._purge(packer, operation, asked[operation.id], dry_run=False)
                # Its journal may have been put back while the question was open.
                if unreadable and (unreadable := self._named_damage(store)):
                    _erase(packer, unreadable)
                if not control.cancelled():
                    maintenance.run(packer)
        return self._result(packer, notes, maintenance.trash_size(store))

    def _purge(self, packer: Packer, operation: Operation, ids: set[str], *, dry_run: bool) -> None:
        purge = Purge(packer, operation, dry_run=dry_run)
        if self.force:
            purge.forced(ids, archives_too=self.operation is not None)
        else:
            purge.unforced(ids)

    def _result(self, packer: Packer, notes: Sequence[Note], held: int) -> DiskOutcome:
        done = packer.outcome(held)
        if not self.force:
            notes = (*notes, *_notes_on_saved_files(packer.store, self.operation, done))
        named_kept = self.operation is not None and bool(done.kept)
        return replace(done, named_kept=named_kept, dropped=(), notes=(*notes, *done.notes))


def _notes_on_saved_files(store: Store, number: str | None, done: DiskOutcome) -> Iterator[Note]:
    """Name the items whose saved files stay in the trash, although they can no longer be restored."""
    ending = {item.id for item in done.removed}
    for operation in (each for each in store.operations()[0] if number in (None, each.id)):
        records = [r for r in operation.records if r.state is not State.TRASHED or r.id in ending]
        if saved := [record for record in records if record.has_saved_files]:
            size = disk_space.freed_by_deleting(
                pack for record in saved for pack in store.all_packs_of(record)
            )
            days_left = wording.age(retention.incidentals_end(operation) - time.time() + 60)
            is_work = any(record.has_edited_dependencies for record in saved)
            names = wording.short_list([record.item.name for record in saved])
            until = "until you delete them, since they hold edits" if is_work else f"for {days_left}"
            yield Note(
                f"{wording.size(size)} of saved files of {names} stay {until}",
                (EmptyHint(operation.id, force=True, effect="deletes them"),),
            )


def _erase(packer: Packer, unreadable: Damage) -> None:
    item = _unreadable_item(unreadable)
    if packer.attempt(item, partial(packer.erase, item.name, unreadable.paths)) is not None:
        packer.removed.append(item)


def _unreadable_item(unreadable: Damage) -> Item:
    fault = "damaged" if unreadable.error else "missing"
    work = (Reason(Why.UNREADABLE, f"its journal is {fault}, so it may hold anything"),)
    name, path = f"all that is left of operation {unreadable.id}", unreadable.problem.path
    return Item(item_id(Kind.STATE, path), Kind.STATE, name, Verdict.HAS_WORK, work, path, work=work)
