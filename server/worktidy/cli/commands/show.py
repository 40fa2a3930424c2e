"""`worktidy show`."""

import click

from worktidy.app.commands.show import ShowItem
from worktidy.cli import options
from worktidy.cli.options import Invocation, common_options, online_options, pass_invocation
from worktidy.cli.running import carry_out


@click.command()
@click.argument("name", metavar="ITEM", shell_complete=options.items)
@click.option("--diff", is_flag=True, help="Also print its files at risk and its commits, as a diff.")
@online_options
@common_options
@pass_invocation
def show(call: Invocation, name: str, *, diff: bool) -> int:
    """Show what an item was for, and what it holds.

    It gives each check behind the verdict, the commits, the stashes made there, and every file that exists
    nowhere else. An ITEM is a worktree's path or name, a branch, or an id. It changes nothing.

    \b
    Examples:
      worktidy show ../shop-login
      worktidy show old-experiment --diff | less
    """
    return carry_out(call, ShowItem(name, call.cwd, diff))
