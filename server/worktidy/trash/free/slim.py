"""Frees the space of tools' output in worktrees that stay in place. The rest of it is packed first."""

import contextlib
import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.facts import item_id
from worktidy.core.model import Item, Kind, Verdict
from worktidy.core.plan import Plan, TrashWorktree
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.git.checkouts import index
from worktidy.git.runner import Git
from worktidy.scan.files import shapes
from worktidy.scan.usage.in_use import UsageCheck
from worktidy.system.files import fs
from worktidy.trash.free import recheck
from worktidy.trash.free.packing import Packing
from worktidy.trash.free.tasks import Freeing, Stays, Task
from worktidy.trash.remove import recording
from worktidy.trash.store import garbage, moves
from worktidy.trash.store.journal import FilesRecord, Operation, RecordedItem
from worktidy.trash.store.trash_folder import Store

CHANGED = Reason(Why.CHANGED, "it or its worktree changed after the preview")


class OutputFolder(Value):
    """A tool's folder in a worktree that stays."""

    worktree: TrashWorktree
    name: str
    spare_caller: bool  # the calling shell does not make the worktree in-use

    @property
    def path(self) -> Path:
        return self.worktree.path / self.name

    @property
    def item(self) -> Item:
        name, owner = f"{self.worktree.item.name}/{self.name}", self.worktree.item.owner
        why = (Reason(Why.REBUILDABLE, "a tool wrote it, and can write it again"),)
        return Item(
            item_id(Kind.FOLDER, self.path), Kind.FOLDER, name, Verdict.SAFE, why, self.path, owner=owner
        )

    @property
    def is_reached_directly(self) -> bool:
        return fs.is_folder(self.path) and Path(os.path.realpath(self.path)) == self.path


def output_folders(plan: Plan) -> list[OutputFolder]:
    """Return the tools' folders in the worktrees that a plan would take."""
    worktrees = (step for step in plan.steps if isinstance(step, TrashWorktree))
    spare_caller = plan.selection.spare_caller
    folders = (
        OutputFolder(step, name, spare_caller) for step in worktrees for name in step.facts.rebuildable
    )
    return [folder for folder in folders if folder.is_reached_directly]


def make_room_for_the_trash(freeing: Freeing, folders: Sequence[OutputFolder]) -> None:
    """On a full disk, drop enough of these folders for the trash and its lock to be made."""
    for folder in folders:
        with contextlib.suppress(WorktidyError, OSError):
            if not freeing.store.folder.exists() and freeing.low_disk.is_short():
                _classify(folder, Task(freeing, folder.item)).make_room(0)


def run(freeing: Freeing, folders: Sequence[OutputFolder]) -> None:
    """Slim folders one by one. What is saved from them becomes one operation."""

    @functools.cache
    def begin() -> Operation:
        with freeing.locked():
            operation = replace(freeing.store.new_operation("Slim"), is_slim=True)
            freeing.store.save(operation)
        return operation

    for folder in folders:
        freeing.add(folder.item, functools.partial(_slim, folder, begin))
    freeing.run()


def _classify(folder: OutputFolder, task: Task) -> Packing:
    """Classify a folder's files, or raise Stays if it may not go."""
    worktree = folder.worktree
    if not folder.is_reached_directly:
        raise Stays(CHANGED)
    if clauses := [each.clause for each in worktree.facts.dependents]:
        raise Stays(Reason(Why.NEEDED, wording.short_list(clauses)))
    if tracked := index.tracked(Git.for_git_dir(worktree.entry, worktree.path), folder.name):
        raise Stays(Reason(Why.TRACKED_BY_GIT, f"git tracks {wording.short_list(tracked)}"))
    packing = Packing(task, [task.freeing.recheck.in_place(worktree, folder.name)])
    # A program may need a key, a database or a repository where it is. Other work goes to the trash.
    if needed := [n for n in packing.work_files if shapes.is_precious(n) or n.endswith(("/.git", "/HEAD"))]:
        raise Stays(*recheck.work_in(needed))
    return packing


def _slim(folder: OutputFolder, begin: Callable[[], Operation], task: Task) -> None:
    freeing, store = task.freeing, task.freeing.store
    if freeing.dry_run:
        _classify(folder, task).estimate()
        return
    try:
        packing = _classify(folder, task)
        packing.make_room(packing.survey.room)
        move = recording.to_trash(store, folder.path, f"{begin().name}-{os.urandom(4).hex()}", may_hide=False)
        record = FilesRecord(item=RecordedItem.of(folder.item), moves=[move])
        if packing.work:
            record.mark_as_work(packing.work)
        with packing.drafts(record), freeing.locked():
            tree = folder.worktree.path
            users, _ = UsageCheck([tree], {}, spare_caller=folder.spare_caller).in_checkout(tree, None)
            if users or not folder.is_reached_directly or not packing.is_unchanged():
                raise Stays(CHANGED)
            aside = _take(store, store.find(begin().id), record, packing)
    except (WorktidyError, OSError):
        freeing.low_disk.give_back(folder.item, folder.path)
        raise
    packing.finish(aside)


def _take(store: Store, before: Operation, record: FilesRecord, packing: Packing) -> list[Path]:
    """Move a packed folder to the trash, record its packs, and return what is to be erased."""
    # It counts as packed only once it has left, so that after a kill it is in one place or the other.
    operation, [move] = replace(before, records=[*before.records, record]), record.moves
    worktrees = dict.fromkeys(each.item.name.partition("/")[0] for each in operation.records)
    operation.title = f"Free space in {wording.short_list(list(worktrees))}"
    store.save(operation)
    try:
        place = moves.take(move)
        packing.claim(operation, record)
    except OSError:
        moves.put_back(move)
        store.save(before)
        raise
    return garbage.rename_for_deletion([place])
