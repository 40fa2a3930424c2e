"""`worktidy cleanup`, `remove` and `undo`."""

from dataclasses import replace

import click

from worktidy.cli import completions, removal, table, terminal
from worktidy.cli.session import Session, common_options, pass_session, removal_options
from worktidy.core import wording
from worktidy.core.model import Outcome, Selection
from worktidy.service import report
from worktidy.service.project import Project
from worktidy.system import shell


@click.command()
@click.argument("phase", required=False, shell_complete=completions.phases)
@click.option("--task", metavar="ID", shell_complete=completions.tasks, help="Clean up one orc task.")
@click.option("--failed", is_flag=True, help="Count orc's failed tasks as finished.")
@click.option("--unowned", is_flag=True, help="Also take what no harness owns.")
@click.option("--state", is_flag=True, help="Clear a finished Ralph cycle's state files.")
@click.option("--memory", is_flag=True, help="With --state: Ralph's memory too.")
@click.option("--all", "everything", is_flag=True, help="List every item, however many.")
@removal_options()
@pass_session
def cleanup(
    session: Session,
    phase: str | None,
    task: str | None,
    failed: bool,
    unowned: bool,
    state: bool,
    memory: bool,
    everything: bool,
) -> int:
    """Move what is finished to the trash.

    It takes one phase, one task, or every safe item that a harness owns.

    \b
    Examples:
      worktidy cleanup --dry-run
      worktidy cleanup 3
      worktidy cleanup --task TASK-007 --yes
      worktidy cleanup --unowned
      worktidy cleanup --state --memory
    """
    asked = {"PHASE": phase is not None, "--task": task is not None, "--state": state, "--unowned": unowned}
    if len(given := [name for name, is_given in asked.items() if is_given]) > 1:
        raise click.UsageError(f"{given[0]} and {given[1]} cannot be used together")
    if memory and not state:
        raise click.UsageError("--memory needs --state")
    selection = Selection(
        phase, task, failed=failed, unowned=unowned, state=state, memory=memory, force=session.force
    )
    project = session.project()
    with terminal.working("Scanning", stoppable=False):
        plan = project.plan(selection, recover=not session.dry_run)
    flags = {
        "--failed": failed,
        "--unowned": unowned,
        "--state": state,
        "--memory": memory,
        "--force": session.force,
    }
    words = [
        *filter(None, [phase]),
        *(["--task", task] if task else []),
        *(f for f, on in flags.items() if on),
    ]
    subject = f" in phase {phase}" if phase else f" for task {task}" if task else ""
    code = removal.carry_out(
        session,
        project,
        plan,
        shell.command("cleanup", *words),
        if_nothing=f"Nothing to clean{subject}.",
        fold=not everything,
    )
    if not (given or plan.steps or session.json):
        _mention_unowned(project)
    return code


def _mention_unowned(project: Project) -> None:
    if number := sum(not facts.owner and not facts.protections for facts in project.list_items().facts):
        have = wording.count(number, "item has", "items have")
        terminal.hint(f"{have} no owner: `worktidy cleanup --unowned` takes those that are safe.")


@click.command()
@click.argument("names", metavar="ITEM...", nargs=-1, required=True, shell_complete=completions.items)
@click.option("--even-if-in-use", is_flag=True, help="With --force: take a worktree that is in use.")
@removal_options()
@pass_session
def remove(session: Session, names: tuple[str, ...], even_if_in_use: bool) -> int:
    """Move the named items to the trash.

    An ITEM is a worktree's path or name, a branch, or an id from `status --json`. A worktree brings its
    branch.

    \b
    Examples:
      worktidy remove ../shop-login
      worktidy remove --force old-experiment
    """
    if even_if_in_use and not session.force:
        raise click.UsageError("--even-if-in-use needs --force")
    project = session.project()
    with terminal.working("Scanning", stoppable=False):
        notes = () if session.dry_run else project.recover()
        ids = project.resolve(names, session.cwd)
        selection = Selection(ids=ids, force=session.force, even_if_in_use=even_if_in_use, spare_caller=True)
        plan = project.plan(selection, recover=False)
    named = [step.item.name for step in plan.steps if step.item.id in ids] or names
    title = f"remove {'--force ' * session.force}{wording.listing(named)}"
    return removal.carry_out(session, project, replace(plan, notes=(*notes, *plan.notes)), title, fold=False)


@click.command()
@click.argument("operation", required=False, shell_complete=completions.operations)
@click.option("-y", "--yes", is_flag=True, expose_value=False, hidden=True)  # it never asks
@common_options
@pass_session
def undo(session: Session, operation: str | None) -> int:
    """Put back what a cleanup took.

    It restores your last operation, or the one named, and overwrites nothing newer.

    \b
    Examples:
      worktidy undo
      worktidy undo 7    (`worktidy trash list` shows the numbers)
    """
    with terminal.working("Restoring") as control:
        result = session.project().undo(operation, control)
    notes = [removal.sentence(note) for note in result.notes]
    if session.json:
        terminal.print_json(report.undo(result))
    elif said := removal.summary("Restored", result.restored, result.kept, result.failed):
        restored = [replace(item, reasons=()) for item in result.restored]
        if restored:
            terminal.write(
                [table.heading("Restored:"), *table.Table(restored, verdicts=False).rows(restored), ""]
            )
        terminal.write(
            removal.sections("", Outcome((), result.kept, result.failed), fold=False, verdicts=False)
        )
        terminal.say(said)
    elif notes:
        terminal.say(notes.pop())
    for note in notes:
        terminal.hint(note)
    return removal.exit_code(result.cancelled, bool(result.failed), bool(result.kept))
