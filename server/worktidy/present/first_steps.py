"""What a person should try before forcing work away. The JSON has only the forced removal."""

from worktidy.core.hints import InRepository, RemoveHint
from worktidy.core.model import Kind, Verdict
from worktidy.core.rows import Row
from worktidy.present import hints
from worktidy.system import shell


def safer_command(verb: str, row: Row) -> str | None:
    """`show` or `archive` for a row that is kept for its work alone."""
    hint, options = row.hint, []
    if isinstance(hint, InRepository):
        options, hint = ["-C", str(hint.root)], hint.hint
    is_kept_for_work = row.verdict is Verdict.HAS_WORK and row.reasons[0] in row.work
    if not (
        is_kept_for_work and isinstance(hint, RemoveHint) and row.lead.kind in (Kind.WORKTREE, Kind.BRANCH)
    ):
        return None
    return shell.command(
        "worktidy", *options, verb, hints.argument(row.lead.id, row.lead.branch or hint.name)
    )
