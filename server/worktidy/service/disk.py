"""The three things that delete for good: emptying the trash, slimming, and expiry."""

import logging
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from worktidy import fs, wording
from worktidy.errors import WorktidyError
from worktidy.git.runner import CHILD_MARK
from worktidy.model import Control, DiskOutcome, Item, Kind, Reason, Selection, Verdict
from worktidy.service.project import Project
from worktidy.trash import erase, purge, slim, undo
from worktidy.trash.journal import State
from worktidy.trash.second_look import SecondLook

_UNWATCHED = Control()
_PASSING_DOUBTS = ("unreadable", "out-of-reach", "no-proof", "waiting")  # judged anew each time


@dataclass(frozen=True)
class DiskPlan:
    preview: DiskOutcome
    by_operation: Mapping[str, list[Item]] | None = None  # None when it slims
    force: bool = False


def plan_empty(project: Project, operation: str | None = None, force: bool = False) -> DiskPlan:
    """What holds work stays, unless forced."""
    store = project.store
    look = SecondLook(project.repository, project.settings())
    doomed: dict[str, list[Item]] = {}
    kept = []
    operations, problems = store.operations() if operation is None else ([undo.find(store, operation)], [])
    for problem in problems:
        logging.getLogger(__name__).warning("%s: %s; what it lists stays", problem.path, problem.message)
    for each in operations:
        unfinished = purge.half_deleted(store, each)
        items = [*look.judge(each.trashed), *(record.item for record in unfinished)]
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
    preview = DiskOutcome(removed, tuple(kept), (), freed, max(held, 0), True, named_kept)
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
        DiskOutcome(removed, kept, (), sum(i.size or 0 for i in removed), max(held, 0), dry_run=True)
    )


def free(project: Project, approved: DiskPlan, control: Control = _UNWATCHED) -> DiskOutcome:
    preview = approved.preview
    if not preview.removed:
        done = DiskOutcome(held=preview.held)
    elif approved.by_operation is None:
        done = _slim(project, preview.removed, control)
    else:
        done = _empty(project, approved.by_operation, approved.force, control)
    if not (done.cancelled or done.failed):
        purge.sweep(project.store)
    return replace(done, kept=(*preview.kept, *done.kept), named_kept=preview.named_kept)


def expire(project: Project, control: Control = _UNWATCHED) -> DiskOutcome:
    """Delete what has lain in the trash long enough, and still holds no work."""
    store, settings = project.store, project.settings()
    look = SecondLook(project.repository, settings)
    doomed = {}
    operations = store.operations()[0]
    for operation in operations:
        if due := {record.item.id for record in purge.expired(operation, settings.trash_days)}:
            # Those that are not due still decide whether a branch is needed.
            waiting = [r for r in operation.trashed if r.item.id in due or r.item.work]
            items = [item for item in look.judge(waiting) if item.id in due]
            doomed[operation.id] = [item for item in items if not item.work]
            if found := [item for item in items if item.work and item.work[0].code not in _PASSING_DOUBTS]:
                purge.hold(store, operation.id, found)
    if not any(doomed.values()) and not purge.has_remains(store, operations):
        return DiskOutcome()
    done = purge.delete(store, doomed, control)
    if not done.cancelled:
        purge.sweep(store)
    return done


def expire_in_background(project: Project) -> None:
    """Leave expiry to a process of its own, if anything is due, so that no command waits for it."""
    store, days = project.store, project.settings().trash_days
    operations = store.operations()[0]
    if any(purge.expired(operation, days) for operation in operations) or purge.has_remains(
        store, operations
    ):
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, project.root],
            cwd=project.git_dir,
            env={**os.environ, CHILD_MARK: str(os.getpid())},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )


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
    return replace(item, next_command=f"worktidy trash empty --force {operation}")


def _slimmable(project: Project) -> list[slim.Checkout]:
    """Finished worktrees are those that a forced cleanup of everything would take."""
    steps = project.plan(Selection(unowned=True, force=True, keep_branches=True), recover=False).steps
    finished = [
        slim.Checkout(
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
        changed = (Reason("changed", "it or its worktree changed after the preview"),)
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
            failed.append(replace(item, reasons=(Reason("failed", wording.cause(error)),)))
    freed = sum(item.size or 0 for item in removed)
    held = purge.held(project.store)
    return DiskOutcome(tuple(removed), tuple(kept), tuple(failed), freed, held, cancelled=control.cancelled())


if __name__ == "__main__":
    os.environ.pop(CHILD_MARK, None)  # its parent does not wait for it, so it may wait for the lock
    try:
        expire(Project.open(Path(sys.argv[1])))
    except WorktidyError as refusal:
        sys.exit(str(refusal))
