"""`worktidy trash`."""

import click

from worktidy.app.commands.browse_trash import GetTrashed, ListTrash, ShowTrashed
from worktidy.app.commands.empty_trash import EmptyTrash
from worktidy.cli import options
from worktidy.cli.options import (
    Invocation,
    all_option,
    common_options,
    pass_invocation,
    reach_options,
    removal_options,
)
from worktidy.cli.running import carry_out


@click.group()
def trash() -> None:
    """Look into past cleanups, or delete them for good."""


@trash.command("list")
@click.option("--sizes", is_flag=True, help="Measure what each operation holds.")
@all_option("operation")
@reach_options
@common_options
@pass_invocation
def list_operations(call: Invocation, *, sizes: bool) -> int:
    """Show the operations, newest first.

    \b
    Example:
      worktidy trash list --sizes
    """
    return carry_out(call, ListTrash(sizes))


@trash.command()
@click.argument("operation", required=False, shell_complete=options.operations)
@reach_options
@removal_options("Also delete what holds work. Implies --yes.")
@pass_invocation
def empty(call: Invocation, operation: str | None) -> int:
    """Delete what is in the trash, for good.

    Without --force, what holds work stays, and logs and small outputs stay for 90 days. An archive
    goes only with --force and its OPERATION. With --everywhere or --under, --force does not imply --yes.

    \b
    Examples:
      worktidy trash empty --dry-run
      worktidy trash empty --force 7
    """
    return carry_out(call, EmptyTrash(operation, force=call.force, dry_run=call.dry_run))


_operation_option = click.option(
    "--operation",
    metavar="NUMBER",
    shell_complete=options.operations,
    help="Look only in this operation.",
)


@trash.command()
@click.argument("item", shell_complete=options.trashed)
@_operation_option
@all_option("file")
@reach_options
@common_options
@pass_invocation
def show(call: Invocation, item: str, operation: str | None) -> int:
    """List what is kept of an item.

    ITEM is its name, its branch, its id or its old path.

    \b
    Example:
      worktidy trash show ../shop-login
    """
    return carry_out(call, ShowTrashed(item, call.cwd, operation))


@trash.command()
@click.argument("item", shell_complete=options.trashed)
@click.argument("file")
@_operation_option
@reach_options
@common_options
@pass_invocation
def get(call: Invocation, item: str, file: str, operation: str | None) -> int:
    """Print one file of a removed or archived item.

    FILE is a name that `trash show` lists. .git/NAME is a file of git's entry.

    \b
    Example:
      worktidy trash get shop-login notes.md > notes.md
    """
    return carry_out(call, GetTrashed(item, file, call.cwd, operation))
