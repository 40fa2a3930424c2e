"""`worktidy close`."""

import click

from worktidy.app.commands.close import Close
from worktidy.cli import options
from worktidy.cli.options import Invocation, pass_invocation, removal_options
from worktidy.cli.running import carry_out


@click.command()
@click.argument("subject", required=False, metavar="[PLAN_OR_WORKTREE]", shell_complete=options.items)
@click.option("-m", "--message", metavar="TEXT", help="The message of the squash commit.")
@click.option("--no-merge", is_flag=True, help="Close, and keep the branch unmerged.")
@removal_options("The same as --yes: a close always takes a dirty worktree.")
@pass_invocation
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
    return carry_out(call, Close(subject, call.cwd, message, merge=not no_merge, dry_run=call.dry_run))
