"""`worktidy trash` and `slim`."""

import time
from collections import Counter
from collections.abc import Iterator

import click

from worktidy.cli import completions, removal, table, terminal
from worktidy.cli.session import Session, common_options, pass_session, removal_options
from worktidy.cli.terminal import styled
from worktidy.core import wording
from worktidy.core.model import DiskOutcome, Outcome
from worktidy.service import disk, report
from worktidy.service.history import Entry
from worktidy.service.project import Project

_OPERATIONS_SHOWN = 20
_STATES = {"trashed": "in the trash", "restored": "restored", "deleted": "deleted for good"}


@click.group()
def trash() -> None:
    """List past cleanups, or delete them for good."""


@trash.command("list")
@click.option("--sizes", is_flag=True, help="Measure what each operation holds.")
@click.option("--all", "everything", is_flag=True, help="List every operation, however many.")
@common_options
@pass_session
def list_operations(session: Session, sizes: bool, everything: bool) -> None:
    """Show the operations, newest first.

    \b
    Example:
      worktidy trash list --sizes
    """
    with terminal.working("Measuring", stoppable=False):
        operations = session.project().operations(sizes)
    if session.json:
        terminal.print_json(report.trash(operations))
    elif not operations:
        terminal.say("The trash is empty.")
    else:
        shown = operations if everything else operations[:_OPERATIONS_SHOWN]
        terminal.write(line for operation in shown for line in _lines(operation))
        if rest := len(operations) - len(shown):
            terminal.say(f"and {wording.count(rest, 'older operation')} (--all lists them)")
        terminal.hint("`worktidy undo NUMBER` restores one, and `worktidy trash empty` frees the space.")


@trash.command()
@click.argument("operation", required=False, shell_complete=completions.operations)
@removal_options("Also delete what holds work. Implies --yes.")
@pass_session
def empty(session: Session, operation: str | None) -> int:
    """Delete what is in the trash, for good.

    What holds work stays, unless you pass --force.

    \b
    Examples:
      worktidy trash empty --dry-run
      worktidy trash empty --force 7
    """
    project = session.project()
    with terminal.working("Measuring", stoppable=False):
        if not session.dry_run:
            for note in project.recover():
                terminal.hint(removal.sentence(note))
        plan = disk.plan_empty(project, operation, session.force)
    return _free(session, project, plan, "The trash is empty.")


@click.command()
@removal_options("The same as --yes.")
@pass_session
def slim(session: Session) -> int:
    """Delete what can be rebuilt, for good.

    It takes ignored folders such as node_modules, from the trash and from finished worktrees. Everything
    else stays, and can still be restored.

    \b
    Example:
      worktidy slim --dry-run
    """
    project = session.project()
    with terminal.working("Measuring", stoppable=False):
        plan = disk.plan_slim(project)
    return _free(session, project, plan, "Nothing to slim.")


def _lines(operation: Entry) -> Iterator[str]:
    by = ", automatic" if operation.automatic else ""
    when = f"({wording.age(time.time() - operation.time)} ago{by})"
    yield f"{table.heading(operation.id.rjust(3))}  {table.heading(operation.title)} {styled(when, dim=True)}"
    for state in Counter(state for _, state in operation.items):
        items = [item for item, each in operation.items if each == state]
        size = f", {wording.size(operation.held)}" if operation.held and state == "trashed" else ""
        names = wording.listing(list(dict.fromkeys(item.name for item in items)))
        yield from table.wrapped(f"{table.counted(items)} {_STATES[state]}{size}: {names}", 5)
        if state == "trashed" and (with_work := [item.name for item in items if item.work]):
            said = f"holds work, so it never expires: {wording.listing(list(dict.fromkeys(with_work)))}"
            yield from (styled(row, fg="yellow") for row in table.wrapped(said, 5))


def _free(session: Session, project: Project, plan: disk.DiskPlan, if_nothing: str) -> int:
    result = plan.preview
    asked = bool(result.removed) and removal.must_ask(session)
    if asked:
        removal.show_preview(session, removal.sections("Will be deleted for good:", _as_outcome(result)))
        if not removal.confirm(f"Free {wording.size(result.freed)}? This cannot be undone."):
            return removal.declined(session, report.disk(DiskOutcome(held=result.held + result.freed)))
    if not session.dry_run:
        with terminal.working("Deleting") as control:
            result = disk.free(project, plan, control)
    verb, freed = ("Would delete", "Would free") if result.dry_run else ("Deleted", "Freed")
    if session.json:
        terminal.print_json(report.disk(result))
    elif said := removal.summary(verb, result.removed, result.kept, result.failed):
        if not asked or result.removed != plan.preview.removed:
            terminal.write(removal.sections(f"{verb}:", _as_outcome(result)))
        terminal.say(said)
        terminal.say(f"{freed} {wording.size(result.freed)}. Held for undo: {wording.size(result.held)}.")
    else:
        terminal.say(if_nothing)
    return removal.exit_code(result.cancelled, bool(result.failed), result.named_kept)


def _as_outcome(result: DiskOutcome) -> Outcome:
    return Outcome(result.removed, result.kept, result.failed)
