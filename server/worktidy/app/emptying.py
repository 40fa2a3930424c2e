"""Empties the trash."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from worktidy.app.flow import Job, Proposal, Request, Stage
from worktidy.app.freeing import new_packer
from worktidy.app.project import Project
from worktidy.core.advice import Advice
from worktidy.core.facts import item_id
from worktidy.core.model import Control, Item, Kind, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import DiskOutcome
from worktidy.trash import damage, garbage, pins, sweep
from worktidy.trash.journal import Operation, State
from worktidy.trash.packing import Packer
from worktidy.trash.purge import Purge

_INCIDENTALS_STAY = Advice(
    "logs and other incidental files stay for 90 days from their cleanup", ": see `worktidy trash show ITEM`"
)


class EmptyTrash(Request):
    """What holds work stays, unless forced. An archive also needs its operation to be named."""

    operation: str | None = None
    force: bool = False
    dry_run: bool = False
    is_approved: bool = False  # then no preview is worked out, which takes as long as the work

    def begin(self, project: Project) -> Stage:
        notes, store = project.recover(self.dry_run), project.store
        unreadable = (
            damage.remains_of_unreadable(store, self.operation) if self.force and self.operation else []
        )
        if self.operation is None:
            operations, problems = store.operations()
            notes += damage.notes_on(problems)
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
            packer.estimate_whole(unreadable)
            packer.removed.append(_unreadable_item(unreadable[-1]))
        held = sweep.held(store)
        preview = replace(self._result(packer, notes, held - packer.freed), dry_run=True)
        if self.dry_run:
            return preview
        unchanged = DiskOutcome(kept=preview.kept, held=held, notes=notes)
        return Proposal(preview, unchanged, lambda _: job) if preview.removed else job

    def _run(
        self,
        project: Project,
        asked: Mapping[str, set[str]],
        unreadable: Sequence[Path],
        notes: Sequence[str],
        control: Control,
    ) -> DiskOutcome:
        packer, store = new_packer(project, control), project.store
        operations = store.operations()[0]
        states = {record.state for each in operations if each.id in asked for record in each.records}
        if unreadable or states - {State.RESTORED} or sweep.is_wanted(store, operations):
            with store.freeing(control):
                project.recover()
                operations = [each for each in store.operations()[0] if each.id in asked]
                packer.total = sum(len(each.trashed) for each in operations)
                for operation in operations:
                    self._purge(packer, operation, asked[operation.id], dry_run=False)
                if unreadable and self.operation:
                    item = _unreadable_item(unreadable[-1])
                    if packer.attempt(item, partial(packer.erase, item.name, unreadable)) is not None:
                        pins.release_by_number(project.repository.git, self.operation)
                        packer.removed.append(item)
                if not control.cancelled():
                    sweep.sweep(packer)
        return self._result(packer, notes, sweep.held(store))

    def _purge(self, packer: Packer, operation: Operation, ids: set[str], *, dry_run: bool) -> None:
        purge = Purge(packer, operation, dry_run=dry_run)
        if self.force:
            purge.forced(ids, archives_too=self.operation is not None)
        else:
            purge.unforced(ids)

    def _result(self, packer: Packer, notes: Sequence[str], held: int) -> DiskOutcome:
        done = packer.outcome(held)
        if done.removed and done.held and not self.force:
            notes = (*notes, _INCIDENTALS_STAY)
        named_kept = self.operation is not None and bool(done.kept)
        return replace(done, named_kept=named_kept, dropped=(), notes=(*notes, *done.notes))


def _unreadable_item(journal: Path) -> Item:
    work = (Reason(Why.UNREADABLE, "its journal is damaged, so it may hold anything"),)
    name = f"all that {journal.name} lists"
    return Item(item_id(Kind.STATE, journal), Kind.STATE, name, Verdict.HAS_WORK, work, journal, work=work)
