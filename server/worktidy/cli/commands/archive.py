"""`worktidy archive`."""

import click

from worktidy.app.commands.cleanup import Archive
from worktidy.cli import options
from worktidy.cli.options import Invocation, online_options, pass_invocation, removal_options
from worktidy.cli.running import carry_out


@click.command()
@click.argument("names", metavar="ITEM...", nargs=-1, required=True, shell_complete=options.items)
@online_options
@removal_options("The same as --yes: an archive loses nothing.")
@pass_invocation
def archive(call: Invocation, names: tuple[str, ...]) -> int:
    """Take worktrees off the disk, and keep their work.

    All that a person made there is saved and never expires, and the rest of its space is freed. Its branch
    is left, and detached commits get a branch archive/NAME. `worktidy undo --only ITEM` brings one back.

    \b
    Example:
      worktidy archive ../shop-login
    """
    return carry_out(call, Archive(names, call.cwd, spare_caller=True, dry_run=call.dry_run))
