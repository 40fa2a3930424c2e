"""Keeps one repository's snapshot up to date, and applies the editor's unsaved changes to it."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from worktidy.app import editor_windows
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.results import Inventory
from worktidy.core.value import Value
from worktidy.lsp.client.editor import Editor
from worktidy.lsp.tasks import Tasks, wait_at_most
from worktidy.lsp.workspace import snapshot
from worktidy.lsp.workspace.buffers import Buffers
from worktidy.lsp.workspace.sizes import Sizes
from worktidy.lsp.workspace.snapshot import Page, Snapshot
from worktidy.system.files import fs

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_POLL_SECONDS = (1.0, 3.0)  # least and most
_POLL_SHARE_OF_A_CORE = 0.004
_DEBOUNCE_SECONDS = (0.15, 1.5)  # least and most
_RETRY_SECONDS = (2.0, 60.0)  # first and longest
_SECONDS_BEFORE_CHEAP_FACTS = 1.0  # a first scan that takes longer shows what it has so far


class Origin(Enum):
    """Why the server follows a repository."""

    OPEN = auto()  # a workspace folder lies in it. Only these get automatic work.
    BELOW = auto()  # it lies below a workspace folder
    ELSEWHERE = auto()  # the view lists every known repository. These get no diagnostics.


class LiveRepository:
    def __init__(
        self, project: Project, editor: Editor, buffers: Buffers, on_change: Callable[[], None]
    ) -> None:
        self.project = project
        self.origin = Origin.OPEN
        self.settings: Mapping[str, Any] = {}  # the editor's
        self.expiry_is_wanted = asyncio.Event()
        self.snapshot: Snapshot | None = None
        self.failure: str | None = None
        self.tasks = Tasks()
        self.sizes = Sizes(project, self.tasks, on_change)
        self.scans: asyncio.Queue[Inventory] = asyncio.Queue()  # for the automatic work, which must miss none
        self.was_scanned = asyncio.Event()
        self._editor = editor
        self.buffers = buffers
        self._watched: set[Path] = set()
        self._settled: Set[Path] = frozenset()  # watched, and read since the watch began
        self._on_change = on_change
        # One thread, so that a scan never sees a cleanup half done.
        self._worker = ThreadPoolExecutor(1)
        self._wake = asyncio.Event()
        self._outdated = True
        self._touched: set[Path] = set()
        self._unsaved: frozenset[Path] = frozenset()
        self._windows: list[tuple[str, bool, Path]] = []
        self._checkouts: frozenset[Path] = frozenset()
        self._poll_cost = 0.0
        self.scan_cost = 0.0

    async def call(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run blocking work on the project, after what is already queued."""
        return await asyncio.get_running_loop().run_in_executor(self._worker, partial(work, *args, **kwargs))

    async def close(self) -> None:
        """Stop following, and wait for the step that is running."""
        self.tasks.cancel()
        await self.call(lambda: None)

    def configure(self, settings: Mapping[str, Any]) -> None:
        if settings != self.settings:
            self.settings = dict(settings)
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

    async def follow(self) -> None:
        """Scan whenever something has changed, until cancelled."""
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

    async def scan(self, *, everything: bool = False) -> None:
        touched, self._touched, self._outdated = self._touched, set(), False
        watched = frozenset(self._watched)
        loop = asyncio.get_running_loop()
        began = time.monotonic()

        def on_cheap_facts(inventory: Inventory) -> None:
            early = Snapshot(inventory)
            loop.call_soon_threadsafe(loop.call_later, _SECONDS_BEFORE_CHEAP_FACTS, self._show_early, early)

        def read() -> Snapshot:
            unsaved, others = self.buffers.unsaved(), editor_windows.other_windows()
            if everything:
                inventory = self.project.status()
            else:
                inventory = self.project.refresh(touched, None if self.snapshot else on_cheap_facts)
            self._checkouts = frozenset(
                i.path for i in inventory.items if i.path and i.path != inventory.root
            )
            self._unsaved = frozenset(filter(self.holds, unsaved))
            self._windows = self._held_by(others)
            return snapshot.take(self.project, inventory)

        taken = await self.call(read)
        self.scan_cost = time.monotonic() - began
        if self.snapshot is None or taken.findings != self.snapshot.findings:
            found = wording.count(len(taken.findings), "finding")
            log.info("Scanned %s in %.3f s: %s", self.project.root, self.scan_cost, found)
        self.snapshot, self.failure, self._settled = taken, None, watched & self._watched
        self.sizes.follow(taken)
        self._on_change()
        self.scans.put_nowait(taken.inventory)
        self.was_scanned.set()

    async def catch_up(self) -> None:
        """Scan after a change of our own. A failure is left to the next round."""
        try:
            await self.scan()
        except (WorktidyError, OSError):
            self._outdated = True

    def _poll(self) -> bool:
        began = time.thread_time()
        changed = (
            self.project.has_changed()
            or self.buffers.unsaved(self.holds) != self._unsaved
            or self._held_by(editor_windows.other_windows()) != self._windows
        )
        self._poll_cost = time.thread_time() - began
        return changed

    def _held_by(self, others: Iterable[editor_windows.Window]) -> list[tuple[str, bool, Path]]:
        held = ((w, path) for w in others for path in (*w.folders, *w.unsaved, w.unreadable) if path)
        return [(w.editor, w.has_ended, path) for w, path in held if w.unreadable or self.holds(path)]

    def _show_early(self, early: Snapshot) -> None:
        if self.snapshot is None and self.failure is None:
            self.snapshot = early
            self._on_change()

    def _report(self, error: Exception) -> None:
        expected = isinstance(error, WorktidyError | OSError)
        cause = str(error) if expected else repr(error)
        if cause != self.failure:
            if not expected:
                log.error("The scan of %s failed", self.project.root, exc_info=error)
            # An old verdict must not pass for a current one.
            self.snapshot, self.failure = None, cause
            self._on_change()
            if fs.is_folder(self.project.git_dir):
                self._editor.warn_once(
                    wording.sentence(f"worktidy cannot read {self.project.root.name}: {cause}")
                )


def _within(seconds: float, limits: tuple[float, float]) -> float:
    return max(limits[0], min(seconds, limits[1]))


class Shown(Value):
    page: Page
    inventory: Inventory
    live: LiveRepository


def pages_at(path: Path, lives: Iterable[LiveRepository]) -> list[Shown]:
    """Return each repository's page for a file. This may parse its buffer, so call it from a thread."""
    found = []
    for live in lives:
        if (taken := live.snapshot) and live.is_record(path):
            page = taken.pages.get(path, Page())
            if buffer := live.buffers.get(path):
                page = snapshot.edited(page, path, buffer.text, live.project)
            found.append(Shown(page, taken.inventory, live))
    return found
