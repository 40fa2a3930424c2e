"""What an agent tool's module provides. Only `name` and `read` are required.

An app that is known by where it puts its worktrees needs only a row in `apps.APPS`, and for titles or pins a
function like the one in `apps/kilo.py`. To add any other tool:

1. Write a module that defines `TOOL = AgentTool(name, read)`. `ralph.py` is the smallest example.
2. `read` adds to a RecordsBuilder a Unit for each piece of work, a Claim for what it owns, and any
   StateFiles. It runs no git and writes nothing; actions, too, only describe their changes.
3. Read files with `RecordsBuilder.read`, which handles encodings, limits and damage, and has them watched.
4. Match a worktree's branch by `Checkout.branch_names`, which holds its former names too.
5. Add it to `TOOLS` in `__init__.py`, and test it in tests/agents/.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import field
from pathlib import Path

from worktidy.agents.records import RecordsBuilder
from worktidy.agents.sessions import RepositoryIndex
from worktidy.core.changes import Change
from worktidy.core.facts import Facts, Scan
from worktidy.core.model import (
    Conversation,
    FileMove,
    Litter,
    Owner,
    Records,
    RepositoryLayout,
    Unit,
)
from worktidy.core.results import Started
from worktidy.core.selection import OfUnit
from worktidy.core.value import Value
from worktidy.system.files.textfile import Document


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
    read: Callable[[RecordsBuilder, RepositoryLayout], None]
    noun: str | None = None  # what commands call its units: "phase", "plan" or "task"

    # Where to look
    worktree_folders: Callable[[Path], Iterable[Path]] = lambda root: ()
    home_folders: Callable[[], Iterable[Path]] = tuple  # its worktree folders outside any repository
    watched: tuple[str, ...] = ()  # globs of its records, from the main checkout
    claims_in: Callable[[Document, Path], Records | None] = lambda document, root: None  # reads unsaved text
    # Its latest session in the one worktree of the index. Only `show` asks for it
    conversation: Callable[[RepositoryIndex], Conversation | None] = lambda repository: None
    lock_holder: Callable[[str], Holder | None] = lambda reason: None  # reads a git lock's reason
    litter: Litter = field(default_factory=Litter)  # its runtime files in any worktree, whoever owns it
    # Given a unit's name and the branch of its removed worktree: the unit, if the tool made that branch
    unit_for_branch: Callable[[str, str], Unit | None] = lambda unit, branch: None

    # Its own actions
    unit_name: Callable[[str], str] | None = None  # normalises a user's spelling, such as 03 to 3
    select: Callable[[Scan, Owner], OfUnit] = lambda scan, owner: OfUnit(owner)
    start: Callable[[Scan, Sequence[str], Path], Beginning] | None = None  # given arguments and cwd
