"""Keeps one repository's snapshot and sizes up to date."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar

from worktidy.app.commands import status
from worktidy.app.commands.browse_trash import ListTrash
from worktidy.app.editor_windows import Window, other_windows
from worktidy.app.online import Online
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Item, Json, Kind
from worktidy.core.results import Inventory, TrashListing
from worktidy.lsp.editor import Editor
from worktidy.lsp.tasks import Tasks, logging_failure, wait_at_most
from worktidy.lsp.workspace import snapshot
from worktidy.lsp.workspace.snapshot import Snapshot
from worktidy.system.files import fs

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_POLL_SECONDS = (1.0, 3.0)  # least and most
_POLL_SHARE_OF_A_CORE = 0.004
_DEBOUNCE_SECONDS = (0.15, 1.5)  # least and most
_RETRY_SECONDS = (2.0, 60.0)  # first and longest
_SECONDS_BEFORE_CHEAP_FACTS = 1.0  # a first scan that takes longer shows what it has so far
_SECONDS_BETWEEN_MEASURES = 60  # of an item that keeps changing
_SECONDS_BETWEEN_SIZES = 1.0  # while it measures, the client hears no more often


class Origin(Enum):
    """Why the server follows a repository."""

    OPEN = auto()  # a workspace folder lies in it. Only these get automatic work.
    BELOW = auto()  # it lies below a workspace folder
    ELSEWHERE = auto()  # the view lists every known repository. These get no diagnostics.


class LiveRepository:
    def __init__(self, project: Project, editor: Editor, on_change: Callable[[], None]) -> None:
        """Start following the repository. `on_change` is called whenever there is something new to show."""
        self.project, self.editor, self._on_change = project, editor, on_change
        self.origin = Origin.OPEN
        self.settings: Json = {}  # the editor's
        self.snapshot: Snapshot | None = None
        self.failure: str | None = None
        self.scan_cost = 0.0
        self.tasks = Tasks()
        self.sizes = Sizes(self.tasks)
        self.scans: asyncio.Queue[Inventory] = asyncio.Queue()  # for the automatic work, which must miss none
        self.was_scanned = asyncio.Event()
        self.sizes_are_outdated = asyncio.Event()
        self.expiry_is_wanted = asyncio.Event()
        self._worker = ThreadPoolExecutor(1)  # one thread, so that a scan never sees a cleanup half done
        self._wake = asyncio.Event()
        self._outdated = True
        self._touched: set[Path] = set()
        self._watched: set[Path] = set()
        self._settled: Set[Path] = frozenset()  # watched, and read since the watch began
        self._checkouts: Set[Path] = frozenset()
        self._window_stamp: object = None  # at the last scan
        self._poll_cost = 0.0
        self.tasks.spawn(self._follow())
        self.tasks.spawn(self._follow_sizes())

    async def call(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run blocking work on the project, after what is already queued."""
        return await asyncio.get_running_loop().run_in_executor(self._worker, partial(work, *args, **kwargs))

    async def close(self) -> None:
        """Stop following, and wait for the step that is running."""
        self.tasks.cancel()
        await self.call(lambda: None)

    def configure(self, settings: Json) -> None:
        if settings != self.settings:
            self.settings = settings
            self.outdate()

    def outdate(self) -> None:
        """Have the repository scanned again soon."""
        self._outdated = True
        self.poll_now()

    def poll_now(self) -> None:
        """Look for changes now. Only a real change starts a scan, so a scan cannot set off the next."""
        self._wake.set()

    def touch(self, paths: Iterable[Path]) -> None:
        """Have the checkouts that hold these files read again. The poll cannot see deep into them."""
        self._touched.update(filter(self.holds, paths))
        self.poll_now()

    def touch_watched(self, checkout: Path) -> None:
        """Have a checkout read again, since its watch has just begun or has reported a change."""
        self._watched.add(checkout)
        self._touched.add(checkout)
        self.poll_now()

    def watch_only(self, checkouts: Set[Path]) -> None:
        self._watched &= checkouts
        if not self._settled <= checkouts:
            self._settled &= checkouts
            self._on_change()

    def is_unsettled(self, path: Path | None) -> bool:
        """Return whether the path is a checkout that may have been edited unseen."""
        return path in self.project.outputs and path not in self._settled

    def holds(self, path: Path) -> bool:
        """Return whether the path lies in one of the items."""
        return not self._checkouts.isdisjoint((path, *path.parents))

    def is_record(self, path: Path) -> bool:
        """Return whether typing in this file can change the diagnostics."""
        folders = {self.project.root / glob.partition("/")[0] for glob in self.project.watched_records}
        return bool(self.snapshot and path in self.snapshot.pages) or not folders.isdisjoint(path.parents)

    async def update_from_network(self, online: Online) -> None:
        """Fetch and look up pull requests, in a thread of its own, so that no scan or command waits."""
        fetches, asks = await asyncio.to_thread(online.enabled_lookups, self.project)
        if not asks:
            self.project.forget_pull_requests()  # nothing would ever bring them up to date
        if fetches or asks:
            title = f"Updating {self.project.root.name}"
            try:
                async with self.editor.progress(title, threading.Event()) as online.control:
                    await asyncio.to_thread(self.project.update_in_background, online)
            finally:
                online.stop()

    async def scan(self, *, everything: bool = False) -> None:
        touched, self._touched, self._outdated = self._touched, set(), False
        watched = frozenset(self._watched)
        loop, began = asyncio.get_running_loop(), time.monotonic()

        def on_cheap_facts(inventory: Inventory) -> None:
            early = Snapshot(inventory)
            loop.call_soon_threadsafe(loop.call_later, _SECONDS_BEFORE_CHEAP_FACTS, self._show_early, early)

        def read() -> Snapshot:
            windows = self._windows()
            if everything:
                inventory = self.project.status()
            else:
                inventory = self.project.refresh(touched, None if self.snapshot else on_cheap_facts)
            self._checkouts = {item.path for item in inventory.items if item.path} - {inventory.root}
            self._window_stamp = self._stamp_of(windows)
            return snapshot.take(self.project, inventory)

        taken = await self.call(read)
        self.scan_cost = time.monotonic() - began
        if self.snapshot is None or taken.findings != self.snapshot.findings:
            found = wording.count(len(taken.findings), "finding")
            log.info("Scanned %s in %.3f s: %s", self.project.root, self.scan_cost, found)
        self.snapshot, self.failure, self._settled = taken, None, watched & self._watched
        self.sizes.keep_only(taken.inventory.items)
        self.sizes_are_outdated.set()
        self._on_change()
        self.scans.put_nowait(taken.inventory)
        self.was_scanned.set()

    async def catch_up(self) -> None:
        """Scan after a change of our own. A failure is left to the next round."""
        try:
            await self.scan()
        except (WorktidyError, OSError):
            self._outdated = True

    async def _follow(self) -> None:
        """Scan whenever something has changed."""
        retry = _RETRY_SECONDS[0]
        while True:
            try:
                if self._outdated or self._touched or await self.call(self._poll):
                    await self.scan()
            except Exception as error:
                self._report(error)
                self._outdated = True
                pause, retry = retry, min(2 * retry, _RETRY_SECONDS[1])
            else:
                pause = _within(self._poll_cost / _POLL_SHARE_OF_A_CORE, _POLL_SECONDS)
                retry = _RETRY_SECONDS[0]
            await wait_at_most(pause, self._wake)
            if self._wake.is_set():
                await asyncio.sleep(_within(self.scan_cost, _DEBOUNCE_SECONDS))
                self._wake.clear()

    async def _follow_sizes(self) -> None:
        """Measure what each scan has found, but only while the view is visible."""
        while await self.sizes_are_outdated.wait():
            self.sizes_are_outdated.clear()
            taken, shown = self.snapshot, time.monotonic()
            for item in taken.items if taken else ():
                if self.editor.is_view_visible:
                    await self.sizes.measure([item])
                if time.monotonic() - shown > _SECONDS_BETWEEN_SIZES:
                    shown = time.monotonic()
                    self._on_change()
            if taken and self.editor.is_view_visible:
                await self.sizes.measure_trash(self.project, taken.trash)
                self._on_change()

    def _poll(self) -> bool:
        began = time.thread_time()
        changed = self.project.has_changed() or self._stamp_of(self._windows()) != self._window_stamp
        self._poll_cost = time.thread_time() - began
        return changed

    def _windows(self) -> list[Window]:
        return [Window("this editor", unsaved=self.editor.buffers.unsaved()), *other_windows()]

    def _stamp_of(self, windows: Iterable[Window]) -> object:
        """Return a value that changes when one of the windows takes or lets go of an item."""
        held = ((w, path) for w in windows for path in (*w.folders, *w.unsaved, w.unreadable) if path)
        return [(w.editor, w.has_ended, path) for w, path in held if w.unreadable or self.holds(path)]

    def _show_early(self, early: Snapshot) -> None:
        if self.snapshot is None and self.failure is None:
            self.snapshot = early
            self._on_change()

    def _report(self, error: Exception) -> None:
        expected = isinstance(error, WorktidyError | OSError)
        root, cause = self.project.root, str(error) if expected else repr(error)
        if cause != self.failure:
            if not expected:
                log.error("The scan of %s failed", root, exc_info=error)
            # An old verdict must not pass for a current one.
            self.snapshot, self.failure = None, cause
            self._on_change()
            if fs.is_folder(self.project.git_dir):
                self.editor.warn_once(wording.sentence(f"worktidy cannot read {root.name}: {cause}"))


def _within(seconds: float, limits: tuple[float, float]) -> float:
    return max(limits[0], min(seconds, limits[1]))


class _Measure:
    """Measures one item in the background. Until that ends, it has the earlier size."""

    def __init__(self, item: Item, earlier_size: int | None, tasks: Tasks) -> None:
        self.item, self.size, self.ended = item, earlier_size, math.inf
        self.task = tasks.spawn(self._run())

    async def _run(self) -> None:
        with logging_failure(f"Measuring {self.item.name}"):
            self.size = (await asyncio.to_thread(status.measure_sizes, [self.item])).get(self.item.id)
        self.ended = time.monotonic()

    def is_outdated_by(self, item: Item) -> bool:
        has_changed = (self.item.touched, self.item.work) != (item.touched, item.work)
        return has_changed and time.monotonic() - self.ended > _SECONDS_BETWEEN_MEASURES


class Sizes:
    """The sizes of a repository's items and of its trash, as far as they have been measured."""

    def __init__(self, tasks: Tasks) -> None:
        self.trash = TrashListing(())  # with sizes
        self._measured_trash = self.trash  # the same without sizes
        self._measures: dict[str, _Measure] = {}
        self._tasks = tasks

    def of(self, item: Item) -> int | None:
        measure = self._measures.get(item.id)
        return measure.size if measure and not item.gone else None

    def is_measuring(self, item: Item) -> bool:
        return item.id in self._measures and not self._measures[item.id].task.done()

    def keep_only(self, items: Iterable[Item]) -> None:
        self._measures = {item.id: self._measures[item.id] for item in items if item.id in self._measures}

    def forget(self) -> None:
        self._measures, self._measured_trash = {}, TrashListing(())

    async def measure(self, items: Sequence[Item], seconds: float | None = None) -> None:
        """Measure the items whose size is unknown or outdated. After `seconds`, that goes on unawaited."""
        for item in (item for item in items if item.kind is not Kind.BRANCH and not item.gone):
            if item.id not in self._measures or self._measures[item.id].is_outdated_by(item):
                self._measures[item.id] = _Measure(item, self.of(item), self._tasks)
        if running := [self._measures[item.id].task for item in items if self.is_measuring(item)]:
            await asyncio.wait(running, timeout=seconds)

    async def measure_trash(self, project: Project, listing: TrashListing) -> None:
        """Measure the trash, unless it had this listing the last time."""
        if listing != self._measured_trash:
            self._measured_trash = listing
            with logging_failure("Measuring the trash"):
                self.trash = await asyncio.to_thread(ListTrash(sizes=True).begin, project)
