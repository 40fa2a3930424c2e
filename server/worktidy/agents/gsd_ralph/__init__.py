"""gsd-ralph's actions: cleaning up a phase, starting a worktree in one, and editing the registry."""

import json
import os
import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

from worktidy.agents.gsd_ralph import phases, registry_file
from worktidy.agents.gsd_ralph.phases import NAME, phase_of_branch
from worktidy.agents.gsd_ralph.registry_file import RegistryFile, as_phase, phase_unit
from worktidy.agents.gsd_ralph.salvage import salvage
from worktidy.agents.paths import beside
from worktidy.agents.tool import AgentTool, Beginning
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
)
from worktidy.core.results import Started
from worktidy.core.selection import OfUnit
from worktidy.system.files import fs, textfile


def _select(scan: Scan, owner: Owner) -> OfUnit:
    """Select a phase's items. If it has no entries, add the unowned branches that are named after it."""
    try:
        if PhaseRegistry(scan.root).entries(owner.unit):
            return OfUnit(owner)
    except DamagedFile as error:
        repair = RepairHint(effect="salvages what it can")
        raise DamagedFile(error.path, error.cause, error.line, error.column, repair) from None
    loose = (facts for facts in scan.facts if facts.kind is Kind.BRANCH and not facts.claims)
    return OfUnit(owner, frozenset(facts.id for facts in loose if phase_of_branch(facts.name) == owner.unit))


def _start(scan: Scan, words: Sequence[str], cwd: Path) -> Beginning:
    base = scan.base_for_new_work()
    owner = Owner(NAME, phase_unit(words[0]))
    slug = re.sub(r"[\s/\\]+", "-", words[1].strip())
    if not slug.strip("-"):
        raise BadInput("the name is empty: give one such as login")
    path, branch = beside(scan.root, f"p{owner.unit}-{slug}"), f"phase-{owner.unit}/{slug}"
    notes = []
    if cause := _why_merge_misses(scan.root, owner.unit, branch):
        notes.append(f"`gsd-ralph merge {owner.unit}` will not find {branch}, since {cause}")
    registry = PhaseRegistry(scan.root)
    content = registry.with_entries([registry.new_entry(owner.unit, path, branch)])
    return Beginning(
        Started(path, branch, base, owner, notes=tuple(map(Note, notes))),
        [WriteFile(registry.path, content)],
        [] if os.path.lexists(registry.path) else [registry.path],
    )


def _why_merge_misses(root: Path, phase: str, branch: str) -> str | None:
    """Say why `gsd-ralph merge` will not find this branch, which it does only by its name."""
    prefix = f"{int(re.split('[^0-9]', phase)[0]):02d}-"
    folders = sorted(entry.name for entry in fs.children(root / ".planning/phases") if entry.is_dir())
    slug = next((name.removeprefix(prefix) for name in folders if name.startswith(prefix)), None)
    if slug is None:
        return f"there is no folder .planning/phases/{prefix}*" if os.path.isdir(root / ".planning") else None
    wanted = f"phase-{phase}/{slug}"
    return None if branch == wanted else f"it looks for {wanted} and phase/{phase}/*"


def entry_drop(owner: Owner, entry: RegistryEntry, name: str, anchor: Anchor | None) -> EntryDrop:
    """Describe the removal of a registry entry, as a state item."""
    key = json.dumps(dict(entry.fields), sort_keys=True)
    return EntryDrop(owner, key, f"registry entry for {name}", StateRole.STALE, (), anchor, entry=entry)


class PhaseRegistry:
    """The file that says which worktrees and branches each phase has.

    Edits are returned as the file's new content, and not written. Reading the file may raise DamagedFile.
    """

    noun = "phase"

    def __init__(self, root: Path) -> None:
        self._root = root
        self.path = root / registry_file.PATH

    def _load(self) -> RegistryFile:
        found = textfile.read_parsed(self.path, lambda document: RegistryFile(document, self._root))
        return found or self._parse(b"")

    def _parse(self, content: bytes) -> RegistryFile:
        return RegistryFile(textfile.decode(content, self.path), self._root)

    def entries(self, unit: str | None = None) -> Sequence[Registered]:
        phase = None if unit is None else phase_unit(unit)
        return [each for each in self._load().entries if phase in (None, each.unit)]

    def new_entry(self, unit: str, worktree: Path | None, branch: str | None) -> RegistryEntry:
        """Make an entry, without adding it. Its phase is spelled as the file already spells it."""
        phase = phase_unit(unit)
        spellings = (member.key for member in self._load().members if as_phase(member.key) == phase)
        fields = {
            "worktree_path": str(worktree) if worktree else registry_file.MAIN_WORKTREE,
            "branch": branch or "",
            "created_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
        return RegistryEntry(next(spellings, phase), fields)

    def with_entries(self, entries: Sequence[RegistryEntry], before: bytes | None = None) -> bytes:
        """Add entries. If some were only dropped since the content `before`, each gets its old place back."""
        now = self._load()
        if before is None:
            return now.with_entries(entries)
        old = self._parse(before)
        present = {known.entry for known in now.entries}
        dropped = {known.entry for known in old.entries} - present
        if old.without_entries(dropped) != textfile.read_bytes(self.path):
            return now.with_entries(entries)  # someone has edited it since
        return self._parse(old.without_entries(dropped.difference(entries))).with_entries(entries)

    def without_entries(self, entries: Sequence[RegistryEntry]) -> bytes:
        return self._load().without_entries(entries)

    def drop(self, known: Registered) -> EntryDrop:
        name = known.branch or str(known.worktree)
        return entry_drop(Owner(NAME, known.unit), known.entry, name, Anchor(self.path, known.line))

    def repair(self) -> tuple[FileRewrite, Sequence[str]] | None:
        """Return a rewrite with what can be salvaged, and notes for the user. None means no damage."""
        path = self.path
        try:
            if not (self._load().is_blank and path.exists()):
                return None
            cause, line = registry_file.BLANK, 1
        except DamagedFile as error:
            cause, line = error.cause, error.line or 1
        if path.is_symlink() or fs.canonical(path) != path:
            raise BadInput(f"{path} is reached through a link, so it is left for you to repair: {cause}")
        salvaged, dropped = salvage(textfile.read_bytes(path) or b"", path)
        rewrite = FileRewrite(
            Owner(NAME, "registry"),
            "damaged",
            "the damaged registry",
            StateRole.STALE,
            (path,),
            Anchor(path, line),
            content=salvaged,
            loss=f"it is damaged ({cause}), and may hold more than could be salvaged",
        )
        entries = wording.count(len(self._parse(salvaged).entries), "salvaged entry", "salvaged entries")
        left_out = (f"left out, since it cannot be made out: {piece}" for piece in dropped)
        return rewrite, [f"a registry with the {entries} takes its place", *left_out]

    def unit_for(self, worktree: Facts, units: Collection[Unit]) -> Unit | None:
        """Guess the phase to which an unregistered worktree belongs."""
        if worktree.owner:
            return phases.unit(worktree.owner.unit) if worktree.owner.tool == NAME else None
        if named := phase_of_branch(worktree.branch or ""):
            return phases.unit(named)
        known = [unit for unit in units if unit.owner.tool == NAME]
        return known[-1] if known else None


TOOL = AgentTool(
    NAME,
    phases.read,
    noun="phase",
    watched=(".ralph/*", ".ralph/merge-signals/*"),
    claims_in=phases.claims_in,
    unit_for_branch=phases.unit_for_branch,
    unit_name=phase_unit,
    select=_select,
    start=_start,
)
