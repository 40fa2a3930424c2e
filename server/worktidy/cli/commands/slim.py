"""`worktidy slim`."""

import click

from worktidy.app.commands.free_space import Slim
from worktidy.cli import options
from worktidy.cli.options import Invocation, online_options, pass_invocation, reach_options, removal_options
from worktidy.cli.running import carry_out


@click.command()
@click.argument("names", metavar="[ITEM]...", nargs=-1, shell_complete=options.items)
@reach_options
@online_options
@removal_options("The same as --yes.")
@pass_invocation
def slim(call: Invocation, names: tuple[str, ...]) -> int:
    """Free space, and keep the undo.

    It deletes dependencies, caches and build output from the trash and from finished worktrees, or from the
    ITEMs that you name, finished or not. All that a person could have made is saved.

    \b
    Examples:
      worktidy slim --dry-run
      worktidy slim ../shop-login
    """
    return carry_out(call, Slim(names or None, call.cwd, spare_caller=True, dry_run=call.dry_run))
