"""Work that goes on in the background."""

import asyncio
import contextlib
import logging
from collections.abc import Coroutine, Iterator
from typing import Any, TypeVar

from worktidy.core import wording
from worktidy.core.errors import WorktidyError

log = logging.getLogger(__name__)

T = TypeVar("T")


class Tasks(set[asyncio.Task[Any]]):
    """The tasks that are still running. It keeps them alive, and logs what they raise."""

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self.add(task)
        task.add_done_callback(self._ended)
        return task

    def cancel(self) -> None:
        for task in self:
            task.cancel()

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("Unexpected error: %r", error, exc_info=error)


@contextlib.contextmanager
def logging_failure(step: str) -> Iterator[None]:
    """Log whatever the block raises, and go on."""
    try:
        yield
    except Exception as error:
        is_a_bug = not isinstance(error, WorktidyError | OSError)
        log.warning("%s", wording.printable(f"{step} failed: {error}"), exc_info=is_a_bug)


async def wait_at_most(seconds: float, event: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def first_of(*futures: asyncio.Future[Any]) -> None:
    await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
