"""What a survey found, before any of it is judged."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from worktidy.model import Anchor, Claim, Kind, Landing, Litter, Owner, Problem, Reason, StateFiles, Unit


def item_id(kind: Kind, identity: Path | str) -> str:
    """Opaque, so that it survives JSON and shells whatever the name holds."""
    return f"{kind}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:10]}"


@dataclass(frozen=True)
class Obstacle:
    """Why an item stays, and the command that may clear the way."""

    reason: Reason
    next_command: str | None = None


@dataclass(frozen=True)
class HeldCommit:
    """A detached commit that is not work for as long as one of these refs stays."""

    label: str
    refs: frozenset[str]


@dataclass(frozen=True)
class Facts:
    id: str
    kind: Kind
    name: str
    path: Path | None = None
    branch: str | None = None
    claims: tuple[Claim, ...] = ()  # the first is its owner's
    anchor: Anchor | None = None
    protections: tuple[Obstacle, ...] = ()
    uses: tuple[Obstacle, ...] = ()
    examined: bool = False  # its work and landing have been looked for
    work: tuple[Reason, ...] = ()
    remarks: tuple[Reason, ...] = ()
    targets: tuple[str, ...] = ()  # where its owners land their work, besides the target branch
    landing: Landing | None = None
    made_commits: bool = False  # its tip was committed here, not just checked out
    touched: float | None = None
    tip: str | None = None
    gone: bool = False
    # Of a worktree or folder:
    entry: Path | None = None
    holds_branches: frozenset[str] = frozenset()
    loose_tips: tuple[str, ...] = ()  # commits that its branch does not account for
    held_commits: tuple[HeldCommit, ...] = ()
    work_files: tuple[str, ...] = ()
    rebuildable: tuple[str, ...] = ()
    litter: Litter = field(default_factory=Litter)
    fingerprint: int = 0  # changes when its work does
    # Of a state item:
    state: StateFiles | None = None

    @property
    def owner(self) -> Owner | None:
        if self.state:
            return self.state.owner
        return self.claims[0].owner if self.claims else None


@dataclass(frozen=True)
class Survey:
    root: Path
    time: float
    target: str | None
    facts: tuple[Facts, ...]
    units: Mapping[Owner, Unit]
    dead_executors: frozenset[Owner]
    problems: tuple[Problem, ...]
