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
    """Give the space back, and keep the undo.

    It packs the trash, and takes dependencies, caches and build output from finished worktrees. With an ITEM
    it slims that worktree, finished or not. All that a person could have made is saved.

    \b
    Examples:
      worktidy slim --dry-run
      worktidy slim ../shop-login
    """
    return carry_out(call, Slim(names or None, call.cwd, True, call.dry_run, call.is_approved))
