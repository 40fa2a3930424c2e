"""`worktidy pick`: runs the picker, and then leaves on the terminal what was done."""

import contextlib
import logging.handlers
import os
import sys
from collections.abc import Iterator

import click

from worktidy.cli import options, running, terminal
from worktidy.cli.changing import FAILED
from worktidy.cli.options import Invocation
from worktidy.cli.picker import words
from worktidy.cli.picker.actions import Actions
from worktidy.core.errors import BadInput
from worktidy.core.wording import printable


@click.command()
@options.reach
@options.online
@options.common
def pick(call: Invocation) -> int:
    """Choose what goes, on a full screen.

    Safe rows come ticked, and a pane shows what each one holds. Space ticks a row, r removes the ticked ones
    after a preview, a archives them, f frees space, u undoes, and ? lists the other keys.

    A row that is unfinished or holds work goes only if you tick it yourself, and then confirm with f in place
    of y. "merged+work" marks files that were left in a merged worktree.

    \b
    Examples:
      worktidy pick
      worktidy pick --everywhere
    """
    instead = "use `worktidy status`, `show` and `remove` instead"
    if call.json:
        raise BadInput(f"pick is a full-screen picker, and has no JSON; {instead}")
    is_at_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
    if not is_at_terminal or os.environ.get("TERM") == "dumb":
        raise BadInput(f"pick needs a terminal that can show a full screen; {instead}")
    try:
        from worktidy.cli.picker import screen
    except ModuleNotFoundError as error:
        raise BadInput(f"pick needs Textual, and this Python has no {error.name}; {instead}") from None
    actions = Actions(call)  # it refuses a bad call before the screen is taken
    picker = screen.Picker(actions)
    try:
        with _log_held_back():
            picker.run()
    finally:
        running.warn_of((*picker.board.problems, *call.online.warnings()))
        here = None if call.folder else actions.root
        terminal.write(map(printable, words.closing_report(actions.history, here)))
    return FAILED if picker.return_code or any(done.has_failed for done in actions.history) else 0


@contextlib.contextmanager
def _log_held_back() -> Iterator[None]:
    """Keep the log until the end, since it would be written across the screen."""
    logger = logging.getLogger("worktidy")
    handlers, held = logger.handlers, logging.handlers.BufferingHandler(sys.maxsize)
    logger.handlers = [held]
    try:
        yield
    finally:
        logger.handlers = handlers
        for record in held.buffer:
            logger.handle(record)
