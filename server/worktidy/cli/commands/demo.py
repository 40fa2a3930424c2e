"""`worktidy demo`."""

import tempfile
from pathlib import Path

import click

from worktidy.app.commands.demo import build
from worktidy.app.project import Project
from worktidy.cli import options, terminal
from worktidy.cli.commands import status
from worktidy.cli.options import Invocation
from worktidy.present import json_output
from worktidy.system import shell


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@options.common
def demo(call: Invocation, folder: Path | None) -> None:
    """Build a sample repository to try things on.

    It holds leftovers of most agent tools, and a second one lies beside it. DIR must be new or empty; by
    default it is a temporary folder.

    \b
    Example:
      worktidy demo ~/worktidy-demo
    """
    with terminal.Spinner("Building the sample"):
        root = build(call.cwd / folder if folder else Path(tempfile.mkdtemp(prefix="worktidy-demo-")))
        found = Project.open(root).status()
    if call.json:
        terminal.print_json(json_output.result_to_json(found))
    else:
        terminal.write(status.lines(found, root, everything=False))
        both = shell.command("worktidy", "status", "--under", root.parent)
        terminal.hint(f"A second repository lies beside it: {both}")
