"""Carries out a plan: the journal, the object pack, then each item in turn. The caller holds the lock.

The order: write the journal in `pending/`; write and verify the object pack; move each worktree's entry, then
its folder, and add to the pack if git wrote there meanwhile; delete the branches in one transaction, each
only at its recorded tip; move the state files and drop the registry entries; file the journal. An entry
leaves first and returns last, because `git worktree prune` would delete one that has no folder.
"""

import contextlib
import functools
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from worktidy import agents
from worktidy.core.errors import WorktidyError
from worktidy.core.facts import Facts, item_id
from worktidy.core.hints import CleanupHint, Note, UndoHint
from worktidy.core.model import Control, Item, Kind, RegistryEntry, Verdict
from worktidy.core.plan import DeleteBranch, DropEntry, Plan, RewriteFile, Step
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import Outcome
from worktidy.core.wording import cause
from worktidy.git import config_files, refs
from worktidy.git.checkouts import worktrees
from worktidy.git.objects.reachability import Boundary
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.scan import git_state
from worktidy.scan.files import elsewhere
from worktidy.trash.remove import recording
from worktidy.trash.store import (
    atomic_writes,
    garbage,
    hiding,
    moves,
    object_packs,
    registry_edits,
    trash_folder,
)
from worktidy.trash.store.journal import BranchRecord, MoveRecord, Operation, Record, WorktreeRecord
from worktidy.trash.store.trash_folder import Action, Store

log = logging.getLogger(__name__)

S = TypeVar("S", bound=Step)
Recheck = Callable[[Sequence[Facts]], Mapping[str, Reason]]
Title = Callable[[Sequence[Item]], str]  # of an operation that takes these
_CHECKED_TOGETHER = 8


def apply(
    store: Store,
    plan: Plan,
    title: Title,
    control: Control,
    recheck: Recheck,
    *,
    automatic: bool,
    agent: str | None,
    on_begin: Callable[[str], None],
) -> Outcome:
    """Move a plan's items to the trash. `on_begin` gets the operation's name before anything is written."""
    touched = max((step.facts.touched or 0 for step in plan.steps), default=0)
    operation = store.new_operation(title(plan.preview.removed), automatic=automatic, not_before=touched)
    operation.agent = agent
    on_begin(operation.name)
    run = _Run(store, plan, operation, title, control, recheck)
    if plan.steps:
        run.all_steps()
    return run.outcome()


class _Run:
    """One cleanup, with what has become of each item so far."""

    def __init__(
        self, store: Store, plan: Plan, operation: Operation, title: Title, control: Control, recheck: Recheck
    ) -> None:
        self._store = store
        self._repository = store.repository
        self._plan = plan
        self._control = control
        self._recheck = recheck
        self._operation = operation
        self._title = title
        self._pending = store.pending_path(Action.APPLY, operation.id)
        self._records: dict[str, Record] = {}
        self._signatures: dict[str, object] = {}
        self._taken: set[str] = set()  # in the trash, or partly so
        self._kept: dict[str, Item] = {}
        self._failed: dict[str, Item] = {}
        self._notes = list(plan.notes)
        self._cancelled = any(item.has(Why.CANCELLED) for item in plan.kept)

    def outcome(self) -> Outcome:
        hook_failed = [item for item in self._plan.kept if item.has(Why.FAILED)]
        kept = (*(item for item in self._plan.kept if not item.has(Why.FAILED)), *self._kept.values())
        return Outcome(
            removed=tuple(step.item for step in self._plan.steps if self._has_gone(step.id)),
            kept=kept,
            failed=(*hook_failed, *self._failed.values()),
            operation=self._operation.id if self._taken else None,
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
            self._move([step for step in steps if step.facts.kind in (Kind.WORKTREE, Kind.FOLDER)])
            self._delete_branches(list(self._ready(step for step in steps if isinstance(step, DeleteBranch))))
            self._move([step for step in steps if step.facts.kind is Kind.STATE])
            self._release_entries()
            self._verify()
            self._remove_empty_wrappers()
        if not self._pending.exists():
            return
        operation.records = [record for record in operation.records if record.id in self._taken]
        operation.title = self._title([step.item for step in steps if step.id in self._taken])
        if not operation.records:
            garbage.discard(self._store.object_pack_of(operation))
        self._store.finish(operation, self._pending)

    def _prepare(self) -> None:
        steps = self._plan.steps
        self._signatures = {s.id: recording.signature(s.facts.entry) for s in steps if s.facts.entry}
        self._records, failures = recording.prepare(self._store, self._source, self._operation, steps)
        self._operation.records = list(self._records.values())
        for step in (step for step in steps if step.id in failures):
            self._fail(step, failures[step.id])
        if any(record.entries for record in self._records.values()):
            registry_edits.remember(self._operation)

    def _ready(self, steps: Iterable[S]) -> Iterator[S]:
        """Yield each step just before its turn, unless it has failed, must wait, or the user has stopped."""
        for step in steps:
            self._cancelled = self._cancelled or self._control.cancelled()
            if step.id in self._failed:
                continue
            if self._cancelled:
                self._keep(step, Reason(Why.CANCELLED, "the cleanup was stopped before its turn"))
            elif not all(map(self._has_gone, step.needs)):
                self._kept[step.id] = step.waiting()
            else:
                done = len(self._taken) + len(self._kept) + len(self._failed)
                self._control.progress(f"Removing {step.item.name}", done, len(self._plan.steps))
                yield step

    def _unchanged(self, steps: Sequence[Step]) -> Iterator[Step]:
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

    def _move(self, steps: Sequence[Step]) -> None:
        for step in self._unchanged(steps):
            record = self._records[step.id]
            with self._moving(step, record):
                # The entry goes first: left alone after a crash, it would be pruned, and the index with it.
                for move in reversed(record.all_moves):
                    moves.take(move)
                if isinstance(record, WorktreeRecord):
                    self._save_late_writes(record)
                    refs.create(self._repository.git, record.new_branches)
                    for name in map(refs.short_name, record.new_branches):
                        self._notes.append(
                            Note(f"the new branch {name} holds the commits of {step.item.name}")
                        )
                if isinstance(step, RewriteFile):
                    atomic_writes.write(step.path, step.content)
                for part in record.parts:
                    hiding.link_own_files(part, step.facts.work_files)

    def _save_late_writes(self, record: WorktreeRecord) -> None:
        entry = record.entry.places[0]
        if recording.signature(entry) != self._signatures[record.id]:
            recording.note_late_writes(self._repository, record, entry)
            self._save_way_back()

    def _save_way_back(self) -> None:
        self._store.save(self._operation, self._pending)
        if needed := {oid for record in self._operation.records for oid in record.objects}:
            self._store.make_private(self._store.packs)
            object_packs.save(
                self._source, self._store.object_pack_of(self._operation), needed, self._boundary
            )

    @functools.cached_property
    def _boundary(self) -> Boundary:
        state = git_state.read(self._repository)
        return object_packs.find_boundary(self._repository, state, self._plan.target, self._operation.records)

    @functools.cached_property
    def _source(self) -> Repository:
        """Return the repository, with the trash's object packs if a trashed commit may prove a merge."""
        if not any(step.facts.merged_with for step in self._plan.steps):
            return self._repository
        return self._repository.reading_from(trash_folder.FormerWorktrees(self._store).trashed().stores)

    @contextlib.contextmanager
    def _moving(self, step: Step, record: Record) -> Iterator[None]:
        """Put back what has moved of an item if the block fails, so that it goes whole or stays whole."""
        try:
            yield
        except (GitError, OSError) as error:
            self._fail(step, f"it could not be moved: {cause(error)}")
            try:
                for move in record.all_moves:
                    if not os.path.lexists(move.origin):
                        moves.put_back(move)
                if isinstance(record, MoveRecord) or not any(map(moves.place_of, record.all_moves)):
                    return
            except OSError:
                log.debug("Putting %s back failed", step.item.name, exc_info=True)
            fact = f"a part of {step.item.name} is in the trash"
            self._notes.append(Note(fact, (UndoHint(effect="puts it back"),)))
        self._taken.add(step.id)

    def _delete_branches(self, steps: Sequence[DeleteBranch]) -> None:
        if not steps:
            return
        git = self._repository.git
        tips: dict[str, str] = {}
        try:
            if recording.note_branches(self._repository, list(map(self._branch_record, steps))):
                self._save_way_back()
            # update-ref deletes a branch that is checked out, so look again now.
            main, linked = worktrees.list_worktrees(self._repository)
            holders = {name: each for each in (main, *linked) for name in each.branches}
            for step in (step for step in steps if step.branch in holders):
                holder = holders[step.branch]
                self._keep(step, Reason(Why.CHECKED_OUT, f"checked out in {holder.path} after the preview"))
            steps = [step for step in steps if step.id not in self._kept]
            tips = {_ref(step): step.tip for step in steps}
            errors = refs.change_where_possible(refs.delete, git, tips)
            left = refs.read_refs(git, HEADS)
        except (GitError, OSError) as error:
            for step in steps:
                self._fail(step, cause(error))
            if tips:  # they may be gone, so undo must know them
                self._taken.update(step.id for step in steps)
            return
        for step in steps:
            if _ref(step) not in left:
                self._taken.add(step.id)
            elif left[_ref(step)].tip != step.tip:
                self._keep(step, Reason(Why.CHANGED, "it is at another commit than in the preview"))
            else:
                self._fail(step, errors.get(_ref(step), "it was created again at once"))
        self._drop_config([s.branch for s in steps if s.id in self._taken and self._branch_record(s).config])

    def _branch_record(self, step: DeleteBranch) -> BranchRecord:
        record = self._records[step.id]
        assert isinstance(record, BranchRecord)
        return record

    def _drop_config(self, branches: Sequence[str]) -> None:
        if len(branches) >= config_files.MANY_SECTIONS:
            with contextlib.suppress(GitError, OSError):
                without = partial(config_files.without_sections, self._repository, branches)
                atomic_writes.rewrite_under_gits_lock(config_files.config_file(self._repository), without)
                return
        for done, branch in enumerate(branches):
            self._control.progress(f"Removing the config of {branch}", done, len(branches))
            try:
                config_files.drop_section(self._repository, branch)
            except (GitError, OSError) as error:
                self._notes.append(Note(f"the config of {branch} was left: {cause(error)}"))

    def _released(self) -> list[RegistryEntry]:
        """Return the registry entries whose items have all gone."""
        has_gone = self._has_gone
        going = [e for s in self._plan.steps if has_gone(s.id) for e in self._records[s.id].entries]
        staying = {c.entry for facts in self._plan.claimed if not has_gone(facts.id) for c in facts.claims}
        asked = {step.entry for step in self._plan.steps if isinstance(step, DropEntry)}
        return [entry for entry in going if entry in asked or entry not in staying]

    def _release_entries(self) -> None:
        root = self._repository.root
        try:
            if entries := self._released():
                registry_edits.drop(self._operation, entries)
        except (WorktidyError, OSError) as error:
            said = f"the registry could not be written: {cause(error)}"
            only_entries = [step for step in self._plan.steps if isinstance(step, DropEntry)]
            for step in only_entries:
                self._taken.discard(step.id)
                self._fail(step, said)
            if not only_entries:
                path = agents.registry(root).path
                reasons = (Reason(Why.FAILED, said),)
                item = Item(
                    item_id(Kind.STATE, path), Kind.STATE, "registry entries", Verdict.SAFE, reasons, path
                )
                self._failed[item.id] = replace(item, hint=CleanupHint())

    def _verify(self) -> None:
        for step in (step for step in self._plan.steps if self._has_gone(step.id)):
            record = self._records[step.id]
            if not isinstance(step, RewriteFile) and any(
                os.path.lexists(move.origin) for move in record.moves
            ):
                self._fail(step, "it went to the trash, but something has made its path anew")

    def _remove_empty_wrappers(self) -> None:
        """Remove the folders that agent apps made round the worktrees. An undo makes them again."""
        for record in (self._records[identity] for identity in self._taken):
            for wrapper in filter(None, (recording.wrapper_of(move.origin) for move in record.moves)):
                with contextlib.suppress(OSError):
                    wrapper.rmdir()

    def _has_gone(self, identity: str) -> bool:
        return identity in self._taken and identity not in self._failed

    def _keep(self, step: Step, reason: Reason) -> None:
        self._kept[step.id] = step.stopped_by(reason)

    def _fail(self, step: Step, message: str) -> None:
        self._failed[step.id] = step.stopped_by(Reason(Why.FAILED, message))


def _ref(step: DeleteBranch) -> str:
    return f"{HEADS}{step.branch}"
