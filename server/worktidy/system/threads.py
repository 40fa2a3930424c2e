"""One pool of spare threads for all repositories.

Unlike with an executor, whoever needs a result that no thread has begun on works it out itself. So chores may
wait for chores, and a repository that hangs every spare thread keeps no other waiting.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable
from queue import SimpleQueue
from typing import Any, Generic, Self, TypeVar

T = TypeVar("T")
A = TypeVar("A")
_MOST_THREADS = 7


class Chore(Generic[T]):
    """It is offered to the spare threads as it is made."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = [work]  # whoever pops it does it
        self._ended = threading.Event()
        self._error: BaseException | None = None
        _waiting(os.getpid()).put(self)

    def take_on(self) -> None:
        """Do it, unless it has been begun."""
        if work := self._take():
            try:
                self._value = work()
            except BaseException as error:
                self._error = error
                if isinstance(error, KeyboardInterrupt):
                    raise
            finally:
                self._ended.set()

    def result(self) -> T:
        self.take_on()
        self.wait()
        if self._error:
            raise self._error
        return self._value

    def drop(self) -> None:
        """Unless it has been begun, it never will be."""
        if self._take():
            self._error = RuntimeError("this chore was dropped")
            self._ended.set()

    def wait(self) -> None:
        self._ended.wait()

    def _take(self) -> Callable[[], T] | None:
        with contextlib.suppress(IndexError):
            return self._work.pop()
        return None


class Chores:
    """None of them outlasts its `with` block."""

    def __init__(self) -> None:
        self._chores: list[Chore[Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for chore in self._chores:
            chore.drop()
        for chore in self._chores:
            chore.wait()

    def begin(self, work: Callable[..., T], *args: Any, **kwargs: Any) -> Chore[T]:
        self._chores.append(chore := Chore(functools.partial(work, *args, **kwargs)))
        return chore

    def finish(self) -> None:
        """Lend a hand with all, rather than wait for each in turn."""
        for chore in self._chores:
            chore.take_on()
        for chore in self._chores:
            chore.wait()


def each(work: Callable[[A], T], subjects: Iterable[A]) -> list[T]:
    with Chores() as chores:
        begun = [chores.begin(work, subject) for subject in subjects]
        chores.finish()
    return [chore.result() for chore in begun]


@functools.cache
def _waiting(pid: int) -> SimpleQueue[Chore[Any]]:
    """By process, since a forked one has none of its parent's threads."""
    queue: SimpleQueue[Chore[Any]] = SimpleQueue()

    def serve() -> None:
        while True:
            queue.get().take_on()

    for _ in range(min(os.cpu_count() or 1, _MOST_THREADS)):
        threading.Thread(target=serve, daemon=True).start()
    return queue
