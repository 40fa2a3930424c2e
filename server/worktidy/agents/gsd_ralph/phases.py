"""What each phase owns, and whether it is complete."""

import re
from dataclasses import replace
from pathlib import Path

from worktidy.agents.gsd_ralph import registry_file as registry
from worktidy.agents.paths import is_direct, listing
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.structured import json_object
from worktidy.core.errors import DamagedFile
from worktidy.core.hints import RepairHint
from worktidy.core.model import (
    Anchor,
    Claim,
    Layout,
    Litter,
    Owner,
    Problem,
    Records,
    Stage,
    StateFiles,
    StateRole,
    Unit,
)
from worktidy.system.textfile import Document

NAME = "gsd-ralph"
_STATUS_FILE = ".ralph/status.json"
_SIGNAL = re.compile(rf"phase-({registry.PHASE})-(.+)")
_PHASE_BRANCH = re.compile(rf"phase[-/]({registry.PHASE})/.+")
_BARE_PHASE = re.compile(rf'("phase"\s*:\s*)({registry.PHASE})(?=\s*[,}}])')

_LOOP_FILES = (".ralph_session", "live.log", "progress.json")
_LITTER = Litter(
    untracked=(
        _STATUS_FILE,
        *_LOOP_FILES,
        *(f".ralph/{name}" for name in (*_LOOP_FILES, "PROMPT.md", "fix_plan.md", ".stop", "audit.log")),
        ".ralph/logs/*.log",
        "@fix_plan.md",
    ),
    modified=(".ralph/PROMPT.md", ".ralph/fix_plan.md"),
)


def phase_of_branch(branch: str) -> str | None:
    """The phase that a branch is named after. The name alone does not make it that phase's own."""
    match = _PHASE_BRANCH.fullmatch(branch)
    return registry.as_phase(match[1]) if match else None


def phase_named(name: str, *, is_complete: bool = False, anchor: Anchor | None = None) -> Unit:
    label = f"phase {name}"
    stage = Stage.FINISHED if is_complete else Stage.SILENT
    note = f"{label} is complete" if is_complete else f"{label} is not marked complete"
    return Unit(
        Owner(NAME, name),
        label,
        stage,
        note,
        anchor,
        litter=_LITTER,
        noun="phase",
        is_group=True,
        is_closable=True,
    )


def read(layout: Layout) -> Records:
    found = RecordsBuilder()
    path = registry.registry_path(layout.root)
    if known := found.read(path, lambda document: registry.parse(document, layout.root), RepairHint()):
        found.claims += _registered(known)
    registry_is_damaged = bool(found.problems)
    _claim_unregistered(found, layout)
    complete = _read_merge_state(found, layout.root)
    _add_units(found, complete, known)
    if registry_is_damaged:
        for owner, unit in found.units.items():
            found.units[owner] = replace(unit, stage=Stage.UNFINISHED, note="the registry cannot be read")
    return found.records()


def claims_in(document: Document, root: Path) -> Records | None:
    if document.path != registry.registry_path(root):
        return None
    try:
        known = registry.parse(document, root)
    except DamagedFile as error:
        return Records(problems=(Problem.of(error, RepairHint()),))
    found = RecordsBuilder(claims=_registered(known))
    _add_units(found, _read_merge_state(RecordsBuilder(), root), known)
    return found.records()


def _registered(known: registry.RegistryFile) -> list[Claim]:
    path = known.document.path
    return [
        Claim(Owner(NAME, each.unit), each.worktree, each.branch, Anchor(path, each.line), each.entry)
        for each in known.entries
    ]


def _claim_unregistered(found: RecordsBuilder, layout: Layout) -> None:
    """Its worktree script registers nothing, but leaves a status file in each worktree."""
    for checkout in layout.checkouts:
        path = checkout.path / _STATUS_FILE
        found.sources.append(path)
        # A committed status file is in every checkout, and says nothing about this one.
        if not path.exists() or not is_direct(path.parent) or layout.tracks(checkout.path, _STATUS_FILE):
            continue
        if phase := found.read(path, _named_phase):
            branch = checkout.branch if phase_of_branch(checkout.branch or "") == phase else None
            found.claims.append(Claim(Owner(NAME, phase), checkout.path, branch))


def _named_phase(document: Document) -> str | None:
    # The phase is written unquoted: 03 is not JSON, and 3.10 would be read as 3.1.
    fields = json_object(replace(document, source=_BARE_PHASE.sub(r'\1"\2"', document.source)))
    return registry.as_phase(str(fields.get("phase")))


def _read_merge_state(found: RecordsBuilder, root: Path) -> set[str]:
    """Add the signals and the rollback file, and return the complete phases."""
    folder = root / ".ralph" / "merge-signals"
    found.sources.append(folder)
    signals: dict[str, list[Path]] = {}
    complete = set()
    for entry in listing(folder):
        if (match := _SIGNAL.fullmatch(entry.name)) and not entry.is_dir(follow_symlinks=False):
            phase = registry.phase_unit(match[1])
            signals.setdefault(phase, []).append(Path(entry.path))
            if match[2] == "complete":
                complete.add(phase)
    for phase, paths in signals.items():
        _add_state(found, phase, "signals", f"merge signals of phase {phase}", paths)
    rollback = root / ".ralph" / "merge-rollback.json"
    if merged := found.read(rollback, _rollback_phase):
        _add_state(found, merged, "rollback", f"rollback file of phase {merged}", [rollback])
    return complete


def _rollback_phase(document: Document) -> str:
    if phase := _named_phase(document):
        return phase
    raise DamagedFile(document.path, "it names no phase", 1)


def _add_state(found: RecordsBuilder, phase: str, key: str, label: str, paths: list[Path]) -> None:
    if is_direct(paths[0].parent):
        role = StateRole.FOLLOWS_UNIT
        found.state.append(StateFiles(Owner(NAME, phase), key, label, role, tuple(paths), Anchor(paths[0])))


def _add_units(found: RecordsBuilder, complete: set[str], known: registry.RegistryFile | None) -> None:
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
            found.units[record.owner] = phase_named(name, is_complete=name in complete, anchor=anchor)
