"""Lays a preview out as an editor's question, and asks it."""

import contextlib
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lsprotocol import types

from worktidy.app.commands.show import ShowItem
from worktidy.app.flow import Answer, AnswerOption, BatchProposal
from worktidy.app.project import Context, Project
from worktidy.core import results, wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Item, Json, Kind, UnitStatus, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import BatchResult, Closed, DiskOutcome, FileAtRisk, Inventory, Outcome, Result
from worktidy.core.rows import Row, countable_rows
from worktidy.core.value import Value
from worktidy.lsp import uris
from worktidy.lsp.commands import messages
from worktidy.lsp.editor import Editor, OnParked
from worktidy.lsp.features import row_json
from worktidy.lsp.protocol import Method
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.present import batch_results, phrases
from worktidy.present.summary import Fate, Section, Summary

FilesAtRisk = Mapping[tuple[Path, str], Sequence[FileAtRisk]]  # by root and item id

_LINES_PER_LIST = 8
_SKIPPED_ROWS_SHOWN = 3
_WORKTREES_READ = 8
_ONE_BY_ONE = "Choose file by file"
_WAYS = {"resolve": AnswerOption.RESOLVE, "keep": AnswerOption.KEEP_BRANCH}
_ACTION_IDS = {Closed: "close", results.Repaired: "repair", results.Slimmed: "delete", DiskOutcome: "delete"}
_ABOUT_FILES = Why.STAGED_FILES, Why.MODIFIED_FILES, Why.HIDDEN_EDITS, Why.UNTRACKED_FILES, Why.IGNORED_FILES


class Question(Value):
    """The `ConfirmParams` of client-vscode/src/protocol.ts, which explains the fields."""

    title: str
    summary: Sequence[str]
    actions: dict[str, str]  # titles by id; the first goes ahead
    details: Sequence[str] = ()
    choices: Sequence[Json] = ()
    at_risk: Sequence[Json] = ()
    is_final: bool = False

    async def ask(self, editor: Editor, on_parked: OnParked) -> Answer | None:
        """Ask in the best way that the client has. Return None if the user declines."""
        if editor.custom_messages:
            return await self._ask_in_dialog(editor)
        if self.details:
            whole = phrases.plain_lines([self.title, *self.details])
            editor.server.window_log_message(types.LogMessageParams(types.MessageType.Info, whole))
        titles = [*self.actions.values(), *([_ONE_BY_ONE] if self.choices else []), "Cancel"]
        title = await editor.pick([self.title, *self.summary], titles, on_parked)
        if title != _ONE_BY_ONE:
            action = next((action for action in self.actions if self.actions[action] == title), None)
            return self._answer(action, [each["id"] for each in self.choices if each["picked"]])
        picked = []
        for choice in self.choices:
            lines = [f"Remove {choice['label']}?", choice["description"]]
            title = await editor.pick(lines, ["Remove", "Keep", "Cancel"], on_parked)
            if title == "Remove":
                picked.append(choice["id"])
            elif title != "Keep":
                return None
        return self._answer(next(iter(self.actions)), picked)

    async def _ask_in_dialog(self, editor: Editor) -> Answer | None:
        params = {
            "title": phrases.plain(self.title),
            "summary": phrases.plain_lines(self.summary),
            "details": phrases.plain_lines(self.details) or None,
            "actions": [{"id": action, "title": title} for action, title in self.actions.items()],
            "choices": self.choices or None,
            "atRisk": self.at_risk,
            "isFinal": self.is_final,
        }
        match await editor.request(Method.CONFIRM.value, params):
            case {"action": str(action), "choices": list(picked)}:
                return self._answer(action, picked)
            case {"action": str(action)}:
                return self._answer(action, ())
        return None

    def _answer(self, action: str | None, picked: Container[str]) -> Answer | None:
        """An action that was not offered declines, and so does picking none of the choices."""
        chosen = frozenset(each["id"] for each in self.choices if each["id"] in picked)
        if action not in self.actions or (self.choices and not chosen):
            return None
        return Answer(_WAYS.get(action, AnswerOption.GO_AHEAD), chosen or None)


def question_of(
    proposal: BatchProposal, preface: str | None, lives: Sequence[LiveRepository], context: Context
) -> Question:
    """Word the question, after the news in `preface`. This reads files, so call it from a thread."""
    preview = _with_known_sizes(proposal.preview, lives)
    # A repository in which nothing changes does not show what kind of change this is.
    first = max(proposal.preview.by_repository.values(), key=_changes_something)
    if isinstance(first, Closed) and first.conflicts:
        files = _capped([f"• {name}" for name in first.conflicts])
        actions = {"resolve": "Resolve in the worktree", "keep": "Clean up, and keep the branch"}
        title = f"{first.branch or first.name} conflicts with {first.base}."
        return Question(title, ["Conflicts:", *files, "", "Nothing was changed."], actions)
    if isinstance(first, Outcome) and proposal.choices:
        return _question_with_choices(proposal.choices, first, preface)
    seen = [taken.inventory for live in lives if (taken := live.snapshot)]
    summary = Summary(preview, is_question=True, stands_alone=True, seen=seen)
    at_risk = _rows_at_risk(preview)
    read = _read_files(at_risk, context)
    short, whole = (list(_body(summary, first, read, in_full=in_full)) for in_full in (False, True))
    return Question(
        _title(summary, preview, preface, seen),
        short,
        {_ACTION_IDS.get(type(first), "remove"): summary.heading},
        whole if whole != short else (),
        at_risk=[
            {"root": uris.reference(root), "id": row.lead.id, "title": phrases.plain(row_json.title(row))}
            for root, row in at_risk
        ],
        is_final=type(first) is DiskOutcome,
    )


def _question_with_choices(items: Sequence[Item], preview: Outcome, preface: str | None) -> Question:
    choices, lines = [], []
    for item in items:
        name, why = phrases.plain(item.name), phrases.plain(phrases.clauses(item.reasons))
        choices.append({"id": item.id, "label": name, "description": why, "picked": item in preview.removed})
        lines.append(f"• {name}: {why if item in preview.removed else 'it stays, unless you choose it'}")
    lines += ["", *(phrases.note(note.text) for note in preview.notes), phrases.consequence(preview)]
    title = " ".join(filter(None, (preface, "Remove the state files?")))
    return Question(title, lines, {"remove": "Remove"}, choices=choices)


def _with_known_sizes(preview: BatchResult, lives: Sequence[LiveRepository]) -> BatchResult:
    """Add the sizes that the view has measured already."""
    members = dict(preview.by_repository)
    for live in lives:
        if isinstance(outcome := members.get(live.project.root), Outcome):
            sized = (replace(item, size=item.size or live.sizes.of(item)) for item in outcome.removed)
            members[live.project.root] = replace(outcome, removed=tuple(sized))
    return replace(preview, by_repository=members)


def _changes_something(preview: Result) -> bool:
    return bool(getattr(preview, "removed", None) or getattr(preview, "freed", None))


def _rows_at_risk(preview: BatchResult) -> list[tuple[Path, Row]]:
    """Return the worktrees, folders and branches that would be removed with their work."""
    if not preview.all_of(Outcome):
        return []
    forced = (each for section in Summary(preview).sections_of(Fate.FORCED) for each in section.every_row)
    return [(root, row) for root, row in forced if row.lead.kind is not Kind.STATE]


def _read_files(at_risk: Sequence[tuple[Path, Row]], context: Context) -> FilesAtRisk:
    """Read the files of the first few worktrees that go by force. Without them, a row has its reasons."""
    found = {}
    for root, identity in [(root, row.lead.id) for root, row in at_risk if row.lead.path][:_WORKTREES_READ]:
        with contextlib.suppress(WorktidyError, OSError):
            found[root, identity] = ShowItem(identity, root).begin(Project.open(root, context)).files
    return found


def _title(summary: Summary, preview: BatchResult, preface: str | None, seen: Sequence[Inventory]) -> str:
    title, first = summary.question, next(iter(preview.by_repository.values()))
    subject = first.subject if type(first) is Outcome else None
    if preface:
        title = f"{preface} {title}"
    elif subject:
        title = f"Clean up {subject}: {title[0].lower()}{title[1:]}"
    if subject and _is_running(subject, summary, [e for e in seen if e.root in preview.by_repository]):
        title = f"{wording.capitalize(subject)} is still running. {title}"
    return title


def _is_running(label: str, summary: Summary, seen: Sequence[Inventory]) -> bool:
    stages = {unit.stage for inventory in seen for unit in inventory.units if unit.label == label}
    listed = {row.lead.id for section in summary.sections for _, row in section.every_row}
    shown = (row for inventory in seen for row in countable_rows(inventory.items))
    has_unfinished = any(row.verdict is Verdict.ACTIVE and row.lead.id in listed for row in shown)
    return UnitStatus.FAILED not in stages and (UnitStatus.UNFINISHED in stages or has_unfinished)


def _body(summary: Summary, first: Result, files: FilesAtRisk, *, in_full: bool) -> Iterator[str]:
    # Damage comes first, since what follows may be wrong or incomplete because of it.
    if damage := [] if isinstance(first, results.Repaired) else messages.problems_in(summary):
        yield from [*(damage if in_full else _capped(damage)), ""]
    yield from [summary.lead, ""] if summary.lead else ()
    names = batch_results.unique_folder_names(summary.places)
    names |= {root: "strays" for root, place in summary.places.items() if place == batch_results.STRAYS}
    for section in summary.sections_of(Fate.FORCED, Fate.TAKEN, Fate.REFUSED, Fate.SKIPPED):
        yield section.heading
        if section.fate is Fate.SKIPPED:
            yield from _skipped(section, names, in_full=in_full)
        else:
            yield from _listed(section, names, files, in_full=in_full)
        yield ""
    notes = (phrases.note(note.text) for note in summary.notes)
    yield from map(messages.without_backticks, (*notes, *summary.effects))
    yield phrases.consequence(first)


def _listed(
    section: Section, names: Mapping[Path, str], files: FilesAtRisk, *, in_full: bool
) -> Iterator[str]:
    """List the rows under their repositories, or only each repository's total if they are many."""
    if not in_full and len(section.rows) > 1 and len(section.every_row) > _LINES_PER_LIST:
        yield from _capped([f"• {names[root]}: {_total(rows)}" for root, rows in section.rows.items()])
        return
    for root, rows in section.rows.items():
        yield from [f"{names[root]}: {_total(rows)}"] if names else ()
        shown = rows if in_full else rows[:_LINES_PER_LIST]
        for row in shown:
            yield from _entry(section, row, files.get((root, row.lead.id), ()), in_full=in_full)
        yield from [f"  and {len(rows) - len(shown):,} more"] if len(rows) > len(shown) else ()


def _skipped(section: Section, names: Mapping[Path, str], *, in_full: bool) -> Iterator[str]:
    """What stays needs no decision, so the count in its heading will do unless there is little of it."""
    if in_full or len(section.every_row) <= _SKIPPED_ROWS_SHOWN:
        for root, row in section.every_row:
            place = f"{names[root]}: " if names else ""
            yield f"• {place}{row_json.title(row)}: {phrases.clauses(section.why(row))}"


def _entry(section: Section, row: Row, files: Sequence[FileAtRisk], *, in_full: bool) -> Iterator[str]:
    name, reasons = f"• {phrases.titled(row)}{_size([row])}", section.why(row)
    if section.fate is not Fate.FORCED:
        yield f"{name}: {phrases.clauses(reasons)}" if reasons else name
        return
    yield name
    yield from (f"    {each.message}" for each in reasons if not (files and each.code in _ABOUT_FILES))
    listed = [f"    {file.name} ({file.state.replace('-', ' ')})" for file in files]
    yield from listed if in_full else _capped(listed)


def _total(rows: Sequence[Row]) -> str:
    return phrases.counted(item for row in rows for item in row.items) + _size(rows)


def _size(rows: Sequence[Row]) -> str:
    size = sum(row.size or 0 for row in rows)
    return f", {wording.size(size)}" if size else ""


def _capped(lines: Sequence[str]) -> list[str]:
    rest = len(lines) - _LINES_PER_LIST
    return [*lines[:_LINES_PER_LIST], *([f"  and {rest:,} more"] if rest > 0 else [])]
