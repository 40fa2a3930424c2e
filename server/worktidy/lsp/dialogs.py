"""The words of questions and results."""

from collections.abc import Sequence
from dataclasses import replace

from worktidy.core import wording
from worktidy.core.model import Item, Outcome, StateRole
from worktidy.lsp import phrases
from worktidy.lsp.editor import Choice, Question

_LINES_PER_SECTION = 8
_UNDO = "What is removed goes to the trash, and Undo brings it back."
Section = tuple[str, Sequence[str]]


def question(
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
    ending = [wording.sentence(wording.capital(note)) for note in notes]
    return Question(title, summary + ending, actions, whole + ending if whole != summary else (), choices)


def _work_in(items: Sequence[Item]) -> Section:
    lines = [f"{phrases.named(item)}: {phrases.clauses(item.work)}" for item in items if item.work]
    return "Work that exists nowhere else:", lines


def sections(preview: Outcome) -> list[Section]:
    return [
        _work_in(preview.removed),
        ("To remove:", [phrases.named(item) for item in preview.removed]),
        ("To keep:", [phrases.explained(item) for item in phrases.leading(preview.kept)]),
    ]


def removal(preview: Outcome, subject: str | None, preface: str | None = None) -> Question:
    verb = "Force remove" if any(item.work for item in preview.removed) else "Remove"
    what = f"{phrases.these(preview.removed)}?"
    title = f"Clean up {subject}: {verb.lower()} {what}" if subject else f"{verb} {what}"
    title = f"{preface} {verb} {what}" if preface else title
    return question(title, {"remove": verb}, sections(preview), [*preview.notes, _UNDO])


def state_files(preview: Outcome, with_memory: bool, preface: str | None = None) -> Question:
    choices = [
        Choice(
            item.id,
            item.name,
            phrases.clauses(item.reasons),
            with_memory or item.role is not StateRole.MEMORY,
        )
        for item in preview.removed
    ]
    lists = [
        ("To remove:", [f"{c.label}: {c.description}" for c in choices if c.picked]),
        ("To keep, unless you choose it:", [c.label for c in choices if not c.picked]),
    ]
    title = " ".join(filter(None, (preface, "Remove Ralph's state files?")))
    return question(title, {"remove": "Remove"}, lists, [*preview.notes, _UNDO], choices)


def closing(name: str, merge: str, preview: Outcome, *, merges: bool) -> Question:
    ending = "Uncommitted files are not merged. Undo brings everything back, but keeps a squash commit."
    action = "Merge and clean up" if merges else "Clean up"
    asked = question(f"Close {name}?", {"close": action}, sections(preview), [*preview.notes, ending])
    lead = [merge, ""]
    return replace(asked, summary=[*lead, *asked.summary], details=asked.details and [*lead, *asked.details])


def conflict(branch: str, base: str, files: Sequence[str]) -> Question:
    actions = {"resolve": "Resolve in the worktree", "keep": "Clean up, and keep the branch"}
    return question(
        f"{branch} conflicts with {base}.", actions, [("Conflicts:", files)], ["Nothing was changed."]
    )


def deletion(removed: Sequence[Item], kept: Sequence[Item], title: str) -> Question:
    lists = [
        _work_in(removed),
        (
            "To delete:",
            [phrases.named(i) + (f" ({wording.size(i.size)})" if i.size else "") for i in removed],
        ),
        ("To keep:", [phrases.explained(item) for item in kept]),
    ]
    return question(title, {"delete": "Delete for good"}, lists, ["This cannot be undone."])


def result(verb: str, done: Sequence[Item], kept: Sequence[Item], failed: Sequence[Item]) -> list[str]:
    return [
        *([f"{verb} {phrases.these(done)}."] if done else []),
        *_exceptions("Failed on", failed),
        *_exceptions("Kept", phrases.leading(kept)),
    ]


def outcome(done: Outcome, subject: str | None = None) -> str:
    parts = result("Removed", done.removed, done.kept, done.failed)
    if done.cancelled:
        parts.insert(0, "Cancelled.")
    parts = parts or [f"Nothing to clean{f' in {subject}' if subject else ''}."]
    unread = [f"{problem.path.name} cannot be read: {problem.message}" for problem in done.problems]
    return told(parts, [*done.notes, *unread])


def told(parts: Sequence[str], notes: Sequence[str]) -> str:
    return " ".join([*parts, *(wording.sentence(wording.capital(note)) for note in notes[:3])])


def _exceptions(verb: str, items: Sequence[Item]) -> list[str]:
    if len(items) <= 2:
        return [f"{verb} {phrases.explained(item)}." for item in items]
    return [f"{verb} {phrases.these(items)}, such as {phrases.explained(items[0])}."]
