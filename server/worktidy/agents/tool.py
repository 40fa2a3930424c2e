"""What an agent tool's module provides, and the Reading in which it collects what it finds.

An app that is known by where it puts its worktrees needs only a row in `apps/assistants.py` or
`apps/managers.py`, and for titles or pins a function that yields its sessions. To add any other tool:

1. Write a module that defines `TOOL = AgentTool(name, read)`. `ralph.py` is the smallest example.
2. `read` adds to a Reading a Unit for each piece of work, a Claim for what it owns, and any StateFiles.
   It runs no git and writes nothing; actions, too, only describe their changes.
3. Read files with `Reading.parse`, which handles encodings, limits and damage, and has them watched.
4. Match a worktree's branch by `Checkout.branch_names`, which holds its former names too.
5. Add it to `TOOLS` in `__init__.py`, and test it in tests/agents/.
"""

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from worktidy.agents import app_files, databases, paths
from worktidy.core.changes import Change
from worktidy.core.errors import DamagedFile
from worktidy.core.facts import Facts, Scan
from worktidy.core.hints import Hint
from worktidy.core.model import (
    AgentActivity,
    Checkout,
    Claim,
    Conversation,
    FileMove,
    Json,
    Owner,
    Problem,
    Records,
    RepositoryLayout,
    StateFiles,
    Unit,
    UnitStatus,
)
from worktidy.core.results import Started
from worktidy.core.selection import OfUnit
from worktidy.core.value import Value
from worktidy.system.files import path_identity
from worktidy.system.files.textfile import Document, read_parsed

T = TypeVar("T")


class Reading:
    """Collects what a tool has recorded about one repository, and the files that say so."""

    def __init__(self, layout: RepositoryLayout) -> None:
        self.layout = layout
        self.root = layout.root
        self.units: dict[Owner, Unit] = {}
        self.claims: list[Claim] = []
        self.state: list[StateFiles] = []
        self.problems: list[Problem] = []
        self.sources: list[Path] = []
        self.activities: list[AgentActivity] = []
        self._checkouts = {checkout.path: checkout for checkout in layout.checkouts}
        self._owners: dict[Path | None, Owner] = {}
        self.resolve = functools.cache(self._resolve)  # thousands of sessions share a few folders
        self.checkout_at = functools.cache(self._checkout_at)

    def parse(self, path: Path, parser: Callable[[Document], T], remedy: Hint | None = None) -> T | None:
        """Parse a record and note it as a source. A damaged one becomes a problem, and gives None."""
        self.sources.append(path)
        try:
            return read_parsed(path, parser)
        except DamagedFile as error:
            self.problems.append(Problem.from_error(error, remedy))
            return None

    def is_damaged(self, *files: Path) -> bool:
        return any(problem.path in files for problem in self.problems)

    def json(self, file: Path) -> Json:
        """Return the JSON object in a file, or {} if it is missing or damaged, and note it as a source."""
        self.sources.append(file)
        return app_files.json_or_empty(file)

    def tables(self, database: Path, *tables: databases.Table) -> list[list[databases.Row]]:
        """Return each table's rows, and note the database as a source."""
        self.sources += databases.with_wal(database)
        return databases.read_tables(database, *tables)

    def _resolve(self, folder: str) -> Path | None:
        path = paths.recorded_path(path_identity.without_prefix(folder), self.root)
        return path and path_identity.real(path)

    def is_root(self, folder: str) -> bool:
        return path_identity.is_same(self.resolve(folder), self.root)

    def _checkout_at(self, folder: str) -> Checkout | None:
        """Return the innermost linked worktree that holds a recorded folder, if any does."""
        # Most records are other projects'. Comparing names first saves resolving their paths.
        names = path_identity.fold_name(os.path.normcase(folder)).split(os.sep)
        if self._checkout_names.isdisjoint(names) or not (path := self.resolve(folder)):
            return None
        around = path_identity.innermost(path, self._checkouts)
        return self._checkouts[around] if around else None

    @functools.cached_property
    def _checkout_names(self) -> set[str]:
        ways = (way for path in self._checkouts for way in path_identity.all_paths_to(path))
        return {path_identity.fold_name(os.path.basename(way)) for way in ways}

    def claim(self, unit: Unit, worktree: Path | None, branch: str | None) -> None:
        self.units[unit.owner] = unit
        self.claims.append(Claim(unit.owner, worktree, branch))
        self._owners.setdefault(worktree, unit.owner)

    def owner_of(self, worktree: Path | None) -> Owner | None:
        """Return the owner that `claim` first gave this worktree to."""
        return self._owners.get(worktree) if worktree else None

    def mark_all_unfinished(self, note: str) -> None:
        """Keep every unit's items, because the record that says what is finished cannot be read."""
        for owner, unit in self.units.items():
            self.units[owner] = replace(unit, stage=UnitStatus.UNFINISHED, note=note)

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

    def records(self) -> Records:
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


class Holder(Value):
    """The process that a lock names."""

    pid: int
    started: str  # in whatever form its tool wrote it; empty if it gives none


class Beginning(Value):
    """How a tool starts work: the worktree to create, and what to write in its records first."""

    started: Started
    changes: Sequence[Change]
    unshared: Sequence[Path]  # the files to hide from `git status`


class Assignment(Value):
    """A record of one piece of work, which `close` marks as done."""

    owner: Owner
    label: str
    file: Path
    title: str | None  # the squash commit's subject
    trailer: str  # the last line of the squash commit's message
    mark_done: FileMove | None
    item: Facts | None = None  # its worktree or branch, where the assignment was looked up first


class AgentTool(Value):
    """How to read one agent tool's records, and the actions that it offers."""

    name: str
    read: Callable[[Reading], None]
    noun: str | None = None  # what commands call its units: "phase", "plan" or "task"

    # Where to look
    worktree_folders: Callable[[Path], Iterable[Path]] = lambda root: ()
    home_folders: Callable[[], Iterable[Path]] = tuple  # its worktree folders outside any repository
    watched: tuple[str, ...] = ()  # globs of its records, from the main checkout
    claims_in: Callable[[Document, Path], Records | None] = lambda document, root: None  # reads unsaved text
    # Its sessions in a worktree, the latest first. Only `show` asks for them
    conversations: Callable[[Reading, Path], Iterable[Conversation]] = lambda reading, worktree: ()
    lock_holder: Callable[[str], Holder | None] = lambda reason: None  # reads a git lock's reason
    litter: tuple[str, ...] = ()  # globs of its untracked runtime files in any worktree, whoever owns it
    # Given a unit's name and the branch of its removed worktree: the unit, if the tool made that branch
    unit_for_branch: Callable[[str, str], Unit | None] = lambda unit, branch: None

    # Its own actions
    unit_name: Callable[[str], str] | None = None  # normalises a user's spelling, such as 03 to 3
    select: Callable[[Scan, Owner], OfUnit] = lambda scan, owner: OfUnit(owner)
    start: Callable[[Scan, Sequence[str], Path], Beginning] | None = None  # given arguments and cwd
