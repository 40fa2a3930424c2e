"""What each phase owns, and whether it is complete.

An unregistered worktree's phase comes from its own untracked `status.json`, or else from its folder and
branch, if it has any file of the loop. Phase 03 is 3, but 3.1 is not 3.10. With a rollback file, a phase is
unfinished until its complete signal is no older than that file's timestamp.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from worktidy.agents import app_files
from worktidy.agents.gsd_ralph import registry_file as registry
from worktidy.agents.paths import has_no_symlink, list_folder, recorded_path
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.structured import json_object
from worktidy.core.errors import DamagedFile
from worktidy.core.hints import RepairHint
from worktidy.core.model import (
    AgentActivity,
    Anchor,
    Checkout,
    Claim,
    Litter,
    Owner,
    Problem,
    Records,
    RepositoryLayout,
    StateFiles,
    StateRole,
    Unit,
    UnitStatus,
)
from worktidy.system.files import fs, path_identity
from worktidy.system.files.textfile import Document, read_bytes, read_text

NAME = "gsd-ralph"
_STATUS_FILE = ".ralph/status.json"
_SIGNAL = re.compile(rf"phase-({registry.PHASE})-(.+)")
_PHASE_BRANCH = re.compile(rf"phase[-/]({registry.PHASE})/.+")
_SCRIPT_BRANCH = re.compile(rf"phase/({registry.PHASE})/plan-[0-9]+")
_SCRIPT_FOLDER = re.compile(rf".+-p({registry.PHASE})-([0-9]+)")
_BARE_PHASE = re.compile(rf'("phase"\s*:\s*)({registry.PHASE})(?=\s*[,}}])')

_LOOP_FILES = (".ralph_session", "live.log", "progress.json")
_LOOP_STATE = (
    *("status.json", "PROMPT.md", "fix_plan.md", ".stop", "audit.log", "logs/*.log"),
    *(".call_count", ".last_reset", ".exit_signals", ".ralph_session_history"),
)
_COPIED = (".ralphrc", ".ralph/AGENT.md")  # from the main checkout; people and agents also edit them
_RUNTIME_FILES = (*_LOOP_FILES, *(f".ralph/{name}" for name in (*_LOOP_FILES, *_LOOP_STATE)), "@fix_plan.md")
_TRACES = tuple(name for name in _RUNTIME_FILES if "*" not in name)  # any one shows that it was used here
_LITTER = Litter(_RUNTIME_FILES, tuple(f".ralph/{name}" for name in _LOOP_STATE))
_NOTES = {
    UnitStatus.FINISHED: "{} is complete",
    UnitStatus.SILENT: "{} is not marked complete",
    UnitStatus.UNFINISHED: "the merge of {} has begun, and is not complete",
}

_PLAN_FILE = r'"plan_file"\s*:\s*"([^"]+)"'  # the file is not JSON when its phase is 03
_OBJECTIVE = r"<objective>\s*([^<\n]+)"
_HEADING = r"(?m)^# +(.+)"


def phase_of_branch(branch: str) -> str | None:
    """Return the phase that a branch is named after. The name alone does not make it that phase's own."""
    match = _PHASE_BRANCH.fullmatch(branch)
    return registry.as_phase(match[1]) if match else None


def phase_named(name: str, stage: UnitStatus = UnitStatus.SILENT, anchor: Anchor | None = None) -> Unit:
    label = f"phase {name}"
    return Unit(
        Owner(NAME, name),
        label,
        stage,
        _NOTES[stage].format(label),
        anchor,
        litter=_LITTER,
        noun="phase",
        is_group=True,
        is_closable=True,
    )


def unit_for_branch(phase: str, branch: str) -> Unit | None:
    """Return the phase's unit, if gsd-ralph's worktree script made this branch for it."""
    is_own = _SCRIPT_BRANCH.fullmatch(branch) and phase_of_branch(branch) == phase
    return phase_named(phase) if is_own else None


def read(found: RecordsBuilder, layout: RepositoryLayout) -> None:
    path = registry.registry_path(layout.root)
    if known := found.read(path, lambda document: registry.parse(document, layout.root), RepairHint()):
        found.claims += _registered_claims(known)
    registry_is_damaged = bool(found.problems)
    if known and known.is_blank:
        found.problems.append(Problem(path, registry.BLANK, 1, hint=RepairHint()))
    _claim_unregistered(found, layout)
    _add_units(found, _read_merge_state(found, layout.root), known)
    found.claims = [_with_copied_files(found, claim, layout.root) for claim in found.claims]
    found.activities += _plan_titles(found.claims, layout.root)
    if registry_is_damaged:
        found.mark_all_unfinished("the registry cannot be read")


def claims_in(document: Document, root: Path) -> Records | None:
    if document.path != registry.registry_path(root):
        return None
    try:
        known = registry.parse(document, root)
    except DamagedFile as error:
        return Records(problems=(Problem.from_error(error, RepairHint()),))
    found = RecordsBuilder(claims=_registered_claims(known))
    _add_units(found, _read_merge_state(RecordsBuilder(), root), known)
    return found.build()


def _registered_claims(known: registry.RegistryFile) -> list[Claim]:
    path = known.document.path
    return [
        Claim(Owner(NAME, each.unit), each.worktree, each.branch, Anchor(path, each.line), each.entry)
        for each in known.entries
    ]


def _claim_unregistered(found: RecordsBuilder, layout: RepositoryLayout) -> None:
    """Claim the worktrees of gsd-ralph's script, which registers nothing but leaves a status file."""
    for checkout in layout.checkouts:
        path = checkout.path / _STATUS_FILE
        found.sources.append(path)
        if not has_no_symlink(path.parent):
            continue
        # A committed status file is in every checkout, and says nothing about this one.
        has_own_status = os.path.exists(path) and not layout.tracks(checkout.path, _STATUS_FILE)
        if has_own_status and (phase := found.read(path, _parse_phase)):
            is_own = phase in map(phase_of_branch, checkout.branch_names)
            found.claims.append(Claim(Owner(NAME, phase), checkout.path, checkout.branch if is_own else None))
        elif claim := _claim_by_names(checkout):
            traces = [checkout.path / name for name in _TRACES]
            found.sources += traces
            if any(map(os.path.lexists, traces)):
                found.claims.append(claim)


def _claim_by_names(checkout: Checkout) -> Claim | None:
    """Return the claim to a worktree whose folder and branch name the same plan."""
    folder = _SCRIPT_FOLDER.fullmatch(checkout.path.name)
    branch = folder and f"phase/{folder[1]}/plan-{folder[2]}"
    if folder and branch in (*checkout.branch_names, *checkout.visited):
        return Claim(Owner(NAME, registry.phase_unit(folder[1])), checkout.path, branch)
    return None


def _parse_phase(document: Document) -> str | None:
    # The phase is written unquoted: 03 is not JSON, and 3.10 would be read as 3.1.
    fields = json_object(replace(document, source=_BARE_PHASE.sub(r'\1"\2"', document.source)))
    return registry.as_phase(str(fields.get("phase")))


def _read_merge_state(found: RecordsBuilder, root: Path) -> dict[str, UnitStatus]:
    """Add the signals and the rollback file, and return the stages that they show."""
    folder = root / ".ralph" / "merge-signals"
    found.sources.append(folder)
    signals: dict[str, list[Path]] = {}
    complete: dict[str, Path] = {}
    for entry in list_folder(folder):
        if (match := _SIGNAL.fullmatch(entry.name)) and not entry.is_dir(follow_symlinks=False):
            phase = registry.phase_unit(match[1])
            signals.setdefault(phase, []).append(Path(entry.path))
            if match[2] == "complete":
                complete[phase] = Path(entry.path)
    for phase, paths in signals.items():
        _add_state(found, phase, "signals", f"merge signals of phase {phase}", paths)
    rollback = root / ".ralph" / "merge-rollback.json"
    found.sources += complete.values()
    stages = dict.fromkeys(complete, UnitStatus.FINISHED)
    if merged := found.read(rollback, _rollback_phase):
        _add_state(found, merged, "rollback", f"rollback file of phase {merged}", [rollback])
        # gsd-ralph writes it first, and needs it and the branches until it gives the signal.
        if merged not in complete or _has_begun_again(rollback, complete[merged]):
            stages[merged] = UnitStatus.UNFINISHED
    return stages


def _has_begun_again(rollback: Path, signal: Path) -> bool:
    """Say whether a merge began after the phase was complete. A stash resets mtimes, so it reads dates."""
    began, completed = _time_in(rollback, "timestamp"), _time_in(signal, "completed_at")
    return began is not None and completed is not None and began > completed


def _time_in(file: Path, key: str) -> float | None:
    with contextlib.suppress(DamagedFile, ValueError, OverflowError, OSError):
        if match := re.search(rf'"{key}"\s*:\s*"([^"]+)"', read_text(file) or ""):
            return datetime.fromisoformat(match[1]).timestamp()
    return None


def _rollback_phase(document: Document) -> str:
    if phase := _parse_phase(document):
        return phase
    raise DamagedFile(document.path, "it names no phase", 1)


def _add_state(found: RecordsBuilder, phase: str, key: str, label: str, paths: list[Path]) -> None:
    if has_no_symlink(paths[0].parent):
        role = StateRole.FOLLOWS_UNIT
        found.state.append(StateFiles(Owner(NAME, phase), key, label, role, tuple(paths), Anchor(paths[0])))


def _add_units(
    found: RecordsBuilder, stages: Mapping[str, UnitStatus], known: registry.RegistryFile | None
) -> None:
    keys = (
        {name: Anchor(known.document.path, line) for name, line in known.phase_lines().items()}
        if known
        else {}
    )
    records: list[Claim | StateFiles] = [*found.claims, *found.state]
    for record in records:
        if record.owner not in found.units:
            name = record.owner.unit
            anchor = keys.get(name, record.anchor)
            found.units[record.owner] = phase_named(name, stages.get(name, UnitStatus.SILENT), anchor)


def _with_copied_files(found: RecordsBuilder, claim: Claim, root: Path) -> Claim:
    """Count the files that gsd-ralph copied as litter, while the main checkout has the same bytes."""
    if claim.worktree is None:
        return claim
    found.sources += [folder / name for folder in (root, claim.worktree) for name in _COPIED]
    copies = tuple(name for name in _COPIED if _is_copy(claim.worktree / name, root / name))
    return replace(claim, litter=Litter(copies, copies))


def _is_copy(file: Path, original: Path) -> bool:
    with contextlib.suppress(DamagedFile):
        content = read_bytes(original) if has_no_symlink(original) else None
        return content is not None and read_bytes(file) in (content, None)
    return False


def _plan_titles(claims: list[Claim], root: Path) -> Iterator[AgentActivity]:
    """Give each worktree and branch the title of its plan. A phase has several plans, and so no title."""
    for claim in claims:
        plan = claim.worktree and (
            _plan_in_status(claim.worktree / _STATUS_FILE, root) or _plan_by_number(claim, root)
        )
        source = _read_start(plan) if plan else ""
        if title := re.search(_OBJECTIVE, source) or re.search(_HEADING, source):
            yield from (
                AgentActivity(each, title=title[1]) for each in (claim.worktree, claim.branch) if each
            )


def _read_start(file: Path) -> str:
    return b"".join(app_files.read_ends(file, tail=0)).decode("utf-8-sig", "replace")


def _plan_in_status(status: Path, root: Path) -> Path | None:
    named = re.search(_PLAN_FILE, _read_start(status))
    plan = recorded_path(named[1], root) if named else None
    return plan if plan and fs.is_inside(path_identity.real(plan), root) and plan.is_file() else None


def _plan_by_number(claim: Claim, root: Path) -> Path | None:
    """Find the plan by the number in the branch's name, for when the loop has replaced the status file."""
    if not (number := re.fullmatch(r"phase/[^/]+/plan-([0-9]+)", claim.branch or "")):
        return None
    name = rf"0*{re.escape(claim.owner.unit)}-{number[1]}-PLAN\.md"
    files = (file for phase in fs.children(root / ".planning/phases") for file in fs.children(phase.path))
    return next((Path(file.path) for file in files if re.fullmatch(name, file.name)), None)
