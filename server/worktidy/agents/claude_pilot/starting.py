"""Starts a plan: locks it, moves it to `in_progress/`, and points at it."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from worktidy.agents.claude_pilot import marks, sections
from worktidy.agents.claude_pilot.plans import DONE, IN_PROGRESS, PENDING, PlanFile, find_plans, plans_named
from worktidy.agents.claude_pilot.reading import NAME, title_of
from worktidy.agents.paths import beside, has_no_symlink
from worktidy.agents.tool import Beginning
from worktidy.core import wording
from worktidy.core.changes import Change, MakeFolder, Rename, WriteFile
from worktidy.core.errors import BadInput
from worktidy.core.facts import Scan
from worktidy.core.model import Owner
from worktidy.core.results import Started
from worktidy.system import shell
from worktidy.system.files import fs, textfile


def start(scan: Scan, words: Sequence[str], cwd: Path) -> Beginning:
    """Describe the start of a plan. Like claude-pilot, it branches from the main checkout's branch."""
    root = scan.root
    base = scan.base_for_new_work(next((facts.branch for facts in scan.facts if facts.path == root), None))
    waiting = _first_unlocked(_candidates(root, next(iter(words), None), cwd))
    plan = waiting.moved_to(IN_PROGRESS)
    slug = re.sub(r"[\W_]+", "-", plan.name).strip("-") or "plan"
    new = Started(beside(root, f"wt-{slug}"), f"feature/{slug}", base, Owner(NAME, plan.name), plan.file)
    fields = {
        "Branch": new.branch,
        "Worktree Path": str(new.path),
        "Main Branch": base,
        "Main Project": str(root),
        "Lock File": str(marks.lock_path(plan)),
        "Created At": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }
    content = textfile.read_parsed(waiting.file, lambda document: sections.appended(document, fields))
    if content is None:
        raise BadInput(f"{waiting.file} is gone")
    pointers = [marks.pointer_path(plan.home, branch) for branch in (base, new.branch)]
    for path in (waiting.file, plan.file, marks.lock_path(plan), *pointers):
        if not has_no_symlink(path):
            raise BadInput(
                f"{path} is reached through a link, and worktidy writes only inside the plans' folder"
            )
    changes: list[Change] = [
        MakeFolder(marks.lock_path(plan)),  # it keeps claude-pilot out
        Rename(waiting.path, plan.path),
        WriteFile(plan.file, content),
        *(WriteFile(pointer, os.fsencode(plan.file)) for pointer in pointers),
    ]
    return Beginning(new, changes, [pointers[0].parent])


def pending(root: Path) -> Iterator[tuple[Path, str]]:
    """Yield the pending plans and their titles, oldest first. Errors are left for `start` to report."""
    with contextlib.suppress(BadInput):
        for plan in _candidates(root, None, root):
            yield plan.file, wording.one_line(title_of(plan)) or plan.name


def _candidates(root: Path, named: str | None, cwd: Path) -> list[PlanFile]:
    """Return the named plan, or else all pending ones, oldest first. Refuse if none can be started."""
    plans = find_plans(root)
    begun = {plan.name: plan for plan in plans if plan.state in (IN_PROGRESS, DONE)}
    if named is None:
        pending = [plan for plan in plans if plan.state == PENDING]
        found = sorted(pending, key=lambda plan: (plan.dated or fs.modified_at(plan.file) or 0, plan.name))
        if not found:
            raise BadInput(f"there is no plan to start in {root / '.pilot' / 'plan' / PENDING}")
    elif matching := plans_named(named, cwd, root, plans):
        found = [min(matching, key=lambda plan: plan.state != PENDING)]
    else:
        raise BadInput(f"{named or 'an empty name'} is no plan under {root / '.pilot' / 'plan'}")
    if free := [plan for plan in found if plan.name not in begun]:
        return free
    started = begun[found[0].name]
    remedy = "" if found[0].state in (IN_PROGRESS, DONE) else f"; if {found[0].file} is a new plan, rename it"
    raise BadInput(
        f"plan {started.name} is {started.state.replace('_', ' ')} already: {started.file}{remedy}"
    )


def _first_unlocked(plans: Sequence[PlanFile]) -> PlanFile:
    if free := next((plan for plan in plans if not os.path.lexists(marks.lock_path(plan))), None):
        return free
    unlock = shell.command("rmdir", marks.lock_path(plans[0]))
    locked = f"plan {plans[0].name} is" if len(plans) == 1 else "every pending plan is"
    raise BadInput(f"{locked} locked by another session; if that has ended, run: {unlock}")
