"""The locks and pointers with which claude-pilot marks a plan as taken."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from worktidy.agents.claude_pilot.plans import DONE, HOMES, PlanFile, name_of
from worktidy.agents.paths import has_no_symlink, list_folder, recorded_path
from worktidy.agents.records import RecordsBuilder
from worktidy.system.files import fs
from worktidy.system.files.textfile import Document


def lock_path(plan: PlanFile) -> Path:
    return plan.home / ".locks" / f"{plan.path.name}.lock"


def pointer_path(home: Path, branch: str) -> Path:
    return home / "active" / f"{re.sub(r'[^A-Za-z0-9._-]+', '_', branch)}.txt"


def find_marks(found: RecordsBuilder, root: Path) -> dict[Path, Path | None]:
    """Map each pointer to the path of its plan, and each lock to the file name of its plan."""
    marks: dict[Path, Path | None] = {}
    for home in (root / name for name in HOMES if fs.stamp(root / name)):
        for pointer in _files(found, home / "active", ".txt"):
            if (text := found.read(pointer, _pointed_at)) is not None:
                marks[pointer] = recorded_path(text, root)
        for lock in _files(found, home / ".locks", ".lock"):
            marks[lock] = Path(lock.stem)
    return marks


def _files(found: RecordsBuilder, folder: Path, suffix: str) -> list[Path]:
    found.sources.append(folder)
    paths = (Path(entry.path) for entry in list_folder(folder)) if has_no_symlink(folder) else ()
    return [path for path in paths if path.suffix == suffix]


def _pointed_at(document: Document) -> str:
    text = document.text.strip()
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] in "\"'" else text


def marked_plan(target: Path, plans: Sequence[PlanFile]) -> str | None:
    """Return the name of a mark's plan, or None if the mark names an existing file that is no plan."""
    # A lock for `<id>/plan.md` may bear just that file's name.
    open_plans = [plan for plan in plans if plan.state != DONE]
    if name := next((plan.name for plan in open_plans if Path(plan.file.name) == target), None):
        return name
    name = name_of(target)
    is_elsewhere = target.is_absolute() and os.path.lexists(target)
    if is_elsewhere and not any(plan.name == name and _is_same(plan, target) for plan in plans):
        return None
    return name


def _is_same(plan: PlanFile, target: Path) -> bool:
    return plan.state != DONE or target in (fs.canonical(plan.file), fs.canonical(plan.path))
