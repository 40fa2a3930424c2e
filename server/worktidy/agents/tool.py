"""What a harness module provides, and the means to collect its findings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from worktidy.core.errors import DamagedFile
from worktidy.core.model import Claim, Layout, Owner, Problem, Records, Stage, StateFiles, Unit
from worktidy.system.textfile import Document, read_parsed

T = TypeVar("T")


@dataclass(frozen=True)
class AgentTool:
    name: str
    read: Callable[[Layout], Records]
    worktree_folders: Callable[[Path], Iterable[Path]] = lambda root: ()
    claims_in: Callable[[Document, Path], Records] = lambda document, root: Records()


@dataclass
class RecordsBuilder:
    """Records in the making."""

    units: dict[Owner, Unit] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)
    state: list[StateFiles] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)

    def read(self, path: Path, parse: Callable[[Document], T]) -> T | None:
        """Parse a record and note it as a source. A damaged one becomes a problem, and gives None."""
        self.sources.append(path)
        try:
            return read_parsed(path, parse)
        except DamagedFile as error:
            self.problems.append(Problem.of(error))
            return None

    def add(self, records: Records) -> None:
        self.units.update((unit.owner, unit) for unit in records.units)
        self.claims += records.claims
        self.state += records.state
        self.problems += records.problems
        self.sources += records.sources

    def add_session(
        self, owner: Owner, label: str, worktree: Path | None, branch: str | None, *, shows_life: bool = False
    ) -> None:
        """Claim what an agent app made. It keeps no record, so place and naming are all there is."""
        self.units[owner] = Unit(
            owner, label, Stage.SILENT, by_location=True, gives_no_sign_of_life=not shows_life
        )
        self.claims.append(Claim(owner, worktree, branch))

    def records(self) -> Records:
        return Records(
            tuple(self.units.values()),
            tuple(self.claims),
            tuple(self.state),
            tuple(dict.fromkeys(self.problems)),
            tuple(dict.fromkeys(self.sources)),
        )
