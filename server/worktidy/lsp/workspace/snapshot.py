"""A repository's last scan and its findings, from which requests are answered without waiting."""

import json
import os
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
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory, TrashListing
from worktidy.core.value import Value
from worktidy.lsp.protocol import Code
from worktidy.present import phrases
from worktidy.system.files import fs, textfile

_CODES = {
    Kind.WORKTREE: Code.ORPHANED_WORKTREE,
    Kind.BRANCH: Code.ORPHANED_BRANCH,
    Kind.FOLDER: Code.LEFTOVER_FOLDER,
    Kind.STATE: Code.STALE_STATE,
}


class Finding(Value):
    """Items that get a diagnostic together."""

    code: Code
    message: str
    items: tuple[Item, ...]  # the first is the subject
    anchor: Anchor


class Page(Value):
    """One file's lines, and everything that points at them."""

    lines: Sequence[str] = ("",)
    findings: list[Finding] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def row(self, line: int | None) -> int:
        """Turn a line number into the nearest row that exists, counted from 0."""
        return max(0, min(line or 1, len(self.lines)) - 1)


class Snapshot(Value):
    inventory: Inventory
    findings: tuple[Finding, ...] = ()
    pages: Mapping[Path, Page] = field(default_factory=dict)
    trash: TrashListing = TrashListing(())
    plans: Sequence[tuple[Path, str]] = ()  # the file and title of each that waits to be started

    @property
    def items(self) -> list[Item]:
        """The items that the view lists."""
        return [item for item in self.inventory.items if not item.is_always_there]

    @property
    def home(self) -> Path | None:
        """The main checkout or, in a bare repository, that of the target branch."""
        checkouts = [item for item in self.inventory.items if item.kind is Kind.WORKTREE and not item.gone]
        homes = [item for item in checkouts if item.has(Why.MAIN_CHECKOUT, Why.HOME_CHECKOUT)]
        homes += [item for item in checkouts if item.branch == self.inventory.target]
        return homes[0].path if homes else None


def take(project: Project, inventory: Inventory) -> Snapshot:
    """Make the snapshot of a scan. This reads the files that it points at, and the trash."""
    git_dir = project.git_dir
    found = _findings_in(inventory, git_dir)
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
        # Editors offer no quick fix on a folder, a missing file or a database.
        if not os.path.isfile(problem.path) or problem.path.suffix == ".db":
            problem = Problem(git_dir / "HEAD", f"{problem.path}: {problem.message}", hint=problem.hint)
        pages[problem.path].problems.append(problem)
    read = {path: replace(page, lines=_read(path)) for path, page in pages.items()}
    return Snapshot(inventory, found, read, ListTrash().begin(project), start.startable_plans(project))


def edited(page: Page, path: Path, text: str, project: Project) -> Page:
    """Return the page with its items moved to the lines that they now have in an edited buffer."""
    lines = _split_lines(text)
    if lines == page.lines:
        return page
    records = project.claims_in(path, "\n".join(lines))
    if records is None:  # no tool reads this file from a buffer, so all stays on its line
        return replace(page, lines=lines)
    units = {unit.owner: unit.anchor for unit in records.units if unit.anchor and unit.anchor.path == path}
    items = {item.id: anchor for item in page.items if (anchor := _anchor_of(item, records, path))}
    findings = (each for each in page.findings if each.items[0].id in items)
    return Page(
        lines,
        [replace(each, anchor=items[each.items[0].id]) for each in findings],
        [replace(item, anchor=items[item.id]) for item in page.items if item.id in items],
        [replace(unit, anchor=units[unit.owner]) for unit in page.units if unit.owner in units],
        list(records.problems),
    )


def _split_lines(text: str) -> list[str]:
    # Only these three end a line in LSP.
    return re.split("\r\n|\r|\n", text.removeprefix("\ufeff"))


def _anchor_of(item: Item, records: Records, path: Path) -> Anchor | None:
    claims = [claim for claim in records.claims if claim.owner == item.owner]
    anchors = [claim.anchor for claim in claims if item.path and claim.worktree == item.path]
    anchors += [claim.anchor for claim in claims if item.branch and claim.branch == item.branch]
    if item.kind is Kind.STATE and not (item.path or item.branch):
        anchors += [unit.anchor for unit in records.units if unit.owner == item.owner]
    return next((anchor for anchor in anchors if anchor and anchor.path == path), None)


def _read(path: Path) -> list[str]:
    try:
        raw = textfile.read_bytes(path) or b""
    except DamagedFile:
        return [""]
    return _split_lines(raw.decode(json.detect_encoding(raw), "replace"))


def _findings_in(inventory: Inventory, git_dir: Path) -> tuple[Finding, ...]:
    """Decide which items get a diagnostic, where it stands and what it says."""
    units = {unit.owner: unit for unit in inventory.units}
    head = Anchor(git_dir / "HEAD")

    def finding(items: Sequence[Item]) -> Finding:
        owner = items[0].owner
        unit = units.get(owner) if owner else None
        label = unit.label if unit else owner.unit if owner else "no owner"
        message = f"{wording.capitalize(label)}: {_statement(items)}"
        if title := next((item.title for item in items if item.title), None):
            # A session's name is random, so its title comes first.
            message = f'"{title}". {message}' if unit and unit.by_location else f'{message} Title: "{title}".'
        return Finding(_code(items[0]), message, tuple(items), items[0].anchor or head)

    found = [finding(items) for items in _checkouts_with_branches(inventory.items)]
    found += [finding([item]) for item in inventory.items if is_held_only_by_leftovers(item)]
    covered = {item.id for each in found for item in each.items}
    cleanable = [item for item in inventory.items if item.is_cleanable and item.id not in covered]
    branches = [item for item in cleanable if item.kind is Kind.BRANCH and item.owner]
    found += [finding([item]) for item in branches if _has_record(item, git_dir)]
    loose = [item for item in branches if not _has_record(item, git_dir)]
    if len(loose) == 1:
        found.append(finding(loose))
    elif loose:
        tally = phrases.tally(loose)
        message = f"{len(loose):,} branches were left behind by agents ({tally}): {_names(loose)}."
        found.append(Finding(Code.ORPHANED_BRANCH, message, tuple(loose), head))
    return (*found, *map(finding, _state_groups(cleanable, {each.items[0].owner for each in found})))


def _checkouts_with_branches(items: Sequence[Item]) -> Iterator[list[Item]]:
    """Yield each finished worktree or folder, with the branch that would go with it."""
    branches = {item.branch: item for item in items if item.kind is Kind.BRANCH and item.is_cleanable}
    held_back = {item.branch: item for item in items if item.kind is Kind.BRANCH and item.is_held_back}
    for item in items:
        if item.kind.is_checkout and item.is_cleanable:
            branch = branches.pop(item.branch, None) if _code(item) is Code.ORPHANED_WORKTREE else None
            if item.kind is Kind.WORKTREE and item.verdict is Verdict.HAS_WORK:
                branch = branch or held_back.get(item.branch)
            yield [item, branch] if branch else [item]


def is_held_only_by_leftovers(item: Item) -> bool:
    """Return whether the worktree would be safe once its leftover processes were stopped."""
    return item.verdict is Verdict.IN_USE and item.has(Why.LEFTOVER_PROCESS) and not item.work


def _has_record(item: Item, git_dir: Path) -> bool:
    """Return whether a line of an agent tool's own file claims the item."""
    return item.anchor is not None and not fs.is_inside(item.anchor.path, git_dir)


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
    return Code.STALE_ENTRY if item.gone and item.verdict is Verdict.SAFE else _CODES[item.kind]


def _names(items: Sequence[Item]) -> str:
    return wording.short_list([item.name for item in items])


def _statement(items: Sequence[Item]) -> str:
    subject, *rest = items
    if rest and subject.kind is Kind.STATE:
        return f"its state files can go: {_names(items)}."
    if subject.verdict is Verdict.SAFE:
        text = f"{phrases.named(subject)} can go ({phrases.clauses(subject.reasons)})."
    elif subject.verdict is Verdict.IN_USE:
        text = f"{phrases.named(subject)} can go once it is stopped ({phrases.clauses(subject.reasons)})."
    else:
        text = f"{phrases.named(subject)} is finished, but holds work ({phrases.clauses(subject.work)})."
    for branch in rest:
        if branch.work:
            text += f" Its branch {branch.name} holds work ({phrases.clauses(branch.work)})."
    return text
