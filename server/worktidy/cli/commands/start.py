"""`worktidy start`."""

import click

from worktidy.app.commands.start import Start
from worktidy.cli.options import Invocation, common_options, pass_invocation
from worktidy.cli.running import carry_out


@click.command(options_metavar="[OPTIONS] [PHASE] NAME | --plan [FILE]")
@click.argument("words", nargs=-1, metavar="", type=click.Path(readable=False))
@click.option(
    "--plan", "of_plan", is_flag=True, help="Start this claude-pilot plan, or the oldest pending one."
)
@common_options
@pass_invocation
def start(call: Invocation, words: tuple[str, ...], *, of_plan: bool) -> int:
    """Start work in a new worktree.

    It creates a branch and a worktree, and prints only the path. With a PHASE or a plan, it records them
    for that agent tool.

    \b
    Examples:
      cd "$(worktidy start login)"
      cd "$(worktidy start 3 login)"
      cd "$(worktidy start --plan)"
      worktidy start --plan .pilot/plan/pending/add_login.md
    """
    if len(words) not in ((0, 1) if of_plan else (1, 2)):
        raise click.UsageError("give a NAME, a PHASE and a NAME, or --plan with at most one FILE")
    noun = "plan" if of_plan else "phase" if len(words) == 2 else None
    return carry_out(call, Start(noun, words, call.cwd))
