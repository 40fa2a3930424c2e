"""The details of one row, as the sections of a page or as text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from worktidy.app.commands import diffs
from worktidy.app.commands.show import ShowItem
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import UnknownName, WorktidyError
from worktidy.core.model import Json, Kind, Verdict
from worktidy.core.results import Check, Details, FileState, OwnCommit
from worktidy.core.rows import Row
from worktidy.lsp.features import row_json
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.present import details, phrases

_MOST_ENTRIES = 2000
_FILE_TONES = {
    FileState.STAGED: "modified",
    FileState.MODIFIED: "modified",
    FileState.HIDDEN_EDIT: "modified",
    FileState.DELETED: "deleted",
    FileState.STATE: "plain",
}


def entry(kind: str, label: str, description: str = "", status: str = "", tone: str = "plain") -> Json:
    """Return one line of a section: the `Entry` of client-vscode/src/protocol.ts."""
    return {
        "kind": kind,
        "label": wording.printable(label),
        "description": "\n".join(map(wording.printable, description.expandtabs(4).split("\n"))),
        "status": wording.printable(status),
        "tone": tone,
        "change": None,
        "row": None,
    }


def section(identity: str, title: str, entries: list[Json], note: str = "", *, is_open: bool = True) -> Json:
    if len(entries) > _MOST_ENTRIES:
        note = f"{note} Only the first {_MOST_ENTRIES:,} are listed.".lstrip()
    is_list = any(each["kind"] not in ("fact", "quote", "command") for each in entries)
    return {
        "id": identity,
        "title": wording.printable(title),
        "count": len(entries) if is_list else None,
        "note": note or None,
        "isOpen": is_open,
        "entries": entries[:_MOST_ENTRIES],
    }


async def details_of(live: LiveRepository, identity: str) -> Json | None:
    """Answer `worktidy/details`. Return None if the item has gone."""
    project = live.project
    try:
        shown, changes = await live.call(_read, project, identity)
    except UnknownName:
        return None
    item = shown.item
    listed = (each for each in (live.snapshot.items if live.snapshot else ()) if each.id == item.id)
    if item.path and any((each.verdict, each.work) != (item.verdict, item.work) for each in listed):
        live.touch([item.path])  # so that the view does not contradict the page
    unit = next((each for each in shown.units if each.owner == item.owner), None)
    return {
        "row": row_json.describe(Row(item, shown.branch), unit, project.root),
        "sections": [each for each in _sections(shown, changes) if each["entries"] or each["note"]],
        "changes": list(map(_change_json, changes)),
    }


def loss_of(project: Project, identity: str, *, compare: bool) -> Json:
    """Answer `worktidy/loss`, for a client that shows the details as text."""
    if not compare:
        return {"text": diffs.loss_text(project, identity)}
    shown, changes = _read(project, identity)
    return {"text": report_of(shown), "changes": list(map(_change_json, changes))}


def report_of(shown: Details) -> str:
    """Return what `show` prints, without its commands for a terminal."""
    if (path := shown.item.path) and shown.root in path.parents:
        shown = replace(shown, item=replace(shown.item, path=path.relative_to(shown.root)))
    return "".join(f"{wording.printable(line.label + line.text)}\n" for line in details.lines(shown))


def _read(project: Project, identity: str) -> tuple[Details, list[diffs.FileChange]]:
    """Read an item's details and changes. If its changes cannot be read, the details say so."""
    shown = ShowItem(identity, project.root).begin(project)
    try:
        return shown, diffs.file_changes(project, shown)
    except WorktidyError as error:
        return replace(shown, gaps=(*shown.gaps, f"its changes could not be read: {error}")), []


def _change_json(change: diffs.FileChange) -> Json:
    return vars(change) | {"name": wording.printable(change.name)}


def _sections(shown: Details, changes: Sequence[diffs.FileChange]) -> Iterator[Json]:
    """Yield the sections, beginning with what decides whether the row can go."""
    yield section("gaps", "Not read", [entry("unknown", phrases.note(gap)) for gap in shown.gaps])
    if shown.item.kind is not Kind.BRANCH:
        yield _files(shown, changes)
    yield section("commits", "Commits", [_commit(each, shown.time) for each in shown.commits])
    yield section("committed", "Committed changes", _committed(shown, changes), is_open=not shown.files)
    yield section("asked", "What the agent was asked", list(_conversation(shown)))
    stashes = [entry("stash", each.message, each.name) for each in shown.stashes]
    yield section("stashes", "Stashes made here", stashes, "They stay when this goes." if stashes else "")
    yield section("open", "Checks not passed", [_check(each) for each in shown.checks if not each.passed])
    passed = [_check(each) for each in shown.checks if each.passed]
    yield section("passed", "Checks passed", passed, is_open=False)
    facts = [entry("fact", wording.capitalize(fact.name), fact.text) for fact in details.facts(shown)]
    yield section("about", "About", facts)


def _files(shown: Details, changes: Sequence[diffs.FileChange]) -> Json:
    places = {(each.layer, each.name): index for index, each in enumerate(changes)}
    entries = []
    for file in shown.files:
        folder, _, name = file.name.rstrip("/").rpartition("/")
        about = " · ".join(filter(None, (folder, "" if file.size is None else wording.size(file.size))))
        state = "" if file.state is FileState.STATE else file.state.replace("-", " ")
        line = entry("file", name, about, state, _FILE_TONES.get(file.state, "added"))
        change = places.get(("not committed", file.name), places.get(("staged", file.name)))
        entries.append(line | {"change": change})
    if shown.item.kind is Kind.STATE and not shown.item.work:
        return section("files", "Files", entries)
    if not entries:
        return section("files", "Files at risk", [], "Not known." if shown.has_unread_files else "None.")
    is_safe = shown.item.verdict is Verdict.SAFE
    note = "These do not keep it from being removed, but the trash saves them as work." if is_safe else ""
    return section("files", "Files at risk", entries, note)


def _commit(commit: OwnCommit, now: float) -> Json:
    about = f"{commit.author}, {wording.age(now - commit.time)} ago"
    if commit.is_loose:
        return entry("commit", commit.subject, about, f"on no branch · {commit.id[:7]}", "caution")
    return entry("commit", commit.subject, about, commit.id[:7])


def _committed(shown: Details, changes: Sequence[diffs.FileChange]) -> list[Json]:
    places = {each.name: index for index, each in enumerate(changes) if each.layer.startswith("committed")}
    entries = []
    for file in shown.diffstat:
        folder, _, name = file.name.rpartition("/")
        line = entry("file", name, folder, details.lines_changed(file))
        entries.append(line | {"change": places.get(file.name)})
    return entries


def _conversation(shown: Details) -> Iterator[Json]:
    if said := shown.conversation:
        quotes = {"First prompt": said.first_prompt, f"Last words of {said.app}": said.last_words}
        yield from (entry("quote", label, text) for label, text in quotes.items() if text)
        if said.resume:
            yield entry("command", "Resume this session", said.resume)


def _check(check: Check) -> Json:
    kind = {True: "passed", False: "failed", None: "unknown"}[check.passed]
    return entry(kind, wording.capitalize(phrases.finding(check)))
