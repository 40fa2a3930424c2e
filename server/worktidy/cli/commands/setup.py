"""`worktidy completion`, `mcp` and `serve`, which a shell, an agent or an editor is set up to run."""

import click
from click import shell_completion

from worktidy.cli import options, terminal
from worktidy.cli.options import Invocation
from worktidy.core.errors import BadInput


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"]))
@options.common
def completion(call: Invocation, shell: str) -> None:
    """Print a shell's completion script.

    \b
    Examples:
      eval "$(worktidy completion bash)"    in ~/.bashrc
      eval "$(worktidy completion zsh)"     in ~/.zshrc
      worktidy completion fish | source     in ~/.config/fish/config.fish
      worktidy completion powershell | Out-String | Invoke-Expression    in $PROFILE
    """
    completer = shell_completion.get_completion_class(shell)
    assert completer
    root = click.get_current_context().find_root().command
    script = completer(root, {}, "worktidy", "_WORKTIDY_COMPLETE").source()
    if call.json:
        terminal.print_json({"schema": 1, "shell": shell, "script": script})
    else:
        terminal.write([script])


@click.command()
def mcp() -> None:
    """Run the MCP server on stdio, for an agent."""
    try:
        from worktidy.mcp.server import serve
    except ImportError as error:
        if (error.name or "").startswith("worktidy"):
            raise
        raise BadInput(
            "the MCP server needs the extra worktidy[mcp], so install worktidy again from its clone:"
            ' `pipx install --force ".[mcp]"`, or the same with pip or `uv tool`'
        ) from None
    serve()


@click.command()
@click.option("--stdio", is_flag=True, expose_value=False, hidden=True)  # many clients pass it
def serve() -> None:
    """Run the language server on stdio."""
    from worktidy.lsp import server

    server.serve()
