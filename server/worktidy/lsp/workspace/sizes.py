"""Measures a repository's items and its trash in the background, and remembers their sizes."""

import asyncio
import math
import time
from collections.abc import Iterable, Sequence

from worktidy.app.commands import status
from worktidy.app.commands.browse_trash import ListTrash
from worktidy.app.project import Project
from worktidy.core.model import Item, Kind
from worktidy.core.results import TrashListing
from worktidy.lsp.tasks import Tasks, logging_failure

_SECONDS_BETWEEN_MEASURES = 60  # of an item that keeps changing


class _Measure:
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
