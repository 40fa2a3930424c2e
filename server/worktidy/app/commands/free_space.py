"""Gives the space back and keeps the undo: `slim`, and the packing behind `--free` and `archive`."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, replace
from functools import partial
from pathlib import Path

from worktidy.app import discovery, item_names, strays
from worktidy.app.commands.browse_trash import find_trashed
from worktidy.app.discovery import SearchScope
from worktidy.app.flow import Batch, FlowState, Job, Proposal, Request
from worktidy.app.project import Project
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.hints import Note
from worktidy.core.model import Control, Item, Kind, Verdict
from worktidy.core.plan import Plan
from worktidy.core.results import DiskOutcome, Outcome, Slimmed
from worktidy.core.selection import AllOwned, Items, Selection
from worktidy.system.files import disk_space
from worktidy.trash.free import maintenance, slim
from worktidy.trash.free.plan import FreePlan, folders_of, free, packable, size_of_object_pack
from worktidy.trash.free.tasks import Freeing
from worktidy.trash.remove.apply import Title
from worktidy.trash.store import damage
from worktidy.trash.store.journal import State


def new_freeing(project: Project, control: Control) -> Freeing:
    return Freeing(project.store, project.settings(), control)


def _new_dry_run(project: Project) -> Freeing:
    """It cannot be cancelled, since half a preview would pass for the whole."""
    return Freeing(project.store, project.settings(), Control(project.context.progress), dry_run=True)


def propose(
    project: Project,
    run: Callable[[Freeing, DiskOutcome | None], DiskOutcome],
    notes: tuple[Note, ...],
    *,
    dry_run: bool,
) -> FlowState:
    """Preview, ask and carry out one function. Its second argument is the preview, once there is one."""

    def job(preview: DiskOutcome | None) -> Job:
        return Job("Free space", lambda control: run(new_freeing(project, control), preview))

    if project.context.is_approved and not dry_run:  # a preview would take as long as the work
        return job(None)
    preview = run(_new_dry_run(project), None)
    if dry_run or not preview.removed:
        return preview if dry_run else job(preview)
    unchanged = type(preview)(kept=preview.kept, held=maintenance.trash_size(project.store), notes=notes)
    return Proposal(preview, unchanged, lambda _: job(preview))


def batch_for_whole_trashes(request: Request, scope: SearchScope, control: Control) -> Batch:
    """All strays share one trash, so it is left out unless all that it holds lay within the scope."""
    batch, root = Batch.of_all(scope, control, request), strays.root()
    if not (scope.under and root in batch.requests):
        return batch
    records = (record for each in discovery.open_project(root).store.operations() for record in each.records)
    within = [scope.covers(each.item.path) for each in records if each.state is State.TRASHED or each.packs]
    if all(within):
        return batch
    left_alone = Note("the trash of strays was left alone, since it holds some from elsewhere")
    others = {each: request for each in batch.requests if each != root}
    return replace(batch, requests=others, notes=(left_alone, *batch.notes) if any(within) else batch.notes)


def has_space_to_free(project: Project) -> bool:
    """Return whether anything in the trash still takes its full space."""
    return bool(packable(project.store, project.store.operations()))


def estimate_space(project: Project, plan: Plan, preview: Outcome, *, whole_trash: bool = False) -> Outcome:
    """Add to a cleanup's preview what packing would free. `whole_trash` counts the earlier trash too."""
    earlier = packable(project.store, project.store.operations()) if whole_trash else {}
    space = free(FreePlan(pack=earlier, removing=plan.steps), _new_dry_run(project))
    return _with_space(preview, space)


def apply_and_pack(
    project: Project, approved: Plan, title: Title, control: Control, *, whole_trash: bool = False
) -> Outcome:
    """Move a plan's items to the trash and pack them, and with `whole_trash` the earlier ones too."""
    freeing, store = new_freeing(project, control), project.store
    approved, dropped = _with_room(project, approved, freeing), freeing.low_disk.dropped
    try:
        with freeing, store.locked_for_freeing(control) if approved.steps else contextlib.nullcontext():
            freeing.start_workers_for(folders_of(approved.steps))  # they get ready while the items move
            outcome = project.apply(approved, title, control, just_confirmed=set(dropped))
            new = [store.find(outcome.operation)] if outcome.operation else []
            for operation in new:
                if dropped:
                    freeing.low_disk.note_borrowed(operation.id)
                freeing.freed -= disk_space.freed_by_deleting([store.object_pack_of(operation)])
            plan = FreePlan(pack=packable(store, store.operations() if whole_trash else new))
            held = free(plan, freeing).held
    finally:
        for step in (step for step in approved.worktree_steps if step.id in dropped and step.path.exists()):
            freeing.low_disk.give_back(step.item, step.path)
    done = freeing.outcome(held)
    unpacked = (
        Note(f"{item.kind} {item.name} is in the trash, but holds its space: {item.reasons[0].message}")
        for item in done.kept
    )
    outcome = replace(
        outcome,
        held=done.held,
        failed=(*outcome.failed, *done.failed),
        cancelled=outcome.cancelled or done.cancelled,
        notes=(*outcome.notes, *unpacked),
    )
    return _with_space(outcome, done)


def _with_room(project: Project, approved: Plan, freeing: Freeing) -> Plan:
    """On a full disk, drop re-creatable files until the cleanup can save its way back."""
    low_disk, needed = freeing.low_disk, size_of_object_pack(approved.steps, freeing)
    if not low_disk.is_short(needed):
        return approved
    approved = approved.confirmed_by(project.plan(approved.selection))
    if approved.before_remove_steps:  # the hook may need the files that are dropped
        approved = project.run_hook(approved, freeing.control).confirmed_by(project.plan(approved.selection))
    for step in approved.worktree_steps:
        with contextlib.suppress(WorktidyError, OSError):
            if low_disk.is_short(needed):
                low_disk.free_at_least(step.id, step.path, freeing.recheck.in_place(step).files(), needed)
    return approved


def _with_space(outcome: Outcome, space: DiskOutcome) -> Outcome:
    sizes = {item.id: item.size for item in space.removed}
    return replace(
        outcome,
        removed=tuple(replace(item, size=sizes.get(item.id)) for item in outcome.removed),
        freed=space.freed,
        dropped=space.dropped,
        notes=(*outcome.notes, *space.notes),
    )


class Slim(Request):
    """Packs the trash and slims finished worktrees; or slims the named ones, finished or not."""

    names: Sequence[str] | None
    cwd: Path
    _: KW_ONLY
    spare_caller: bool = False
    dry_run: bool = False

    def begin(self, project: Project) -> FlowState:
        notes = project.recover(dry_run=self.dry_run)
        if self.names is None:
            notes += damage.notes(project.store)
        project.update_from_network(self.names, self.cwd)
        run = partial(self._run, project, *self._plan(project), notes)
        return propose(project, run, notes, dry_run=self.dry_run)

    def batch_in(self, scope: SearchScope, control: Control) -> Batch:
        if self.names:
            raise scope.refusal("an item's name")
        return batch_for_whole_trashes(self, scope, control)

    def _plan(self, project: Project) -> tuple[FreePlan, tuple[Item, ...]]:
        """Return what to free, and the named worktrees that may not be slimmed."""
        if self.names is None:  # a finished worktree is one that a forced cleanup of everything would take
            plan = project.plan(Selection(AllOwned(unowned_too=True), force=True, keep_branches=True))
            trashed = packable(project.store, project.store.operations())
            return FreePlan(pack=trashed, slim=slim.output_folders(plan), tidy=True), ()
        scan, ids = project.list_items(), []
        named: dict[str, set[str]] = {}
        for name in self.names:
            try:
                ids.append(item_names.worktree(scan, name, self.cwd).id)
            except BadInput as refusal:
                try:
                    operation, record = find_trashed(project.store, name, self.cwd, restorable=True)[0]
                except BadInput:
                    raise refusal from None
                named.setdefault(operation.id, set()).add(record.id)
        plan = project.plan(
            Selection(Items(tuple(ids)), force=True, keep_branches=True, spare_caller=self.spare_caller)
        )
        return FreePlan(pack=named, slim=slim.output_folders(plan), tidy=True), plan.kept

    def _run(
        self,
        project: Project,
        plan: FreePlan,
        refused: tuple[Item, ...],
        notes: tuple[Note, ...],
        freeing: Freeing,
        preview: DiskOutcome | None,
    ) -> Slimmed:
        if preview and preview.removed and plan.slim:  # the question may have stood open for hours
            approved = {item.id for item in preview.removed}
            asked = [folder for folder in plan.slim if folder.item.id in approved]
            now = {folder.path: folder for folder in self._plan(project)[0].slim}
            stayed = [item for item in preview.kept if item.kind is Kind.FOLDER and item not in refused]
            lapsed = (folder.item for folder in asked if folder.path not in now)
            stayed += [replace(item, verdict=Verdict.ACTIVE, reasons=(slim.CHANGED,)) for item in lapsed]
            refused += tuple(stayed)
            plan = replace(plan, slim=[now[folder.path] for folder in asked if folder.path in now])
        done = free(plan, freeing)
        kept = (*refused, *done.kept)
        named_kept = self.names is not None and bool(kept)
        return Slimmed(**vars(replace(done, kept=kept, named_kept=named_kept, notes=(*notes, *done.notes))))
