"""Finds claude-pilot's plans and the marks on them. The folder that a plan lies in is its state."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from worktidy.agents.paths import has_no_symlink, is_path, list_folder, recorded_path
from worktidy.agents.tool import Reading
from worktidy.core.model import Owner
from worktidy.core.value import Value
from worktidy.system.files import fs
from worktidy.system.files.textfile import Document

NAME = "claude-pilot"
_HOMES = (".pilot/plan", ".cgcode/plan", ".claude-pilot/.pilot/plan")
PENDING, IN_PROGRESS, DONE = "pending", "in_progress", "done"
# In the order in which plans move, so that one that moves during a scan is not missed.
_STATES = ("draft", PENDING, IN_PROGRESS, DONE)

_DATE_IN_NAME = r"(\d{4})-?(\d\d)-?(\d\d)(?:[_T-](\d\d)-?(\d\d)-?(\d\d)?)?(?!\d)"
_FOLDER_PLAN = "plan.md"
_REPORTS = ("test-scenarios.md", "ralph-loop-log.md", "coverage-report.md", "summary.md")


class PlanFile(Value):
    home: Path  # holds the states' folders
    state: str
    file: Path

    @property
    def name(self) -> str:
        return _name_of(self.file)

    @property
    def owner(self) -> Owner:
        return Owner(NAME, self.name)

    @property
    def path(self) -> Path:
        """Return what moves when its state changes: the file, or the folder of an `<id>/plan.md`."""
        return self.file.parent if _is_folder_plan(self.file) else self.file

    @property
    def places(self) -> set[Path]:
        """Return the canonical paths by which a user or a mark may name it."""
        return {fs.canonical(self.file), fs.canonical(self.path)}

    @property
    def dated(self) -> float | None:
        """Return the date in its name, which outlasts edits and clones."""
        if date := re.match(_DATE_IN_NAME, self.name):
            year, month, day, hour, minute, second = (int(part or 0) for part in date.groups())
            with contextlib.suppress(ValueError, OverflowError, OSError):
                return datetime(year, month, day, hour, minute, second).timestamp()
        return None

    @property
    def lock(self) -> Path:
        return self.home / ".locks" / f"{self.path.name}.lock"

    def moved_to(self, state: str) -> "PlanFile":
        return PlanFile(self.home, state, self.home / state / self.file.relative_to(self.path.parent))


def _name_of(path: Path) -> str:
    """Return the name that a plan keeps in every state, from the path of its file or folder."""
    name = path.parent.name if _is_folder_plan(path) else re.sub(r"(?i)\.md$", "", path.name)
    return re.sub(r"(?<=.)_closed_[0-9_-]+$", "", name)


def _is_folder_plan(path: Path) -> bool:
    return path.name.lower() == _FOLDER_PLAN and path.parent.name not in _STATES


def find_plans(root: Path, sources: list[Path]) -> list[PlanFile]:
    """Return every plan, and add the folders that were listed to `sources`. Raises DamagedFile."""
    plans: list[PlanFile] = []
    for home in (root / name for name in _HOMES):
        sources.append(home)
        for state in _STATES if fs.stamp(home) else ():
            plans += (PlanFile(home, state, file) for file in _plan_files(home / state, sources))
    return plans


def _plan_files(folder: Path, sources: list[Path]) -> Iterator[Path]:
    for entry in list_folder(folder, sources):
        if entry.is_dir(follow_symlinks=False):
            files = list(filter(_may_be_plan, map(Path, list_folder(Path(entry), sources))))
            yield from list(filter(_is_folder_plan, files)) or files
        elif _may_be_plan(Path(entry)):
            yield Path(entry)


def _may_be_plan(path: Path) -> bool:
    """Say whether a file is named like a plan. A report's name rules it out only in a plan's folder."""
    name = path.name.lower()
    is_report = name in _REPORTS and path.parent.name not in _STATES
    return name.endswith(".md") and not name.startswith(".") and name != "readme.md" and not is_report


def plan_at(path: Path, root: Path) -> PlanFile | None:
    """Return the plan that a file would be, judged by its path alone."""
    for home in (root / name for name in _HOMES):
        if path.is_relative_to(home) and _may_be_plan(path):
            parts = path.relative_to(home).parts
            if len(parts) in (2, 3) and parts[0] in _STATES:
                return PlanFile(home, parts[0], path)
    return None


def plans_named(text: str, cwd: Path, root: Path, plans: Sequence[PlanFile]) -> list[PlanFile]:
    """Return the plans that a user means by a name, or by a path from before or after a move."""
    if not is_path(text):
        return []
    places = {fs.canonical(folder / os.path.expanduser(text)) for folder in (cwd, root)}
    if exact := [plan for plan in plans if places & plan.places]:
        return exact
    path = Path(text)
    is_plans_place = len(path.parts) == 1 or any(part in _STATES for part in path.parts[-3:-1])
    return [plan for plan in plans if is_plans_place and plan.name == _name_of(path)]


def pointer_path(home: Path, branch: str) -> Path:
    return home / "active" / f"{re.sub(r'[^A-Za-z0-9._-]+', '_', branch)}.txt"


def find_marks(reading: Reading) -> dict[Path, Path | None]:
    """Map each pointer to the path of its plan, and each lock to the file name of its plan."""

    def files(folder: Path, suffix: str) -> list[Path]:
        reading.sources.append(folder)
        listed = map(Path, list_folder(folder, [])) if has_no_symlink(folder) else ()
        return [path for path in listed if path.suffix == suffix]

    marks: dict[Path, Path | None] = {}
    for home in filter(fs.stamp, (reading.root / name for name in _HOMES)):
        for pointer in files(home / "active", ".txt"):
            if (text := reading.parse(pointer, _pointed_at)) is not None:
                marks[pointer] = recorded_path(text, reading.root)
        marks |= {lock: Path(lock.stem) for lock in files(home / ".locks", ".lock")}
    return marks


def _pointed_at(document: Document) -> str:
    text = document.text.strip()
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] in "\"'" else text


def marked_plan(target: Path, plans: Sequence[PlanFile]) -> str | None:
    """Return the name of a mark's plan, or None if the mark names an existing file that is no plan."""
    # A lock for `<id>/plan.md` may bear just that file's name.
    for plan in plans:
        if plan.state != DONE and Path(plan.file.name) == target:
            return plan.name
    name = _name_of(target)
    if not (target.is_absolute() and os.path.lexists(target)):
        return name
    namesakes = (plan for plan in plans if plan.name == name)
    return name if any(plan.state != DONE or target in plan.places for plan in namesakes) else None
