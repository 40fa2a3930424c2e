"""The words of questions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from worktidy.app.batch.running import BatchProposal
from worktidy.core import rows, wording
from worktidy.core.dependencies import without_followers
from worktidy.core.model import Item, Kind, UnitStatus, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Closed, DiskOutcome, Inventory, Outcome, Repaired, Slimmed
from worktidy.lsp.client import uris
from worktidy.lsp.client.editor import Choice, Inspectable, Question
from worktidy.present import batch_results, phrases

_LINES_PER_SECTION = 8
_UNDO = "What is removed goes to the trash, and Undo brings it back."
_PACKED = "What can be made again, such as dependencies, is dropped at once. Undo brings back all the rest."
Section = tuple[str, Sequence[str]]


def _question(
    title: str,
    actions: dict[str, str],
    sections: Sequence[Section],
    notes: Sequence[str] = (),
    choices: Sequence[Choice] = (),
) -> Question:
    summary: list[str] = []
    whole: list[str] = []
    for heading, lines in (section for section in sections if section[1]):
        bullets = [f"• {line}" for line in lines]
        rest = len(lines) - _LINES_PER_SECTION
        summary += [heading, *bullets[:_LINES_PER_SECTION], *([f"  and {rest:,} more"] * (rest > 0)), ""]
        whole += [heading, *bullets, ""]
    ending = [phrases.note(note) for note in notes]
    return Question(title, summary + ending, actions, whole + ending if whole != summary else (), choices)


def _work_in(items: Sequence[Item]) -> Section:
    lines = [f"{phrases.named(item)}: {phrases.clauses(item.work)}" for item in items if item.work]
    return "Work that exists nowhere else:", lines


def _listed(items: Iterable[Item]) -> list[str]:
    lines = []
    for row in rows.from_items(items):
        names = wording.join_with_and([phrases.named(item) for item in row.items])
        what = names if row.title == row.lead.name else f"{row.title} ({names})"
        warning = phrases.clauses(reason for reason in row.reasons if reason.code is Why.NEEDED_TO_RESUME)
        lines.append(f"{what}: {warning}" if warning else what)
    return lines


def _sections(preview: Outcome) -> list[Section]:
    return [
        _work_in([item for item in preview.removed if not item.has(Why.ARCHIVED)]),
        ("To archive:", _listed(item for item in preview.removed if item.has(Why.ARCHIVED))),
        ("To remove:", _listed(item for item in preview.removed if not item.has(Why.ARCHIVED))),
        ("To keep:", [phrases.explained(item) for item in without_followers(preview.kept)]),
    ]


def question_of(proposal: BatchProposal, preface: str | None, shown: Sequence[Inventory]) -> Question:
    """`shown` is what the user has been told. Naming an item makes a plan forget that it is unfinished."""
    members = proposal.preview.by_repository
    outcomes = {place: each for place, each in members.items() if isinstance(each, Outcome)}
    asked = _worded(proposal, preface)
    for inventory in shown:
        if (outcome := outcomes.get(inventory.root)) and not isinstance(outcome, Closed):
            asked = _with_unfinished(asked, outcome, inventory)
    at_risk = [
        Inspectable(uris.reference(place), row.lead.id, row.title)
        for place, outcome in outcomes.items()
        for row in rows.from_items(outcome.removed)
        if row.work and row.lead.kind is not Kind.STATE and not row.lead.has(Why.ARCHIVED)
    ]
    return replace(asked, at_risk=at_risk)


def _with_unfinished(asked: Question, preview: Outcome, inventory: Inventory) -> Question:
    going, staying = ({item.id for item in each} for each in (preview.removed, preview.kept))
    active = [row for row in rows.countable_rows(inventory.items) if row.verdict is Verdict.ACTIVE]
    lines = [f"{row.title}: {phrases.clauses(row.reasons)}" for row in active if row.lead.id in going]
    stages = {unit.stage for unit in inventory.units if unit.label == preview.subject}
    is_running = UnitStatus.UNFINISHED in stages or lines or any(row.lead.id in staying for row in active)
    if preview.subject and is_running and UnitStatus.FAILED not in stages:
        asked = replace(asked, title=f"{wording.capitalize(preview.subject)} is still running. {asked.title}")
    lead = _question("", {}, [("Not finished, so an agent may still need it:", lines)])
    summary = [*lead.summary, *asked.summary]
    whole = [*(lead.details or lead.summary), *(asked.details or asked.summary)]
    return replace(asked, summary=summary, details=whole if whole != summary else ())


def _worded(proposal: BatchProposal, preface: str | None) -> Question:
    preview = (
        proposal.preview.unwrapped if proposal.preview.is_single else batch_results.summed(proposal.preview)
    )
    assert isinstance(preview, Outcome | DiskOutcome)
    match preview:
        case Slimmed():
            return _slimming(preview)
        case DiskOutcome():
            return _deletion(preview)
        case Closed():
            return _conflict(preview) if preview.conflicts else _closing(preview)
        case Repaired():
            ending = "The damaged file goes to the trash, and Undo brings it back."
            return _question(
                "Repair the registry?",
                {"repair": "Repair"},
                [],
                [*(note.text for note in preview.notes), ending],
            )
    return _choice(preview, proposal.choices, preface) if proposal.choices else _removal(preview, preface)


def _removal(preview: Outcome, preface: str | None) -> Question:
    others = [item for item in preview.removed if not item.has(Why.ARCHIVED)]
    verb = "Force remove" if any(item.work for item in others) else "Remove" if others else "Archive"
    what = f"{phrases.these(preview.removed)}?"
    title = f"Clean up {preview.subject}: {verb.lower()} {what}" if preview.subject else f"{verb} {what}"
    title = f"{preface} {verb} {what}" if preface else title
    return _question(
        title,
        {"remove": verb},
        _sections(preview),
        [*(note.text for note in preview.notes), _UNDO if preview.freed is None else _PACKED],
    )


def _choice(preview: Outcome, items: Sequence[Item], preface: str | None) -> Question:
    choices = [Choice(i.id, i.name, phrases.clauses(i.reasons), i in preview.removed) for i in items]
    lists = [
        ("To remove:", [f"{c.label}: {c.description}" for c in choices if c.picked]),
        ("To keep, unless you choose it:", [c.label for c in choices if not c.picked]),
    ]
    title = " ".join(filter(None, (preface, "Remove the state files?")))
    return _question(
        title, {"remove": "Remove"}, lists, [*(note.text for note in preview.notes), _UNDO], choices
    )


def _closing(preview: Closed) -> Question:
    ending = "Uncommitted files are not merged. Undo brings everything back, but keeps a squash commit."
    action = "Merge and clean up" if preview.squash else "Clean up"
    asked = _question(
        f"Close {preview.name}?",
        {"close": action},
        _sections(preview),
        [*(note.text for note in preview.notes), ending],
    )
    lead = [phrases.merge_of(preview), ""]
    return replace(asked, summary=[*lead, *asked.summary], details=asked.details and [*lead, *asked.details])


def _conflict(closed: Closed) -> Question:
    title = f"{closed.branch or closed.name} conflicts with {closed.base}."
    actions = {"resolve": "Resolve in the worktree", "keep": "Clean up, and keep the branch"}
    return _question(title, actions, [("Conflicts:", closed.conflicts)], ["Nothing was changed."])


def _slimming(preview: Slimmed) -> Question:
    lists = [
        ("In the trash, to pack:", _sized([item for item in preview.removed if item.has(Why.PACKED)])),
        (
            "In worktrees that stay in place, to take out:",
            _sized([item for item in preview.removed if not item.has(Why.PACKED)]),
        ),
        ("To keep:", [phrases.explained(item) for item in preview.kept]),
    ]
    ending = "What can be made again is dropped, which cannot be undone. All else is saved in the trash."
    notes = [*(note.text for note in preview.notes), *phrases.to_remake(preview.dropped), ending]
    asked = _question(f"Free {wording.size(preview.freed)}?", {"delete": "Free the space"}, lists, notes)
    return replace(asked, is_final=True)


def _sized(items: Sequence[Item]) -> list[str]:
    return [phrases.named(item) + (f" ({wording.size(item.size)})" if item.size else "") for item in items]


def _deletion(preview: DiskOutcome) -> Question:
    title = f"Delete {phrases.these(preview.removed)} from the trash?"
    lists = [
        _work_in(preview.removed),
        ("To delete:", _sized(preview.removed)),
        ("To keep:", [phrases.explained(item) for item in preview.kept]),
    ]
    return replace(
        _question(title, {"delete": "Delete for good"}, lists, ["This cannot be undone."]), is_final=True
    )
