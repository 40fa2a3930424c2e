"""Stops the leftover processes that a plan lists, and finds those of worktrees that were removed earlier."""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from worktidy.core.facts import Scan
from worktidy.core.hints import Note
from worktidy.core.model import Control, Kind, LeftoverProcess
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.scan.usage import leftovers
from worktidy.system.files import fs
from worktidy.trash.store.journal import SIDE_TRASH, State
from worktidy.trash.store.trash_folder import Store


def of_removed_worktrees(scan: Scan, store: Store, busy: Mapping[Path, str]) -> tuple[LeftoverProcess, ...]:
    """Return the leftover processes of the worktrees that are in the trash, or gone for good."""

    def is_in_trash(folder: str) -> bool:
        return fs.is_inside(folder, store.folder) or SIDE_TRASH in folder.split(os.sep)

    return tuple(leftovers.of_removed_worktrees(scan, busy, is_in_trash, partial(_former_places, store)))


def _former_places(store: Store) -> dict[Path, Path]:
    records = (record for operation in store.operations() for record in operation.records)
    removed = (each for each in records if each.item.kind is Kind.WORKTREE and each.state != State.RESTORED)
    return {
        place: record.item.path
        for record in removed
        if record.item.path
        for place in (record.item.path, *(place for move in record.moves for place in move.places))
    }


def stop(approved: Plan, current: Plan, control: Control) -> tuple[Plan, tuple[LeftoverProcess, ...]]:
    """Stop the processes that both plans list. Return what may still go, and the processes that ended.

    `current` is the same plan, made just now. A worktree stays unless all of its processes end.
    """
    from worktidy.system.processes import orphans  # it imports psutil

    plan = approved.confirmed_by(current)
    by_folder: dict[Path, list[LeftoverProcess]] = defaultdict(list)
    for process in (each for each in plan.to_stop if each in approved.to_stop):
        by_folder[process.folder].append(process)
    signalled: list[LeftoverProcess] = []
    refusals: dict[Path, Reason] = {}
    for done, (folder, group) in enumerate(by_folder.items()):
        control.progress(f"Stopping {_labels(group)}", done, len(by_folder))
        if control.cancelled():
            refusals[folder] = Reason(Why.CANCELLED, "the cleanup was stopped before its turn")
        elif orphans.terminate(group):
            signalled += group
        else:
            refusals[folder] = Reason(
                Why.LIVE_PROCESS, f"{_labels(group)} changed after the preview, and was not stopped"
            )
    running = orphans.wait_for(signalled, control.cancelled)
    for folder in {process.folder for process in running}:
        names = _labels([process for process in running if process.folder == folder])
        refusals[folder] = Reason(Why.LIVE_PROCESS, f"{names} was asked to stop, and did not end")
    stopped = tuple(process for process in signalled if process not in running)

    kept = {s.id: s.stopped_by(refusals.pop(s.facts.path)) for s in plan.steps if s.facts.path in refusals}
    notes = [Note(reason.message).about(by_folder[folder][0].path) for folder, reason in refusals.items()]
    notes += [Note(f"stopped {_labels(list(stopped))}")] if stopped else []
    # From here on, any process keeps its worktree.
    rest = replace(plan, selection=replace(plan.selection, stop=False), other_leftovers=())
    return rest.without(kept).with_notes(*notes), stopped


def _labels(group: list[LeftoverProcess]) -> str:
    return ", ".join(process.label for process in group)
