"""`worktidy start`."""

import click

from worktidy.app.start import Start
from worktidy.cli.invocation import Invocation, common_options, pass_invocation
from worktidy.cli.running import carry_out


@click.command(options_metavar="[OPTIONS] PHASE NAME | --plan [FILE]")
@click.argument("words", nargs=-1, metavar="", type=click.Path(readable=False))
@click.option(
    "--plan", "of_plan", is_flag=True, help="Start this claude-pilot plan, or the oldest pending one."
)
@common_options
@pass_invocation
def start(call: Invocation, words: tuple[str, ...], of_plan: bool) -> int:
    """Start work in a new worktree.

    It creates a branch and a worktree, records them, and prints only the path.

    \b
    Examples:
      cd "$(worktidy start 3 login)"
      cd "$(worktidy start --plan)"
      worktidy start --plan .pilot/plan/pending/add_login.md
    """
    if len(words) not in ((0, 1) if of_plan else (2,)):
        raise click.UsageError("give a PHASE and a NAME, or --plan with at most one FILE")
    return carry_out(call, Start("plan" if of_plan else "phase", words, call.cwd))
