"""`worktidy undo`."""

import click

from worktidy.app.commands.undo import Undo
from worktidy.cli import naming, options
from worktidy.cli.changing import carry_out
from worktidy.cli.options import Invocation


@click.command()
@click.argument("operation", required=False, shell_complete=options.operations)
@click.option(
    "--only", metavar="ITEM", multiple=True, shell_complete=options.trashed, help="Restore just this item."
)
@click.option("--move-aside", is_flag=True, help="Rename what stands in a worktree's place to NAME-new.")
@options.dry_run
@click.option("-y", "--yes", is_flag=True, expose_value=False, hidden=True)  # it never asks
@options.reach
@options.common
def undo(call: Invocation, operation: str | None, only: tuple[str, ...], *, move_aside: bool) -> int:
    """Put back what a cleanup took.

    It restores your last operation, or the one named, and overwrites nothing newer. With --everywhere or
    --under, it restores the last cleanup that was made with one of them.

    \b
    Examples:
      worktidy undo
      worktidy undo 7    (`worktidy trash list` shows the numbers)
      worktidy undo --only ../shop-login
    """
    call.names_items = True
    request = Undo(operation, only, call.cwd, dry_run=call.dry_run, move_aside=move_aside)
    return carry_out(call, request, naming.begin)
