"""`worktidy registry`."""

import click

from worktidy.cli import completions, removal, terminal
from worktidy.cli.session import Session, common_options, pass_session, removal_options
from worktidy.core import wording
from worktidy.core.model import Json
from worktidy.service import registry as service


@click.group()
def registry() -> None:
    """Read and edit the registry of phases.

    It is gsd-ralph's .ralph/worktree-registry.json, and both tools can read what the other wrote.
    """


@registry.command("list")
@common_options
@pass_session
def list_entries(session: Session) -> None:
    """Show each phase's worktrees and branches."""
    listed = service.entries(session.project())
    if session.json:
        terminal.print_json(listed)
    else:
        terminal.write(
            [wording.printable(_line(entry)) for entry in listed["entries"]] or ["The registry is empty."]
        )


@registry.command()
@click.argument("phase", shell_complete=completions.phases)
@click.argument("item", shell_complete=completions.items)
@common_options
@pass_session
def add(session: Session, phase: str, item: str) -> None:
    """Give a worktree or a branch to a phase.

    \b
    Example:
      worktidy registry add 3 ../shop-login
    """
    result = service.add(session.project(), phase, item, session.cwd)
    if session.json:
        terminal.print_json(result)
    else:
        terminal.say(f"{'Registered' if result['added'] else 'Already registered'}: {_line(result['entry'])}")


@registry.command()
@click.argument("phase", shell_complete=completions.phases)
@click.argument("item", required=False, shell_complete=completions.items)
@removal_options("The same as --yes.")
@pass_session
def remove(session: Session, phase: str, item: str | None) -> int:
    """Drop a phase's entries, or one of them.

    The worktrees and branches stay, so it does not ask. It can be undone.

    \b
    Example:
      worktidy registry remove 3 ../shop-login
    """
    project = session.project()
    plan = service.plan_remove(project, phase, item, session.cwd, recover=not session.dry_run)
    session.yes = True
    return removal.carry_out(
        session, project, plan, f"registry remove {phase}", if_nothing="Nothing to drop."
    )


@registry.command()
@removal_options("The same as --yes.")
@pass_session
def repair(session: Session) -> int:
    """Salvage a damaged registry.

    The damaged file goes to the trash, and stays there until you empty it by force.
    """
    project = session.project()
    plan = service.plan_repair(project, recover=not session.dry_run)
    return removal.carry_out(session, project, plan, "registry repair", if_nothing="Nothing to repair.")


def _line(entry: Json) -> str:
    return f"phase {entry['phase']}  {entry['branch'] or '(no branch)'}  {entry['path'] or '(main checkout)'}"
