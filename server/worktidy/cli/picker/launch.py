"""Runs the picker, and then leaves on the terminal what was done."""

import contextlib
import logging
import logging.handlers
import sys
from collections.abc import Iterator
from pathlib import Path

from worktidy.app import machine
from worktidy.cli import terminal
from worktidy.cli.invocation import Invocation
from worktidy.cli.picker import words
from worktidy.cli.picker.actions import Actions
from worktidy.cli.picker.screen import Picker
from worktidy.cli.running import FAILED
from worktidy.core import wording
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.model import Control, Problem
from worktidy.core.results import Inventory
from worktidy.present import phrases


def picker_for(call: Invocation) -> Picker:
    """What is wrong with the call is refused here, before the screen is taken."""
    actions = Actions(call.online, is_sweep=call.reach is not None)
    if (reach := call.reach) is None:
        root = call.project().root
        return Picker(lambda _: [actions.scan(root)], actions, root.name)
    if reach.under and not reach.under.is_dir():
        raise BadInput(f"{reach.under} is not a folder")

    def search(control: Control) -> Iterator[Inventory | Problem]:
        try:
            call.online.control = control
            yield from machine.inventories(reach, actions.open, control=control)
        except (WorktidyError, OSError) as error:
            yield Problem(reach.under or Path.home(), wording.cause(error))

    return Picker(search, actions, f"under {reach.under.resolve().name}" if reach.under else "everywhere")


def run(call: Invocation) -> int:
    picker = picker_for(call)
    here = None if call.reach or call.folder else call.project().root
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
    return FAILED if picker.return_code or any(map(words.has_failed, results)) else 0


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
