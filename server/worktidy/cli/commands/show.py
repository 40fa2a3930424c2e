"""`worktidy show`."""

import textwrap
from collections.abc import Iterator

import click

from worktidy.app.commands.show import ShowItem
from worktidy.cli import naming, options, running, terminal
from worktidy.cli.options import Invocation
from worktidy.core.results import Details
from worktidy.core.wording import printable
from worktidy.present import details


@click.command()
@click.argument("name", metavar="ITEM", shell_complete=options.items)
@click.option("--diff", is_flag=True, help="Also print its files at risk and its commits, as a diff.")
@options.online
@options.common
def show(call: Invocation, name: str, *, diff: bool) -> None:
    """Show what an item was for, and what it holds.

    It gives each check behind the verdict, the commits, the stashes made there, and every file that exists
    nowhere else. An ITEM is a worktree's path or name, a branch, or an id. It changes nothing.

    \b
    Examples:
      worktidy show ../shop-login
      worktidy show old-experiment --diff | less
    """
    shown = running.look(call, naming.begin(call, ShowItem(name, call.cwd, diff=diff)))
    if isinstance(shown, Details):
        terminal.write(lines(shown))


def lines(shown: Details) -> Iterator[str]:
    """A name or a path is never broken, so that it can be copied."""
    width = terminal.width()
    for text, label, tone, is_prose in details.lines(shown, commands=True):
        rows = [printable(text)]
        if is_prose:
            rows = textwrap.wrap(rows[0], width - len(label), break_on_hyphens=False, break_long_words=False)
        for number, row in enumerate(rows or [""]):
            margin = " " * len(label) if number else terminal.styled(label, tone)
            yield margin + row if label else terminal.styled(row, tone)
