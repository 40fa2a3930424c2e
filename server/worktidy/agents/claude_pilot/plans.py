"""Finds claude-pilot's plans. The folder that a plan lies in is its state."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from worktidy.agents.paths import is_path, list_folder
from worktidy.core.value import Value
from worktidy.system.files import fs

HOMES = (".pilot/plan", ".cgcode/plan", ".claude-pilot/.pilot/plan")
PENDING, IN_PROGRESS, DONE = "pending", "in_progress", "done"
# In the order in which plans move, so that one that moves during a scan is not missed.
STATES = ("draft", PENDING, IN_PROGRESS, DONE)

_DATE_IN_NAME = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)(?:[_T-](\d\d)-?(\d\d)-?(\d\d)?)?(?!\d)")
_FOLDER_PLAN = "plan.md"
_REPORTS = ("test-scenarios.md", "ralph-loop-log.md", "coverage-report.md", "summary.md")


class PlanFile(Value):
    home: Path  # holds the states' folders
    state: str
    file: Path

    @property
    def name(self) -> str:
        return name_of(self.file)

    @property
    def path(self) -> Path:
        """Return what moves when its state changes: the file, or the folder of an `<id>/plan.md`."""
        return self.file.parent if _is_folder_plan(self.file) else self.file

    @property
    def dated(self) -> float | None:
        """Return the date in its name, which outlasts edits and clones."""
        if date := _DATE_IN_NAME.match(self.name):
            year, month, day, hour, minute, second = (int(part or 0) for part in date.groups())
            with contextlib.suppress(ValueError, OverflowError, OSError):
                return datetime(year, month, day, hour, minute, second).timestamp()
        return None

    def moved_to(self, state: str) -> "PlanFile":
        return PlanFile(self.home, state, self.home / state / self.file.relative_to(self.path.parent))


def name_of(path: Path) -> str:
    """Return the name that a plan keeps in every state, from the path of its file or folder."""
    name = path.parent.name if _is_folder_plan(path) else re.sub(r"(?i)\.md$", "", path.name)
    return re.sub(r"(?<=.)_closed_[0-9_-]+$", "", name)


def _is_folder_plan(path: Path) -> bool:
    return path.name.lower() == _FOLDER_PLAN and path.parent.name not in STATES


def find_plans(root: Path, sources: list[Path] | None = None) -> list[PlanFile]:
    """Return every plan, and add the folders that were listed to `sources`. Raises DamagedFile."""
    listed = [] if sources is None else sources
    plans: list[PlanFile] = []
    for home in (root / name for name in HOMES):
        listed.append(home)
        for state in STATES if fs.stamp(home) else ():
            plans += (PlanFile(home, state, file) for file in _plan_files(home / state, listed))
    return plans


def _plan_files(folder: Path, listed: list[Path]) -> Iterator[Path]:
    listed.append(folder)
    for entry in list_folder(folder):
        if entry.is_dir(follow_symlinks=False):
            listed.append(Path(entry.path))
            files = list(filter(_may_be_plan, (Path(each.path) for each in list_folder(Path(entry.path)))))
            yield from list(filter(_is_folder_plan, files)) or files
        elif _may_be_plan(Path(entry.path)):
            yield Path(entry.path)


def _may_be_plan(path: Path) -> bool:
    """Say whether a file is named like a plan. A report's name rules it out only in a plan's folder."""
    name = path.name.lower()
    is_report = name in _REPORTS and path.parent.name not in STATES
    return name.endswith(".md") and not name.startswith(".") and name != "readme.md" and not is_report


def plan_at(path: Path, root: Path) -> PlanFile | None:
    """Return the plan that a file would be, judged by its path alone."""
    for home in (root / name for name in HOMES):
        if path.is_relative_to(home) and _may_be_plan(path):
            parts = path.relative_to(home).parts
            if len(parts) in (2, 3) and parts[0] in STATES:
                return PlanFile(home, parts[0], path)
    return None


def plans_named(text: str, cwd: Path, root: Path, plans: Sequence[PlanFile]) -> list[PlanFile]:
    """Return the plans that a user means by a name, or by a path from before or after a move."""
    if not is_path(text):
        return []
    places = {fs.canonical(folder / os.path.expanduser(text)) for folder in (cwd, root)}
    if exact := [plan for plan in plans if places & {fs.canonical(plan.file), fs.canonical(plan.path)}]:
        return exact
    path = Path(text)
    is_plans_place = len(path.parts) == 1 or any(part in STATES for part in path.parts[-3:-1])
    return [plan for plan in plans if is_plans_place and plan.name == name_of(path)]
