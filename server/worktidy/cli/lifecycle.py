"""`worktidy start` and `close`."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import click

from worktidy.cli import completions, removal, terminal
from worktidy.cli.session import Session, common_options, pass_session, removal_options
from worktidy.core import wording
from worktidy.core.model import Kind, Outcome
from worktidy.service import lifecycle
from worktidy.service.lifecycle import Closed, Closing
from worktidy.service.project import Project
from worktidy.system import fs, shell


@click.command(options_metavar="[OPTIONS] PHASE NAME | --plan [FILE]")
@click.argument("words", nargs=-1, metavar="", type=click.Path(readable=False))
@click.option(
    "--plan", "of_plan", is_flag=True, help="Start this claude-pilot plan, or the oldest pending one."
)
@common_options
@pass_session
def start(session: Session, words: tuple[str, ...], of_plan: bool) -> None:
    """Start work in a new worktree.

    It creates a branch and a worktree, records them, and prints only the path.

    \b
    Examples:
      cd "$(worktidy start 3 login)"
      cd "$(worktidy start --plan)"
      worktidy start --plan .pilot/plan/pending/add_login.md
    """
    if len(words) not in ((0, 1) if of_plan else (2,)):
        raise click.UsageError("give a PHASE and a NAME, or --plan with at most one FILE")
    project = session.project()
    with terminal.working("Creating the worktree", stoppable=False):
        if of_plan:
            started = lifecycle.start_plan(project, next(iter(words), None), session.cwd)
        else:
            started = lifecycle.start(project, *words)
    if session.json:
        terminal.print_json(lifecycle.to_json(started))
    elif sys.stdout.isatty():
        terminal.say(str(started.path))
    else:
        click.echo(os.fsencode(started.path))  # `cd` needs the very bytes
    terminal.hint(f"Started {started.branch} from {started.base}. `worktidy close` merges it back.")
    for note in started.notes:
        terminal.hint(f"Note: {note}.")


@click.command()
@click.argument("subject", required=False, metavar="[PLAN_OR_WORKTREE]", shell_complete=completions.items)
@click.option("-m", "--message", metavar="TEXT", help="The message of the squash commit.")
@click.option("--no-merge", is_flag=True, help="Close, and keep the branch unmerged.")
@removal_options("The same as --yes: a close always takes a dirty worktree.")
@pass_session
def close(session: Session, subject: str | None, message: str | None, no_merge: bool) -> int:
    """Squash-merge a worktree's branch, and then clean up.

    By default it closes the current worktree, or else the only plan in progress. Uncommitted files are not
    merged: they go to the trash. `worktidy undo` restores all but the squash commit.

    \b
    Examples:
      worktidy close
      worktidy close ../shop-p3-login -m "Add login" --yes
      worktidy close add_login.md --no-merge
    """
    if no_merge and message is not None:
        raise click.UsageError("--message and --no-merge cannot be used together")
    project, cwd = session.project(), session.cwd
    with terminal.working("Checking", stoppable=False):
        closing = lifecycle.plan_close(
            project, subject, cwd, message=message, merge=not no_merge, recover=not session.dry_run
        )
    return _carry_out(session, project, closing, cwd)


def _carry_out(session: Session, project: Project, closing: Closing, cwd: Path) -> int:
    preview = closing.preview
    if preview.conflicts:
        unchanged = replace(preview, outcome=Outcome(dry_run=session.dry_run))
        return _after_conflict(session, project, closing, unchanged, cwd)
    if session.dry_run:
        return _tell(session, preview)
    asked = removal.must_ask(session) and bool(closing.merge or preview.outcome.removed)
    if asked:
        going = removal.sections("Will go to the trash:", preview.outcome)
        removal.show_preview(session, [wording.printable(preview.summary), "", *going])
        if not removal.confirm(f"Close {closing.subject.name}?"):
            unchanged = Closed(Outcome(kept=preview.outcome.kept), "", preview.base, preview.branch)
            return removal.declined(session, lifecycle.to_json(unchanged))
    os.chdir(project.root)  # Windows cannot move a folder that a process stands in
    with terminal.working("Closing") as control:
        closed = lifecycle.close(project, closing, control)
    if closed.conflicts:
        return _after_conflict(session, project, closing, closed, cwd)
    code = _tell(session, closed, preview.outcome if asked else None)
    if closed.outcome.operation:
        terminal.hint(f"`worktidy undo` puts it back{'; the squash commit stays' if closed.commit else ''}.")
    if any(i.kind is Kind.WORKTREE and i.path and fs.inside(cwd, i.path) for i in closed.outcome.removed):
        terminal.hint(f"This folder is in the trash now: {shell.command('cd', project.root)}")
    return code


def _tell(session: Session, closed: Closed, shown: Outcome | None = None) -> int:
    outcome = closed.outcome
    if session.json:
        terminal.print_json(lifecycle.to_json(closed))
        return removal.exit_code(outcome.cancelled, bool(outcome.failed), outcome.named_kept)
    terminal.say(closed.summary)
    return removal.tell(session, outcome, shown=shown)


def _after_conflict(session: Session, project: Project, closing: Closing, closed: Closed, cwd: Path) -> int:
    subject = closing.subject
    heading = f"{closed.branch or subject.name} conflicts with {closed.base}, so nothing was changed:"
    terminal.write(
        map(wording.printable, [heading, *(f"  {name}" for name in closed.conflicts)]), err=session.json
    )
    if removal.must_ask(session) and terminal.can_ask():
        answer = terminal.ask("[r]esolve in the worktree, close and [k]eep the branch unmerged, or [C]ancel?")
        if answer in ("k", "keep"):
            return _carry_out(
                session, project, lifecycle.plan_close(project, subject.argument, merge=False), cwd
            )
        if answer in ("r", "resolve"):
            terminal.hint(lifecycle.begin_resolving(project, closing))
    else:
        place = ("-C", subject.argument) if subject.worktree else ()
        switch = "" if place else f"{shell.command('git', 'switch', subject.argument)} && "
        terminal.hint("To resolve it, merge and commit there, and close again:")
        terminal.hint(f"  {switch}{shell.command('git', *place, 'merge', closed.base)}")
        terminal.hint("Or close, and keep the branch unmerged:")
        terminal.hint(f"  {shell.command('worktidy', 'close', '--no-merge', subject.argument)}")
    if session.json:
        terminal.print_json(lifecycle.to_json(closed))
    return removal.FAILED
