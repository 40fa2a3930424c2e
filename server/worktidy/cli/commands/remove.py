"""`worktidy remove`."""

import click

from worktidy.app.commands.cleanup import Remove
from worktidy.cli import options
from worktidy.cli.options import Invocation, online_options, pass_invocation, removal_options
from worktidy.cli.running import carry_out


@click.command()
@click.argument("names", metavar="ITEM...", nargs=-1, required=True, shell_complete=options.items)
@click.option("--even-if-in-use", is_flag=True, help="With --force: take a worktree that is in use.")
@click.option("--free", is_flag=True, help="Free the space at once, and keep the undo.")
@click.option("--keep-branch", is_flag=True, help="Take the worktree alone.")
@options.stop_option
@online_options
@removal_options()
@pass_invocation
def remove(
    call: Invocation,
    names: tuple[str, ...],
    *,
    even_if_in_use: bool,
    free: bool,
    keep_branch: bool,
    stop: bool,
) -> int:
    """Move the named items to the trash.

    An ITEM is a worktree's path or name, a branch, an id from `status --json`, or a pattern in quotes.
    A worktree brings its branch.

    \b
    Examples:
      worktidy remove ../shop-login
      worktidy remove 'cursor/*'
      worktidy remove --force old-experiment
    """
    call.names_items = True
    request = Remove(
        names,
        call.cwd,
        force=call.force,
        even_if_in_use=even_if_in_use,
        spare_caller=True,
        dry_run=call.dry_run,
        free=free,
        keep_branch=keep_branch,
        stop=stop,
    )
    return carry_out(call, request)
