"""`worktidy serve`, `demo` and `completion`."""

from pathlib import Path

import click

from worktidy.cli import terminal
from worktidy.cli.session import Session, common_options, pass_session
from worktidy.system import shell


@click.command()
@click.option("--stdio", is_flag=True, expose_value=False, hidden=True)  # many clients pass it
def serve() -> None:
    """Run the language server on stdio."""
    from worktidy.lsp import main

    main.serve()


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@common_options
@pass_session
def demo(session: Session, folder: Path | None) -> None:
    """Build a sample repository to try things on.

    It holds leftovers of most harnesses. DIR must be new or empty; by default it is a temporary folder.

    \b
    Example:
      worktidy demo ~/worktidy-demo
    """
    import tempfile

    from worktidy.cli import status
    from worktidy.demo import build
    from worktidy.service import report
    from worktidy.service.project import Project

    with terminal.working("Building the sample", stoppable=False):
        root = build(session.cwd / folder if folder else Path(tempfile.mkdtemp(prefix="worktidy-demo-")))
        inventory = Project.open(root).status()
    if session.json:
        terminal.print_json(report.status(inventory))
    else:
        terminal.write(status.lines(inventory, prefix=shell.command("worktidy", "-C", root)))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@common_options
@pass_session
def completion(session: Session, shell: str) -> None:
    """Print a shell's completion script.

    \b
    Examples:
      eval "$(worktidy completion bash)"    in ~/.bashrc
      eval "$(worktidy completion zsh)"     in ~/.zshrc
      worktidy completion fish | source     in ~/.config/fish/config.fish
    """
    from click import shell_completion

    shells = {
        "bash": shell_completion.BashComplete,
        "zsh": shell_completion.ZshComplete,
        "fish": shell_completion.FishComplete,
    }
    root = click.get_current_context().find_root().command
    script = shells[shell](root, {}, "worktidy", "_WORKTIDY_COMPLETE").source()
    if session.json:
        terminal.print_json({"schema": 1, "shell": shell, "script": script})
    else:
        terminal.write([script])
