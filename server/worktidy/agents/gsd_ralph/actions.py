"""Cleaning up a phase, starting a worktree in one, and editing the registry."""

import os
import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

from worktidy.agents.gsd_ralph import registry_file
from worktidy.agents.gsd_ralph.phases import NAME, phase_named, phase_of_branch
from worktidy.agents.gsd_ralph.salvage import salvage
from worktidy.agents.paths import beside
from worktidy.agents.records import entry_drop
from worktidy.agents.tool import Beginning
from worktidy.core import wording
from worktidy.core.changes import WriteFile
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.facts import Facts, Scan
from worktidy.core.hints import Note, RepairHint
from worktidy.core.model import (
    Anchor,
    EntryDrop,
    FileRewrite,
    Kind,
    Owner,
    Registered,
    RegistryEntry,
    StateRole,
    Unit,
    UnitStatus,
)
from worktidy.core.results import Started
from worktidy.core.selection import OfUnit
from worktidy.system.files import fs, textfile


def select(scan: Scan, owner: Owner) -> OfUnit:
    """Select a phase's items. If it has no entries, add the unowned branches that are named after it."""
    try:
        if PhaseRegistry(scan.root).entries(owner.unit):
            return OfUnit(owner)
    except DamagedFile as error:
        repair = RepairHint(effect="salvages what it can")
        raise DamagedFile(error.path, error.cause, error.line, error.column, repair) from None
    loose = (facts for facts in scan.facts if facts.kind is Kind.BRANCH and not facts.claims)
    return OfUnit(owner, frozenset(facts.id for facts in loose if phase_of_branch(facts.name) == owner.unit))


def start(scan: Scan, words: Sequence[str], cwd: Path) -> Beginning:
    base = scan.base_for_new_work()
    owner = Owner(NAME, registry_file.phase_unit(words[0]))
    slug = re.sub(r"[\s/\\]+", "-", words[1].strip())
    if not slug.strip("-"):
        raise BadInput("the name is empty: give one such as login")
    path, branch = beside(scan.root, f"p{owner.unit}-{slug}"), f"phase-{owner.unit}/{slug}"
    notes = list(filter(None, [_merge_warning(scan.root, owner.unit, branch)]))
    if (unit := scan.units.get(owner)) and unit.stage is UnitStatus.FINISHED:
        notes.append(f"{unit.note}, so a cleanup takes this worktree whenever it is unused and holds no work")
    registry = PhaseRegistry(scan.root)
    content = registry.with_entries([registry.new_entry(owner.unit, path, branch)])
    return Beginning(
        Started(path, branch, base, owner, notes=tuple(map(Note, notes))),
        [WriteFile(registry.path, content)],
        [] if os.path.lexists(registry.path) else [registry.path],
    )


def _merge_warning(root: Path, phase: str, branch: str) -> str | None:
    """Return a note if `gsd-ralph merge` will not find this branch, which it does only by its name."""
    if not os.path.isdir(root / ".planning"):
        return None
    prefix = f"{int(re.split('[^0-9]', phase)[0]):02d}-"
    folders = sorted(entry.name for entry in fs.children(root / ".planning" / "phases") if entry.is_dir())
    slug = next((name.removeprefix(prefix) for name in folders if name.startswith(prefix)), None)
    if branch == f"phase-{phase}/{slug}":
        return None
    cause = f"it looks for phase-{phase}/{slug} and phase/{phase}/*"
    if slug is None:
        cause = f"there is no folder .planning/phases/{prefix}*"
    return f"`gsd-ralph merge {phase}` will not find {branch}, since {cause}"


class PhaseRegistry:
    """The file that says which worktrees and branches each phase has.

    Edits are returned as the file's new content, and not written. Reading the file may raise DamagedFile.
    """

    noun = "phase"

    def __init__(self, root: Path) -> None:
        self._root = root
        self.path = registry_file.registry_path(root)

    def entries(self, unit: str | None = None) -> Sequence[Registered]:
        phase = None if unit is None else registry_file.phase_unit(unit)
        return [each for each in registry_file.load(self._root).entries if phase in (None, each.unit)]

    def new_entry(self, unit: str, worktree: Path | None, branch: str | None) -> RegistryEntry:
        """Make an entry, without adding it. Its phase is spelled as the file already spells it."""
        phase = registry_file.phase_unit(unit)
        keys = (member.key for member in registry_file.load(self._root).top.members)
        fields = {
            "worktree_path": str(worktree) if worktree else registry_file.MAIN_WORKTREE,
            "branch": branch or "",
            "created_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
        return RegistryEntry(
            next((key for key in keys if registry_file.as_phase(key) == phase), phase), fields
        )

    def with_entries(self, entries: Sequence[RegistryEntry], before: bytes | None = None) -> bytes:
        """Add entries. If some were only dropped since the content `before`, each gets its old place back."""
        now = registry_file.load(self._root)
        if before is None:
            return now.with_entries(entries)
        old = self._parse(before)
        present = {known.entry for known in now.entries}
        dropped = {known.entry for known in old.entries} - present
        if old.without_entries(dropped) != textfile.read_bytes(self.path):
            return now.with_entries(entries)  # someone has edited it since
        still_dropped = dropped.difference(entries)
        restored = old.without_entries(still_dropped) if still_dropped else before
        if (dropped | present).issuperset(entries):
            return restored
        return self._parse(restored).with_entries(entries)

    def _parse(self, content: bytes) -> registry_file.RegistryFile:
        return registry_file.parse(textfile.decode(content, self.path), self._root)

    def without_entries(self, entries: Sequence[RegistryEntry]) -> bytes:
        return registry_file.load(self._root).without_entries(entries)

    def drop(self, registered: Registered) -> EntryDrop:
        name = registered.branch or str(registered.worktree)
        return entry_drop(
            Owner(NAME, registered.unit), registered.entry, name, Anchor(self.path, registered.line)
        )

    def repair(self) -> tuple[FileRewrite, Sequence[str]] | None:
        """Return a rewrite with what can be salvaged, and notes for the user. None means no damage."""
        path = self.path
        try:
            if not (registry_file.load(self._root).is_blank and path.exists()):
                return None
            damage = DamagedFile(path, registry_file.BLANK)
        except DamagedFile as error:
            damage = error
        if path.is_symlink() or fs.canonical(path) != path:
            raise BadInput(
                f"{path} is reached through a link, so it is left for you to repair: {damage.cause}"
            )
        salvaged, dropped = salvage(textfile.read_bytes(path) or b"", path)
        saved = len(self._parse(salvaged).entries)
        rewrite = FileRewrite(
            Owner(NAME, "registry"),
            "damaged",
            "the damaged registry",
            StateRole.STALE,
            (path,),
            Anchor(path, damage.line or 1),
            content=salvaged,
            loss=f"it is damaged ({damage.cause}), and may hold more than could be salvaged",
        )
        entries = wording.count(saved, "salvaged entry", "salvaged entries")
        left_out = (f"left out, since it cannot be made out: {piece}" for piece in dropped)
        return rewrite, [f"a registry with the {entries} takes its place", *left_out]

    def unit_for(self, worktree: Facts, units: Collection[Unit]) -> Unit | None:
        """Guess the phase to which an unregistered worktree belongs."""
        if worktree.owner:
            return phase_named(worktree.owner.unit) if worktree.owner.tool == NAME else None
        if named := phase_of_branch(worktree.branch or ""):
            return phase_named(named)
        phases = [unit for unit in units if unit.owner.tool == NAME]
        return phases[-1] if phases else None
