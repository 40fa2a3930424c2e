"""Gives the space back and keeps the undo: `slim`, and the packing behind `--free` and `archive`."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from worktidy.app import item_names, strays
from worktidy.app.flow import FlowState, Job, Proposal, Request
from worktidy.app.project import Project
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.facts import ClassifiedFile
from worktidy.core.hints import Note
from worktidy.core.model import Control, Item, Kind, Verdict
from worktidy.core.plan import Plan, TrashWorktree
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import Outcome, Slimmed
from worktidy.core.selection import AllOwned, Items, Selection
from worktidy.core.value import Value
from worktidy.system.files import disk_space
from worktidy.trash import lookup
from worktidy.trash.free import maintenance, slim
from worktidy.trash.free.low_disk import LowDisk
from worktidy.trash.free.packing import Packer
from worktidy.trash.free.recheck import TrashRecheck
from worktidy.trash.free.slim import OutputFolder, Slimming
from worktidy.trash.store import damage, object_packs
from worktidy.trash.store.journal import Operation, Record

if TYPE_CHECKING:
    from worktidy.trash.remove.apply import Title

_PACKED = Reason(Why.PACKED, "it is in the trash, and an undo still restores its work")


def new_packer(project: Project, control: Control | None = None) -> Packer:
    repository = project.repository
    return Packer(
        project.store, TrashRecheck(repository, project.settings()), LowDisk(repository), control or Control()
    )


def estimate_space(project: Project, plan: Plan, preview: Outcome) -> Outcome:
    """The preview of a cleanup, with what packing it would free."""
    packer = new_packer(project)
    for step in _worktrees(plan):
        with contextlib.suppress(WorktidyError, OSError):
            packer.estimate(step.item, _sorted(packer, step), step.path, step.entry)
    for item in plan.preview.removed:
        if item.kind is Kind.FOLDER and item.work and item.path:
            with contextlib.suppress(WorktidyError, OSError):
                packer.estimate(item, strays.sorted_files(item.path, project.settings()), item.path)
    packer.freed -= _size_of_copy(packer, plan)
    found = packer.outcome(0)
    return replace(preview, freed=found.freed, dropped=found.dropped, notes=(*preview.notes, *found.notes))


def apply_and_pack(project: Project, approved: Plan, title: "Title", control: Control) -> Outcome:
    packer = new_packer(project, control)
    room, store = packer.room, project.store
    if room.is_short(needed := _size_of_copy(packer, approved)):
        approved = approved.confirmed_by(project.plan(approved.selection))
        if approved.before_remove_steps:  # it may need the files that are dropped to make room
            approved = project.run_hook(approved, control).confirmed_by(project.plan(approved.selection))
        for step in _worktrees(approved):
            with contextlib.suppress(WorktidyError, OSError):
                if room.is_short(needed):
                    room.free_at_least(step.id, step.path, _sorted(packer, step), needed)
    try:
        with store.locked_for_freeing(control):
            outcome = project.apply(approved, title, control, just_confirmed=set(room.dropped))
            if outcome.operation:
                operation = store.find(outcome.operation)
                if room.dropped:
                    packer.note_borrowed(operation.id)
                packer.freed -= disk_space.freed_by_deleting([store.copy_of(operation)])
                _pack(packer, [(operation, record) for record in _packable(project, operation)])
    finally:
        for step in (step for step in _worktrees(approved) if step.id in room.dropped and step.path.exists()):
            packer.give_back(step.item, step.path)
    done = packer.outcome(maintenance.trash_size(store))
    unpacked = [
        Note(f"{item.kind} {item.name} is in the trash, but was not packed: {item.reasons[0].message}")
        for item in done.kept
    ]
    return replace(
        outcome,
        freed=done.freed,
        held=done.held,
        dropped=done.dropped,
        failed=(*outcome.failed, *done.failed),
        cancelled=outcome.cancelled or done.cancelled,
        notes=(*outcome.notes, *unpacked, *done.notes),
    )


class _Targets(Value):
    trashed: list[lookup.Found]
    folders: list[OutputFolder]
    refused: list[Item]


class Slim(Request):
    """Packs the trash and slims finished worktrees; or slims the named ones, finished or not."""

    names: Sequence[str] | None
    cwd: Path
    spare_caller: bool = False
    dry_run: bool = False
    is_approved: bool = False  # then no preview is worked out, which takes as long as the work

    def begin(self, project: Project) -> FlowState:
        notes = project.recover(self.dry_run)
        if self.names is None:
            notes += damage.notes(project.store)
        project.update_from_network(self.names, self.cwd)
        targets = self._targets(project)
        if self.is_approved and not self.dry_run:
            return Job("Free space", partial(self._run, project, targets, notes, None))
        packer = new_packer(project)
        for _, record in targets.trashed:
            _count(packer, _as_packed(record), partial(_estimate, packer, record))
        from_trash, slimming = packer.freed, Slimming(packer, spare_caller=self.spare_caller)
        for folder in targets.folders:
            _count(packer, folder.item, partial(_estimate_folder, packer, slimming, folder))
        held = maintenance.trash_size(project.store)
        preview = self._result(packer, targets, notes, held - from_trash)
        if self.dry_run:
            return replace(preview, dry_run=True)
        job = Job("Free space", partial(self._run, project, targets, notes, preview))
        unchanged = Slimmed(kept=preview.kept, held=held, notes=notes)
        return Proposal(replace(preview, dry_run=True), unchanged, lambda _: job) if preview.removed else job

    def _targets(self, project: Project) -> _Targets:
        """Finished worktrees are those that a forced cleanup of everything would take."""
        if self.names is None:
            plan = project.plan(Selection(AllOwned(unowned_too=True), force=True, keep_branches=True))
            return _Targets(_all_packable(project), _output_folders(plan), [])
        scan, ids, trashed = project.list_items(), [], []
        for name in self.names:
            try:
                ids.append(item_names.worktree(scan, name, self.cwd).id)
            except BadInput as refusal:
                try:
                    operation, record = lookup.find(project.store, name, self.cwd, restorable=True)[0]
                except BadInput:
                    raise refusal from None
                if record in _packable(project, operation):
                    trashed.append((operation, record))
        selection = Selection(
            Items(tuple(ids)), force=True, keep_branches=True, spare_caller=self.spare_caller
        )
        plan = project.plan(selection)
        return _Targets(trashed, _output_folders(plan), list(plan.kept))

    def _run(
        self,
        project: Project,
        targets: _Targets,
        notes: Sequence[Note],
        shown: Slimmed | None,
        control: Control,
    ) -> Slimmed:
        packer = new_packer(project, control)
        store, folders = project.store, targets.folders
        if shown is not None and shown.removed:  # the question may have stood open for hours
            approved = {item.id for item in shown.removed}
            now = {folder.path: folder for folder in self._targets(project).folders}
            folders = [now[each.path] for each in folders if each.path in now and each.item.id in approved]
            lapsed = [
                each.item for each in targets.folders if each.path not in now and each.item.id in approved
            ]
            packer.kept += [
                item for item in shown.kept if item.kind is Kind.FOLDER and item not in targets.refused
            ]
            packer.kept += [replace(item, verdict=Verdict.ACTIVE, reasons=(slim.CHANGED,)) for item in lapsed]
        if folders or targets.trashed or maintenance.is_needed(store, store.operations()[0]):
            slimming = Slimming(packer, spare_caller=self.spare_caller)
            for folder in folders if not store.folder.exists() else ():
                slimming.make_room(folder)
            with store.locked_for_freeing(control):
                packer.total = len(folders)
                # Another process may have packed or restored them since.
                asked = {(operation.id, record.id) for operation, record in targets.trashed}
                _pack(packer, [(each, r) for each, r in _all_packable(project) if (each.id, r.id) in asked])
                for folder in folders:
                    _count(packer, folder.item, partial(slimming.slim, folder))
                if not control.cancelled():
                    maintenance.run(packer, expire=False)
        return self._result(packer, targets, notes, maintenance.trash_size(store))

    def _result(self, packer: Packer, targets: _Targets, notes: Sequence[Note], held: int) -> Slimmed:
        done = packer.outcome(held)
        kept = (*targets.refused, *done.kept)
        named_kept = self.names is not None and bool(kept)
        return Slimmed(**vars(replace(done, kept=kept, named_kept=named_kept, notes=(*notes, *done.notes))))


def _worktrees(plan: Plan) -> list[TrashWorktree]:
    return [step for step in plan.steps if isinstance(step, TrashWorktree) and not step.facts.gone]


def _output_folders(plan: Plan) -> list[OutputFolder]:
    return [folder for step in _worktrees(plan) for folder in slim.folders_in(step)]


def _sorted(packer: Packer, step: TrashWorktree) -> list[ClassifiedFile]:
    return list(packer.look.classify_worktree(step.path, step.path, step.entry, step.facts.litter))


def _size_of_copy(packer: Packer, plan: Plan) -> int:
    """Estimate the size of the object pack, which the cleanup writes before it moves anything."""
    tips = {step.facts.tip for step in plan.steps if step.facts.tip}
    with contextlib.suppress(WorktidyError):
        return object_packs.size(packer.store.repository, tips, packer.look.boundary) if tips else 0
    return 0


def _all_packable(project: Project) -> list[lookup.Found]:
    return [(each, record) for each in project.store.operations()[0] for record in _packable(project, each)]


def _packable(project: Project, operation: Operation) -> list[Record]:
    """State files and bare entries are too small to gain by it."""
    checkouts = (r for r in operation.trashed if r.item.kind in (Kind.WORKTREE, Kind.FOLDER) and r.moves)
    return [r for r in checkouts if not r.packs and not project.store.belongs_to_original(operation, r)]


def _pack(packer: Packer, trashed: Sequence[lookup.Found]) -> None:
    def pack(operation: Operation, record: Record) -> None:
        packer.pack(operation, record, packer.classify_files(record))

    packer.total += len(trashed)
    packer.save_objects_of_all(trashed)
    for operation, record in trashed:
        if (freed := packer.attempt_on(operation, record, partial(pack, operation, record))) is not None:
            packer.removed.append(replace(_as_packed(record), size=freed))


def _count(packer: Packer, item: Item, work: Callable[[], None]) -> None:
    if (freed := packer.attempt(item, work)) is not None:
        packer.removed.append(replace(item, size=freed))


def _as_packed(record: Record) -> Item:
    return replace(record.item.shown(), reasons=(_PACKED,))


def _estimate(packer: Packer, record: Record) -> None:
    packer.estimate_whole(record.link_folders)
    packer.estimate_trashed(record, packer.classify_files(record))


def _estimate_folder(packer: Packer, slimming: Slimming, folder: OutputFolder) -> None:
    packer.estimate(folder.item, slimming.sort(folder), folder.worktree.path)
