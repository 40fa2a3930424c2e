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
from worktidy.agents.claude_pilot import sections
from worktidy.agents.claude_pilot.marks import find_marks, marked_plan, pointer_path
from worktidy.agents.claude_pilot.plans import DONE, IN_PROGRESS, PlanFile, find_plans, plan_at
from worktidy.agents.claude_pilot.sections import Section
from worktidy.agents.paths import has_no_symlink
from worktidy.agents.records import RecordsBuilder
from worktidy.core.errors import DamagedFile
from worktidy.core.model import (
    Anchor,
    Checkout,
    Claim,
    Litter,
    Owner,
    Records,
    RepositoryLayout,
    StateFiles,
    StateRole,
    Unit,
    UnitStatus,
)
from worktidy.system.files import fs, path_identity, textfile
from worktidy.system.files.textfile import Document

NAME = "claude-pilot"
_ACTIVE_FILE = ".pilot/worktree_active.txt"
ACTIVE_OWNER = Owner(NAME, "worktree_active")
_ACTIVE_LABEL = "claude-pilot's active worktree"
_LITTER = Litter(untracked=(".pilot/plan/active/*", ".pilot/plan/.locks/*", _ACTIVE_FILE))


def read(found: RecordsBuilder, layout: RepositoryLayout) -> None:
    # Marks first: a plan is there before its marks are, so a fresh mark never looks stale.
    marks = find_marks(found, layout.root)
    plans = find_plans(layout.root, found.sources)
    with_section = set()
    for plan in plans:
        parsed = found.read(plan.file, partial(_sections, plan, layout))
        _add_plan(found, plan, parsed, layout)
        if parsed != []:
            with_section.add(plan.name)
    marks_by_owner = _add_marks(found, marks, plans)
    without_section = [plan for plan in plans if plan.state == IN_PROGRESS and plan.name not in with_section]
    _add_active_worktree(found, layout, plans, marks_by_owner, without_section)
    in_use = {claim.owner for claim in found.claims} | {state.owner for state in found.state}
    claiming = {claim.owner.unit for claim in found.claims}
    titles = {plan.name: title_of(plan) for plan in plans if plan.name in claiming}
    found.units = {
        owner: replace(unit, noun="plan", is_closable=True, title=titles.get(owner.unit))
        for owner, unit in found.units.items()
        if owner in in_use
    }


def title_of(plan: PlanFile) -> str | None:
    with contextlib.suppress(DamagedFile):  # a scan reports it
        return sections.title(textfile.decode(app_files.read_or_empty(plan.file), plan.file))
    return None


def _sections(plan: PlanFile, layout: RepositoryLayout, document: Document) -> list[Section]:
    if plan.state != DONE:
        return sections.parse(document, layout.root)
    # Done plans pile up for years, and most name nothing that still exists.
    if not any(any(_existing_items(each, layout)) for each in sections.mentions(document, layout.root)):
        return []
    return [
        replace(section, worktree=None) if _is_reused(section, plan, layout) else section
        for section in sections.parse(document, layout.root)
    ]


def _is_reused(section: Section, plan: PlanFile, layout: RepositoryLayout) -> bool:
    """Say whether someone has since made another worktree in the same place, on another branch."""
    checkout = _checkout(section, layout)
    if not (checkout and checkout.branch and section.branch) or _is_on(checkout, section.branch):
        return False
    try:
        # Git writes a worktree's .git file once, and the move to done/ sets a plan's ctime.
        moved = plan.path.stat()
        return (checkout.path / ".git").stat().st_mtime > max(moved.st_mtime, moved.st_ctime)
    except OSError:
        return False


def claims_in(document: Document, root: Path) -> Records | None:
    if not (plan := plan_at(document.path, root)):
        return None
    found = RecordsBuilder()
    _add_plan(found, plan, sections.parse(document, root), None)
    return found.build()


def _add_plan(
    found: RecordsBuilder, plan: PlanFile, parsed: Sequence[Section] | None, layout: RepositoryLayout | None
) -> None:
    """Add a plan's unit and claims. `parsed` is None if it is unreadable, and `layout` for unsaved text."""
    owner, label = Owner(NAME, plan.name), f"plan {plan.name}"
    for section in parsed or ():
        _add_claim(found, owner, section, plan.file, layout)
    if owner in found.units and found.units[owner].stage is UnitStatus.UNFINISHED:
        return  # a plan can be in two states at once
    if parsed is None:
        stage, note = UnitStatus.UNFINISHED, f"{label} cannot be read"
    else:
        stage = UnitStatus.FINISHED if plan.state == DONE else UnitStatus.UNFINISHED
        note = f"{label} is {'a ' if plan.state == 'draft' else ''}{plan.state.replace('_', ' ')}"
    last = parsed[-1] if parsed else None
    anchor = Anchor(plan.file, last.line if last else 1)
    found.units[owner] = Unit(
        owner, label, stage, note, anchor, target_branch=_target_branch(last), litter=_LITTER
    )


def _target_branch(section: Section | None) -> str | None:
    return section.base if section and section.base != section.branch else None


def _add_claim(
    found: RecordsBuilder, owner: Owner, section: Section, file: Path, layout: RepositoryLayout | None
) -> None:
    worktree, branch = _existing_items(section, layout) if layout else (section.worktree, section.branch)
    if worktree or branch:
        found.claims.append(Claim(owner, worktree, branch, Anchor(file, section.line)))


def _existing_items(section: Section, layout: RepositoryLayout) -> tuple[Path | None, str | None]:
    """Return a section's worktree and branch, with None for each that is gone."""
    checkout, branch = _checkout(section, layout), section.branch
    if checkout and branch and _is_on(checkout, branch):
        branch = checkout.branch
    is_own = branch in layout.branches and branch != section.base
    return checkout.path if checkout else None, branch if is_own else None


def _checkout(section: Section, layout: RepositoryLayout) -> Checkout | None:
    places = (section.worktree, path_identity.real(section.worktree)) if section.worktree else ()
    return next((each for each in layout.checkouts if each.entry and each.path in places), None)


def _is_on(checkout: Checkout, branch: str) -> bool:
    """Say whether a worktree is on a recorded branch. One script makes wt_123 and records wt/123."""
    return checkout.branch in (branch, branch.replace("/", "_"))


def _add_marks(
    found: RecordsBuilder, marks: Mapping[Path, Path | None], plans: Sequence[PlanFile]
) -> dict[Owner, list[Path]]:
    """Add each plan's locks and pointers as one state item, and return their paths by owner."""
    by_owner: dict[Owner, list[Path]] = defaultdict(list)
    for mark, target in marks.items():
        if name := marked_plan(target, plans) if target else mark.name:
            by_owner[Owner(NAME, name)].append(mark)
    for owner, paths in by_owner.items():
        gone = Unit(owner, f"plan {owner.unit}", UnitStatus.FINISHED, f"plan {owner.unit} is gone")
        unit = found.units.setdefault(owner, gone)
        role = StateRole.STALE if unit.stage is UnitStatus.FINISHED else StateRole.FOLLOWS_UNIT
        pointers = [path for path in paths if path.suffix == ".txt"]
        kinds = ["lock"] if len(paths) > len(pointers) else []
        if pointers:
            kinds.append("pointers" if len(pointers) > 1 else "pointer")
        anchor = Anchor(pointers[0]) if pointers else unit.anchor
        label = f"{' and '.join(kinds)} of {unit.label}"
        found.state.append(StateFiles(owner, "marks", label, role, tuple(paths), anchor))
    return by_owner


def _add_active_worktree(
    found: RecordsBuilder,
    layout: RepositoryLayout,
    plans: Sequence[PlanFile],
    marks: Mapping[Owner, Sequence[Path]],
    without_section: Sequence[PlanFile],
) -> None:
    """Add `worktree_active.txt` and what it names. `without_section` are the plans that it may serve."""
    file = layout.root / _ACTIVE_FILE
    section = found.read(file, lambda document: sections.parse_active_worktree(document, layout.root))
    if section is None:
        return
    worktree, branch = _existing_items(section, layout)
    is_stale = not worktree and not branch
    # Its owner is the plan that claims the worktree, or points at the branch, or alone names no worktree.
    pointer = pointer_path(file.parent / "plan", section.branch or "")
    owners = [claim.owner for claim in found.claims if worktree and claim.worktree == worktree]
    owners += [owner for owner, paths in marks.items() if pointer in paths]
    if len(without_section) == 1 and not _predates(file, without_section[0]):
        owners.append(Owner(NAME, without_section[0].name))
    owner = owners[0] if owners and not is_stale else ACTIVE_OWNER
    if owner == ACTIVE_OWNER:
        found.units[owner] = _unit_without_a_plan(found, section, plans, Anchor(file), is_stale=is_stale)
    elif not found.units[owner].target_branch:
        found.units[owner] = replace(found.units[owner], target_branch=_target_branch(section))
    _add_claim(found, owner, section, file, layout)
    if has_no_symlink(file.parent) and not fs.is_folder(file):
        role = StateRole.STALE if is_stale else StateRole.FOLLOWS_UNIT
        found.state.append(StateFiles(owner, "active", _ACTIVE_FILE, role, (file,), Anchor(file)))


def _predates(file: Path, plan: PlanFile) -> bool:
    """Say whether the file is older than the plan, by more than the day that time zones may add."""
    return (plan.dated or 0) > (fs.modified_at(file) or 0) + 86400


def unit_for_branch(plan: str, branch: str) -> Unit | None:
    """Return the unit for a branch that only `worktree_active.txt` named."""
    if not re.fullmatch(r"wt[/_][0-9][0-9_-]*", branch):
        return None
    owner = Owner(NAME, plan)
    return Unit(
        owner, _ACTIVE_LABEL if owner == ACTIVE_OWNER else f"plan {plan}", UnitStatus.SILENT, noun="plan"
    )


def _unit_without_a_plan(
    found: RecordsBuilder, section: Section, plans: Sequence[PlanFile], anchor: Anchor, *, is_stale: bool
) -> Unit:
    """Make the unit of an active worktree that matches no plan. Any plan in progress may be using it."""
    claiming = {claim.owner.unit for claim in found.claims}
    without_worktree = [
        plan.name for plan in plans if plan.state == IN_PROGRESS and plan.name not in claiming
    ]
    if is_stale:
        stage, note = UnitStatus.FINISHED, "the worktree that it names is gone"
    elif without_worktree:
        stage, note = UnitStatus.UNFINISHED, f"plan {without_worktree[0]} is in progress"
    else:
        stage, note = UnitStatus.SILENT, "no plan in progress uses it"
    return Unit(
        ACTIVE_OWNER,
        _ACTIVE_LABEL,
        stage,
        note,
        anchor,
        target_branch=_target_branch(section),
        litter=_LITTER,
    )
