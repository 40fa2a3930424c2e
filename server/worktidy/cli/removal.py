"""What every command that removes does: preview, ask, act, report, and choose the exit code."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from worktidy.cli import table, terminal
from worktidy.cli.session import Session
from worktidy.core import wording
from worktidy.core.errors import BadInput
from worktidy.core.model import Item, Json, Outcome
from worktidy.core.plan import Plan
from worktidy.service import report
from worktidy.service.project import Project

FAILED = 1
NAMED_ITEM_KEPT = 3
_NOTHING = "Nothing to clean."


def carry_out(
    session: Session,
    project: Project,
    plan: Plan,
    title: str,
    *,
    if_nothing: str = _NOTHING,
    fold: bool = True,
) -> int:
    preview = plan.preview
    asked = bool(plan.steps) and must_ask(session)
    if session.dry_run:
        return tell(session, preview, if_nothing, fold=fold)
    if asked:
        show_preview(session, sections("Will go to the trash:", preview, fold=fold))
        for note in preview.notes:
            terminal.hint(sentence(note))
        chosen = (
            _choose(plan) if plan.selection.state else confirm(f"Remove {table.counted(preview.removed)}?")
        )
        if not chosen:
            return declined(session, report.outcome(Outcome(kept=preview.kept)))
        plan = plan if chosen is True else plan.narrowed(chosen)
    with terminal.working("Checking") as control:
        outcome = project.apply(plan, title, control)
    code = tell(session, outcome, if_nothing, fold=fold, shown=preview if asked else None)
    _follow_up(project, outcome)
    return code


def _follow_up(project: Project, outcome: Outcome) -> None:
    from worktidy.service import expiry

    if outcome.operation:
        terminal.hint("`worktidy undo` puts it back.")
        if any(item.path and not item.gone and item.role is None for item in outcome.removed):
            flag = " --force" * any(item.work for item in outcome.removed)
            empty = f"worktidy trash empty{flag} {outcome.operation}"
            terminal.hint(f"The space is still held: `{empty}` frees it for good,")
            terminal.hint("and `worktidy slim` frees only what can be rebuilt.")
    with contextlib.suppress(BadInput, OSError):
        expiry.expire_in_background(project)


def tell(
    session: Session,
    outcome: Outcome,
    if_nothing: str = _NOTHING,
    *,
    fold: bool = True,
    shown: Outcome | None = None,
) -> int:
    """`shown` is a preview that the user has just read, and need not read again."""
    if session.json:
        terminal.print_json(report.outcome(outcome))
    else:
        is_known = shown and (shown.removed, shown.kept) == (outcome.removed, outcome.kept)
        if not is_known or terminal.is_redirected():
            terminal.write(sections("Would remove:" if outcome.dry_run else "Removed:", outcome, fold=fold))
        verb = "Would remove" if outcome.dry_run else "Removed"
        terminal.say(summary(verb, outcome.removed, outcome.kept, outcome.failed) or if_nothing)
    for problem in outcome.problems:
        terminal.warn(table.place_and_cause(problem))
    for note in outcome.notes:
        terminal.hint(sentence(note))
    return exit_code(outcome.cancelled, bool(outcome.failed), outcome.named_kept)


def sections(heading: str, outcome: Outcome, *, fold: bool = True, verdicts: bool = True) -> Iterator[str]:
    layout = table.Table([*outcome.removed, *outcome.kept, *outcome.failed], fold=fold, verdicts=verdicts)
    for title, items in ((heading, outcome.removed), ("Kept:", outcome.kept), ("Failed:", outcome.failed)):
        if items:
            yield table.heading(title)
            yield from layout.rows(items, commands=items is not outcome.removed)
            yield ""


def summary(verb: str, done: Sequence[Item], kept: Sequence[Item], failed: Sequence[Item]) -> str:
    parts = [f"{verb} {table.counted(done)}"] if done or kept or failed else []
    parts += [f"kept {table.counted(kept)}"] if kept else []
    parts += [f"failed on {table.counted(failed)}"] if failed else []
    return "; ".join(parts) + "." * bool(parts)


def show_preview(session: Session, lines: Iterable[str]) -> None:
    """Where the person who is asked will see it."""
    terminal.write(lines, err=session.json or terminal.is_redirected())


def must_ask(session: Session) -> bool:
    return not (session.yes or session.force or session.dry_run)


def confirm(question: str) -> bool:
    _require_terminal()
    return terminal.is_yes(terminal.ask(f"{question} [y/N]"))


def declined(session: Session, unchanged: Json) -> int:
    if session.json:
        terminal.print_json(unchanged | {"declined": True})
    else:
        terminal.say("Nothing was changed.")
    return 0


def exit_code(cancelled: bool, failed: bool, named_kept: bool) -> int:
    if cancelled:
        terminal.hint("Stopped early, as you asked.")
        return terminal.INTERRUPTED
    return FAILED if failed else NAMED_ITEM_KEPT if named_kept else 0


def sentence(note: str) -> str:
    return wording.sentence(wording.capital(note))


def _choose(plan: Plan) -> bool | set[str]:
    _require_terminal()
    items = plan.preview.removed
    answer = terminal.ask(f"Remove {table.counted(items)}? [y/N, or c to choose]")
    if answer not in ("c", "choose"):
        return terminal.is_yes(answer)
    return {item.id for item in items if confirm(f"Remove {item.name}?")}


def _require_terminal() -> None:
    if not terminal.can_ask():
        raise BadInput("nothing was changed, since there is no terminal to ask in; pass --yes to go ahead")
