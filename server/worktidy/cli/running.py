"""Begins a request, runs its jobs, and prints what is the same for every command."""

import os
import signal
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace

from worktidy.app.flow import Batch, BatchJob, BatchProposal, BatchState, InScope, Request
from worktidy.cli import terminal
from worktidy.cli.options import Invocation
from worktidy.core.hints import Note
from worktidy.core.model import Control, Problem
from worktidy.core.results import BatchResult, Inventory, Result
from worktidy.present import batch_results, hints, json_output, phrases
from worktidy.system import processes

Begin = Callable[[Invocation, Request], BatchState]


def begin(
    call: Invocation, request: Request, stream: Callable[[Inventory], Iterable[str]] | None = None
) -> BatchState:
    """Begin a request in one repository or in many. `stream` words each one's status as it arrives."""
    if not call.scope:
        return begin_batch(call, Batch.of_one(call.project(), request))
    call.hint_folder = None
    spinner = terminal.Spinner("Looking for repositories")

    def show(found: Inventory) -> None:
        if stream and (lines := list(stream(found))):
            spinner.write(lines)

    try:
        with spinner as control:
            return InScope(request, call.scope).begin(call.context, control, show)
    except KeyboardInterrupt:
        processes.exit_with_children(terminal.INTERRUPTED)  # a normal exit waits for the slowest scan
        raise


def begin_batch(call: Invocation, batch: Batch) -> BatchState:
    if batch.project and not batch.project.of_strays:
        call.root = batch.project.root
    with terminal.Spinner("Scanning") as call.online.control:
        return batch.begin(call.context, call.online.control)


def run_jobs(call: Invocation, state: BatchState) -> BatchProposal | BatchResult:
    while isinstance(state, BatchJob):
        if call.root:
            os.chdir(call.root)  # Windows cannot move a folder that a process stands in
        state = _run(state)
    return state


def _run(job: BatchJob) -> BatchState:
    """Run a job, and show its progress. If it is stoppable, the first Ctrl-C only asks it to stop."""
    stop = threading.Event()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if job.stoppable}

    def stop_and_restore_handlers(*_: object) -> None:
        stop.set()
        for number, handler in usual.items():
            signal.signal(number, handler)

    for number in usual:
        signal.signal(number, stop_and_restore_handlers)
    try:
        with terminal.Spinner(job.title) as control:
            return job.run(Control(control.progress, stop.is_set))
    finally:
        stop_and_restore_handlers()


def look(call: Invocation, state: BatchState, *, even_if_quiet: bool = False) -> Result | None:
    """Finish a request that asks nothing, and print its JSON and warnings. Return what is left to print."""
    warn_of(call.online.warnings())
    batch = run_jobs(call, state)
    assert isinstance(batch, BatchResult)
    batch = located(call, batch)
    if call.json:
        terminal.print_json(json_output.result_to_json(batch))
    if call.quiet:
        warn_of(batch_results.problems(batch))
    elif not batch.is_single:
        print_search_remarks(call, batch)
    is_wanted = not call.json and (even_if_quiet or not call.quiet)
    return batch.unwrapped if is_wanted and batch.by_repository else None


def located(call: Invocation, batch: BatchResult) -> BatchResult:
    """Return the result with hints that work from where the user stands."""
    members = {root: hints.in_folder(each, call.hint_folder) for root, each in batch.by_repository.items()}
    return replace(batch, by_repository=members) if batch.is_single else batch


def print_search_remarks(call: Invocation, batch: BatchResult) -> None:
    """Print what a search for repositories passed over, or that it found none."""
    warn_of(batch_results.problems(batch))
    print_notes(call, batch.notes)
    if call.json or batch.problems or batch.repositories:
        return
    if batch.notes and call.under:
        terminal.hint("--under goes by where a repository is; --everywhere also follows apps' worktrees.")
    elif not (batch.by_repository or batch.notes or batch.cancelled):
        terminal.say(f"No repository was found{f' under {call.reach[1]}' if call.under else ''}.")
        if not call.under:
            terminal.hint("Name their folder with --under DIR, or with `roots` in your config.toml.")


def warn_of(troubles: Iterable[Problem | str]) -> None:
    for each in troubles:
        terminal.warn(phrases.located(each) if isinstance(each, Problem) else each)


def print_notes(call: Invocation, notes: Iterable[Note]) -> None:
    for note in notes:
        terminal.hint(sentence(call, note))


def sentence(call: Invocation, note: Note) -> str:
    return phrases.note(hints.of_note(hints.in_folder(note, call.hint_folder), for_display=True))
