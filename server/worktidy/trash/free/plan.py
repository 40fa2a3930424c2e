"""What a command frees, and the one function that estimates it or carries it out."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import field, replace
from functools import partial

from worktidy.core.errors import NewerFormat
from worktidy.core.model import Kind
from worktidy.core.plan import Step
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import DiskOutcome
from worktidy.core.value import Value
from worktidy.trash.free import maintenance
from worktidy.trash.free.packing import Packer
from worktidy.trash.free.purge import Purge
from worktidy.trash.free.slim import OutputFolder, Slimming
from worktidy.trash.store import damage, pin_migration
from worktidy.trash.store.journal import Operation, Record
from worktidy.trash.store.trash_folder import Store

ItemIds = Mapping[str, Set[str]]  # by the number of their operation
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


def free(plan: FreePlan, packer: Packer) -> DiskOutcome:
    """Carry out a plan. If the packer is a dry run's, count what that would free and change nothing."""
    store = packer.store
    if packer.dry_run:
        _free_trash(plan, packer)
        _tidy(plan, packer)
        held = maintenance.trash_size(store) - packer.freed
        _slim(plan, packer)
        packer.estimate_removal(plan.removing)
        return packer.outcome(held)
    if plan.pack or plan.delete or plan.damaged or plan.slim or (plan.tidy and maintenance.is_needed(store)):
        for folder in () if store.folder.exists() else plan.slim:
            Slimming(packer).make_room(folder)
        with store.locked_for_freeing(packer.control):
            _free_trash(plan, packer)
            _slim(plan, packer)
            _tidy(plan, packer)
    return packer.outcome(maintenance.trash_size(store))


def packable(store: Store, operations: Collection[Operation]) -> ItemIds:
    """Return the trashed items that packing would shrink."""
    found = {each.id: {r.id for r in each.trashed if _is_packable(store, each, r)} for each in operations}
    return {number: ids for number, ids in found.items() if ids}


def _is_packable(store: Store, operation: Operation, record: Record) -> bool:
    # State files, and git's entry for a deleted worktree, are too small to gain by it.
    is_folder = record.item.kind in (Kind.WORKTREE, Kind.FOLDER) and bool(record.moves)
    return is_folder and not record.packs and not store.belongs_to_original(operation, record)


def _free_trash(plan: FreePlan, packer: Packer) -> None:
    store = packer.store
    if not packer.dry_run:
        pin_migration.migrate(store)  # a full disk may have stopped it before
    packer.total += len(plan.slim) + sum(map(len, (*plan.pack.values(), *plan.delete.values())))
    for operation in store.operations():
        asked = plan.pack.get(operation.id, ())
        records = [r for r in operation.trashed if r.id in asked and _is_packable(store, operation, r)]
        packer.save_objects_of_all(operation, records)
        for record in records:
            freed = packer.attempt_on(operation, record, partial(packer.pack, operation, record))
            if freed is not None:
                packer.removed.append(replace(record.item.shown(), reasons=(_PACKED,), size=freed))
        if (ids := plan.delete.get(operation.id)) and plan.force:
            Purge(packer, operation).forced(ids, archives_too=plan.archives_too)
        elif ids:
            Purge(packer, operation).unforced(ids)
    for each in damage.find(store) if plan.damaged else ():
        if each.id == plan.damaged and not isinstance(each.error, NewerFormat):
            packer.count(each.item, partial(packer.erase, each.item.name, each.paths))


def _slim(plan: FreePlan, packer: Packer) -> None:
    slimming = Slimming(packer)
    for folder in plan.slim:
        packer.count(folder.item, partial(slimming.slim, folder))


def _tidy(plan: FreePlan, packer: Packer) -> None:
    if plan.tidy and not packer.control.cancelled():
        maintenance.run(packer, expire=plan.expire)
