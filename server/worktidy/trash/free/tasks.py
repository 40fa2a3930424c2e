"""One command's freeing of space: a task for each item, the workers that do them, and what they count."""

import contextlib
import contextvars
import itertools
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import Self

from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.hints import Note
from worktidy.core.model import Control, Item, Kind, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import DiskOutcome, DroppedFolder
from worktidy.core.settings import Settings
from worktidy.system.files import disk_space, folder_users, fs
from worktidy.system.processes.workers import Worker, Workers
from worktidy.system.threads import SharedReadings
from worktidy.trash.free.file_work import FileWork
from worktidy.trash.free.low_disk import LowDisk
from worktidy.trash.free.recheck import TrashRecheck
from worktidy.trash.store import garbage
from worktidy.trash.store.trash_folder import Store

WORTH_EXPLAINING = 10**6  # bytes
# Fewer files are done before a worker has started. An item's git commands take as long as 500 files.
_FILES_FOR_WORKERS, _FILES_PER_ITEM = 10_000, 500
_VERDICTS = {
    **dict.fromkeys((Why.UNTRACKED_FILES, Why.NESTED_REPOSITORY, Why.TRACKED_BY_GIT), Verdict.HAS_WORK),
    **dict.fromkeys((Why.LIVE_PROCESS, Why.NEEDED), Verdict.IN_USE),
    Why.CHANGED: Verdict.ACTIVE,
}


class Stays(WorktidyError):
    """The item stays as it is, and that is no failure."""

    def __init__(self, *reasons: Reason) -> None:
        super().__init__(reasons[0].message)
        self.reasons = reasons


class Ending(Enum):
    REMOVED = auto()
    KEPT = auto()
    FAILED = auto()
    UNLISTED = auto()


class Freeing:
    """What one command's tasks share. A dry run counts the same, and changes nothing.

    The end of its `with` block stops the workers.
    """

    def __init__(self, store: Store, settings: Settings, control: Control, *, dry_run: bool = False) -> None:
        self.store, self.control, self.dry_run = store, control, dry_run
        self.recheck = TrashRecheck(store.repository, settings)
        self.low_disk = LowDisk(store)
        self.workers = Workers(FileWork)
        self.tasks: list[Task] = []  # the result lists their items in this order
        self._waiting: dict[Task, Path | None] = {}
        self.notes: list[Note] = []
        self.freed = 0  # apart from what the tasks count
        self.done = 0  # tasks that have ended
        self.shown: Task | None = None  # the one whose progress is shown
        self.counter = disk_space.SpaceCounter()
        self.with_saved_objects: set[str] = set()  # the operations whose object packs are complete
        self.counting = threading.Lock()  # held while a worker has the counter
        self.writing = threading.RLock()  # held to write an object pack, or any pack on a full disk
        self._locking = threading.RLock()
        self._readings = SharedReadings()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.workers.stop()

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the repository's lock. Our own threads queue up first, since waiting for that one polls."""
        with self._locking, self.store.locked(Control(cancelled=lambda: self.workers.is_interrupted)):
            yield

    def processes_in(self, folders: Collection[Path]) -> set[int]:
        """Return the processes that use trashed folders. Tasks that begin together share one reading."""
        context = contextvars.Context()  # so that no other check in this thread gets that reading
        context.run(self._readings.use_in_this_thread)
        return set().union(*context.run(folder_users.processes_in, folders).values())

    def add(self, item: Item, work: "Callable[[Task], object]", folder: Path | None = None) -> "Task":
        """Add a task for `run`. With the `folder` that it works on, it may run beside others."""
        self.tasks.append(task := Task(self, item, work))
        self._waiting[task] = folder
        return task

    def start_workers_for(self, folders: Collection[Path]) -> None:
        """Start worker processes if there is enough to do in these folders."""
        if len(folders) > 1:
            enough = max(_FILES_FOR_WORKERS - _FILES_PER_ITEM * len(folders), 0)
            files = itertools.chain.from_iterable(map(fs.walk, folders))
            if next(itertools.islice(files, enough, None), None):
                self.workers.start(len(folders))

    def run(self) -> None:
        """Do the new tasks: first those with a folder, and last the branches, which follow a worktree."""
        waiting, self._waiting = self._waiting, {}
        # `low_disk` goes by the id, which a worktree has in each operation that took it.
        together: dict[str, Task] = {}
        for task in filter(waiting.get, waiting):
            together.setdefault(task.item.id, task)
        self.start_workers_for([folder for task in together.values() if (folder := waiting.pop(task))])
        self.workers.share(task.run for task in together.values())
        for task in sorted(waiting, key=lambda task: task.item.kind is Kind.BRANCH):
            task.run(self.workers.local)

    def discard(self, places: Sequence[Path]) -> None:
        """Erase what belongs to no item, and leave a failure to the next command."""
        self.freed += self.counter.add_paths(places)
        if not self.dry_run:
            garbage.discard(*places)
            self.freed -= disk_space.freed_by_deleting(places)

    def items(self, ending: Ending) -> tuple[Item, ...]:
        return tuple(task.item for task in self.tasks if task.ending is ending)

    @property
    def total_freed(self) -> int:
        return self.freed + self.low_disk.freed + sum(task.freed for task in self.tasks)

    def outcome(self, held: int) -> DiskOutcome:
        notes = [*(note for task in self.tasks for note in task.notes), *self.notes, *self.low_disk.notes]
        if self.total_freed > 0 and disk_space.may_share_blocks(self.store.repository.git_dir):
            why = "this file system lets copies share their blocks"
            notes.append(Note(f"{why}, so the disk may get back less"))
        if (shared := self.counter.shared) >= WORTH_EXPLAINING:
            why = "it is shared with files elsewhere, such as a package manager's cache"
            notes.append(Note(f"{wording.size(shared)} is not freed, since {why}"))
        return DiskOutcome(
            removed=self.items(Ending.REMOVED),
            kept=self.items(Ending.KEPT),
            failed=self.items(Ending.FAILED),
            freed=max(self.total_freed, 0),
            held=max(held, 0),
            dry_run=self.dry_run,
            cancelled=self.control.cancelled(),
            notes=(*notes, *notes_on_thrown_away([name for task in self.tasks for name in task.thrown_away])),
            dropped=tuple(folder for task in self.tasks for folder in task.dropped),
        )


class Task:
    """The work on one item. One thread does it, and counts here what it frees."""

    def __init__(
        self, freeing: Freeing, item: Item, work: "Callable[[Task], object]" = lambda task: None
    ) -> None:
        self.freeing, self.item, self._work = freeing, item, work
        self.worker = freeing.workers.local
        self.ending = Ending.UNLISTED
        self.freed = 0
        self.notes: list[Note] = []
        self.dropped: list[DroppedFolder] = []
        self.thrown_away: list[str] = []

    def run(self, worker: Worker[FileWork]) -> None:
        """Do the work. If it raises, the item is listed as kept or failed instead of removed."""
        self.worker = worker
        try:
            self._check_for_stop()
            self._work(self)
        except Stays as stays:
            verdict = _VERDICTS.get(stays.reasons[0].code, self.item.verdict)
            self.ending, self.item = Ending.KEPT, replace(self.item, verdict=verdict, reasons=stays.reasons)
        except (WorktidyError, OSError) as error:
            self.fail(error)
        else:
            self.ending, self.item = Ending.REMOVED, replace(self.item, size=max(self.freed, 0))
        self.freeing.done += 1
        if self.freeing.shown is self:
            self.freeing.shown = None

    def fail(self, error: Exception) -> None:
        failure = Reason(Why.FAILED, wording.cause(error))
        self.ending, self.item = Ending.FAILED, replace(self.item, reasons=(failure,), size=None)

    def begin_step(self, verb: str, total: int = 0, *, unit: float = 1, may_stop: bool = True) -> None:
        """Show the progress of the worker's next calls. Each 1 that it reports stands for `unit` bytes."""
        freeing, done = self.freeing, 0.0

        def show() -> None:
            freeing.shown, size = self, wording.size(round(min(done, total or done)))
            said = f"{verb} {self.item.name}: {size}" + (f" of {wording.size(total)}" if total else "")
            freeing.control.progress(said, freeing.done, len(freeing.tasks))

        def on_progress(amount: int) -> None:
            nonlocal done
            done += amount * unit
            if may_stop:
                self._check_for_stop()
            if freeing.shown in (self, None):  # or the line would flicker between the workers' items
                show()

        self.worker.on_progress = on_progress
        show()
        if may_stop:
            self._check_for_stop()

    def erase(self, places: Sequence[Path], *, is_classified: bool = False) -> None:
        """Count these places and erase them. `is_classified` says that the worker has their sizes."""
        freeing, unmeasured = self.freeing, None if is_classified else places
        with freeing.counting:  # a file with several names is freed by the task that counts the last of them
            before = freeing.counter.files
            size, freeing.counter = self.worker.call(FileWork.count, freeing.counter, unmeasured)
            files = freeing.counter.files - before
        self.freed += size
        if not freeing.dry_run:
            try:
                # A look at each file's size would slow the deleting, so each counts as the average.
                self.begin_step("Deleting", size, unit=size / max(files, 1), may_stop=False)
                self.worker.call(FileWork.erase, places)
            except (WorktidyError, OSError):
                self.freed -= disk_space.freed_by_deleting(places)
                raise

    def _check_for_stop(self) -> None:
        if self.freeing.control.cancelled():
            raise Stays(Reason(Why.CANCELLED, "freeing space was stopped before it was done"))


def notes_on_thrown_away(names: Sequence[str]) -> list[Note]:
    """Name the dropped files that lay in no tool's folder, since no other message covers them."""
    return [Note(f"not kept, as output of a tool: {wording.short_list(names)}")] if names else []
