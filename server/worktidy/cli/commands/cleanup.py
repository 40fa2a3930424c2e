"""`worktidy cleanup`."""

import click

from worktidy.app.commands.cleanup import CleanUp, scope_from_options
from worktidy.cli import options
from worktidy.cli.options import (
    Invocation,
    all_option,
    online_options,
    pass_invocation,
    reach_options,
    removal_options,
)
from worktidy.cli.running import carry_out


@click.command()
@click.argument("phase", required=False, shell_complete=options.complete_units("phase"))
@click.option(
    "--task", metavar="ID", shell_complete=options.complete_units("task"), help="Clean up one orc task."
)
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
@click.option("--free", is_flag=True, help="Free the space at once, and keep the undo.")
@click.option(
    "--archive", is_flag=True, help="Also archive finished worktrees that hold work. Implies --free."
)
@options.stop_option
@all_option("item")
@reach_options
@online_options
@removal_options()
@pass_invocation
def cleanup(
    call: Invocation,
    phase: str | None,
    task: str | None,
    *,
    deep: bool,
    finished: bool,
    failed: bool,
    unowned: bool,
    state: bool,
    memory: bool,
    free: bool,
    archive: bool,
    stop: bool,
) -> int:
    """Move what is finished to the trash.

    By default it takes every safe item that an agent tool owns. Give a PHASE for one gsd-ralph phase.
    With --everywhere or --under, --force does not imply --yes.

    \b
    Examples:
      worktidy cleanup --dry-run
      worktidy cleanup 3
      worktidy cleanup --task TASK-007 --yes
      worktidy cleanup --unowned --free
      worktidy cleanup --everywhere --deep
      worktidy cleanup --state --memory
    """
    scope = scope_from_options(phase=phase, task=task, state=state, memory=memory, unowned=unowned)
    request = CleanUp(
        scope,
        force=call.force,
        failed=failed,
        dry_run=call.dry_run,
        free=free,
        archive=archive,
        deep=deep,
        finished=finished,
        stop=stop,
    )
    return carry_out(call, request)
