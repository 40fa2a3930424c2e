"""What `show` says, as lines that each front end colours and wraps in its own way."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from worktidy.core import wording
from worktidy.core.model import Kind, Unit, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Check, CheckTopic, Details, FileStat
from worktidy.core.rows import Row
from worktidy.present import hints, phrases

_IF_PASSED = {
    CheckTopic.PROTECTION: "nothing protects it",
    CheckTopic.USE: "nothing is using it",
    CheckTopic.FINISHED: "it is finished",
    CheckTopic.COMMITS: "no commit exists only here",
    CheckTopic.EDITS: "no uncommitted edit exists only here",
    CheckTopic.NEW_FILES: "no untracked or ignored file is work",
    CheckTopic.NESTED: "no submodule or nested repository holds work",
    CheckTopic.PAUSED: "no merge, rebase or bisect is under way",
    CheckTopic.OTHER_WORK: "it holds no unfinished work",
}
_IF_FAILED = {CheckTopic.PROTECTION: "protected: ", CheckTopic.FINISHED: "not finished: "}
_LONGEST_QUOTE = 400
_ABOUT_PUSHING = (Why.PUSHED, Why.NOT_PUSHED)


class Tone(Enum):
    PLAIN = auto()
    HEADING = auto()
    FAINT = auto()
    GOOD = auto()
    CAUTION = auto()
    BAD = auto()


class Line(NamedTuple):
    """Its texts may be anyone's, and are not yet printable."""

    text: str = ""
    label: str = ""  # what goes before the text, which wraps beside it
    tone: Tone = Tone.PLAIN  # of the label, if there is one
    is_prose: bool = False  # it may be wrapped between words, which a name or a diff must not be


def finding(check: Check) -> str:
    said = phrases.clauses(check.reasons)
    if check.passed is None:
        return f"not checked whether {_IF_PASSED[check.topic]}"
    if check.passed:
        return _IF_PASSED[check.topic] + (f": {said}" if said else "")
    return _IF_FAILED.get(check.topic, "") + said


def lines(shown: Details, *, commands: bool = False) -> Iterator[Line]:
    row = Row(shown.item, shown.branch)
    yield Line(row.title, tone=Tone.HEADING, is_prose=True)
    yield from _facts(shown)
    yield from _commands(shown) if commands else ()
    yield from _sections(shown, _conversation, _checks, _files, _commits, _diffstat, _stashes, _gaps, _diff)


def for_a_pane(shown: Details) -> Iterator[Line]:
    """The same for a narrow space, where what decides must come first."""
    row = Row(shown.item, shown.branch)
    yield Line(row.title, tone=Tone.HEADING, is_prose=True)
    yield Line(phrases.VERDICTS[row.verdict], tone=Tone.GOOD if row.verdict is Verdict.SAFE else Tone.CAUTION)
    deciding = [check for check in shown.checks if check.passed is False]
    for check in deciding or [check for check in shown.checks if check.topic is CheckTopic.FINISHED]:
        yield Line(finding(check), is_prose=True)
    for line in _sections(
        shown, _gaps, _files, _conversation, _commits, _diffstat, _stashes, _facts, _checks
    ):
        yield line._replace(label=line.label.removeprefix("  "))


def _sections(shown: Details, *sections: Callable[[Details], Iterator[Line]]) -> Iterator[Line]:
    for section in sections:
        if members := list(section(shown)):
            yield Line()
            yield from members


class Fact(NamedTuple):
    name: str
    text: str
    is_prose: bool = False


def facts(shown: Details) -> list[Fact]:
    """List whose the item is, where it lies, and what is known of it elsewhere."""
    item = shown.item
    owners = "; ".join(map(owner, shown.units))
    remarks = phrases.clauses(remark for remark in shown.remarks if remark.code not in _ABOUT_PUSHING)
    request = item.pull_request
    known = (
        ("owner", owners or "none", True),
        ("path", item.path and str(item.path), False),
        ("branch", item.kind is Kind.WORKTREE and (item.branch or "none: its HEAD is detached"), False),
        ("size", item.size is not None and not item.gone and wording.size(item.size), False),
        ("touched", item.touched and f"{wording.age(shown.time - item.touched)} ago", False),
        ("pushed", _pushed(shown), True),
        ("review", request and request.reason.message, True),
        ("", request and request.url, False),
        ("note", remarks, True),
    )
    return [Fact(name, text, is_prose) for name, text, is_prose in known if text]


def _facts(shown: Details) -> Iterator[Line]:
    verdict = Fact("verdict", phrases.VERDICTS[Row(shown.item, shown.branch).verdict], is_prose=True)
    for fact in (verdict, Fact("item", phrases.named(shown.item)), *facts(shown)):
        yield Line(fact.text, f"  {fact.name:<9}", Tone.FAINT, fact.is_prose)


def owner(unit: Unit) -> str:
    names_its_tool = unit.label.lower().replace(" ", "").startswith(unit.owner.tool.replace("-", ""))
    return unit.label if names_its_tool else f"{unit.owner.tool}, {unit.label}"


def _commands(shown: Details) -> Iterator[Line]:
    for name, hint in zip(("next", "or"), hints.for_row(Row(shown.item, shown.branch)), strict=False):
        yield Line(hints.command(hint, for_display=True), f"  {name:<9}", Tone.FAINT)


def _pushed(shown: Details) -> str | None:
    if shown.pushed_to is None:
        return None
    return f"yes, to {wording.short_list(shown.pushed_to)}" if shown.pushed_to else "no"


def _conversation(shown: Details) -> Iterator[Line]:
    if not (said := shown.conversation):
        return
    yield _heading(f"Last {said.app} session, {wording.age(shown.time - said.time)} ago")
    for name, text in (("asked", said.first_prompt), ("ended", said.last_words)):
        if words := " ".join(text.split()):
            shortened = words if len(words) <= _LONGEST_QUOTE else f"{words[:_LONGEST_QUOTE]}..."
            yield Line(shortened, f"  {name:<9}", Tone.FAINT, is_prose=True)
    if said.resume:
        yield Line(said.resume, f"  {'resume':<9}", Tone.FAINT)


def _checks(shown: Details) -> Iterator[Line]:
    marks = {True: ("ok", Tone.GOOD), False: ("!", Tone.CAUTION), None: ("?", Tone.FAINT)}
    yield _heading("Checks")
    for check in shown.checks:
        mark, tone = marks[check.passed]
        yield Line(finding(check), f"  {mark:<4}", tone, is_prose=True)


def _files(shown: Details) -> Iterator[Line]:
    if shown.item.kind is Kind.BRANCH:
        return
    is_plain_state = shown.item.kind is Kind.STATE and not shown.item.work
    name = "Files" if is_plain_state else "Files at risk"
    nothing = "not known" if shown.has_unread_files else "none found"
    yield _heading(f"{name} ({len(shown.files):,})" if shown.files else f"{name}: {nothing}")
    if shown.files and not is_plain_state and shown.item.verdict is Verdict.SAFE:
        said = "The quick look behind a verdict passes over these. The trash keeps them as work."
        yield Line(said, "  ", is_prose=True)
    width = max((len(file.state) for file in shown.files), default=0)
    for file in shown.files:
        size = "" if file.size is None else f"  ({wording.size(file.size)})"
        yield Line(
            file.name + size, f"  {file.state:<{width}}  ", Tone.FAINT if is_plain_state else Tone.CAUTION
        )


def _commits(shown: Details) -> Iterator[Line]:
    if shown.commits:
        yield _heading(f"Commits ({len(shown.commits):,})")
    for commit in shown.commits:
        about = f"{commit.author}, {wording.age(shown.time - commit.time)} ago"
        about += ", on no branch" if commit.is_loose else ""
        tone = Tone.CAUTION if commit.is_loose else Tone.FAINT
        yield Line(f"{commit.subject} ({about})", f"  {commit.id[:7]}  ", tone, is_prose=True)


def _diffstat(shown: Details) -> Iterator[Line]:
    if not shown.diffstat:
        return
    added, removed = sum(f.added or 0 for f in shown.diffstat), sum(f.removed or 0 for f in shown.diffstat)
    yield _heading(f"Committed: {wording.count(len(shown.diffstat), 'file')}, +{added:,} -{removed:,}")
    width = max(len(lines_changed(file)) for file in shown.diffstat)
    yield from (Line(f.name, f"  {lines_changed(f):<{width}}  ", Tone.FAINT) for f in shown.diffstat)


def lines_changed(file: FileStat) -> str:
    return "binary" if file.added is None else f"+{file.added} -{file.removed}"


def _stashes(shown: Details) -> Iterator[Line]:
    if shown.stashes:
        yield _heading(f"Stashes made here ({len(shown.stashes):,}), which stay when it goes")
    yield from (Line(s.message, f"  {s.name}  ", Tone.FAINT, is_prose=True) for s in shown.stashes)


def _gaps(shown: Details) -> Iterator[Line]:
    return (Line(phrases.note(gap), tone=Tone.CAUTION, is_prose=True) for gap in shown.gaps)


def _diff(shown: Details) -> Iterator[Line]:
    if shown.diff == "":
        yield Line("There is no diff to show.", tone=Tone.FAINT)
    tones = {"+": Tone.GOOD, "-": Tone.BAD, "@": Tone.FAINT, "#": Tone.CAUTION}
    for text in (shown.diff or "").split("\n")[:-1]:
        is_heading = text.startswith(("diff ", "commit "))
        yield Line(text.expandtabs(), tone=Tone.HEADING if is_heading else tones.get(text[:1], Tone.PLAIN))


def _heading(text: str) -> Line:
    return Line(text, tone=Tone.HEADING, is_prose=True)
