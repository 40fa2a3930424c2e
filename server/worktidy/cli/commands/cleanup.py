"""`worktidy cleanup`."""

from typing import Any

import click

from worktidy.app.commands.cleanup import CleanUp, scope_from_options
from worktidy.app.flow import BatchState, Request
from worktidy.cli import options, running
from worktidy.cli.changing import carry_out
from worktidy.cli.options import Invocation
from worktidy.core.errors import NoRepository
from worktidy.core.results import BatchResult, Outcome


@click.command()
@click.argument("phase", required=False, shell_complete=options.units("phase"))
@click.option("--task", metavar="ID", shell_complete=options.units("task"), help="Clean up one orc task.")
@click.option(
    "--deep",
    is_flag=True,
    help="Finish the job: fetch, archive what holds work, take your own merged work too, "
    "stop leftover processes, and free the space.",
)
@click.option("--finished", is_flag=True, help="With a phase or --task: take only what is finished.")
@click.option("--failed", is_flag=True, help="Count failed tasks as finished.")
@click.option("--unowned", is_flag=True, help="Also take what no agent tool owns.")
@click.option("--state", is_flag=True, help="Clear a finished Ralph cycle's state files.")
@click.option("--memory", is_flag=True, help="With --state: Ralph's memory too.")
@options.free
@click.option(
    "--archive", is_flag=True, help="Also archive finished worktrees that hold work. Implies --free."
)
@options.stop
@options.list_all("item")
@options.reach
@options.online
@options.removal()
def cleanup(call: Invocation, phase: str | None, task: str | None, **flags: Any) -> int:
    """Move what is finished to the trash.

    By default it takes the worktrees, branches and state files that agents have finished with, unless they
    hold work. Give a PHASE for one gsd-ralph phase. With --everywhere or --under, --force does not imply
    --yes.

    \b
    Examples:
      worktidy cleanup --dry-run
      worktidy cleanup 3
      worktidy cleanup --task TASK-007 --yes
      worktidy cleanup --unowned --free
      worktidy cleanup --everywhere --deep
      worktidy cleanup --state --memory
    """
    call.widening = tuple(f"--{name}" for name in ("unowned", "failed", "stop") if flags[name])
    of_scope = {name: flags.pop(name) for name in ("state", "memory", "unowned")}
    scope = scope_from_options(phase=phase, task=task, **of_scope)
    return carry_out(call, CleanUp(scope, force=call.force, dry_run=call.dry_run, **flags), _begin)


def _begin(call: Invocation, request: Request) -> BatchState:
    try:
        return running.begin(call, request)
    except NoRepository:
        if call.quiet:  # a hook runs in any folder
            return BatchResult({call.cwd: Outcome(dry_run=call.dry_run)}, is_single=True)
        raise
