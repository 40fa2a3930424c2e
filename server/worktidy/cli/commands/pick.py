"""`worktidy pick`."""

import os
import sys

import click

from worktidy.cli.options import Invocation, common_options, online_options, pass_invocation, reach_options
from worktidy.core.errors import BadInput


@click.command()
@reach_options
@online_options
@common_options
@pass_invocation
def pick(call: Invocation) -> int:
    """Choose what goes, on a full screen.

    Safe rows come ticked, and a pane shows what each one holds. Space ticks a row, r removes the ticked ones
    after a preview, a archives them, f frees space, u undoes, and ? lists the other keys.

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
        from worktidy.cli.picker import launch
    except ModuleNotFoundError as error:
        raise BadInput(f"pick needs Textual, and this Python has no {error.name}; {instead}") from None

    return launch.run(call)
