"""Spreads long work over the cores, since threads leave Python on one.

A worker is a new Python process that reads calls from its standard input, and exits as soon as that closes.
So it ends with its parent, however that ends. `multiprocessing` would not do: it forks a threaded process or
runs the main script again, and its workers share the language server's output and outlive a killed parent.
"""

import contextlib
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from queue import SimpleQueue
from typing import IO, Any, Concatenate, Generic, ParamSpec, TypeVar

from worktidy.core.errors import WorktidyError
from worktidy.system.processes import programs

S = TypeVar("S")
T = TypeVar("T")
P = ParamSpec("P")
OnProgress = Callable[[int], None]  # it is told how much more is done, and may raise to stop the work

MOST = 4  # each takes memory, and more would mostly wait for the disk
_SECONDS_BETWEEN_REPORTS = 0.1
_IN_USE = threading.Lock()  # several repositories at once get no more processes than one


class Worker(Generic[S]):
    """Calls the methods of one object, in this process."""

    def __init__(self, make: Callable[[OnProgress], S]) -> None:
        self._subject = make(lambda amount: self.on_progress(amount))
        self.on_progress: OnProgress = lambda amount: None

    def call(self, method: Callable[Concatenate[S, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return method(self._subject, *args, **kwargs)


class _WorkerProcess(Worker[S]):
    """Does the same in a process of its own."""

    def __init__(self, make: Callable[[OnProgress], S]) -> None:
        super().__init__(make)
        self.process = programs.start_with_pipes(__name__)
        assert self.process.stdin and self.process.stdout
        self.calls, self._answers = self.process.stdin, self.process.stdout
        _send(self.calls, make)

    def call(self, method: Callable[Concatenate[S, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            _send(self.calls, (method, args, kwargs))
            while (answer := _receive(self._answers)) and answer[0] == "progress":
                self.on_progress(answer[1])
        except BaseException:
            self.stop()
            raise
        if not answer:
            self.stop()
            raise WorktidyError("the process that worked on it ended too soon")
        if answer[0] == "error":
            raise answer[1]
        return answer[1]  # type: ignore[no-any-return]

    def is_ready(self) -> bool:
        """Wait for the process, and return whether it answers."""
        with contextlib.suppress(WorktidyError):
            return bool(self.call(id))
        return False

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            self.calls.close()
        self.process.wait()
        self._answers.close()


class Workers(Generic[S]):
    """One command's workers. Until `start` is called there is only `local`."""

    def __init__(self, make: Callable[[OnProgress], S]) -> None:
        self.local = Worker(make)
        self.is_interrupted = False
        self._make = make
        self._processes: list[_WorkerProcess[S]] = []
        self._cleanups = contextlib.ExitStack()

    def start(self, wanted: int) -> None:
        """Start up to so many processes, unless they have been started or there is only one core."""
        if (count := min(wanted, cores(), MOST)) > 1 and _IN_USE.acquire(blocking=False):
            self._cleanups.callback(_IN_USE.release)
            self._cleanups.callback(self._processes.clear)
            with contextlib.suppress(OSError):
                for _ in range(count):
                    self._processes.append(worker := _WorkerProcess(self._make))
                    self._cleanups.callback(worker.stop)

    def stop(self) -> None:
        self._cleanups.close()

    def share(self, jobs: Iterable[Callable[[Worker[S]], None]]) -> None:
        """Call each job with a worker that is its own meanwhile. Each process has a thread here for that."""
        remaining = iter(list(jobs))

        def serve(worker: _WorkerProcess[S]) -> None:
            while worker.is_ready() and (job := next(remaining, None)):
                job(worker)

        with ThreadPoolExecutor(MOST) as pool:
            try:
                serving = {pool.submit(serve, worker) for worker in self._processes}
                while serving:  # on Windows, Ctrl-C does not reach a wait that has no time limit
                    ended, serving = wait(serving, _SECONDS_BETWEEN_REPORTS)
                    for each in ended:
                        each.result()
            except BaseException:
                self.is_interrupted = True
                self.stop()
                raise
        for job in remaining:  # all of them, if no process was started or none is left
            job(self.local)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _send(pipe: IO[bytes], message: object) -> None:
    import pickle

    with contextlib.suppress(OSError, ValueError):  # the other side has ended, which the next read shows
        pipe.write(pickle.dumps(message))
        pipe.flush()


def _receive(pipe: IO[bytes]) -> Any:
    """Return the next message, or None if the other side has ended."""
    import pickle

    with contextlib.suppress(Exception):
        return pickle.load(pipe)
    return None


def _serve(calls: IO[bytes], answers: IO[bytes]) -> None:
    """Be a worker: make the object, and answer each call."""
    waiting: SimpleQueue[Any] = SimpleQueue()
    unreported, reported_at = 0, time.monotonic()

    def listen() -> None:
        while message := _receive(calls):
            waiting.put(message)
        programs.stop_unfinished()
        os._exit(0)  # the other thread may be at work

    def on_progress(amount: int) -> None:
        nonlocal unreported, reported_at
        unreported += amount
        if time.monotonic() - reported_at > _SECONDS_BETWEEN_REPORTS:
            _send(answers, ("progress", unreported))
            unreported, reported_at = 0, time.monotonic()

    threading.Thread(target=listen, daemon=True).start()
    subject = waiting.get()(on_progress)
    while True:
        method, args, kwargs = waiting.get()
        unreported = 0
        try:
            _send(answers, ("result", method(subject, *args, **kwargs)))
        except OSError as error:
            _send(answers, ("error", error))
        except WorktidyError as error:  # pickle cannot make each of its subclasses again
            _send(answers, ("error", WorktidyError(str(error))))
        except Exception:
            _send(answers, ("error", RuntimeError(traceback.format_exc())))


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer)
