"""`worktidy registry`."""

import click

from worktidy.app.commands.registry import ListRegistry, Register, RepairRegistry, Unregister
from worktidy.cli import options
from worktidy.cli.options import Invocation, common_options, pass_invocation, removal_options
from worktidy.cli.running import carry_out


@click.group()
def registry() -> None:
    """Read and edit the registry of phases.

    It is gsd-ralph's .ralph/worktree-registry.json, and both tools can read what the other wrote.
    """


@registry.command("list")
@common_options
@pass_invocation
def list_entries(call: Invocation) -> int:
    """Show each phase's worktrees and branches."""
    return carry_out(call, ListRegistry())


@registry.command()
@click.argument("phase", shell_complete=options.complete_units("phase"))
@click.argument("item", shell_complete=options.items)
@common_options
@pass_invocation
def add(call: Invocation, phase: str, item: str) -> int:
    """Give a worktree or a branch to a phase.

    \b
    Example:
      worktidy registry add 3 ../shop-login
    """
    return carry_out(call, Register(phase, item, call.cwd))


@registry.command()
@click.argument("phase", shell_complete=options.complete_units("phase"))
@click.argument("item", required=False, shell_complete=options.items)
@removal_options("The same as --yes.")
@pass_invocation
def remove(call: Invocation, phase: str, item: str | None) -> int:
    """Drop a phase's entries, or one of them.

    The worktrees and branches stay, so it does not ask. It can be undone.

    \b
    Example:
      worktidy registry remove 3 ../shop-login
    """
    return carry_out(call, Unregister(phase, item, call.cwd, dry_run=call.dry_run))


@registry.command()
@removal_options("The same as --yes.")
@pass_invocation
def repair(call: Invocation) -> int:
    """Salvage a damaged registry.

    The damaged file goes to the trash, and stays there until you empty it by force.
    """
    return carry_out(call, RepairRegistry(dry_run=call.dry_run))
