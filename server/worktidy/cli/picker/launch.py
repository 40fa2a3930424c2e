"""Runs the picker, and then leaves on the terminal what was done."""

import contextlib
import logging
import logging.handlers
import sys
from collections.abc import Iterator
from pathlib import Path

from worktidy.cli.options import Invocation
from worktidy.cli.output import terminal
from worktidy.cli.picker import words
from worktidy.cli.picker.actions import Actions
from worktidy.cli.picker.screen import Picker
from worktidy.cli.running import FAILED
from worktidy.core import wording
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.model import Control, Problem
from worktidy.core.results import BatchResult, Inventory
from worktidy.present import batch_results, phrases


def picker_for(call: Invocation) -> Picker:
    """What is wrong with the call is refused here, before the screen is taken."""
    actions = Actions(call)
    if (scope := call.scope) is None:
        root = call.project().root
        return Picker(lambda _: [actions.scan(root)], actions, root.name)
    if scope.under and not scope.under.is_dir():
        raise BadInput(f"{scope.under} is not a folder")

    def search(control: Control) -> Iterator[Inventory | Problem]:
        try:
            call.online.control = control
            yield from actions.search(scope, control)
        except (WorktidyError, OSError) as error:
            yield Problem(scope.under or Path.home(), wording.cause(error))

    return Picker(search, actions, f"under {scope.under.resolve().name}" if scope.under else "everywhere")


def run(call: Invocation) -> int:
    picker = picker_for(call)
    here = None if call.scope or call.folder else call.project().root
    try:
        with _log_held_back():
            picker.run()
    finally:
        for problem in picker.board.problems:
            terminal.warn(phrases.located(problem))
        for warning in call.online.warnings():
            terminal.warn(warning)
        terminal.write(map(wording.printable, words.farewell(picker.actions.deeds, here)))
    results = (result for deed in picker.actions.deeds for result in (deed.result, *deed.undos))
    return FAILED if picker.return_code or any(map(_has_failed, results)) else 0


def _has_failed(result: BatchResult) -> bool:
    return bool(result.problems) or any(report.failed for report in batch_results.reports(result).values())


@contextlib.contextmanager
def _log_held_back() -> Iterator[None]:
    """It would be written across the screen."""
    logger = logging.getLogger("worktidy")
    handlers, held = logger.handlers, logging.handlers.BufferingHandler(sys.maxsize)
    logger.handlers = [held]
    try:
        yield
    finally:
        logger.handlers = handlers
        for record in held.buffer:
            logger.handle(record)
