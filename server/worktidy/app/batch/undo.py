"""Makes the batch that undoes a cleanup in all the repositories that it changed."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from worktidy.app import strays
from worktidy.app.batch import undo_log
from worktidy.app.batch.discovery import SearchScope, open_project
from worktidy.app.batch.running import Batch, or_problem
from worktidy.app.commands.undo import Undo, trashed_as
from worktidy.app.flow import Request
from worktidy.app.project import Context, Project
from worktidy.core import wording
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.hints import Note
from worktidy.core.model import Problem
from worktidy.core.results import UndoOutcome
from worktidy.core.value import Value
from worktidy.trash.store.journal import Record, State

_NO_BATCH = Note(
    "there is no cleanup of many repositories to undo; a plain undo restores one repository's last cleanup"
)
_LEFT_NOTHING = Note("the last cleanup was interrupted, and nothing of it is in the trash")


class _LoggedOperation(Value):
    """What a batch did in one repository."""

    project: Project
    operation: str
    records: Sequence[Record] = ()  # those within the scope; none if it was killed and left no journal
    is_interrupted: bool = False

    def has(self, name: str, cwd: Path) -> bool:
        within = {record.id for record in self.records}
        return any(record.id in within for record in trashed_as(self.project, name, cwd, self.operation))


class _NothingToUndo(Request):
    dry_run: bool
    notes: tuple[Note, ...] = ()

    def begin(self, project: Project) -> UndoOutcome:
        return UndoOutcome(dry_run=self.dry_run, notes=self.notes)


def of_last_batch(request: Undo, scope: SearchScope, context: Context) -> Batch:
    """Return the undos for the newest batch that changed something within the scope."""
    scope.check()
    for operations in undo_log.batches():
        within = {root: n for root, n in operations.items() if root == strays.root() or scope.covers(root)}
        parts, problems = _find_parts(within, scope, context)
        if parts or problems:
            return Batch(_requests(request, parts, scope), problems)
    return Batch({}, notes=(_NO_BATCH,))


def of_last_cleanup(request: Undo, projects: Sequence[Project], context: Context) -> Batch | None:
    """Return the undos for the user's newest cleanup in any of the projects, or None if there is none.

    If that was a cleanup of many repositories, they cover all of those, among the projects or not.
    """
    cleanups = (
        (operation, project)
        for project in projects
        for operation in project.store.operations()
        if operation.trashed and not (operation.automatic or operation.is_slim)
    )
    if not (newest := max(cleanups, key=lambda each: each[0].time, default=None)):
        return None
    last, project = newest
    with contextlib.suppress(DamagedFile):  # each repository's own undo needs no log
        for operations in undo_log.batches():
            if len(operations) > 1 and operations.get(project.root, "").startswith(last.name):
                parts, problems = _find_parts(operations, SearchScope(), context)
                left = [part for part in parts if any(r.state is State.TRASHED for r in part.records)]
                return Batch(_requests(request, left, SearchScope()), problems)
    return Batch.of_one(project, request)


def require_one_repository(name: str, roots: Sequence[Path]) -> None:
    """Refuse a name that fits an item in more than one repository."""
    if len(roots) > 1:
        places = wording.short_list(sorted(map(str, roots)))
        raise BadInput(f"{name} could mean an item of more than one repository ({places}): give its path")


def _find_parts(
    operations: Mapping[Path, str], scope: SearchScope, context: Context
) -> tuple[list[_LoggedOperation], tuple[Problem, ...]]:
    found = [
        or_problem(root, partial(_find_part, root, name, scope, context)) for root, name in operations.items()
    ]
    problems = tuple(each for each in found if isinstance(each, Problem))
    return [each for each in found if isinstance(each, _LoggedOperation)], problems


def _find_part(root: Path, logged_name: str, scope: SearchScope, context: Context) -> _LoggedOperation | None:
    """Read the logged operation. Return None if it took only strays from outside the scope."""
    if not os.path.lexists(root):
        raise BadInput("it was moved or deleted; run a plain undo wherever it is now")
    project, name = open_project(root, context), logged_name.removesuffix(undo_log.BEGUN)
    store, number = project.store, name.partition("-")[0]
    pending = next((each.path for each in store.pending() if each.id == number), None)
    journal = pending or store.journal_of(number)
    if not journal.exists() or (operation := store.read(journal)).name != name:
        if logged_name.endswith(undo_log.BEGUN):
            return _LoggedOperation(project, number)
        raise BadInput("its trash no longer has its part of the cleanup")
    records = operation.records
    if project.of_strays:  # they share one trash, wherever they lay
        records = [record for record in records if record.item.path and scope.covers(record.item.path)]
    return _LoggedOperation(project, number, records, is_interrupted=pending is not None) if records else None


def _requests(request: Undo, parts: Sequence[_LoggedOperation], scope: SearchScope) -> dict[Path, Request]:
    if not request.only:
        return {part.project.root: _undo_of(part, request, scope) for part in parts}
    requests: dict[Path, Request] = {}
    for name in request.only:
        holders = [part for part in parts if part.has(name, request.cwd)]
        if not holders:
            raise BadInput(
                f"nothing was restored: {name} is not among what the last cleanup left in the trash"
            )
        require_one_repository(name, [part.project.root for part in holders])
        [part] = holders
        only = [each for each in request.only if part.has(each, request.cwd)]
        requests[part.project.root] = replace(request, operation=part.operation, only=only)
    return requests


def _undo_of(part: _LoggedOperation, request: Undo, scope: SearchScope) -> Request:
    if not part.records:
        return _NothingToUndo(request.dry_run, (_LEFT_NOTHING,))
    whole = replace(request, operation=part.operation)
    if part.is_interrupted or not (part.project.of_strays and scope.under):  # the former is rolled back whole
        return whole
    only = [record.id for record in part.records if record.state is State.TRASHED]
    return replace(whole, only=only) if only else _NothingToUndo(request.dry_run)
