"""The last scan of a repository, from which requests are answered without waiting for the next."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path

from worktidy.app.commands import start
from worktidy.app.commands.browse_trash import ListTrash
from worktidy.app.project import Project
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Anchor, Item, Kind, Problem, Records, Unit
from worktidy.core.results import Inventory, TrashListing
from worktidy.core.value import Value
from worktidy.lsp.workspace.findings import Finding, findings_in
from worktidy.system.files import textfile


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
        """The items without the main checkout and the target branch, which every repository has."""
        root, target = self.inventory.root, self.inventory.target
        return [
            item
            for item in self.inventory.items
            if not (item.kind is Kind.WORKTREE and item.path == root)
            and not (item.kind is Kind.BRANCH and item.branch == target and item.owner is None)
        ]


def take(project: Project, inventory: Inventory) -> Snapshot:
    """Make the snapshot of a scan. This reads the files that it points at, and the trash."""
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
