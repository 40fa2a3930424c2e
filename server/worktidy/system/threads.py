"""One thread pool for all repositories, and the readings that their scans share.

Unlike with an executor, a caller that needs the result of an unstarted task runs it itself. So tasks may wait
for tasks, and a repository that hangs every thread of the pool blocks no other.
"""

import contextvars
import functools
import os
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from queue import SimpleQueue
from typing import Any, Generic, ParamSpec, Self, TypeVar

T = TypeVar("T")
A = TypeVar("A")
P = ParamSpec("P")
_MAX_THREADS = 7
_SECONDS_SHARED = 2


class PoolTask(Generic[T]):
    """A task that is queued for the pool as soon as it is created."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work: Callable[[], T] = functools.partial(contextvars.copy_context().run, work)
        self._claim = threading.Lock()  # whoever takes it runs the task, or drops it
        self._error: BaseException | None = None
        self.ended = threading.Event()
        _pool_queue(os.getpid()).put(self)

    def run_if_unstarted(self) -> None:
        """Run the task in this thread, unless it has been started or cancelled."""
        if self._claim.acquire(blocking=False):
            try:
                self._value = self._work()
            except BaseException as error:
                self._error = error
                if isinstance(error, KeyboardInterrupt):
                    raise
            finally:
                self.ended.set()

    def result(self) -> T:
        self.run_if_unstarted()
        self.ended.wait()
        if self._error:
            raise self._error
        return self._value

    def drop(self) -> None:
        """Cancel the task, unless it has been started."""
        if self._claim.acquire(blocking=False):
            self._error = RuntimeError("this task was dropped")
            self.ended.set()


class PoolTasks:
    """A group of tasks. Leaving its `with` block cancels the unstarted ones and waits for the rest."""

    def __init__(self) -> None:
        self._tasks: list[PoolTask[Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for task in self._tasks:
            task.drop()
        for task in self._tasks:
            task.ended.wait()

    def begin(self, work: Callable[..., T], *args: Any, **kwargs: Any) -> PoolTask[T]:
        self._tasks.append(task := PoolTask(functools.partial(work, *args, **kwargs)))
        return task

    def finish(self) -> None:
        """Run the unstarted tasks in this thread, and wait for the others."""
        for task in self._tasks:
            task.run_if_unstarted()
        for task in self._tasks:
            task.ended.wait()


def map_in_pool(work: Callable[[A], T], subjects: Iterable[A]) -> list[T]:
    """Call `work` on each subject in the pool, and return the results in order."""
    with PoolTasks() as tasks:
        begun = [tasks.begin(work, subject) for subject in subjects]
        tasks.finish()
    return [task.result() for task in begun]


class SharedReadings:
    """Lets the scans of many repositories share recent results of the functions marked `@shared`.

    Those may be stale, so do not use it for the last check before a removal.
    """

    def __init__(self) -> None:
        self._recent: dict[Hashable, tuple[float, PoolTask[Any]]] = {}

    def use_in_this_thread(self) -> None:
        _readings.set(self)

    def get(self, key: Hashable, read: Callable[[], T]) -> T:
        known = self._recent.get(key)
        if known is None or time.monotonic() - known[0] > _SECONDS_SHARED:
            known = self._recent[key] = time.monotonic(), PoolTask(read)
        task: PoolTask[T] = known[1]
        return task.result()


_readings: contextvars.ContextVar[SharedReadings | None] = contextvars.ContextVar("readings", default=None)


def shared(read: Callable[P, T]) -> Callable[P, T]:
    """Mark a function that reads something of the whole machine. Its callers must not change the result."""

    @functools.wraps(read)
    def read_or_share(*args: P.args, **kwargs: P.kwargs) -> T:
        if readings := _readings.get():
            return readings.get((read, args, *kwargs.items()), lambda: read(*args, **kwargs))
        return read(*args, **kwargs)

    return read_or_share


@functools.cache
def _pool_queue(pid: int) -> SimpleQueue[PoolTask[Any]]:
    """Start the pool and return its queue. It is cached by pid, since a fork inherits no threads."""
    queue: SimpleQueue[PoolTask[Any]] = SimpleQueue()

    def serve() -> None:
        while True:
            queue.get().run_if_unstarted()

    for _ in range(min(os.cpu_count() or 1, _MAX_THREADS)):
        threading.Thread(target=serve, daemon=True).start()
    return queue
