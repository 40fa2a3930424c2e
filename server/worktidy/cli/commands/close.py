"""`worktidy close`."""

import click

from worktidy.app.commands.close import Close
from worktidy.cli import naming, options
from worktidy.cli.changing import carry_out
from worktidy.cli.options import Invocation


@click.command()
@click.argument("subject", required=False, metavar="[PLAN_OR_WORKTREE]", shell_complete=options.items)
@click.option("-m", "--message", metavar="TEXT", help="The message of the squash commit.")
@click.option("--no-merge", is_flag=True, help="Close, and keep the branch unmerged.")
@options.removal("The same as --yes: a close always takes a dirty worktree.")
def close(call: Invocation, subject: str | None, message: str | None, *, no_merge: bool) -> int:
    """Squash-merge a worktree's branch, and then clean up.

    By default it closes the current worktree, or else the only plan in progress. Uncommitted files are not
    merged: they go to the trash. `worktidy undo` restores all but the squash commit.

    \b
    Examples:
      worktidy close
      worktidy close ../shop-p3-login -m "Add login" --yes
      worktidy close add_login.md --no-merge
    """
    request = Close(subject, call.cwd, message, merge=not no_merge, dry_run=call.dry_run)
    return carry_out(call, request, naming.begin)
