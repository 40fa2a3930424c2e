"""Lays a result out as an editor's message, with its buttons."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.app.editor_windows import own_window
from worktidy.core import hints, wording
from worktidy.core.hints import Hint
from worktidy.core.model import Json, Problem
from worktidy.core.results import BatchResult, Closed, Outcome, Registration, Report, Started, UndoOutcome
from worktidy.core.value import Value
from worktidy.lsp import uris
from worktidy.lsp.commands import definitions
from worktidy.lsp.features import hover, page, row_json
from worktidy.present import phrases
from worktidy.present.summary import Fate, Summary

KEPT = "What was kept"
_STAYING = (Fate.FAILED, Fate.REFUSED, Fate.SKIPPED)
_REMARKS_SHOWN = 3
_ROWS_SHOWN = 2


class Step(Value):
    """A command that a button runs."""

    command: definitions.Command
    root: Path
    values: Json  # with keys of one word, which a client spells the same


class Button(Value):
    title: str
    steps: Sequence[Step] = ()
    reasons: Summary | None = None  # of a result whose every reason is to be shown
    folder: Path | None = None  # for the client to open
    save: str | None = None  # the URI of a file for the client to save, after which the command runs again
    reverses: bool = False  # it undoes what its message reports

    @property
    def fields(self) -> Json:
        """What a custom client needs to act on the button by itself, even after the server has restarted."""
        steps = [
            {"command": step.command.name, "argument": {"root": uris.reference(step.root), **step.values}}
            for step in self.steps
        ]
        return {
            "commands": steps,
            "folder": self.folder and self.folder.as_uri(),
            "save": self.save,
            "reasons": self.reasons and reasons_as_page(self.reasons),
        }

    @property
    def in_words(self) -> str:
        """A sentence that names its commands, for an editor in which a button would block."""
        calls = (s.command.name + (f" {json.dumps(s.values)}" if s.values else "") for s in self.steps)
        return "".join(f' For "{self.title}", run {call}.' for call in calls)


def of(batch: BatchResult) -> str | None:
    """Return the message, or None for a dry run and for a command that only looks."""
    match next(iter(batch.by_repository.values()), None):
        case Started() as started:
            notes = (phrases.note(note.text) for note in started.notes)
            return " ".join([f"Started {started.branch} from {started.base} in {started.path}.", *notes])
        case Registration(entry, is_new):
            state = "is now" if is_new else "was already"
            return f"{entry.branch or entry.worktree} {state} registered in phase {entry.unit}."
        case Closed(is_resolving=True, worktree=worktree) if worktree:
            return f"Resolve the conflicts in {worktree.name}, commit, and close again."
        case Closed(dry_run=False) as closed if closed.conflicts:
            return phrases.merge_of(closed)
        case Report(dry_run=False) | None:
            summary = Summary(batch, stands_alone=True)
            effects = map(without_backticks, summary.effects)
            parts = (summary.lead, summary.sentence, *effects, *_remarks_in(summary)[:_REMARKS_SHOWN])
            return " ".join(phrases.note(part) for part in parts if part) or None
    return None


def without_backticks(sentence: str) -> str:
    """Remove the pair that marks a command for a terminal. Any within the command are a part of it."""
    return re.sub(r"(?<!\S)`(.+)`(?!\w)", r"\1", sentence)


def problems_in(summary: Summary) -> list[str]:
    """Return a sentence for each damaged record and skipped repository, with no command for a terminal."""
    return [phrases.note(phrases.located(replace(problem, hint=None))) for problem in summary.problems]


def _remarks_in(summary: Summary) -> list[str]:
    """Return a sentence for each note and each problem."""
    notes = (without_backticks(phrases.note(note.text)) for note in summary.notes if note.text)
    return [*notes, *problems_in(summary)]


def with_remedy(problem: Problem) -> str:
    """Return a problem's message with the title of its button, for where no button can stand."""
    remedy = _command_of(problem.hint) if problem.hint and problem.hint.effect else None
    return f'{wording.sentence(problem.message)} Next: "{remedy[0]}"' if remedy else problem.message


def undo_button(outcomes: Iterable[tuple[Path, Report]]) -> list[Button]:
    """Return the one button that undoes these cleanups in their repositories, if there is a need for it."""
    steps = [
        Step(definitions.UNDO, root, {"operation": each.operation})
        for root, each in outcomes
        if isinstance(each, Outcome) and each.operation and each.removed and each.has_something_to_undo
    ]
    return [Button("Undo", steps, reverses=True)] if steps else []


def buttons_after(batch: BatchResult) -> list[Button]:
    reports = batch.all_of(Report)
    buttons = undo_button(reports.items())
    for root, each in reports.items():
        found = [hint for note in each.notes for hint in note.hints]
        found += [problem.hint for problem in getattr(each, "problems", ()) if problem.hint]
        buttons += buttons_for(found, root)
        buttons += _retries(each, root) if isinstance(each, UndoOutcome) else []
    summary = Summary(batch)
    kept = sum(len(section.every_row) for section in summary.sections_of(*_STAYING))
    if kept > _ROWS_SHOWN or len(_remarks_in(summary)) > _REMARKS_SHOWN:  # more than the message names
        buttons.append(Button("Show all reasons", reasons=summary))
    match batch.unwrapped:
        case Started(path) | Closed(is_resolving=True, worktree=Path() as path):
            if not own_window.window.has_open(path):
                buttons.append(Button("Open in new window", folder=path))
    return buttons


def _retries(outcome: UndoOutcome, root: Path) -> list[Button]:
    """Return the buttons for what an undo could not restore."""
    found = [item.hint for item in (*outcome.kept, *outcome.failed) if item.hint]
    # The user may also clear the way by hand.
    found += [hints.UndoHint(each.operation) for each in found if isinstance(each, hints.UndoHint)]
    # Beside these, "Restore" stands for another cleanup.
    buttons, same = buttons_for(found, root), {"operation": outcome.operation}
    return [replace(each, title="Try again") if each.steps[0].values == same else each for each in buttons]


def one_per_title(buttons: Iterable[Button]) -> list[Button]:
    """Join buttons of the same title, so that one press acts in each of their repositories."""
    joined: dict[str, Button] = {}
    for button in buttons:
        first = joined.setdefault(button.title, button)
        others = [step for step in button.steps if all(step.root != each.root for each in first.steps)]
        joined[button.title] = replace(first, steps=[*first.steps, *others])
    return list(joined.values())


def buttons_for(found: Iterable[Hint], root: Path) -> list[Button]:
    """Return a button for each hint that has a command in an editor."""
    commands = filter(None, map(_command_of, dict.fromkeys(found)))
    return [Button(title, [Step(command, root, values)]) for title, command, values in commands]


def _command_of(hint: Hint) -> tuple[str, definitions.Command, Json] | None:
    match hint:
        case hints.UndoHint(None):
            return "Undo", definitions.UNDO, {}
        case hints.UndoHint(operation, move_aside=True):
            return "Move it aside and restore", definitions.UNDO, {"operation": operation, "aside": True}
        case hints.UndoHint(operation):
            return "Restore", definitions.UNDO, {"operation": operation}
        case hints.SlimHint():
            return "Free space", definitions.SLIM, {}
        case hints.RepairHint():
            return "Repair the registry", definitions.REGISTRY_REPAIR, {}
        case hints.EmptyHint(operation, force):
            return "Delete for good", definitions.TRASH_EMPTY, {"operation": operation, "force": force}
        case hints.CloseUnmergedHint(subject):
            return "Close without merging", definitions.CLOSE, {"subject": subject, "merge": False}
    return None


def reasons_as_page(summary: Summary) -> Json:
    """List all that a command kept, with every reason, as the `Reasons` of client-vscode/src/protocol.ts."""
    sections = []
    for number, section in enumerate(summary.sections_of(*_STAYING)):
        entries = []
        for root, row in section.every_row:
            why = "\n".join(reason.message for reason in hover.every_reason(row))
            entry = page.entry(row.lead.kind.value, row_json.title(row), why, summary.places.get(root, ""))
            entries.append(entry | {"row": {"root": uris.reference(root), "id": row.lead.id}})
        sections.append(page.section(str(number), section.heading.removesuffix(":"), entries))
    if remarks := _remarks_in(summary):
        sections.append(page.section("notes", "Notes", [page.entry("note", remark) for remark in remarks]))
    return {"title": KEPT, "sentence": phrases.plain(summary.sentence), "sections": sections}


def reasons_as_markdown(summary: Summary) -> str:
    """List the same for a client that can only open a file."""
    text = hover.Markdown().text
    lines = [f"# {KEPT}", ""]
    for section in summary.sections_of(*_STAYING):
        lines += [f"## {text(section.heading.removesuffix(':'))}", ""]
        for root, row in section.every_row:
            place = f"{summary.places[root]}: " if summary.places else ""
            lines.append(f"- {text(place + phrases.titled(row))}")
            lines += (f"  - {text(reason.message)}" for reason in hover.every_reason(row))
        lines.append("")
    lines += (f"{text(remark)}\n" for remark in _remarks_in(summary))
    return "\n".join(lines)
