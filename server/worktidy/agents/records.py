"""Collects what a tool has recorded."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from worktidy.core.errors import DamagedFile
from worktidy.core.hints import Hint
from worktidy.core.model import (
    AgentActivity,
    Anchor,
    Claim,
    EntryDrop,
    Owner,
    Problem,
    Records,
    RegistryEntry,
    StateFiles,
    StateRole,
    Unit,
    UnitStatus,
)
from worktidy.system.files.textfile import Document, read_parsed

T = TypeVar("T")


@dataclass
class RecordsBuilder:
    """Collects one scan's units, claims and problems, until `build` makes them Records."""

    units: dict[Owner, Unit] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)
    state: list[StateFiles] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)
    activities: list[AgentActivity] = field(default_factory=list)

    def read(self, path: Path, parse: Callable[[Document], T], remedy: Hint | None = None) -> T | None:
        """Parse a record and note it as a source. A damaged one becomes a problem, and gives None."""
        self.sources.append(path)
        try:
            return read_parsed(path, parse)
        except DamagedFile as error:
            self.problems.append(Problem.from_error(error, remedy))
            return None

    def add(self, records: Records) -> None:
        """Add another reading. A tool whose folder was moved is read in each place, so some may be known."""
        for unit in records.units:
            self.units[unit.owner] = max(self.units.get(unit.owner, unit), unit, key=_caution)
        known = {*self.claims, *self.state} if records.units else ()
        self.claims += (claim for claim in records.claims if claim not in known)
        self.state += (each for each in records.state if each not in known)
        self.problems += records.problems
        self.sources += records.sources
        self.activities += records.activities

    def claim(self, unit: Unit, worktree: Path | None, branch: str | None) -> None:
        self.units[unit.owner] = unit
        self.claims.append(Claim(unit.owner, worktree, branch))

    def mark_all_unfinished(self, note: str) -> None:
        """Keep every unit's items, because the record that says what is finished cannot be read."""
        for owner, unit in self.units.items():
            self.units[owner] = replace(unit, stage=UnitStatus.UNFINISHED, note=note)

    def build(self) -> Records:
        return Records(
            tuple(self.units.values()),
            tuple(self.claims),
            tuple(self.state),
            tuple(dict.fromkeys(self.problems)),
            tuple(dict.fromkeys(self.sources)),
            tuple(self.activities),
        )


def _caution(unit: Unit) -> tuple[bool, ...]:
    """Rank two readings of one unit. The one that keeps more comes first, and then the one with a title."""
    return unit.stage is UnitStatus.UNFINISHED, bool(unit.executor_pid), bool(unit.title)


def session_unit(owner: Owner, label: str, *, has_liveness_signs: bool = False) -> Unit:
    """Make the unit of an agent app's session. Its records never say that the work is done."""
    return Unit(
        owner, label, UnitStatus.SILENT, by_location=True, gives_no_sign_of_life=not has_liveness_signs
    )


def entry_drop(owner: Owner, entry: RegistryEntry, name: str, anchor: Anchor | None) -> EntryDrop:
    """Describe the removal of a registry entry, as a state item."""
    key = json.dumps(dict(entry.fields), sort_keys=True)
    return EntryDrop(owner, key, f"registry entry for {name}", StateRole.STALE, (), anchor, entry=entry)
