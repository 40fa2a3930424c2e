"""All that `--quiet` prints: what went wrong, a line for each."""

from worktidy.cli.output import terminal
from worktidy.core import wording
from worktidy.core.results import BatchResult, Closed, Report, Result
from worktidy.present import batch_results, phrases


def tell(result: Result) -> None:
    for problem in (
        batch_results.problems(result) if isinstance(result, BatchResult) else getattr(result, "problems", ())
    ):
        terminal.warn(phrases.located(problem))
    report = batch_results.summed(result) if isinstance(result, BatchResult) else result
    if not isinstance(report, Report):
        return
    for item in report.failed:
        terminal.error(f"{phrases.named(item)}: {phrases.clauses(item.reasons)}")
    for item in report.kept if report.named_kept else ():
        terminal.warn(f"kept {phrases.named(item)}: {phrases.clauses(item.reasons)}")
    if isinstance(report, Closed) and report.conflicts:
        terminal.error(
            f"{report.name} conflicts with {report.base} in {wording.short_list(report.conflicts)}"
        )
