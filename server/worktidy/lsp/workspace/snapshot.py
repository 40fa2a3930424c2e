"""The last scan of a repository, from which requests are answered without waiting for the next."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path

from worktidy.app.commands import start
from worktidy.app.commands.browse_trash import ListTrash
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Anchor, Item, Kind, Owner, Problem, Records, StateRole, Unit, Verdict
from worktidy.core.results import Inventory, PastOperation
from worktidy.core.value import Value
from worktidy.lsp.protocol import Code
from worktidy.present import phrases
from worktidy.system.files import fs, textfile

_CHECKOUTS = (Kind.WORKTREE, Kind.FOLDER)


# Which items deserve a diagnostic, and where. Pure.


class Finding(Value):
    code: Code
    message: str
    items: tuple[Item, ...]  # the first is the subject
    anchor: Anchor

    @property
    def owner(self) -> Owner | None:
        return self.items[0].owner


def findings_in(inventory: Inventory, git_dir: Path) -> tuple[Finding, ...]:
    labels = {unit.owner: unit.label for unit in inventory.units}
    sessions = {unit.owner for unit in inventory.units if unit.by_location}
    fallback = Anchor(git_dir / "HEAD")

    def finding(code: Code, items: Sequence[Item], claim: str) -> Finding:
        owner = items[0].owner
        prefix = wording.capitalize(labels.get(owner, owner.unit)) if owner else "No owner"
        message = f"{prefix}: {claim}"
        if title := next((item.title for item in items if item.title), None):
            # A session's name is a random one, which tells nothing.
            message = f'"{title}". {message}' if owner in sessions else f'{message} Title: "{title}".'
        return Finding(code, message, tuple(items), items[0].anchor or fallback)

    cleanable = [item for item in inventory.items if item.is_cleanable]
    branches = {item.branch: item for item in cleanable if item.kind is Kind.BRANCH}
    held = {i.branch: i for i in inventory.items if i.kind is Kind.BRANCH and i.is_held_back}
    found = []
    for item in (item for item in cleanable if item.kind in _CHECKOUTS):
        code = _code(item)
        branch = branches.pop(item.branch, None) if code is Code.ORPHANED_WORKTREE else None
        if item.kind is Kind.WORKTREE and item.verdict is Verdict.HAS_WORK:
            branch = branch or held.get(item.branch)
        items = [item, branch] if branch else [item]
        found.append(finding(code, items, _claim(items)))

    loose = []
    for item in (item for item in branches.values() if item.owner):
        if item.anchor and not fs.is_inside(item.anchor.path, git_dir):
            found.append(finding(_code(item), [item], _claim([item])))
        else:
            loose.append(item)
    if len(loose) == 1:
        found.append(finding(_code(loose[0]), loose, _claim(loose)))
    elif loose:
        names = wording.short_list([item.name for item in loose])
        message = f"{len(loose):,} branches were left behind by agents ({phrases.tally(loose)}): {names}."
        found.append(Finding(Code.ORPHANED_BRANCH, message, tuple(loose), fallback))

    reported = {each.owner for each in found}
    for items in _state_groups(cleanable, reported):
        claim = _claim(items) if len(items) == 1 else f"its state files can go: {_names(items)}."
        found.append(finding(_code(items[0]), items, claim))
    return tuple(found)


def _state_groups(cleanable: Sequence[Item], reported: set[Owner | None]) -> Iterator[list[Item]]:
    cycles: dict[Owner | None, list[Item]] = {}
    for item in (item for item in cleanable if item.kind is Kind.STATE):
        if item.role is StateRole.ON_REQUEST:
            cycles.setdefault(item.owner, []).append(item)
        # Files that follow their unit go with the worktrees that already have a warning.
        elif item.role is not StateRole.OPT_IN and (
            item.role is not StateRole.FOLLOWS_UNIT or item.owner not in reported
        ):
            yield [item]
    yield from cycles.values()


def _code(item: Item) -> Code:
    if item.gone and item.verdict is Verdict.SAFE:
        return Code.STALE_ENTRY
    return {
        Kind.WORKTREE: Code.ORPHANED_WORKTREE,
        Kind.BRANCH: Code.ORPHANED_BRANCH,
        Kind.FOLDER: Code.LEFTOVER_FOLDER,
        Kind.STATE: Code.STALE_STATE,
    }[item.kind]


def _names(items: Sequence[Item]) -> str:
    return wording.short_list([item.name for item in items])


def _claim(items: Sequence[Item]) -> str:
    subject, *rest = items
    if subject.verdict is Verdict.SAFE:
        text = f"{phrases.named(subject)} can go ({phrases.clauses(subject.reasons)})."
    else:
        text = f"{phrases.named(subject)} is finished, but holds work ({phrases.clauses(subject.work)})."
    for branch in rest:
        if branch.work:
            text += f" Its branch {branch.name} holds work ({phrases.clauses(branch.work)})."
    return text


class Page(Value):
    """All that is anchored in one file."""

    lines: Sequence[str] = ("",)
    findings: list[Finding] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def row(self, line: int | None) -> int:
        """An existing line, counted from 0."""
        return max(0, min(line or 1, len(self.lines)) - 1)


class Snapshot(Value):
    inventory: Inventory
    findings: tuple[Finding, ...] = ()
    pages: Mapping[Path, Page] = field(default_factory=dict)
    operations: Sequence[PastOperation] = ()
    plans: Sequence[tuple[Path, str]] = ()  # the file and title of each that waits to be started

    @property
    def items(self) -> list[Item]:
        """Without the main checkout and the target branch, which every repository has."""
        root, target = self.inventory.root, self.inventory.target
        return [
            item
            for item in self.inventory.items
            if not (item.kind is Kind.WORKTREE and item.path == root)
            and not (item.kind is Kind.BRANCH and item.branch == target and item.owner is None)
        ]


def take(project: Project, inventory: Inventory) -> Snapshot:
    """Reads the anchored files and the journal."""
    git_dir = project.git_dir
    found = findings_in(inventory, git_dir)
    pages: defaultdict[Path, Page] = defaultdict(Page)
    for finding in found:
        pages[finding.anchor.path].findings.append(finding)
    for item in inventory.items:
        if item.anchor:
            pages[item.anchor.path].items.append(item)
    for unit in inventory.units:
        if unit.anchor:
            pages[unit.anchor.path].units.append(unit)
    for problem in inventory.problems:
        if not _is_text(problem.path):
            problem = Problem(git_dir / "HEAD", f"{problem.path}: " + problem.message)
        pages[problem.path].problems.append(problem)
    read = {path: replace(page, lines=_read(path)) for path, page in pages.items()}
    return Snapshot(
        inventory, found, read, ListTrash().begin(project).operations, start.startable_plans(project)
    )


def edited(page: Page, path: Path, text: str, project: Project) -> Page:
    """The page, moved to where its claims now are in an open buffer."""
    lines = split(text)
    if lines == page.lines:
        return page
    records = project.claims_in(path, "\n".join(lines))
    if records is None:  # no tool reads this file from a buffer, so all stays on its line
        return replace(page, lines=lines)
    units = {unit.owner: unit.anchor for unit in records.units if unit.anchor and unit.anchor.path == path}
    items = {item.id: anchor for item in page.items if (anchor := _anchor_of(item, records, path))}
    return Page(
        lines,
        [
            replace(each, anchor=items[each.items[0].id])
            for each in page.findings
            if each.items[0].id in items
        ],
        [replace(item, anchor=items[item.id]) for item in page.items if item.id in items],
        [replace(unit, anchor=units[unit.owner]) for unit in page.units if unit.owner in units],
        list(records.problems),
    )


def split(text: str) -> list[str]:
    """Only these three end a line in LSP."""
    return re.split("\r\n|\r|\n", text.removeprefix("\ufeff"))


def _anchor_of(item: Item, records: Records, path: Path) -> Anchor | None:
    claims = [claim for claim in records.claims if claim.owner == item.owner]
    anchors = [claim.anchor for claim in claims if item.path and claim.worktree == item.path]
    anchors += [claim.anchor for claim in claims if item.branch and claim.branch == item.branch]
    if item.kind is Kind.STATE and not (item.path or item.branch):
        anchors += [unit.anchor for unit in records.units if unit.owner == item.owner]
    return next((anchor for anchor in anchors if anchor and anchor.path == path), None)


def _is_text(path: Path) -> bool:
    """Editors offer nothing on a folder, a missing file or a database."""
    with contextlib.suppress(OSError):
        if path.is_file() and path.suffix != ".db":
            return True
    return False


def _read(path: Path) -> list[str]:
    try:
        raw = textfile.read_bytes(path) or b""
    except DamagedFile:
        return [""]
    return split(raw.decode(textfile.detect_encoding(raw)[1], "replace"))
