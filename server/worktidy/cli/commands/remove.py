"""`worktidy remove`, `archive` and `slim`, which take the items that the user names."""

import click

from worktidy.app.commands.cleanup import Archive, Remove
from worktidy.app.commands.free_space import Slim
from worktidy.cli import naming, options
from worktidy.cli.changing import carry_out
from worktidy.cli.options import Invocation


@click.command()
@click.argument("names", metavar="ITEM...", nargs=-1, required=True, shell_complete=options.items)
@click.option("--even-if-in-use", is_flag=True, help="With --force: take a worktree that is in use.")
@options.free
@click.option("--keep-branch", is_flag=True, help="Take the worktree alone.")
@options.stop
@options.online
@options.removal()
def remove(call: Invocation, names: tuple[str, ...], **flags: bool) -> int:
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
    request = Remove(names, call.cwd, force=call.force, spare_caller=True, dry_run=call.dry_run, **flags)
    return carry_out(call, request, naming.begin)


@click.command()
@click.argument("names", metavar="ITEM...", nargs=-1, required=True, shell_complete=options.items)
@options.stop
@options.online
@options.removal("The same as --yes: an archive loses nothing.")
def archive(call: Invocation, names: tuple[str, ...], *, stop: bool) -> int:
    """Take worktrees off the disk, and keep their work.

    All that a person made there is saved and never expires, and the rest of its space is freed. Its branch
    is left, and detached commits get a branch archive/NAME. `worktidy undo --only ITEM` brings one back.

    \b
    Example:
      worktidy archive ../shop-login
    """
    request = Archive(names, call.cwd, spare_caller=True, stop=stop, dry_run=call.dry_run)
    return carry_out(call, request, naming.begin)


@click.command()
@click.argument("names", metavar="[ITEM]...", nargs=-1, shell_complete=options.items)
@options.reach
@options.online
@options.removal("The same as --yes.")
def slim(call: Invocation, names: tuple[str, ...]) -> int:
    """Free space, and keep the undo.

    It deletes dependencies, caches and build output from the trash and from finished worktrees, or from the
    ITEMs that you name, finished or not. All that a person could have made is saved.

    \b
    Examples:
      worktidy slim --dry-run
      worktidy slim ../shop-login
    """
    request = Slim(names or None, call.cwd, spare_caller=True, dry_run=call.dry_run)
    return carry_out(call, request, naming.begin)
