"""Carries out a plan: the journal, the object pack, then each item in turn. The caller holds the lock.

The order: write the journal in `pending/`; write and verify the object pack; move each worktree's entry, then
its folder, and add to the pack if git wrote there meanwhile; delete the branches in one transaction, each
only at its recorded tip; move the state files and drop the registry entries; file the journal. An entry
leaves first and returns last, because `git worktree prune` would delete one that has no folder.
"""

import contextlib
import functools
import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from worktidy import agents
from worktidy.core.errors import WorktidyError
from worktidy.core.facts import Facts, item_id
from worktidy.core.hints import CleanupHint, Note, UndoHint
from worktidy.core.model import Control, EntryDrop, FileRewrite, Item, Kind, Verdict
from worktidy.core.plan import DeleteBranch, Plan, Step
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import Outcome
from worktidy.core.wording import cause
from worktidy.git import config_files, refs
from worktidy.git.checkouts import worktrees
from worktidy.git.objects.reachability import Boundary
from worktidy.git.refs import HEADS
from worktidy.git.runner import GitError
from worktidy.scan import git_state
from worktidy.scan.files import elsewhere
from worktidy.trash.history import FormerWorktrees
from worktidy.trash.remove import recording
from worktidy.trash.store import atomic_writes, garbage, moves, object_packs, registry_edits
from worktidy.trash.store.journal import BranchRecord, MoveRecord, Record, WorktreeRecord
from worktidy.trash.store.trash_folder import Action, Store

S = TypeVar("S", bound=Step)
Recheck = Callable[[Sequence[Facts]], Mapping[str, Reason]]
Title = Callable[[Sequence[Item]], str]  # of an operation that takes these
CANCELLED = Reason(Why.CANCELLED, "the cleanup was stopped before its turn")
_CHECKED_TOGETHER = 8


class Trashing:
    """Moves a plan's items to the trash as one `operation`. Nothing is written before `run`."""

    def __init__(self, store: Store, plan: Plan, title: Title, control: Control, recheck: Recheck) -> None:
        touched = max((step.facts.touched or 0 for step in plan.steps), default=0)
        self.operation = store.new_operation(title(plan.preview.removed), not_before=touched)
        self._store = store
        self._repository = self._source = store.repository
        if any(step.facts.merged_with for step in plan.steps):  # a trashed commit may prove a merge
            self._source = store.repository.reading_from(FormerWorktrees(store).trashed().stores)
        self._plan = plan
        self._title = title
        self._control = control
        self._recheck = recheck
        self._pending = store.pending_path(Action.APPLY, self.operation.id)
        self._signatures = {s.id: recording.signature(s.facts.entry) for s in plan.steps if s.facts.entry}
        self._records: dict[str, Record] = {}
        self._taken: set[str] = set()  # in the trash, or partly so
        self._stopped: dict[str, Item] = {}  # kept or failed
        self._notes = list(plan.notes)
        self._cancelled = any(item.has(Why.CANCELLED) for item in plan.kept)

    def run(self, *, automatic: bool, agent: str | None) -> Outcome:
        operation, plan = self.operation, self._plan
        operation.automatic, operation.agent = automatic, agent
        if plan.steps:
            self._take_all(plan.steps)
        if self._pending.exists():
            operation.records = [record for record in operation.records if record.id in self._taken]
            operation.title = self._title([step.item for step in plan.steps if step.id in self._taken])
            if not operation.records:
                garbage.discard(self._store.object_pack_of(operation))
            self._store.finish(operation, self._pending)
        left = (*plan.kept, *self._stopped.values())
        kept = tuple(item for item in left if not item.has(Why.FAILED))
        return Outcome(
            removed=tuple(step.item for step in plan.steps if self._has_gone(step.id)),
            kept=kept,
            failed=tuple(item for item in left if item.has(Why.FAILED)),
            operation=operation.id if self._taken else None,
            named_kept=plan.selection.names_something and bool(kept),
            cancelled=self._cancelled,
            notes=tuple(self._notes),
            problems=plan.problems,
        )

    def _take_all(self, steps: Sequence[Step]) -> None:
        try:
            self._records, failures = recording.prepare(self._store, self._source, self.operation.name, steps)
            self.operation.records = list(self._records.values())
            if any(record.entries for record in self.operation.records):
                registry_edits.remember(self.operation)
            self._save_way_back()
        except (WorktidyError, OSError) as error:
            for step in steps:
                self._fail(step, f"no way back could be saved, so it was left: {cause(error)}")
            return
        for step in (step for step in steps if step.id in failures):
            self._fail(step, failures[step.id])
        for step in self._unchanged([s for s in steps if s.facts.kind.is_checkout]):
            self._take(step, self._records[step.id])
        if branches := list(self._ready(step for step in steps if isinstance(step, DeleteBranch))):
            self._delete_branches(branches)
        for step in self._unchanged([step for step in steps if step.facts.kind is Kind.STATE]):
            self._take(step, self._records[step.id])
        self._release_entries()
        homes = agents.home_worktree_folders()
        for step in (step for step in steps if step.id in self._taken):
            self._check_old_place(step, homes)

    def _save_way_back(self) -> None:
        self._store.save(self.operation, self._pending)
        if needed := {oid for record in self.operation.records for oid in record.objects}:
            self._store.make_private(self._store.packs)
            folder = self._store.object_pack_of(self.operation)
            object_packs.save(self._source, folder, needed, self._boundary)

    @functools.cached_property
    def _boundary(self) -> Boundary:
        state = git_state.read(self._repository)
        return object_packs.find_boundary(self._repository, state, self._plan.target, self.operation.records)

    def _ready(self, steps: Iterable[S]) -> Iterator[S]:
        """Yield each step just before its turn, unless it has failed, must wait, or the user has stopped."""
        for step in steps:
            self._cancelled = self._cancelled or self._control.cancelled()
            if step.id in self._stopped:
                continue
            if self._cancelled:
                self._keep(step, CANCELLED)
            elif not all(map(self._has_gone, step.needs)):
                self._stopped[step.id] = step.waiting()
            else:
                done = len(self._taken) + len(self._stopped)
                self._control.progress(f"Removing {step.item.name}", done, len(self._plan.steps))
                yield step

    def _unchanged(self, steps: Sequence[Step]) -> Iterator[Step]:
        """Like `_ready`, but check each item once more, and keep it if it has changed or come into use."""
        for start in range(0, len(steps), _CHECKED_TOGETHER):
            group = steps[start : start + _CHECKED_TOGETHER]
            changes = {} if self._cancelled else self._changes_in(group)
            for step in self._ready(group):
                if step.id in changes:
                    self._keep(step, changes[step.id])
                else:
                    yield step

    def _changes_in(self, steps: Sequence[Step]) -> Mapping[str, Reason]:
        folders = [step for step in steps if isinstance(step, elsewhere.TrashToolFolder)]
        uses = {step.id: use for step in folders if (use := elsewhere.use_of(step))}
        return {**uses, **self._recheck([step.facts for step in steps if step not in folders])}

    def _take(self, step: Step, record: Record) -> None:
        """Move an item to the trash, so that it goes whole or stays whole."""
        try:
            for move in reversed(record.all_moves):  # a worktree's entry goes first
                moves.take(move)
            if isinstance(record, WorktreeRecord):
                self._save_commits(record)
            if isinstance(state := step.facts.state, FileRewrite):
                atomic_writes.write(state.paths[0], state.content)
            for part in record.parts:
                recording.link_own_files(part, step.facts.work_files)
        except (GitError, OSError) as error:
            self._fail(step, f"it could not be moved: {cause(error)}")
            with contextlib.suppress(OSError):
                for move in (move for move in record.all_moves if not os.path.lexists(move.origin)):
                    moves.put_back(move)
                if isinstance(record, MoveRecord) or not any(map(moves.place_of, record.all_moves)):
                    return
            fact = f"a part of {step.item.name} is in the trash"
            self._notes.append(Note(fact, (UndoHint(effect="puts it back"),)))
        self._taken.add(step.id)

    def _save_commits(self, record: WorktreeRecord) -> None:
        """Save what git wrote in a worktree up to its move, and create an archive's new branches."""
        entry = record.entry.places[0]
        if recording.signature(entry) != self._signatures[record.id]:
            recording.note_late_writes(self._repository, record, entry)
            self._save_way_back()
        refs.create(self._repository.git, record.new_branches)
        for name in map(refs.short_name, record.new_branches):
            self._notes.append(Note(f"the new branch {name} holds the commits of {record.item.name}"))

    def _delete_branches(self, steps: Sequence[DeleteBranch]) -> None:
        tips: dict[str, str] = {}
        try:
            if recording.note_branches(self._repository, (self._records[step.id] for step in steps)):
                self._save_way_back()
            # update-ref deletes a branch that is checked out, so look again now.
            main, linked = worktrees.list_worktrees(self._repository)
            holders = {name: each.path for each in (main, *linked) for name in each.branches}
            for step in (step for step in steps if step.branch in holders):
                said = f"checked out in {holders[step.branch]} after the preview"
                self._keep(step, Reason(Why.CHECKED_OUT, said))
            steps = [step for step in steps if step.branch not in holders]
            tips = {HEADS + step.branch: step.tip for step in steps}
            errors = refs.change_where_possible(refs.delete, self._repository.git, tips)
            left = refs.read_refs(self._repository.git, HEADS)
        except (GitError, OSError) as error:
            for step in steps:
                self._fail(step, cause(error))
            if tips:  # they may be gone, so undo must know them
                self._taken.update(step.id for step in steps)
            return
        for step, ref in zip(steps, tips, strict=True):
            if ref not in left:
                self._taken.add(step.id)
            elif left[ref].tip != step.tip:
                self._keep(step, Reason(Why.CHANGED, "it is at another commit than in the preview"))
            else:
                self._fail(step, errors.get(ref, "it was created again at once"))
        configured = {r.id for r in self.operation.records if isinstance(r, BranchRecord) and r.config}
        self._drop_config([step.branch for step in steps if step.id in self._taken and step.id in configured])

    def _drop_config(self, branches: Sequence[str]) -> None:
        if len(branches) >= config_files.MANY_SECTIONS:
            with contextlib.suppress(GitError, OSError):
                without = functools.partial(config_files.without_sections, self._repository, branches)
                atomic_writes.rewrite_under_gits_lock(config_files.config_file(self._repository), without)
                return
        for done, branch in enumerate(branches):
            self._control.progress(f"Removing the config of {branch}", done, len(branches))
            try:
                config_files.drop_section(self._repository, branch)
            except (GitError, OSError) as error:
                self._notes.append(Note(f"the config of {branch} was left: {cause(error)}"))

    def _release_entries(self) -> None:
        """Drop the registry entries whose items have all gone, and those that are items themselves."""
        has_gone, plan = self._has_gone, self._plan
        asked = [step for step in plan.steps if isinstance(step.facts.state, EntryDrop)]
        staying = {claim.entry for facts in plan.claimed if not has_gone(facts.id) for claim in facts.claims}
        staying -= {step.facts.state.entry for step in asked if isinstance(step.facts.state, EntryDrop)}
        going = (entry for each in self.operation.records if has_gone(each.id) for entry in each.entries)
        try:
            if entries := [entry for entry in going if entry not in staying]:
                registry_edits.drop(self.operation, entries)
        except (WorktidyError, OSError) as error:
            reason = Reason(Why.FAILED, f"the registry could not be written: {cause(error)}")
            for step in asked:
                self._taken.discard(step.id)
                self._keep(step, reason)
            if not asked:
                path = agents.registry(self._repository.root).path
                key = item_id(Kind.STATE, path)
                item = Item(key, Kind.STATE, "registry entries", Verdict.SAFE, (reason,), path)
                self._stopped[key] = replace(item, hint=CleanupHint())

    def _check_old_place(self, step: Step, homes: Container[Path]) -> None:
        """Check that nothing is left where an item was, and remove an agent app's empty folder round it."""
        for origin in (move.origin for move in self._records[step.id].moves):
            is_rewritten = isinstance(step.facts.state, FileRewrite)
            if os.path.lexists(origin) and self._has_gone(step.id) and not is_rewritten:
                self._fail(step, "it went to the trash, but something has made its path anew")
            if wrapper := recording.wrapper_of(origin, homes):
                with contextlib.suppress(OSError):
                    wrapper.rmdir()  # an undo makes it again

    def _has_gone(self, identity: str) -> bool:
        return identity in self._taken and identity not in self._stopped

    def _keep(self, step: Step, reason: Reason) -> None:
        self._stopped[step.id] = step.stopped_by(reason)

    def _fail(self, step: Step, message: str) -> None:
        self._keep(step, Reason(Why.FAILED, message))
