"""Measures items in the background, and only while somebody looks."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence

from worktidy.app.commands import status
from worktidy.app.commands.browse_trash import ListTrash
from worktidy.app.project import Project
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Item, Kind
from worktidy.core.results import TrashListing
from worktidy.core.value import Value
from worktidy.lsp.tasks import Tasks
from worktidy.lsp.workspace.snapshot import Snapshot

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_MEASURES = 60  # of an item that keeps changing
_SECONDS_BETWEEN_UPDATES = 1


def _has_size(item: Item) -> bool:
    return item.kind is not Kind.BRANCH and not item.gone


class _Measure(Value):
    item: Item
    size: int | None
    time: float


class Sizes:
    def __init__(self, project: Project, tasks: Tasks, on_change: Callable[[], None]) -> None:
        self.trash = TrashListing(())  # with sizes
        self._project = project
        self._tasks = tasks
        self._on_change = on_change
        self._wanted = False
        self._snapshot: Snapshot | None = None
        self._measures: dict[str, _Measure] = {}
        self._measuring: dict[str, asyncio.Task[None]] = {}
        self._measured_trash = self.trash  # the listing, without sizes, that was last measured
        self._task: asyncio.Task[None] | None = None

    def of(self, item: Item) -> int | None:
        measure = self._measures.get(item.id)
        return measure.size if measure and _has_size(item) else None

    def is_measuring(self, item: Item) -> bool:
        return item.id in self._measuring

    def want(self, *, wanted: bool) -> None:
        self._wanted = wanted
        if wanted and (self._task is None or self._task.done()):
            self._task = self._tasks.spawn(self._measure_everything())

    def follow(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        ids = {item.id for item in snapshot.inventory.items}
        self._measures = {key: measure for key, measure in self._measures.items() if key in ids}
        self.want(wanted=self._wanted)

    def forget(self) -> None:
        self._measures, self._measured_trash = {}, TrashListing(())

    async def measure(self, items: Sequence[Item], seconds: float | None = None) -> None:
        """Measure the items whose size is unknown or outdated. After `seconds`, that goes on unawaited."""
        for item in items:
            if item.id not in self._measuring and self._is_due(item):
                self._measuring[item.id] = self._tasks.spawn(self._measure(item))
        if running := [self._measuring[item.id] for item in items if item.id in self._measuring]:
            await asyncio.wait(running, timeout=seconds)

    def _is_due(self, item: Item) -> bool:
        last = self._measures.get(item.id)
        if last is None:
            return _has_size(item)
        has_changed = (last.item.touched, last.item.work) != (item.touched, item.work)
        return has_changed and time.monotonic() - last.time > _SECONDS_BETWEEN_MEASURES

    async def _measure(self, item: Item) -> None:
        size = None
        try:
            size = (await asyncio.to_thread(status.measure_sizes, [item])).get(item.id)
        except (WorktidyError, OSError) as error:
            log.warning("%s cannot be measured: %s", item.name, error)
        finally:
            del self._measuring[item.id]
        self._measures[item.id] = _Measure(item, size, time.monotonic())

    async def _measure_everything(self) -> None:
        done = None
        while self._wanted and (snapshot := self._snapshot) and snapshot is not done:
            shown = time.monotonic()
            for item in snapshot.items:
                if self._wanted:
                    await self.measure([item])
                if time.monotonic() - shown > _SECONDS_BETWEEN_UPDATES:
                    shown = time.monotonic()
                    self._on_change()
            if self._wanted and snapshot.trash != self._measured_trash:
                self._measured_trash = snapshot.trash
                self.trash = await asyncio.to_thread(ListTrash(sizes=True).begin, self._project)
            self._on_change()
            done = snapshot
