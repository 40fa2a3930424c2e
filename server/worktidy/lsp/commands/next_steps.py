"""The buttons on a message."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import field, replace
from pathlib import Path

from worktidy.app.editor_windows import own_window
from worktidy.core import hints, wording
from worktidy.core.hints import Hint
from worktidy.core.model import Json, Problem
from worktidy.core.results import BatchResult, Closed, Outcome, Report, Started, UndoOutcome
from worktidy.core.value import Value
from worktidy.lsp.client import uris
from worktidy.lsp.commands import definitions, messages
from worktidy.lsp.features import reasons
from worktidy.present.summary import Summary

_UNDO = "Undo"


class NextCommand(Value):
    command: definitions.Command
    root: Path
    values: Json = field(default_factory=dict)  # with keys of one word, which a client spells the same


class Button(Value):
    title: str
    steps: Sequence[NextCommand] = ()
    reasons: Summary | None = None  # of a result whose every reason is to be shown
    folder: Path | None = None  # for the client to open
    save: str | None = None  # the URI of a file for the client to save, after which the command runs again
    reverses: bool = False  # it undoes what its message reports

    @property
    def for_the_client(self) -> Json:
        """The button's commands, so that the client can run them even after the server has restarted."""
        steps = [
            {"command": step.command.name, "argument": {"root": uris.reference(step.root), **step.values}}
            for step in self.steps
        ]
        return {
            "commands": steps,
            "folder": self.folder and self.folder.as_uri(),
            "save": self.save,
            "reasons": self.reasons and reasons.as_page(self.reasons),
        }

    @property
    def in_words(self) -> str:
        """A sentence that names its commands, for an editor in which a button would block."""
        calls = (
            f"{s.command.name} {json.dumps(s.values)}" if s.values else s.command.name for s in self.steps
        )
        return "".join(f' For "{self.title}", run {call}.' for call in calls)


def undo(operations: Sequence[tuple[Path, str]]) -> list[Button]:
    steps = [NextCommand(definitions.undo, root, {"operation": each}) for root, each in operations]
    return [Button(_UNDO, steps, reverses=True)] if steps else []


def after(batch: BatchResult) -> list[Button]:
    members, result = batch.by_repository, batch.unwrapped
    done = {place: each for place, each in members.items() if isinstance(each, Outcome) and each.removed}
    buttons = undo(
        [
            (place, each.operation)
            for place, each in done.items()
            if each.operation and each.has_something_to_undo
        ]
    )
    for place, each in members.items():
        notes = each.notes if isinstance(each, Report) else ()
        problems = each.problems if isinstance(each, Outcome) else ()
        buttons += of_hints([*(h for note in notes for h in note.hints), *(p.hint for p in problems)], place)
        buttons += _retries(each, place) if isinstance(each, UndoOutcome) else []
    if messages.leaves_out_reasons(summary := Summary(batch)):
        buttons.append(Button("Show all reasons", reasons=summary))
    if isinstance(result, Started):
        buttons.append(Button("Open in new window", folder=result.path))
    resolving = result.worktree if isinstance(result, Closed) and result.is_resolving else None
    if resolving and not own_window.window.has_open(resolving):
        buttons.append(Button("Open in new window", folder=resolving))
    return buttons


def _retries(outcome: UndoOutcome, root: Path) -> list[Button]:
    """Return the buttons for what an undo could not restore."""
    found = [item.hint for item in (*outcome.kept, *outcome.failed)]
    # The user may also clear the way by hand.
    found += [hints.UndoHint(each.operation) for each in found if isinstance(each, hints.UndoHint)]
    # Beside these, "Restore" stands for another cleanup.
    same = {"operation": outcome.operation}
    return [replace(b, title="Try again") if b.steps[0].values == same else b for b in of_hints(found, root)]


def one_per_title(buttons: Iterable[Button]) -> list[Button]:
    """Join buttons of the same title, so that one press acts in each of their repositories."""
    joined: dict[str, Button] = {}
    for button in buttons:
        first = joined.setdefault(button.title, button)
        others = [step for step in button.steps if all(step.root != each.root for each in first.steps)]
        joined[button.title] = replace(first, steps=[*first.steps, *others])
    return list(joined.values())


def of_hints(found: Iterable[Hint | None], root: Path | None) -> list[Button]:
    """Return a button for each hint that has a command in an editor."""
    steps = filter(None, map(_step_of, dict.fromkeys(found)))
    return [Button(title, [NextCommand(command, root, values)]) for title, command, values in steps if root]


def worded(problem: Problem) -> str:
    """Return a problem's message with the title of its remedy, for where no button can stand."""
    step = _step_of(problem.hint) if problem.hint and problem.hint.effect else None
    return f'{wording.sentence(problem.message)} Next: "{step[0]}"' if step else problem.message


def _step_of(hint: Hint | None) -> tuple[str, definitions.Command, Json] | None:
    match hint:
        case hints.UndoHint(None):
            return _UNDO, definitions.undo, {}
        case hints.UndoHint(operation, move_aside=True):
            return "Move it aside and restore", definitions.undo, {"operation": operation, "aside": True}
        case hints.UndoHint(operation):
            return "Restore", definitions.undo, {"operation": operation}
        case hints.SlimHint():
            return "Free space", definitions.slim, {}
        case hints.RepairHint():
            return "Repair the registry", definitions.registry_repair, {}
        case hints.EmptyHint(operation, force):
            return "Delete for good", definitions.trash_empty, {"operation": operation, "force": force}
        case hints.CloseUnmergedHint(subject):
            return "Close without merging", definitions.close, {"subject": subject, "merge": False}
    return None
