"""What `show` says, as lines that each front end colours and wraps in its own way."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from worktidy.core import wording
from worktidy.core.model import Kind, Unit, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import CheckTopic, Details, FileStat
from worktidy.core.rows import Row
from worktidy.present import hints, phrases

_LONGEST_QUOTE = 400
_ABOUT_PUSHING = (Why.PUSHED, Why.NOT_PUSHED)


class Tone(StrEnum):
    """The values are the names that click and rich have for these styles."""

    PLAIN = ""
    HEADING = "bold"
    FAINT = "dim"
    GOOD = "green"
    CAUTION = "yellow"
    BAD = "red"


class Line(NamedTuple):
    """Its texts may be anyone's, and are not yet printable."""

    text: str = ""
    label: str = ""  # what goes before the text, which wraps beside it
    tone: Tone = Tone.PLAIN  # of the label, if there is one
    is_prose: bool = False  # it may be wrapped between words, which a name or a diff must not be


class Fact(NamedTuple):
    name: str
    text: str
    is_prose: bool = False


def heading(text: str) -> Line:
    return Line(text, tone=Tone.HEADING, is_prose=True)


def section(title: str | None, members: Iterable[Line]) -> list[Line]:
    """Return an empty line, the title and the members, or nothing if there are no members."""
    members = list(members)
    return [Line(), *([heading(title)] if title else []), *members] if members else []


def lines(shown: Details, *, commands: bool = False) -> Iterator[Line]:
    """Yield all that is known of an item. With `commands`, that includes how to take it."""
    row = Row(shown.item, shown.branch)
    yield heading(row.title)
    yield from _facts(shown)
    for name, hint in zip(("next", "or"), hints.for_row(row) if commands else (), strict=False):
        yield _labelled(name, hints.command(hint, for_display=True))
    for part in (_conversation, _checks, _files, _history, _gaps, _diff):
        yield from part(shown)


def for_a_pane(shown: Details) -> Iterator[Line]:
    """Yield the same for a narrow space, where what decides must come first."""
    row = Row(shown.item, shown.branch)
    yield heading(row.title)
    yield Line(phrases.VERDICTS[row.verdict], tone=Tone.GOOD if row.verdict is Verdict.SAFE else Tone.CAUTION)
    deciding = [check for check in shown.checks if check.passed is False]
    for check in deciding or [check for check in shown.checks if check.topic is CheckTopic.FINISHED]:
        yield Line(phrases.finding(check), is_prose=True)
    first = (*_gaps(shown), *_files(shown), *_conversation(shown), *_history(shown))
    for line in (*first, Line(), *_facts(shown), *_checks(shown)):
        yield line._replace(label=line.label.removeprefix("  "))


def facts(shown: Details) -> list[Fact]:
    """List whose the item is, where it lies, and what is known of it elsewhere."""
    item, request = shown.item, shown.item.pull_request
    remarks = phrases.clauses(remark for remark in shown.remarks if remark.code not in _ABOUT_PUSHING)
    pushed = f"yes, to {wording.short_list(shown.pushed_to)}" if shown.pushed_to else "no"
    known = (
        ("owner", "; ".join(map(owner, shown.units)) or "none", True),
        ("path", item.path and str(item.path), False),
        ("branch", item.kind is Kind.WORKTREE and (item.branch or "none: its HEAD is detached"), False),
        ("size", item.size is not None and not item.gone and wording.size(item.size), False),
        ("touched", item.touched and f"{wording.age(shown.time - item.touched)} ago", False),
        ("pushed", shown.pushed_to is not None and pushed, True),
        ("review", request and request.reason.message, True),
        ("", request and request.url, False),
        ("note", remarks, True),
    )
    return [Fact(name, text, is_prose) for name, text, is_prose in known if text]


def owner(unit: Unit) -> str:
    names_its_tool = unit.label.lower().replace(" ", "").startswith(unit.owner.tool.replace("-", ""))
    return unit.label if names_its_tool else f"{unit.owner.tool}, {unit.label}"


def lines_changed(file: FileStat) -> str:
    return "binary" if file.added is None else f"+{file.added} -{file.removed}"


def _labelled(name: str, text: str, *, is_prose: bool = False) -> Line:
    return Line(text, f"  {name:<9}", Tone.FAINT, is_prose)


def _facts(shown: Details) -> Iterator[Line]:
    yield _labelled("verdict", phrases.VERDICTS[Row(shown.item, shown.branch).verdict], is_prose=True)
    yield _labelled("item", phrases.named(shown.item))
    yield from (_labelled(fact.name, fact.text, is_prose=fact.is_prose) for fact in facts(shown))


def _conversation(shown: Details) -> Iterator[Line]:
    if not (said := shown.conversation):
        return
    yield from (Line(), heading(f"Last {said.app} session, {wording.age(shown.time - said.time)} ago"))
    for name, text in (("asked", said.first_prompt), ("ended", said.last_words)):
        if words := " ".join(text.split()):
            shortened = words if len(words) <= _LONGEST_QUOTE else f"{words[:_LONGEST_QUOTE]}..."
            yield _labelled(name, shortened, is_prose=True)
    if said.resume:
        yield _labelled("resume", said.resume)


def _checks(shown: Details) -> Iterator[Line]:
    marks = {True: ("ok", Tone.GOOD), False: ("!", Tone.CAUTION), None: ("?", Tone.FAINT)}
    yield from (Line(), heading("Checks"))
    for check in shown.checks:
        mark, tone = marks[check.passed]
        yield Line(phrases.finding(check), f"  {mark:<4}", tone, is_prose=True)


def _files(shown: Details) -> Iterator[Line]:
    if shown.item.kind is Kind.BRANCH:
        return
    is_plain_state = shown.item.kind is Kind.STATE and not shown.item.work
    name, tone = ("Files", Tone.FAINT) if is_plain_state else ("Files at risk", Tone.CAUTION)
    nothing = "not known" if shown.has_unread_files else "none found"
    yield from (Line(), heading(f"{name} ({len(shown.files):,})" if shown.files else f"{name}: {nothing}"))
    if shown.files and not is_plain_state and shown.item.verdict is Verdict.SAFE:
        said = "The quick look behind a verdict passes over these. The trash keeps them as work."
        yield Line(said, "  ", is_prose=True)
    width = max((len(file.state) for file in shown.files), default=0)
    for file in shown.files:
        size = "" if file.size is None else f"  ({wording.size(file.size)})"
        yield Line(file.name + size, f"  {file.state:<{width}}  ", tone)


def _history(shown: Details) -> Iterator[Line]:
    """Yield its commits, the files that they change, and its stashes."""
    yield from section(f"Commits ({len(shown.commits):,})", _commits(shown))
    files = shown.diffstat
    added, removed = sum(file.added or 0 for file in files), sum(file.removed or 0 for file in files)
    width = max((len(lines_changed(file)) for file in files), default=0)
    changed = (Line(file.name, f"  {lines_changed(file):<{width}}  ", Tone.FAINT) for file in files)
    yield from section(f"Committed: {wording.count(len(files), 'file')}, +{added:,} -{removed:,}", changed)
    stashes = [Line(each.message, f"  {each.name}  ", Tone.FAINT, is_prose=True) for each in shown.stashes]
    yield from section(f"Stashes made here ({len(stashes):,}), which stay when it goes", stashes)


def _commits(shown: Details) -> Iterator[Line]:
    for commit in shown.commits:
        about = f"{commit.author}, {wording.age(shown.time - commit.time)} ago"
        about += ", on no branch" if commit.is_loose else ""
        tone = Tone.CAUTION if commit.is_loose else Tone.FAINT
        yield Line(f"{commit.subject} ({about})", f"  {commit.id[:7]}  ", tone, is_prose=True)


def _gaps(shown: Details) -> list[Line]:
    return section(None, (Line(phrases.note(gap), tone=Tone.CAUTION, is_prose=True) for gap in shown.gaps))


def _diff(shown: Details) -> Iterator[Line]:
    if shown.diff is None:
        return
    yield Line()
    if not shown.diff:
        yield Line("There is no diff to show.", tone=Tone.FAINT)
    tones = {"+": Tone.GOOD, "-": Tone.BAD, "@": Tone.FAINT, "#": Tone.CAUTION}
    for text in shown.diff.split("\n")[:-1]:
        is_heading = text.startswith(("diff ", "commit "))
        yield Line(text.expandtabs(), tone=Tone.HEADING if is_heading else tones.get(text[:1], Tone.PLAIN))
