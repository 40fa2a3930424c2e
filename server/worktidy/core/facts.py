"""What a scan found about items and their files, before any of it is judged."""

import functools
import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from worktidy.core.errors import BadInput
from worktidy.core.hints import Hint
from worktidy.core.model import (
    Anchor,
    Claim,
    Kind,
    LeftoverProcess,
    Litter,
    Merged,
    Owner,
    Problem,
    PullRequest,
    StateFiles,
    Unit,
)
from worktidy.core.reasons import Reason
from worktidy.core.value import Value


def item_id(kind: Kind, identity: Path | str) -> str:
    """Return an item's id. It is a hash, so that it survives JSON and shells whatever the name holds."""
    return f"{kind}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:10]}"


def state_id(state: StateFiles) -> str:
    return item_id(Kind.STATE, ascii((state.owner.tool, state.owner.unit, state.key)))


class Obstacle(Value):
    """Why an item stays, and the command that may clear the way."""

    reason: Reason
    hint: Hint | None = None
    pids: tuple[int, ...] = ()  # if it is these processes, which may turn out to be leftovers


class ReachableCommit(Value):
    """A detached commit that is not work for as long as one of these refs stays."""

    label: str
    refs: frozenset[str]


class Dependent(Value):
    """Another item that would break without this one."""

    id: str
    clause: str  # "shop's node_modules/@shop/lib links into it"


class Facts(Value):
    """All that a scan found about one worktree, branch, folder or group of state files."""

    id: str
    kind: Kind
    name: str
    path: Path | None = None
    branch: str | None = None
    claims: tuple[Claim, ...] = ()  # the first is its owner's
    anchor: Anchor | None = None
    protections: tuple[Obstacle, ...] = ()
    uses: tuple[Obstacle, ...] = ()  # why it is in use
    dependents: tuple[Dependent, ...] = ()
    only_when_named: Reason | None = None  # why it is removed only if the user names it
    left_unsaved: Reason | None = None  # an editor that has ended may still bring back an edit in it
    examined: bool = False  # its work and merges have been looked for
    work: tuple[Reason, ...] = ()  # what exists only here
    remarks: tuple[Reason, ...] = ()
    sighted_title: str | None = None  # of a session or plan that does not own it
    targets: tuple[str, ...] = ()  # where its owners merge their work, besides the target branch
    merged: Merged | None = None
    merged_with: tuple[str, ...] = ()  # later commits that prove its merge, and that the trash must keep too
    merged_by: tuple[PullRequest, ...] = ()  # the proofs that git alone cannot give again
    pull_request: PullRequest | None = None
    made_commits: bool = False  # its tip was committed here, not just checked out
    is_reopened: bool = False  # a worktree that came to a branch whose commits were made elsewhere
    first_subject: str | None = None  # of its own first commit
    touched: float | None = None
    tip: str | None = None
    gone: bool = False  # only git's entry or a registry entry is left
    # Of a worktree or folder:
    entry: Path | None = None  # .git/worktrees/<id>
    holds_branches: frozenset[str] = frozenset()
    loose_tips: tuple[str, ...] = ()  # commits that its branch does not account for
    reachable_commits: tuple[ReachableCommit, ...] = ()
    leftovers: tuple[LeftoverProcess, ...] = ()  # if it has any, nothing else uses it
    work_files: tuple[str, ...] = ()
    # When the newest of those was written or staged, or a paused operation moved on.
    work_touched: float | None = None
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

    @property
    def owners(self) -> list[Owner]:
        return [self.state.owner] if self.state else list(dict.fromkeys(each.owner for each in self.claims))

    @property
    def needs_request(self) -> bool:
        return self.state is not None and self.state.role.needs_request


class Scan(Value):
    root: Path
    time: float
    target: str | None
    facts: tuple[Facts, ...]
    units: Mapping[Owner, Unit]
    dead_executors: frozenset[Owner]
    problems: tuple[Problem, ...]

    def of_kind(self, kind: Kind) -> list[Facts]:
        return [facts for facts in self.facts if facts.kind is kind]

    @property
    def checkouts(self) -> list[Facts]:
        return [facts for facts in self.facts if facts.kind.is_checkout]

    @functools.cached_property
    def claimed_by(self) -> Mapping[Owner, list[Facts]]:
        """The worktrees, branches and folders of each owner that has any."""
        found: dict[Owner, list[Facts]] = {}
        for facts in self.facts:
            for claim in facts.claims:
                found.setdefault(claim.owner, []).append(facts)
        return found

    def base_for_new_work(self, preferred: str | None = None) -> str:
        if base := preferred or self.target:
            return base
        raise BadInput("there is no branch to start from: make a first commit, or set target_branch")


class FileKind(StrEnum):
    WORK = "work"  # packed, and never expires
    INCIDENTAL = "incidental"  # packed, and kept for 90 days
    RECREATABLE = "re-creatable"  # dropped


class ToolOutput(Value):
    """A folder that a tool fills, where there is a sign of that tool."""

    folder: str  # relative to the worktree
    remake: str | None  # what brings it back, such as "npm install"; None for a cache that refills itself


@dataclass(slots=True)  # a frozen one takes four times as long to make
class ClassifiedFile:
    """A file, folder, link or special file."""

    name: str  # relative to the worktree, with "/"
    status: os.stat_result  # as it was sorted, without following a link
    kind: FileKind
    blob: str | None = None  # git holds exactly these bytes, so the file returns with an undo
    module: str = ""  # the submodule's git folder that holds the blob, relative to the worktree's entry
    output: ToolOutput | None = None
    dependencies: str = ""  # the folder of dependencies that it lies in, which returns whole or not at all
