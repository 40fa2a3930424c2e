"""Starts a claude-pilot plan: locks it, moves it to `in_progress/`, and gives it a worktree."""

import contextlib
import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from worktidy.agents import claude_pilot
from worktidy.agents.claude_pilot import marks, sections
from worktidy.agents.claude_pilot.plans import DONE, IN_PROGRESS, PENDING, Plan, find_plans, plans_named
from worktidy.agents.paths import is_direct
from worktidy.core.errors import BadInput
from worktidy.core.model import Owner
from worktidy.git.repository import Repository
from worktidy.lifecycle import creation
from worktidy.lifecycle.creation import Rollback, Started
from worktidy.system import fs, shell, textfile
from worktidy.trash import moves, registry_edits

_DATE_IN_NAME = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)(?:[_T-](\d\d)-?(\d\d)-?(\d\d)?)?(?!\d)")


def start_plan(
    repository: Repository, named: str | None, cwd: Path, base: str, rollback: Rollback
) -> Started:
    """The caller holds the repository's lock. The plan's own lock keeps claude-pilot out."""
    root = repository.root
    waiting = _take_first_free(_candidates(root, named, cwd), rollback)
    plan = waiting.moved_to(IN_PROGRESS)
    slug = re.sub(r"[\W_]+", "-", plan.name).strip("-") or "plan"
    owner = Owner(claude_pilot.NAME, plan.name)
    new = Started(creation.beside(root, f"wt-{slug}"), f"feature/{slug}", base, owner, plan.file)
    commit = creation.check(repository, new)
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

    rollback.make_folder(plan.path.parent)
    moves.rename(waiting.path, plan.path)
    rollback.add(lambda: moves.rename(plan.path, waiting.path))
    _write(plan.file, content, rollback)
    for branch in (base, new.branch):
        _write(marks.pointer_path(plan.home, branch), os.fsencode(plan.file), rollback)
    registry_edits.hide_from_status(repository, marks.pointer_path(plan.home, base).parent)
    creation.create(repository, new, commit, rollback)
    return new


def _candidates(root: Path, named: str | None, cwd: Path) -> list[Plan]:
    plans = find_plans(root)
    begun = {plan.name: plan for plan in plans if plan.state in (IN_PROGRESS, DONE)}
    if named is None:
        pending = [plan for plan in plans if plan.state == PENDING]
        found = sorted(pending, key=lambda plan: (_written_at(plan), plan.name))
        if not found:
            raise BadInput(f"there is no plan to start in {root / '.pilot' / 'plan' / PENDING}")
    elif matching := plans_named(named, cwd, root, plans):
        found = [min(matching, key=lambda plan: plan.state != PENDING)]
    else:
        raise BadInput(f"{named or 'an empty name'} is no plan under {root / '.pilot' / 'plan'}")
    if free := [plan for plan in found if plan.name not in begun]:
        return free
    twin = begun[found[0].name]
    way_on = "" if found[0].state in (IN_PROGRESS, DONE) else f"; if {found[0].file} is a new plan, rename it"
    raise BadInput(f"plan {twin.name} is {twin.state.replace('_', ' ')} already: {twin.file}{way_on}")


def _written_at(plan: Plan) -> float:
    """The date in its name outlasts edits and clones."""
    if date := _DATE_IN_NAME.match(plan.name):
        year, month, day, hour, minute, second = (int(part or 0) for part in date.groups())
        with contextlib.suppress(ValueError, OverflowError, OSError):
            return datetime(year, month, day, hour, minute, second).timestamp()
    return fs.modified_at(plan.file) or 0


def _take_first_free(plans: Sequence[Plan], rollback: Rollback) -> Plan:
    for plan in plans:
        lock = marks.lock_path(plan)
        for path in (plan.file, plan.moved_to(IN_PROGRESS).file, lock, marks.pointer_path(plan.home, "any")):
            _require_direct(path)
        rollback.make_folder(lock.parent)
        with contextlib.suppress(FileExistsError):
            lock.mkdir()
            rollback.add(lock.rmdir)
            return plan
    unlock = shell.command("rmdir", marks.lock_path(plans[0]))
    locked = f"plan {plans[0].name} is" if len(plans) == 1 else "every pending plan is"
    raise BadInput(f"{locked} locked by another session; if that has ended, run: {unlock}")


def _write(file: Path, content: bytes, rollback: Rollback) -> None:
    _require_direct(file)
    rollback.make_folder(file.parent)
    rollback.keep_content(file)
    fs.write_atomically(file, content)


def _require_direct(path: Path) -> None:
    if not is_direct(path):
        raise BadInput(f"{path} is reached through a link, and worktidy writes only inside the plans' folder")
