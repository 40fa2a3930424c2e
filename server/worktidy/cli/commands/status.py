"""`worktidy status`."""

import click

from worktidy.app.commands.status import ShowStatus
from worktidy.cli.options import (
    Invocation,
    all_option,
    common_options,
    online_options,
    pass_invocation,
    reach_options,
)
from worktidy.cli.running import carry_out


@click.command()
@click.option("--sizes", is_flag=True, help="Measure each item. This walks every folder.")
@all_option("item")
@reach_options
@online_options
@common_options
@pass_invocation
def status(call: Invocation, *, sizes: bool = False) -> int:
    """Show what is there, and what can go.

    Unless it fetches, it writes nothing in the repository.

    \b
    Examples:
      worktidy status --sizes
      worktidy status --everywhere
      worktidy status --json
    """
    return carry_out(call, ShowStatus(sizes=sizes))
