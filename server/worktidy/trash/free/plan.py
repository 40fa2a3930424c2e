"""What a command frees, and the one function that estimates it or carries it out."""

import contextlib
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import field, replace
from functools import partial
from pathlib import Path

from worktidy.core.errors import NewerFormat, WorktidyError
from worktidy.core.model import Kind
from worktidy.core.plan import Step
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import DiskOutcome
from worktidy.core.value import Value
from worktidy.git.objects import reachability
from worktidy.trash.free import maintenance, packing, slim
from worktidy.trash.free.purge import Purge
from worktidy.trash.free.slim import OutputFolder
from worktidy.trash.free.tasks import Freeing, Task
from worktidy.trash.store import atomic_writes, damage, object_packs
from worktidy.trash.store.journal import Operation, Record
from worktidy.trash.store.trash_folder import Store

ItemIds = Mapping[str, Set[str]]  # by the number of their operation
_FOLDERS = (Kind.WORKTREE, Kind.FOLDER)
_PACKED = Reason(Why.PACKED, "it is in the trash, and an undo still restores its work")


class FreePlan(Value, kw_only=True):
    """It names trashed items by id, since another command may pack or restore them before it runs."""

    pack: ItemIds = field(default_factory=dict)  # an undo still restores these
    delete: ItemIds = field(default_factory=dict)  # and no longer these
    force: bool = False  # delete their work and saved files too
    archives_too: bool = False
    damaged: str | None = None  # delete all that is left of this operation, whose journal cannot be read
    slim: Sequence[OutputFolder] = ()  # tools' output in worktrees that stay
    removing: Sequence[Step] = ()  # for an estimate: what a cleanup has yet to move to the trash
    tidy: bool = False  # also finish what an earlier command left undone
    expire: bool = False  # and delete the saved files whose 90 days are over


def free(plan: FreePlan, freeing: Freeing) -> DiskOutcome:
    """Carry out a plan. In a dry run, count what that would free and change nothing."""
    store = freeing.store
    with freeing:
        if freeing.dry_run:
            _free_trash(plan, freeing)
            held = maintenance.trash_size(store) - freeing.total_freed
            slim.run(freeing, plan.slim)
            _estimate_removal(plan.removing, freeing)
            return freeing.outcome(held)
        if (
            plan.pack
            or plan.delete
            or plan.slim
            or plan.damaged
            or (plan.tidy and maintenance.is_needed(store))
        ):
            slim.make_room_for_the_trash(freeing, plan.slim)
            with store.locked_for_freeing(freeing.control):
                atomic_writes.clear(store.packs)  # the drafts that a killed command left
                object_packs.migrate_pins(store)  # a full disk may have stopped it before
                _free_trash(plan, freeing)
                slim.run(freeing, plan.slim)
    return freeing.outcome(maintenance.trash_size(store))


def packable(store: Store, operations: Collection[Operation]) -> ItemIds:
    """Return the trashed items that packing would shrink."""
    found = {each.id: {r.id for r in each.trashed if _is_packable(store, each, r)} for each in operations}
    return {number: ids for number, ids in found.items() if ids}


def _is_packable(store: Store, operation: Operation, record: Record) -> bool:
    # State files, and git's entry for a deleted worktree, are too small to gain by it.
    is_folder = record.item.kind in _FOLDERS and bool(record.moves)
    return is_folder and not record.packs and not store.belongs_to_original(operation, record)


def _free_trash(plan: FreePlan, freeing: Freeing) -> None:
    """Work on the items of all operations at once, and then finish each operation."""
    store, purges = freeing.store, []
    for operation in store.operations():
        for record in operation.trashed:
            if record.id in plan.pack.get(operation.id, ()) and _is_packable(store, operation, record):
                packing.add_task(freeing, operation, record, partial(_pack, operation, record))
        if ids := plan.delete.get(operation.id):
            purges.append(Purge(freeing, operation, ids, force=plan.force, archives_too=plan.archives_too))
    for each in damage.find(store) if plan.damaged else ():
        if each.id == plan.damaged and not isinstance(each.error, NewerFormat):
            freeing.add(each.item, partial(Task.erase, places=each.paths))
    freeing.run()
    for purge in purges:
        purge.finish()
    if plan.tidy and not freeing.control.cancelled():
        maintenance.run(freeing, expire=plan.expire)


def _pack(operation: Operation, record: Record, task: Task) -> None:
    packing.pack(operation, record, task)
    task.item = replace(task.item, reasons=(_PACKED,))


def folders_of(steps: Sequence[Step]) -> dict[Path, Step]:
    """Return the steps that move a worktree or another folder to the trash, by that folder."""
    there = (step for step in steps if step.facts.kind in _FOLDERS and not step.facts.gone)
    return {step.facts.path: step for step in there if step.facts.path}


def _estimate_removal(steps: Sequence[Step], freeing: Freeing) -> None:
    """Count what packing would free once a cleanup has moved these items to the trash."""

    def estimate(step: Step, task: Task) -> None:
        packing.Packing(task, [freeing.recheck.in_place(step)]).estimate()

    for folder, step in folders_of(steps).items():
        freeing.add(step.item, partial(estimate, step), folder)
    freeing.run()
    freeing.freed -= size_of_object_pack(steps, freeing)


def size_of_object_pack(steps: Sequence[Step], freeing: Freeing) -> int:
    """Estimate the size of the object pack, which a cleanup writes before it moves anything."""
    repository, objects = freeing.store.repository, {step.facts.tip for step in steps if step.facts.tip}
    with contextlib.suppress(WorktidyError, OSError):
        for step in steps:
            if step.facts.entry and step.item.work:  # such as staged files
                objects |= reachability.needed_by(repository, step.facts.entry, step.facts.tip)
        return object_packs.size(repository, objects, freeing.recheck.boundary) if objects else 0
    return 0
