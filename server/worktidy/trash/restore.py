"""Puts an operation's items back. Doing so twice changes nothing, so it also recovers from a kill."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.hints import Hint, UndoHint
from worktidy.core.model import Control, Item
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import UndoOutcome
from worktidy.git import objects, worktrees
from worktidy.system import fs, shell
from worktidy.trash import moves, registry_edits
from worktidy.trash.journal import BranchRecord, Operation, Record, State, WorktreeRecord
from worktidy.trash.restore_branches import Branches, Clash
from worktidy.trash.restore_files import restore_files, restore_worktree
from worktidy.trash.store import Action, Pending, Store

R = TypeVar("R", bound=Record)
_BRANCHES_AT_ONCE = 50


def _loss_note(record: Record) -> str:
    said = f"git has pruned objects of {record.item.name}, because its pin under refs/worktidy/ was deleted"
    if not isinstance(record, WorktreeRecord):
        return said
    git = shell.command("git", "-C", record.item.path)
    repair = f"{git} read-tree HEAD && {git} reflog expire --stale-fix --expire=never HEAD"
    where = moves.place_of(record.moves[0]) if record.moves else None
    return f"{said}; its files are in {where}" if where else f"{said}; to mend its index and reflog: {repair}"


class Restore:
    def __init__(self, store: Store, operation: Operation, control: Control, crash: Pending | None) -> None:
        self._store = store
        self._operation = operation
        self._control = control
        self._recovering = crash is not None
        self._rolling_back = crash is not None and crash.action is Action.APPLY
        self._kept: dict[str, Item] = {}
        self._failed: dict[str, Item] = {}
        self._cancelled = False

    def everything(self) -> UndoOutcome:
        repository = self._store.repository
        records = self._operation.trashed
        for record in records:
            if self._store.is_anothers(self._operation, record):
                said = f"it belongs to {self._operation.git_dir}, of which this repository is a copy"
                self._stop(record, Clash(said))
        pinned = {name for record in records for name in record.objects}
        lost = pinned - objects.identify(repository.git, pinned).keys()
        harmed = [r for r in records if lost.intersection(r.objects) and self._may_have_left(r)]
        branches = Branches(repository, lost)
        self._restore_branches(branches, [record for record in records if isinstance(record, BranchRecord)])
        main, linked = worktrees.list_worktrees(repository)
        others = [each for each in self._store.operations()[0] if each.id != self._operation.id]
        elsewhere = [(each.id, record) for each in others for record in each.trashed if record.moves]
        # In reverse, so that an outer worktree is back before those that were inside it.
        for record in self._turns(
            [record for record in reversed(records) if not isinstance(record, BranchRecord)]
        ):
            try:
                self._require_parent(record, elsewhere)
                if isinstance(record, WorktreeRecord):
                    required = None if self._rolling_back else branches
                    restore_worktree(record, required, [main, *linked], recovering=self._recovering)
                else:
                    restore_files(record, recovering=self._recovering)
            except (Clash, WorktidyError, OSError) as error:
                self._stop(record, error)
        self._restore_entries([record for record in records if self._is_back(record)])
        restored = [record for record in records if self._is_back(record)]
        for record in restored:
            record.state = State.RESTORED
        return UndoOutcome(
            operation=self._operation.id,
            restored=tuple(record.item.shown() for record in restored),
            kept=tuple(self._kept.values()),
            failed=tuple(self._failed.values()),
            named_kept=bool(self._kept),
            notes=tuple(map(_loss_note, harmed)),
            cancelled=self._cancelled,
        )

    def _restore_branches(self, branches: Branches, records: Sequence[BranchRecord]) -> None:
        turns = self._turns(records)
        while batch := list(itertools.islice(turns, _BRANCHES_AT_ONCE)):
            errors = branches.restore(batch, recovering=self._recovering)
            for record in (record for record in batch if record.id in errors):
                self._stop(record, errors[record.id])

    def _may_have_left(self, record: Record) -> bool:
        return not self._rolling_back or any(map(moves.place_of, record.all_moves))

    def _turns(self, records: Sequence[R]) -> Iterator[R]:
        for done, record in enumerate(filter(self._is_back, records)):
            self._cancelled = self._cancelled or self._control.cancelled()
            if self._cancelled:
                reason = Reason(Why.CANCELLED, "the undo was stopped before its turn")
                self._kept[record.id] = replace(record.item.shown(), reasons=(reason,), hint=self._again)
            else:
                self._control.progress(f"Restoring {record.item.name}", done, len(records))
                yield record

    def _require_parent(self, record: Record, elsewhere: Sequence[tuple[str, Record]]) -> None:
        """Making the missing parents would put a folder in the way of a worktree that is still trashed."""
        stuck = self._kept.keys() | self._failed.keys()
        here = [(self._operation.id, each) for each in self._operation.trashed if each.id in stuck]
        for move in record.moves:
            for identity, outer in (*here, *elsewhere):
                path = outer.item.path
                if outer.moves and path and fs.inside(move.origin.parent, path) and not path.exists():
                    raise Clash(f"it was inside {path}, which is in the trash", UndoHint(identity))

    def _restore_entries(self, records: Sequence[Record]) -> None:
        try:
            if entries := [entry for record in records for entry in record.entries]:
                registry_edits.put_back(self._store.repository, self._operation, entries)
        except (WorktidyError, OSError) as error:
            for record in (record for record in records if record.entries):
                self._stop(
                    record, WorktidyError(f"its registry entry could not be put back: {wording.cause(error)}")
                )

    def _is_back(self, record: Record) -> bool:
        return record.id not in self._kept and record.id not in self._failed

    def _stop(self, record: Record, error: Exception) -> None:
        if isinstance(error, Clash):
            first = error.obstacle.hint
            way_on = UndoHint(self._operation.id, None if first == self._again else first)
            self._kept[record.id] = replace(
                record.item.shown(), reasons=(error.obstacle.reason,), hint=way_on
            )
        else:
            reason = Reason(Why.FAILED, wording.cause(error))
            self._failed[record.id] = replace(record.item.shown(), reasons=(reason,), hint=self._again)

    @property
    def _again(self) -> Hint:
        return UndoHint(self._operation.id)
