"""`worktidy slim`."""

import click

from worktidy.app.disk import Slim
from worktidy.cli.invocation import Invocation, pass_invocation, removal_options
from worktidy.cli.running import carry_out


@click.command()
@removal_options("The same as --yes.")
@pass_invocation
def slim(call: Invocation) -> int:
    """Delete what can be rebuilt, for good.

    It takes ignored folders such as node_modules, from the trash and from finished worktrees. Everything
    else stays, and can still be restored.

    \b
    Example:
      worktidy slim --dry-run
    """
    return carry_out(call, Slim(call.dry_run))
