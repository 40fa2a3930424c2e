"""Carries out a plan: journal, pin, then each item in turn. The caller holds the lock."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from worktidy.agents.gsd_ralph.registry_file import registry_path
from worktidy.core.errors import WorktidyError
from worktidy.core.facts import Facts, item_id
from worktidy.core.hints import CleanupHint
from worktidy.core.model import Control, Item, Kind, Outcome, RegistryEntry, Verdict
from worktidy.core.plan import Plan, Step, stopped_by, waiting
from worktidy.core.reasons import Reason, Why
from worktidy.core.wording import cause
from worktidy.git import branch_config, refs, worktrees
from worktidy.git.refs import HEADS
from worktidy.git.runner import GitError
from worktidy.trash import drafts, moves, pins, records, registry_edits
from worktidy.trash.journal import Record
from worktidy.trash.store import Store

log = logging.getLogger(__name__)

Recheck = Callable[[Sequence[Facts]], Mapping[str, Reason]]
_CHECKED_TOGETHER = 8


def apply(store: Store, plan: Plan, title: str, control: Control, recheck: Recheck) -> Outcome:
    run = _Run(store, plan, title, control, recheck)
    if plan.steps:
        run.all_steps()
    return run.outcome()


class _Run:
    def __init__(self, store: Store, plan: Plan, title: str, control: Control, recheck: Recheck) -> None:
        self._store = store
        self._repository = store.repository
        self._plan = plan
        self._control = control
        self._recheck = recheck
        self._operation = store.new_operation(title, plan.selection.automatic)
        self._pending = store.pending_path("apply", self._operation)
        self._records: dict[str, Record] = {}
        self._signatures: dict[str, object] = {}
        self._taken: set[str] = set()  # in the trash, or partly so
        self._kept: dict[str, Item] = {}
        self._failed: dict[str, Item] = {}
        self._notes = list(plan.notes)
        self._cancelled = False

    def outcome(self) -> Outcome:
        kept = (*self._plan.kept, *self._kept.values())
        return Outcome(
            tuple(step.item for step in self._plan.steps if self._has_gone(step.item.id)),
            kept,
            tuple(self._failed.values()),
            self._operation.id if self._taken else None,
            named_kept=self._plan.selection.names_something and bool(kept),
            cancelled=self._cancelled,
            notes=tuple(self._notes),
            problems=self._plan.problems,
        )

    def all_steps(self) -> None:
        operation, steps = self._operation, self._plan.steps
        try:
            self._prepare()
            self._save_way_back()
        except (WorktidyError, OSError) as error:
            for step in steps:
                self._fail(step, f"no way back could be saved, so it was left: {cause(error)}")
        else:
            self._move_checkouts([step for step in steps if step.item.kind in (Kind.WORKTREE, Kind.FOLDER)])
            self._delete_branches(list(self._ready(step for step in steps if step.item.kind is Kind.BRANCH)))
            self._move_state([step for step in steps if step.item.kind is Kind.STATE])
            self._release_entries()
            self._verify()
        if not self._pending.exists():
            return
        operation.records = [record for record in operation.records if record.item.id in self._taken]
        if len(operation.records) < len(self._records):
            pins.narrow(self._repository.git, operation)
        self._store.finish(operation, self._pending)

    def _prepare(self) -> None:
        steps = self._plan.steps
        self._signatures = {s.item.id: records.signature(s.facts.entry) for s in steps if s.facts.entry}
        self._records, failures = records.prepare(self._store, self._operation, steps)
        self._operation.records = list(self._records.values())
        for step in (step for step in steps if step.item.id in failures):
            self._fail(step, failures[step.item.id])
        if any(record.entries for record in self._records.values()):
            registry_edits.remember(self._operation)

    def _ready(self, steps: Iterable[Step]) -> Iterator[Step]:
        """The steps whose turn has come, each as late as possible."""
        for step in steps:
            self._cancelled = self._cancelled or self._control.cancelled()
            if step.item.id in self._failed:
                continue
            if self._cancelled:
                self._keep(step, Reason(Why.CANCELLED, "the cleanup was stopped before its turn"))
            elif not all(map(self._has_gone, step.needs)):
                self._kept[step.item.id] = waiting(step)
            else:
                done = len(self._taken) + len(self._kept) + len(self._failed)
                self._control.progress(f"Removing {step.item.name}", done, len(self._plan.steps))
                yield step

    def _unchanged(self, steps: Sequence[Step]) -> Iterator[Step]:
        for start in range(0, len(steps), _CHECKED_TOGETHER):
            group = steps[start : start + _CHECKED_TOGETHER]
            changes = {} if self._cancelled else self._recheck([step.facts for step in group])
            for step in self._ready(group):
                if step.item.id in changes:
                    self._keep(step, changes[step.item.id])
                else:
                    yield step

    def _move_checkouts(self, steps: Sequence[Step]) -> None:
        for step in self._unchanged(steps):
            record = self._records[step.item.id]
            # The entry goes first: left alone after a crash, it would be pruned, and the index with it.
            with self._moving(step, record):
                if record.entry:
                    moves.take(record.entry)
                for move in record.moves:
                    moves.take(move)
                self._pin_late_writes(record)

    def _pin_late_writes(self, record: Record) -> None:
        entry = record.entry and record.entry.places[0]
        if entry and records.signature(entry) != self._signatures[record.item.id]:
            records.note_late_writes(self._repository, record, entry)
            self._save_way_back()

    def _save_way_back(self) -> None:
        self._store.save(self._operation, self._pending)
        pins.update(self._repository.git, self._operation)

    def _move_state(self, steps: Sequence[Step]) -> None:
        for step in self._unchanged(steps):
            record, state = self._records[step.item.id], step.facts.state
            with self._moving(step, record):
                for move in record.moves:
                    moves.take(move)
                if state and state.replacement is not None:
                    drafts.write(state.paths[0], state.replacement)

    @contextlib.contextmanager
    def _moving(self, step: Step, record: Record) -> Iterator[None]:
        """An item goes whole, or stays whole."""
        try:
            yield
        except (GitError, OSError) as error:
            self._fail(step, f"it could not be moved: {cause(error)}")
            try:
                for move in record.all_moves:
                    if not os.path.lexists(move.origin):
                        moves.put_back(move)
                if record.relocated or not any(map(moves.place_of, record.all_moves)):
                    return
            except OSError:
                log.debug("Putting %s back failed", step.item.name, exc_info=True)
            self._notes.append(f"a part of {step.item.name} is in the trash; `worktidy undo` puts it back")
        self._taken.add(step.item.id)

    def _delete_branches(self, steps: Sequence[Step]) -> None:
        if not steps:
            return
        git = self._repository.git
        tips: dict[str, str] = {}
        try:
            if records.note_branches(self._repository, [self._records[step.item.id] for step in steps]):
                self._save_way_back()
            # update-ref deletes a branch that is checked out, so look again now.
            main, linked = worktrees.list_worktrees(self._repository)
            holders = {name: each for each in (main, *linked) for name in each.branches}
            for step in (step for step in steps if step.item.branch in holders):
                holder = holders[step.item.branch or ""]
                self._keep(step, Reason(Why.CHECKED_OUT, f"checked out in {holder.path} after the preview"))
            steps = [step for step in steps if step.item.id not in self._kept]
            tips = {_ref(step): step.facts.tip or "" for step in steps}
            errors = refs.each_that_can(refs.delete, git, tips)
            left = refs.read_refs(git, HEADS)
        except (GitError, OSError) as error:
            for step in steps:
                self._fail(step, cause(error))
            if tips:  # they may be gone, so undo must know them
                self._taken.update(step.item.id for step in steps)
            return
        for done, step in enumerate(steps):
            if _ref(step) not in left:
                self._taken.add(step.item.id)
                self._control.progress(f"Removing the config of {step.item.name}", done, len(steps))
                self._drop_config(self._records[step.item.id])
            elif left[_ref(step)].tip != step.facts.tip:
                self._keep(step, Reason(Why.CHANGED, "it is at another commit than in the preview"))
            else:
                self._fail(step, errors.get(_ref(step), "it was created again at once"))

    def _drop_config(self, record: Record) -> None:
        try:
            if record.config and record.item.branch:
                branch_config.drop_section(self._repository, record.item.branch)
        except (GitError, OSError) as error:
            self._notes.append(f"the config of {record.item.branch} was left: {cause(error)}")

    def _released(self) -> list[RegistryEntry]:
        """The registry entries for which nothing is left."""
        has_gone = self._has_gone
        going = [e for s in self._plan.steps if has_gone(s.item.id) for e in self._records[s.item.id].entries]
        staying = {c.entry for facts in self._plan.claimed if not has_gone(facts.id) for c in facts.claims}
        asked = {e for s in self._plan.steps if s.facts.state for e in s.facts.state.entries}
        return [entry for entry in going if entry in asked or entry not in staying]

    def _release_entries(self) -> None:
        root = self._repository.root
        try:
            if entries := self._released():
                registry_edits.drop(self._operation, entries)
        except (WorktidyError, OSError) as error:
            said = f"the registry could not be written: {cause(error)}"
            only_entries = [s for s in self._plan.steps if s.facts.state and not s.facts.state.paths]
            for step in only_entries:
                self._taken.discard(step.item.id)
                self._fail(step, said)
            if not only_entries:
                path = registry_path(root)
                reasons = (Reason(Why.FAILED, said),)
                item = Item(
                    item_id(Kind.STATE, path), Kind.STATE, "registry entries", Verdict.SAFE, reasons, path
                )
                self._failed[item.id] = replace(item, hint=CleanupHint())

    def _verify(self) -> None:
        for step in (step for step in self._plan.steps if self._has_gone(step.item.id)):
            record = self._records[step.item.id]
            if not record.replacement and any(os.path.lexists(move.origin) for move in record.moves):
                self._fail(step, "it went to the trash, but something has made its path anew")

    def _has_gone(self, identity: str) -> bool:
        return identity in self._taken and identity not in self._failed

    def _keep(self, step: Step, reason: Reason) -> None:
        self._kept[step.item.id] = stopped_by(step, reason)

    def _fail(self, step: Step, message: str) -> None:
        self._failed[step.item.id] = stopped_by(step, Reason(Why.FAILED, message))


def _ref(step: Step) -> str:
    return f"{HEADS}{step.item.branch}"
