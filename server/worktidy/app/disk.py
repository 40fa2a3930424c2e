"""The two commands that free space: emptying the trash, and slimming."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from worktidy.app.flow import Job, Proposal, Request, Stage
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.hints import EmptyHint
from worktidy.core.model import Control, Item, Kind, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import DiskOutcome, Slimmed
from worktidy.core.selection import AllOwned, Selection
from worktidy.system import fs
from worktidy.trash import erase, purge, slim
from worktidy.trash.journal import State
from worktidy.trash.second_look import SecondLook

_UNWATCHED = Control()


@dataclass(frozen=True)
class DiskPlan:
    preview: DiskOutcome
    by_operation: Mapping[str, list[Item]] | None = None  # None when it slims
    force: bool = False


@dataclass(frozen=True)
class EmptyTrash(Request):
    operation: str | None = None
    force: bool = False
    dry_run: bool = False

    def begin(self, project: Project) -> Stage:
        project.recover(self.dry_run)
        return _propose(project, plan_empty(project, self.operation, self.force), self.dry_run)


@dataclass(frozen=True)
class Slim(Request):
    dry_run: bool = False

    def begin(self, project: Project) -> Stage:
        return _propose(project, plan_slim(project), self.dry_run)


def _propose(project: Project, plan: DiskPlan, dry_run: bool) -> Stage:
    if dry_run:
        return plan.preview
    job = Job("Free space", partial(free, project, plan))
    unchanged = replace(plan.preview, removed=(), freed=0, dry_run=False, named_kept=False)
    return Proposal(plan.preview, unchanged, lambda _: job) if plan.preview.removed else job


def plan_empty(project: Project, operation: str | None = None, force: bool = False) -> DiskPlan:
    """What holds work stays, unless forced."""
    store = project.store
    look = SecondLook(project.repository, project.settings())
    doomed: dict[str, list[Item]] = {}
    kept = []
    operations, problems = store.operations() if operation is None else ([store.find(operation)], [])
    for problem in problems:
        logging.getLogger(__name__).warning("%s: %s; what it lists stays", problem.path, problem.message)
    for each in operations:
        unfinished = purge.half_deleted(store, each)
        items = [*look.judge(each.trashed), *(record.item.shown() for record in unfinished)]
        for record, item in zip((*each.trashed, *unfinished), items, strict=True):
            item = replace(item, size=fs.disk_size(store.places_of(each, record)))
            if item.work and not force and record.state is State.TRASHED:
                kept.append(_kept(item, each.id))
            else:
                doomed.setdefault(each.id, []).append(item)
    removed = tuple(item for items in doomed.values() for item in items)
    freed = sum(item.size or 0 for item in removed)
    held = purge.held(store) - freed if operation else sum(item.size or 0 for item in kept)
    named_kept = operation is not None and bool(kept)
    preview = DiskOutcome(
        removed=removed, kept=tuple(kept), freed=freed, held=max(held, 0), dry_run=True, named_kept=named_kept
    )
    return DiskPlan(preview, doomed, force)


def plan_slim(project: Project) -> DiskPlan:
    checkouts = _slimmable(project)
    folders = [folder for checkout in checkouts for folder in slim.folders_in(checkout)]
    removed = tuple(item for item in folders if item.verdict is Verdict.SAFE)
    kept = tuple(item for item in folders if item.verdict is not Verdict.SAFE)
    trees = [checkout.git.folder for checkout in checkouts if checkout.is_trashed]
    from_trash = (i for i in removed if i.path and any(fs.inside(i.path, tree) for tree in trees))
    held = purge.held(project.store) - sum(item.size or 0 for item in from_trash)
    return DiskPlan(
        Slimmed(
            removed=removed,
            kept=kept,
            freed=sum(i.size or 0 for i in removed),
            held=max(held, 0),
            dry_run=True,
        )
    )


def free(project: Project, approved: DiskPlan, control: Control = _UNWATCHED) -> DiskOutcome:
    preview = approved.preview
    if not preview.removed:
        done = replace(preview, kept=(), dry_run=False)
    elif approved.by_operation is None:
        done = _slim(project, preview.removed, control)
    else:
        done = _empty(project, approved.by_operation, approved.force, control)
    if not (done.cancelled or done.failed):
        purge.sweep(project.store)
    return replace(done, kept=(*preview.kept, *done.kept), named_kept=preview.named_kept)


def _empty(
    project: Project, approved: Mapping[str, list[Item]], force: bool, control: Control
) -> DiskOutcome:
    project.recover()
    look = SecondLook(project.repository, project.settings())
    doomed = dict(approved)
    kept: list[Item] = []
    # The question may have stood open for hours.
    for operation in (each for each in project.store.operations()[0] if each.id in approved and not force):
        with_work = {item.id: item for item in look.judge(operation.trashed) if item.work}
        kept += [_kept(with_work[i.id], operation.id) for i in approved[operation.id] if i.id in with_work]
        doomed[operation.id] = [item for item in approved[operation.id] if item.id not in with_work]
    return replace(purge.delete(project.store, doomed, control), kept=tuple(kept))


def _kept(item: Item, operation: str) -> Item:
    return replace(item, hint=EmptyHint(operation, force=True))


def _slimmable(project: Project) -> list[slim.Slimmable]:
    """Finished worktrees are those that a forced cleanup of everything would take."""
    steps = project.plan(Selection(AllOwned(unowned_too=True), force=True, keep_branches=True)).steps
    finished = [
        slim.Slimmable(
            step.item, project.repository.git_for(entry, path), step.facts.rebuildable, is_trashed=False
        )
        for step in steps
        if step.item.kind is Kind.WORKTREE and (entry := step.facts.entry) and (path := step.facts.path)
    ]
    look = SecondLook(project.repository, project.settings())
    return [*slim.trashed_checkouts(project.store, look), *finished]


def _slim(project: Project, approved: tuple[Item, ...], control: Control) -> DiskOutcome:
    removed: list[Item] = []
    failed: list[Item] = []
    with project.locked(control):
        checkouts = _slimmable(project)
        still = {item.id for checkout in checkouts for item in slim.folders_in(checkout) if not item.work}
        changed = (Reason(Why.CHANGED, "it or its worktree changed after the preview"),)
        kept = [replace(i, verdict=Verdict.ACTIVE, reasons=changed) for i in approved if i.id not in still]
    going = [(item, item.path) for item in approved if item.id in still and item.path]
    for done, (item, path) in enumerate(going):
        if control.cancelled():
            break
        with project.locked(control):
            if not slim.is_reached_directly(path):  # its worktree was removed or restored just now
                kept.append(replace(item, verdict=Verdict.ACTIVE, reasons=changed))
                continue
            path = slim.set_aside(project.store, path)
        try:
            erase.erase(path, partial(control.progress, f"Deleting {item.name}", done, len(going)))
            removed.append(item)
        except OSError as error:
            failed.append(replace(item, reasons=(Reason(Why.FAILED, wording.cause(error)),)))
    freed = sum(item.size or 0 for item in removed)
    held = purge.held(project.store)
    return Slimmed(
        removed=tuple(removed),
        kept=tuple(kept),
        failed=tuple(failed),
        freed=freed,
        held=held,
        cancelled=control.cancelled(),
    )
