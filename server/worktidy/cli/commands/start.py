"""`worktidy start`."""

import os
import sys

import click

from worktidy.app.commands.start import Start
from worktidy.cli import options, running, terminal
from worktidy.cli.options import Invocation
from worktidy.core.results import Started
from worktidy.core.wording import printable


@click.command(options_metavar="[OPTIONS] [PHASE] NAME | --plan [FILE]")
@click.argument("words", nargs=-1, metavar="", type=click.Path(readable=False))
@click.option(
    "--plan", "of_plan", is_flag=True, help="Start this claude-pilot plan, or the oldest pending one."
)
@options.common
def start(call: Invocation, words: tuple[str, ...], *, of_plan: bool) -> None:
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
    started = running.look(call, running.begin(call, Start(noun, words, call.cwd)), even_if_quiet=True)
    if not isinstance(started, Started):
        return
    path = str(started.path)
    click.echo(printable(path) if sys.stdout.isatty() else os.fsencode(path))  # `cd` needs the very bytes
    if not call.quiet:
        way_back = "There, `worktidy close` merges it back."
        terminal.hint(f"Started {started.branch} from {started.base}. {way_back}")
        running.print_notes(call, started.notes)
