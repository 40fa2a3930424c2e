"""What each phase owns, and whether it is complete.

An unregistered worktree's phase comes from its own untracked `status.json`, or else from its folder and
branch, if it has any file of the loop. Phase 03 is 3, but 3.1 is not 3.10. With a rollback file, a phase is
unfinished until its complete signal is no older than that file's timestamp.
"""

import contextlib
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from worktidy.agents import app_files
from worktidy.agents.gsd_ralph import registry_file
from worktidy.agents.gsd_ralph.registry_file import PHASE, RegistryFile, as_phase, phase_unit
from worktidy.agents.paths import has_no_symlink, list_folder, recorded_path
from worktidy.agents.structured import json_object, timestamp
from worktidy.agents.tool import Reading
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
from worktidy.system.files.textfile import Document, read_bytes

NAME = "gsd-ralph"
_STATUS_FILE = ".ralph/status.json"
_SCRIPT_BRANCH = r"phase/[^/]+/plan-([0-9]+)"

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
    UnitStatus.FINISHED: "phase {} is complete",
    UnitStatus.SILENT: "phase {} is not known to be complete",
    UnitStatus.UNFINISHED: "the merge of phase {} has begun, and is not complete",
}


def phase_of_branch(branch: str) -> str | None:
    """Return the phase that a branch is named after. The name alone does not make it that phase's own."""
    match = re.fullmatch(rf"phase[-/]({PHASE})/.+", branch)
    return as_phase(match[1]) if match else None


def unit(phase: str, stage: UnitStatus = UnitStatus.SILENT, anchor: Anchor | None = None) -> Unit:
    owner, label, note = Owner(NAME, phase), f"phase {phase}", _NOTES[stage].format(phase)
    return Unit(
        owner, label, stage, note, anchor, litter=_LITTER, noun="phase", is_group=True, is_closable=True
    )


def unit_for_branch(phase: str, branch: str) -> Unit | None:
    """Return the phase's unit, if gsd-ralph's worktree script made this branch for it."""
    return unit(phase) if re.fullmatch(_SCRIPT_BRANCH, branch) and phase_of_branch(branch) == phase else None


def read(reading: Reading) -> None:
    path = reading.root / registry_file.PATH
    registry = reading.parse(path, lambda document: RegistryFile(document, reading.root), RepairHint())
    if registry and registry.is_blank:
        reading.problems.append(Problem(path, registry_file.BLANK, 1, hint=RepairHint()))
    reading.claims += _registered_claims(registry) if registry else ()
    reading.claims += filter(None, (_unregistered_claim(reading, each) for each in reading.layout.checkouts))
    _add_units(reading, _read_merge_state(reading, registry), registry)
    for index, claim in enumerate(reading.claims):
        if claim.worktree:
            reading.claims[index] = replace(claim, litter=_copied_files(reading, claim.worktree))
            _add_plan_title(reading, claim, claim.worktree)
    if not registry and reading.is_damaged(path):
        reading.mark_all_unfinished("the registry cannot be read")


def claims_in(document: Document, root: Path) -> Records | None:
    if document.path != root / registry_file.PATH:
        return None
    try:
        registry = RegistryFile(document, root)
    except DamagedFile as error:
        return Records(problems=(Problem.from_error(error, RepairHint()),))
    reading = Reading(RepositoryLayout(root, ()))
    reading.claims += _registered_claims(registry)
    _add_units(reading, _read_merge_state(Reading(reading.layout), registry), registry)
    return reading.records()


def _registered_claims(registry: RegistryFile) -> list[Claim]:
    path = registry.document.path
    return [
        Claim(Owner(NAME, each.unit), each.worktree, each.branch, Anchor(path, each.line), each.entry)
        for each in registry.entries
    ]


def _unregistered_claim(reading: Reading, checkout: Checkout) -> Claim | None:
    """Claim a worktree of gsd-ralph's script, which registers nothing but leaves a status file."""
    reading.sources.append(path := checkout.path / _STATUS_FILE)
    if not has_no_symlink(path.parent):
        return None
    # A committed status file is in every checkout, and says nothing about this one.
    has_own_status = os.path.exists(path) and not reading.layout.tracks(checkout.path, _STATUS_FILE)
    if has_own_status and (phase := reading.parse(path, _parse_phase)):
        is_own = phase in map(phase_of_branch, checkout.branch_names)
        return Claim(Owner(NAME, phase), checkout.path, checkout.branch if is_own else None)
    # Otherwise its folder and its branch must name the same plan.
    folder = re.fullmatch(rf".+-p({PHASE})-([0-9]+)", checkout.path.name)
    branch = folder and f"phase/{folder[1]}/plan-{folder[2]}"
    if folder and branch in (*checkout.branch_names, *checkout.visited):
        reading.sources += (traces := [checkout.path / name for name in _TRACES])
        if any(map(os.path.lexists, traces)):
            return Claim(Owner(NAME, phase_unit(folder[1])), checkout.path, branch)
    return None


def _parse_phase(document: Document) -> str | None:
    # The phase is written unquoted: 03 is not JSON, and 3.10 would be read as 3.1.
    quoted = re.sub(rf'("phase"\s*:\s*)({PHASE})(?=\s*[,}}])', r'\1"\2"', document.source)
    return as_phase(str(json_object(replace(document, source=quoted)).get("phase")))


def _text_field(file: Path, key: str) -> str:
    """Search a file for a field's text. With an unquoted phase such as 03, the file is not JSON."""
    match = re.search(rf'"{key}"\s*:\s*"([^"]+)"', app_files.read_or_empty(file).source)
    return match[1] if match else ""


def _read_merge_state(reading: Reading, registry: RegistryFile | None) -> dict[str, UnitStatus]:
    """Add the signals and the rollback file, and return the stages that they show."""
    signals: dict[str, list[Path]] = {}
    complete: dict[str, Path] = {}
    for entry in list_folder(reading.root / ".ralph/merge-signals", reading.sources):
        match = re.fullmatch(rf"phase-({PHASE})-(.+)", entry.name)
        if match and not entry.is_dir(follow_symlinks=False):
            signals.setdefault(phase_unit(match[1]), []).append(Path(entry.path))
            if match[2] == "complete":
                complete[phase_unit(match[1])] = Path(entry.path)
    for phase, files in signals.items():
        _add_state(reading, phase, "signals", f"merge signals of phase {phase}", files)
    reading.sources += complete.values()
    stages = dict.fromkeys(complete, UnitStatus.FINISHED)
    for each in registry.entries if registry else ():
        signalled = fs.modified_at(complete[each.unit]) if each.unit in complete else None
        if signalled and timestamp(each.created_at) > signalled:  # it says nothing of work begun after it
            stages[each.unit] = UnitStatus.SILENT
    rollback = reading.root / ".ralph/merge-rollback.json"
    if merged := reading.parse(rollback, _rollback_phase):
        _add_state(reading, merged, "rollback", f"rollback file of phase {merged}", [rollback])
        # gsd-ralph writes it first, and needs it and the branches until it gives the signal.
        if merged not in complete or _has_begun_again(rollback, complete[merged]):
            stages[merged] = UnitStatus.UNFINISHED
    return stages


def _has_begun_again(rollback: Path, signal: Path) -> bool:
    """Say whether a merge began after the phase was complete. A stash resets mtimes, so it reads dates."""
    with contextlib.suppress(ValueError, OverflowError, OSError):
        began = datetime.fromisoformat(_text_field(rollback, "timestamp"))
        return began.timestamp() > datetime.fromisoformat(_text_field(signal, "completed_at")).timestamp()
    return False


def _rollback_phase(document: Document) -> str:
    if phase := _parse_phase(document):
        return phase
    raise DamagedFile(document.path, "it names no phase", 1)


def _add_state(reading: Reading, phase: str, key: str, label: str, files: list[Path]) -> None:
    if has_no_symlink(files[0].parent):
        role = StateRole.FOLLOWS_UNIT
        reading.state.append(StateFiles(Owner(NAME, phase), key, label, role, tuple(files), Anchor(files[0])))


def _add_units(reading: Reading, stages: Mapping[str, UnitStatus], registry: RegistryFile | None) -> None:
    path, lines = reading.root / registry_file.PATH, registry.phase_lines() if registry else {}
    records: list[Claim | StateFiles] = [*reading.claims, *reading.state]
    for record in records:
        if record.owner not in reading.units:
            phase = record.owner.unit
            anchor = Anchor(path, lines[phase]) if phase in lines else record.anchor
            reading.units[record.owner] = unit(phase, stages.get(phase, UnitStatus.SILENT), anchor)


def _copied_files(reading: Reading, worktree: Path) -> Litter:
    """Count the files that gsd-ralph copied as litter, while the main checkout has the same bytes."""
    copies: tuple[str, ...] = ()
    for name in _COPIED:
        original, copy = reading.root / name, worktree / name
        reading.sources += [original, copy]
        with contextlib.suppress(DamagedFile):
            content = read_bytes(original) if has_no_symlink(original) else None
            if content is not None and read_bytes(copy) in (content, None):
                copies += (name,)
    return Litter(copies, copies)


def _add_plan_title(reading: Reading, claim: Claim, worktree: Path) -> None:
    """Give a worktree and its branch the title of their plan. A phase has several plans, and so no title."""
    plan = recorded_path(_text_field(worktree / _STATUS_FILE, "plan_file"), reading.root)
    if not (plan and fs.is_inside(path_identity.real(plan), reading.root) and plan.is_file()):
        plan = _plan_by_number(claim, reading.root)
    text = app_files.read_or_empty(plan).text if plan else ""
    if title := re.search(r"<objective>\s*([^<\n]+)", text) or re.search(r"(?m)^# +(.+)", text):
        subjects = (worktree, claim.branch)
        reading.activities += (AgentActivity(each, title=title[1]) for each in subjects if each)


def _plan_by_number(claim: Claim, root: Path) -> Path | None:
    """Find the plan by the number in the branch's name, for when the loop has replaced the status file."""
    if not (number := re.fullmatch(_SCRIPT_BRANCH, claim.branch or "")):
        return None
    name = rf"0*{re.escape(claim.owner.unit)}-{number[1]}-PLAN\.md"
    files = (file for phase in fs.children(root / ".planning/phases") for file in fs.children(phase.path))
    return next((Path(file.path) for file in files if re.fullmatch(name, file.name)), None)
