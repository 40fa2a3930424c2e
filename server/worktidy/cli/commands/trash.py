"""`worktidy trash`."""

import click

from worktidy.app.disk import EmptyTrash
from worktidy.app.history import ListTrash
from worktidy.cli import completions
from worktidy.cli.invocation import Invocation, all_option, common_options, pass_invocation, removal_options
from worktidy.cli.running import carry_out


@click.group()
def trash() -> None:
    """List past cleanups, or delete them for good."""


@trash.command("list")
@click.option("--sizes", is_flag=True, help="Measure what each operation holds.")
@all_option("operation")
@common_options
@pass_invocation
def list_operations(call: Invocation, sizes: bool) -> int:
    """Show the operations, newest first.

    \b
    Example:
      worktidy trash list --sizes
    """
    return carry_out(call, ListTrash(sizes))


@trash.command()
@click.argument("operation", required=False, shell_complete=completions.operations)
@removal_options("Also delete what holds work. Implies --yes.")
@pass_invocation
def empty(call: Invocation, operation: str | None) -> int:
    """Delete what is in the trash, for good.

    What holds work stays, unless you pass --force.

    \b
    Examples:
      worktidy trash empty --dry-run
      worktidy trash empty --force 7
    """
    return carry_out(call, EmptyTrash(operation, call.force, call.dry_run))
