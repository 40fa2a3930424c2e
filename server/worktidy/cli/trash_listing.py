"""The trash, as text."""

import time
from collections.abc import Iterator

from worktidy.cli import table, terminal
from worktidy.cli.terminal import styled
from worktidy.core import wording
from worktidy.core.results import PastOperation, TrashListing
from worktidy.present import phrases

_OPERATIONS_SHOWN = 20
_STATES = {"trashed": "in the trash", "restored": "restored", "deleted": "deleted for good"}


def tell(listing: TrashListing, *, everything: bool) -> None:
    shown = listing.operations if everything else listing.operations[:_OPERATIONS_SHOWN]
    terminal.write(line for operation in shown for line in _lines(operation))
    if rest := len(listing.operations) - len(shown):
        terminal.say(f"and {wording.count(rest, 'older operation')} (--all lists them)")
    for problem in listing.problems:
        terminal.warn(phrases.located(problem))
    if shown:
        terminal.hint("`worktidy undo NUMBER` restores one, and `worktidy trash empty` frees the space.")
    elif not listing.problems:
        terminal.say("The trash is empty.")


def _lines(operation: PastOperation) -> Iterator[str]:
    by = ", automatic" if operation.automatic else ""
    when = f"({wording.age(time.time() - operation.time)} ago{by})"
    yield f"{table.heading(operation.id.rjust(3))}  {table.heading(operation.title)} {styled(when, dim=True)}"
    for state in dict.fromkeys(each.state for each in operation.items):
        items = [each.item for each in operation.items if each.state == state]
        size = f", {wording.size(operation.held)}" if operation.held and state == "trashed" else ""
        names = wording.listing(list(dict.fromkeys(item.name for item in items)))
        yield from table.wrapped(f"{phrases.counted(items)} {_STATES[state]}{size}: {names}", 5)
        if state == "trashed" and (with_work := [item.name for item in items if item.work]):
            said = f"holds work, so it never expires: {wording.listing(list(dict.fromkeys(with_work)))}"
            yield from (styled(row, fg="yellow") for row in table.wrapped(said, 5))
