"""What each plan owns, and whether it is done.

A plan that is in two states at once is unfinished. A done plan does not own a later worktree at its path.
`worktree_active.txt` names no plan: its worktree is that of the one plan in progress without a worktree
section, unless the file is over a day older than that plan. With several such plans, the worktree stays.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from worktidy.agents import app_files
from worktidy.agents.claude_pilot import plans, sections
from worktidy.agents.claude_pilot.plans import DONE, IN_PROGRESS, NAME, PlanFile
from worktidy.agents.claude_pilot.sections import Section
from worktidy.agents.paths import has_no_symlink
from worktidy.agents.tool import Reading
from worktidy.core.errors import DamagedFile
from worktidy.core.model import (
    Anchor,
    Checkout,
    Claim,
    Litter,
    Owner,
    Records,
    StateFiles,
    StateRole,
    Unit,
    UnitStatus,
)
from worktidy.system.files import fs, path_identity
from worktidy.system.files.textfile import Document

_ACTIVE_FILE = ".pilot/worktree_active.txt"
ACTIVE_OWNER = Owner(NAME, "worktree_active")
_ACTIVE_LABEL = "claude-pilot's active worktree"
_LITTER = Litter(untracked=(".pilot/plan/active/*", ".pilot/plan/.locks/*", _ACTIVE_FILE))
_DAY = 86400  # the most that time zones may add to the date in a plan's name


def read(reading: Reading) -> None:
    # Marks first: a plan is there before its marks are, so a fresh mark never looks stale.
    marks = plans.find_marks(reading)
    found = plans.find_plans(reading.root, reading.sources)
    with_section = set()
    for plan in found:
        parsed = reading.parse(plan.file, partial(_sections, reading, plan))
        for section in parsed or ():
            _add_claim(reading, plan.owner, section, plan.file)
        if plan.owner not in reading.units or reading.units[plan.owner].stage is UnitStatus.FINISHED:
            reading.units[plan.owner] = _plan_unit(plan, parsed)
        if parsed != []:
            with_section.add(plan.name)
    _add_marks(reading, marks, found)
    running = [plan for plan in found if plan.state == IN_PROGRESS]
    _add_active_worktree(reading, running, [plan for plan in running if plan.name not in with_section])
    claiming = {claim.owner for claim in reading.claims}
    titles = {plan.owner: title_of(plan) for plan in found if plan.owner in claiming}
    in_use = claiming | {state.owner for state in reading.state}
    reading.units = {
        owner: replace(unit, noun="plan", is_closable=True, title=titles.get(owner))
        for owner, unit in reading.units.items()
        if owner in in_use
    }


def claims_in(document: Document, root: Path) -> Records | None:
    if not (plan := plans.plan_at(document.path, root)):
        return None
    parsed = sections.parse(document, root)
    claims = (Claim(plan.owner, each.worktree, each.branch, Anchor(plan.file, each.line)) for each in parsed)
    return Records((_plan_unit(plan, parsed),), tuple(claims))


def unit_for_branch(plan: str, branch: str) -> Unit | None:
    """Return the unit for a branch that only `worktree_active.txt` named."""
    label = _ACTIVE_LABEL if plan == ACTIVE_OWNER.unit else f"plan {plan}"
    is_own = re.fullmatch(r"wt[/_][0-9][0-9_-]*", branch)
    return Unit(Owner(NAME, plan), label, UnitStatus.SILENT, noun="plan") if is_own else None


def title_of(plan: PlanFile) -> str | None:
    with contextlib.suppress(DamagedFile):  # a scan reports it
        return sections.title(app_files.read_or_empty(plan.file))
    return None


def _sections(reading: Reading, plan: PlanFile, document: Document) -> list[Section]:
    if plan.state != DONE:
        return sections.parse(document, reading.root)
    # Done plans pile up for years, and most name nothing that still exists.
    if not any(any(_existing_items(reading, each)) for each in sections.mentions(document, reading.root)):
        return []
    parsed = sections.parse(document, reading.root)
    return [replace(each, worktree=None) if _is_reused(reading, each, plan) else each for each in parsed]


def _is_reused(reading: Reading, section: Section, plan: PlanFile) -> bool:
    """Say whether someone has since made another worktree in the same place, on another branch."""
    checkout = _checkout(reading, section)
    if checkout and checkout.branch and section.branch and not _is_on(checkout, section.branch):
        with contextlib.suppress(OSError):
            # Git writes a worktree's .git file once, and the move to done/ sets a plan's ctime.
            moved = plan.path.stat()
            return (checkout.path / ".git").stat().st_mtime > max(moved.st_mtime, moved.st_ctime)
    return False


def _plan_unit(plan: PlanFile, parsed: Sequence[Section] | None) -> Unit:
    """Make a plan's unit from its sections, which are None if it cannot be read."""
    label = f"plan {plan.name}"
    stage = UnitStatus.FINISHED if plan.state == DONE and parsed is not None else UnitStatus.UNFINISHED
    state = "a draft" if plan.state == "draft" else plan.state.replace("_", " ")
    note = f"{label} cannot be read" if parsed is None else f"{label} is {state}"
    line, target = (parsed[-1].line, parsed[-1].target_branch) if parsed else (1, None)
    return Unit(plan.owner, label, stage, note, Anchor(plan.file, line), target_branch=target, litter=_LITTER)


def _add_claim(reading: Reading, owner: Owner, section: Section, file: Path) -> None:
    worktree, branch = _existing_items(reading, section)
    if worktree or branch:
        reading.claims.append(Claim(owner, worktree, branch, Anchor(file, section.line)))


def _existing_items(reading: Reading, section: Section) -> tuple[Path | None, str | None]:
    """Return a section's worktree and branch, with None for each that is gone."""
    checkout, branch = _checkout(reading, section), section.branch
    if checkout and branch and _is_on(checkout, branch):
        branch = checkout.branch
    is_own = branch in reading.layout.branches and branch != section.base
    return checkout.path if checkout else None, branch if is_own else None


def _checkout(reading: Reading, section: Section) -> Checkout | None:
    places = (section.worktree, path_identity.real(section.worktree)) if section.worktree else ()
    return next((each for each in reading.layout.checkouts if each.entry and each.path in places), None)


def _is_on(checkout: Checkout, branch: str) -> bool:
    """Say whether a worktree is on a recorded branch. One script makes wt_123 and records wt/123."""
    return checkout.branch in (branch, branch.replace("/", "_"))


def _add_marks(reading: Reading, marks: Mapping[Path, Path | None], found: Sequence[PlanFile]) -> None:
    """Add each plan's locks and pointers as one state item."""
    by_owner: dict[Owner, list[Path]] = defaultdict(list)
    for mark, target in marks.items():
        if name := plans.marked_plan(target, found) if target else mark.name:
            by_owner[Owner(NAME, name)].append(mark)
    for owner, files in by_owner.items():
        gone = Unit(owner, f"plan {owner.unit}", UnitStatus.FINISHED, f"plan {owner.unit} is gone")
        unit = reading.units.setdefault(owner, gone)
        role = StateRole.STALE if unit.stage is UnitStatus.FINISHED else StateRole.FOLLOWS_UNIT
        pointers = [path for path in files if path.suffix == ".txt"]
        kinds = ["lock"] if len(files) > len(pointers) else []
        if pointers:
            kinds.append("pointers" if len(pointers) > 1 else "pointer")
        anchor = Anchor(pointers[0]) if pointers else unit.anchor
        label = f"{' and '.join(kinds)} of {unit.label}"
        reading.state.append(StateFiles(owner, "marks", label, role, tuple(files), anchor))


def _add_active_worktree(reading: Reading, running: list[PlanFile], without_section: list[PlanFile]) -> None:
    """Add `worktree_active.txt` and what it names, given the plans in progress and those it may serve."""
    file = reading.root / _ACTIVE_FILE
    if not (section := reading.parse(file, partial(sections.parse_active_worktree, root=reading.root))):
        return
    worktree, branch = _existing_items(reading, section)
    is_stale = not worktree and not branch
    # Its owner is the plan that claims the worktree, or points at the branch, or alone names no worktree.
    pointer = plans.pointer_path(file.parent / "plan", section.branch or "")
    owners = [claim.owner for claim in reading.claims if worktree and claim.worktree == worktree]
    owners += [marks.owner for marks in reading.state if pointer in marks.paths]
    if len(without_section) == 1 and (without_section[0].dated or 0) <= (fs.modified_at(file) or 0) + _DAY:
        owners.append(without_section[0].owner)
    owner = owners[0] if owners and not is_stale else ACTIVE_OWNER
    if owner == ACTIVE_OWNER:
        stage, note = _unowned_stage(reading, running, is_stale=is_stale)
        reading.units[owner] = Unit(owner, _ACTIVE_LABEL, stage, note, Anchor(file), litter=_LITTER)
    if not reading.units[owner].target_branch:
        reading.units[owner] = replace(reading.units[owner], target_branch=section.target_branch)
    _add_claim(reading, owner, section, file)
    if has_no_symlink(file.parent) and not fs.is_folder(file):
        role = StateRole.STALE if is_stale else StateRole.FOLLOWS_UNIT
        reading.state.append(StateFiles(owner, "active", _ACTIVE_FILE, role, (file,), Anchor(file)))


def _unowned_stage(reading: Reading, running: list[PlanFile], *, is_stale: bool) -> tuple[UnitStatus, str]:
    """Judge an active worktree that matches no plan. Any plan in progress may be using it."""
    claiming = {claim.owner for claim in reading.claims}
    if is_stale:
        return UnitStatus.FINISHED, "the worktree that it names is gone"
    if without_worktree := [plan for plan in running if plan.owner not in claiming]:
        return UnitStatus.UNFINISHED, f"plan {without_worktree[0].name} is in progress"
    return UnitStatus.SILENT, "no plan in progress uses it"
