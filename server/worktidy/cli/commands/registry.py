"""`worktidy registry`."""

import click

from worktidy.app.commands.registry import ListRegistry, Register, RepairRegistry, Unregister
from worktidy.cli import naming, options, running, terminal
from worktidy.cli.changing import carry_out
from worktidy.cli.options import Invocation
from worktidy.core.model import Registered
from worktidy.core.results import Registration, RegistryListing
from worktidy.core.wording import printable


@click.group()
def registry() -> None:
    """Read and edit the registry of phases.

    It is gsd-ralph's .ralph/worktree-registry.json, and both tools can read what the other wrote.
    """


@registry.command("list")
@options.common
def list_entries(call: Invocation) -> None:
    """Show each phase's worktrees and branches."""
    if isinstance(listing := running.look(call, running.begin(call, ListRegistry())), RegistryListing):
        terminal.write([*map(_line, listing.entries)] or ["The registry is empty."])


@registry.command()
@click.argument("phase", shell_complete=options.units("phase"))
@click.argument("item", shell_complete=options.items)
@options.common
def add(call: Invocation, phase: str, item: str) -> None:
    """Give a worktree or a branch to a phase.

    \b
    Example:
      worktidy registry add 3 ../shop-login
    """
    added = running.look(call, naming.begin(call, Register(phase, item, call.cwd)))
    if isinstance(added, Registration):
        terminal.write([f"{'Registered' if added.is_new else 'Already registered'}: {_line(added.entry)}"])


@registry.command()
@click.argument("phase", shell_complete=options.units("phase"))
@click.argument("item", required=False, shell_complete=options.items)
@options.removal("The same as --yes.")
def remove(call: Invocation, phase: str, item: str | None) -> int:
    """Drop a phase's entries, or one of them.

    The worktrees and branches stay, so it does not ask. It can be undone.

    \b
    Example:
      worktidy registry remove 3 ../shop-login
    """
    return carry_out(call, Unregister(phase, item, call.cwd, dry_run=call.dry_run), naming.begin)


@registry.command()
@options.removal("The same as --yes.")
def repair(call: Invocation) -> int:
    """Salvage a damaged registry.

    The damaged file goes to the trash, and stays there until you empty it by force.
    """
    return carry_out(call, RepairRegistry(dry_run=call.dry_run))


def _line(entry: Registered) -> str:
    branch, worktree = entry.branch or "(no branch)", entry.worktree or "(main checkout)"
    return printable(f"phase {entry.unit}  {branch}  {worktree}")
