"""The commands on gsd-ralph's worktree registry."""

import json
from dataclasses import replace
from pathlib import Path

from worktidy.agents import gsd_ralph
from worktidy.agents.gsd_ralph import registry_file as registry
from worktidy.agents.gsd_ralph.registry_file import Registered
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.model import Anchor, Json, Kind, Outcome, Owner, Selection, StateFiles, StateRole
from worktidy.core.plan import Plan
from worktidy.git.refs import HEADS
from worktidy.service import naming, report
from worktidy.service.project import Project
from worktidy.system import fs, textfile
from worktidy.trash import registry_edits


def entries(project: Project) -> Json:
    listed = [_json(each) for each in registry.load(project.root).entries]
    return {"schema": report.SCHEMA, "path": str(registry.registry_path(project.root)), "entries": listed}


def add(project: Project, phase: str, item: str, cwd: Path) -> Json:
    """Register a worktree with its branch, or a branch alone. An existing entry stays as it is."""
    unit = registry.phase_unit(phase)
    facts = naming.resolve(project.list_items(), item, cwd)
    if facts.kind not in (Kind.WORKTREE, Kind.BRANCH):
        raise BadInput(f"{item} is no worktree or branch, so it cannot be registered")
    worktree = facts.path if facts.entry else None
    if not (worktree or facts.branch):
        raise BadInput("the main checkout is on no branch, so there is nothing to register")

    def find() -> Registered | None:
        known = registry.load(project.root).entries
        return next(
            (e for e in known if (e.phase, e.worktree, e.branch) == (unit, worktree, facts.branch)), None
        )

    with project.locked():
        is_new = find() is None
        if is_new:
            entry = registry.new_entry(registry.load(project.root), unit, worktree, facts.branch)
            registry_edits.add(project.repository, [entry])
        registered = find()
    return {"schema": report.SCHEMA, "added": is_new, "entry": registered and _json(registered)}


def plan_remove(project: Project, phase: str, item: str | None, cwd: Path, recover: bool = True) -> Plan:
    """Drop entries, and touch nothing that they name."""
    unit = registry.phase_unit(phase)
    known = registry.load(project.root)
    chosen = [each for each in known.entries if each.phase == unit]
    if item is not None:
        chosen = _naming(project, chosen, item, cwd)
        if not chosen:
            raise BadInput(f"phase {unit} has no registry entry for {item}")
    if not chosen:
        return Plan(Selection(), notes=(f"phase {unit} has no registry entries",))
    extra = [
        StateFiles(
            Owner(gsd_ralph.NAME, unit),
            json.dumps(dict(each.entry.fields), sort_keys=True),
            f"registry entry for {each.branch or each.worktree}",
            StateRole.STALE,
            anchor=Anchor(known.document.path, each.line),
            entries=(each.entry,),
        )
        for each in chosen
    ]
    return project.plan(Selection(), recover, extra)


def remove(project: Project, phase: str, item: str | None, cwd: Path) -> Outcome:
    return project.apply(plan_remove(project, phase, item, cwd), f"registry remove {phase}")


def plan_repair(project: Project, recover: bool = True) -> Plan:
    """The damaged file goes to the trash, and what could be made out of it takes its place."""
    path = registry.registry_path(project.root)
    try:
        registry.load(project.root)
    except DamagedFile as error:
        damage = error
    else:
        return Plan(Selection(), notes=("the registry is not damaged",))
    if path.is_symlink() or fs.canonical(path) != path:
        raise BadInput(f"{path} is reached through a link, so it is left for you to repair: {damage.cause}")
    salvaged = registry.salvage(textfile.read_bytes(path) or b"", path)
    saved = len(registry.parse(textfile.decode(salvaged, path), project.root).entries)
    state = StateFiles(
        Owner(gsd_ralph.NAME, "registry"),
        "damaged",
        "the damaged registry",
        StateRole.STALE,
        (path,),
        Anchor(path, damage.line or 1),
        replacement=salvaged,
        holds=f"it is damaged ({damage.cause}), and may hold more than could be salvaged",
    )
    plan = project.plan(Selection(force=True), recover, [state])
    note = f"a registry with the {saved} salvaged {'entry' if saved == 1 else 'entries'} takes its place"
    return replace(plan, notes=(*plan.notes, note), problems=())


def _naming(project: Project, candidates: list[Registered], item: str, cwd: Path) -> list[Registered]:
    """What an entry names may be gone, so its own words are tried first."""
    path = fs.canonical(cwd / item) if "\0" not in item else None
    branch = item.removeprefix(HEADS)
    if found := [e for e in candidates if e.branch == branch or (e.worktree and e.worktree == path)]:
        return found
    try:
        facts = naming.resolve(project.list_items(), item, cwd)
    except BadInput:
        return []
    named = [*(claim.entry for claim in facts.claims), *(facts.state.entries if facts.state else ())]
    return [each for each in candidates if each.entry in named]


def _json(each: Registered) -> Json:
    return {
        "phase": each.phase,
        "path": each.worktree and str(each.worktree),
        "branch": each.branch,
        "created_at": each.entry.fields.get("created_at"),
        "line": each.line,
    }
