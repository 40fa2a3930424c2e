"""Empties the trash."""

import time
from collections.abc import Iterator
from dataclasses import KW_ONLY, replace
from functools import partial

from worktidy.app.commands import free_space
from worktidy.app.discovery import SearchScope
from worktidy.app.flow import Batch, FlowState, Request
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import BadInput, NewerFormat
from worktidy.core.hints import EmptyHint, Note
from worktidy.core.model import Control
from worktidy.core.results import DiskOutcome
from worktidy.system.files import disk_space
from worktidy.trash.free import maintenance
from worktidy.trash.free.plan import FreePlan, free
from worktidy.trash.free.tasks import Freeing
from worktidy.trash.store import damage
from worktidy.trash.store.journal import State
from worktidy.trash.store.trash_folder import Store


class EmptyTrash(Request):
    """What holds work stays, unless forced. An archive also needs its operation to be named."""

    operation: str | None = None
    _: KW_ONLY
    force: bool = False
    dry_run: bool = False

    def begin(self, project: Project) -> FlowState:
        notes, store = project.recover(dry_run=self.dry_run), project.store
        if self.operation is None:
            notes += damage.notes(store)
        run = partial(self._run, project, self._plan(store), notes)
        return free_space.propose(project, run, notes, dry_run=self.dry_run)

    def batch_in(self, scope: SearchScope, control: Control) -> Batch:
        scope.refuse_operation(self.operation)
        return free_space.batch_for_whole_trashes(self, scope, control)

    def _plan(self, store: Store) -> FreePlan:
        """Plan to delete what is in the trash now. Nothing that comes later is deleted."""
        plan = FreePlan(force=self.force, archives_too=self.operation is not None, tidy=True, expire=True)
        if damaged := next((each for each in damage.find(store) if each.id == self.operation), None):
            if not self.force or isinstance(damaged.error, NewerFormat):
                raise BadInput(damaged.note.text, *damaged.note.hints)
            return replace(plan, damaged=damaged.id)
        operations = store.operations() if self.operation is None else [store.find(self.operation)]
        holding = {
            each.id: {r.id for r in each.records if r.state is not State.RESTORED or r.has_saved_files}
            for each in operations
        }
        return replace(plan, delete={number: ids for number, ids in holding.items() if ids})

    def _run(
        self,
        project: Project,
        plan: FreePlan,
        notes: tuple[Note, ...],
        freeing: Freeing,
        _: DiskOutcome | None,
    ) -> DiskOutcome:
        project.recover(dry_run=freeing.dry_run)  # a command may have been killed while the question was open
        done = free(plan, freeing)
        if not self.force:
            notes += tuple(_notes_on_saved_files(freeing.store, self.operation, done))
        named_kept = self.operation is not None and bool(done.kept)
        return replace(done, named_kept=named_kept, dropped=(), notes=(*notes, *done.notes))


def _notes_on_saved_files(store: Store, number: str | None, done: DiskOutcome) -> Iterator[Note]:
    """Name the items whose saved files stay in the trash, although they can no longer be restored."""
    ending = {item.id for item in done.removed}
    for operation in (each for each in store.operations() if number in (None, each.id)):
        records = [r for r in operation.records if r.state is not State.TRASHED or r.id in ending]
        if saved := [record for record in records if record.has_saved_files]:
            size = disk_space.freed_by_deleting(
                pack for record in saved for pack in store.all_packs_of(record)
            )
            days_left = wording.age(maintenance.incidentals_end(operation) - time.time() + 60)
            is_work = any(record.has_edited_dependencies for record in saved)
            names = wording.short_list([record.item.name for record in saved])
            until = "until you delete them, since they hold edits" if is_work else f"for {days_left}"
            yield Note(
                f"{wording.size(size)} of saved files of {names} stay {until}",
                (EmptyHint(operation.id, force=True, effect="deletes them"),),
            )
