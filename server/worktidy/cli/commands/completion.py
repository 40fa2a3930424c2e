"""`worktidy completion`."""

import click
from click import shell_completion

from worktidy.cli.options import Invocation, common_options, pass_invocation
from worktidy.cli.output import terminal


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"]))
@common_options
@pass_invocation
def completion(call: Invocation, shell: str) -> None:
    """Print a shell's completion script.

    \b
    Examples:
      eval "$(worktidy completion bash)"    in ~/.bashrc
      eval "$(worktidy completion zsh)"     in ~/.zshrc
      worktidy completion fish | source     in ~/.config/fish/config.fish
      worktidy completion powershell | Out-String | Invoke-Expression    in $PROFILE
    """
    shells = {
        "bash": shell_completion.BashComplete,
        "zsh": shell_completion.ZshComplete,
        "fish": shell_completion.FishComplete,
        "powershell": shell_completion.PowerShellComplete,
    }
    root = click.get_current_context().find_root().command
    script = shells[shell](root, {}, "worktidy", "_WORKTIDY_COMPLETE").source()
    if call.json:
        terminal.print_json({"schema": 1, "shell": shell, "script": script})
    else:
        terminal.write([script])
