"""Works out what `close` is about, from the records and never from the current folder alone."""

import os
from pathlib import Path

from worktidy import agents
from worktidy.agents.tool import Assignment
from worktidy.app import item_names
from worktidy.core.errors import BadInput
from worktidy.core.facts import Facts, Scan
from worktidy.core.hints import CloseUnmergedHint, ShellHint
from worktidy.core.model import Kind
from worktidy.core.value import Value
from worktidy.system.files import path_identity


class Subject(Value):
    """The plan, worktree and branch that are closed together. At least one of them exists."""

    assignment: Assignment | None
    worktree: Facts | None
    branch: Facts | None

    @property
    def items(self) -> list[Facts]:
        return [facts for facts in (self.worktree, self.branch) if facts]

    @property
    def name(self) -> str:
        return self.assignment.label if self.assignment else self.items[0].name

    @property
    def argument(self) -> str:
        """What names it on the command line."""
        if self.items:
            return str(self.items[0].path or self.items[0].branch)
        return str(self.assignment and self.assignment.file)

    @property
    def tip(self) -> str | None:
        return self.items[-1].tip if self.items else None


def find(scan: Scan, named: str | None, cwd: Path) -> Subject:
    if named is None and (worktree := _worktree_around(scan, path_identity.real(cwd))):
        return _of_item(scan, worktree)
    if assignment := agents.assignment_named(scan, named, cwd):
        item = assignment.item
        return _of_item(scan, item, assignment) if item else Subject(assignment, None, None)
    return _of_item(scan, item_names.resolve(scan, named or "", cwd))


def _worktrees(scan: Scan) -> list[Facts]:
    return [facts for facts in scan.facts if facts.kind is Kind.WORKTREE and facts.entry]


def _worktree_around(scan: Scan, cwd: Path) -> Facts | None:
    """Return the worktree that the user is in. In a former one, refuse rather than close another."""
    worktrees = {facts.path: facts for facts in _worktrees(scan)}
    known = path_identity.by_name(filter(None, worktrees))
    for folder in (cwd, *cwd.parents):
        if meant := path_identity.find_same(folder, known):
            return worktrees[meant]
        if path_identity.is_within(scan.root, folder):
            break
        if os.path.lexists(folder / ".git") or not folder.is_dir():
            raise BadInput(
                f"{folder} was closed, removed or moved, and is no worktree now: name the one to close"
            )
    return None


def _of_item(scan: Scan, item: Facts, assignment: Assignment | None = None) -> Subject:
    if item.kind not in (Kind.WORKTREE, Kind.BRANCH):
        raise BadInput(f"{item.name} is no worktree or branch, so it cannot be closed")
    holders = (facts for facts in _worktrees(scan) if facts.branch == item.branch)
    worktree = item if item.kind is Kind.WORKTREE else next(holders, None)
    branch = next((f for f in scan.facts if f.kind is Kind.BRANCH and f.branch == item.branch), None)
    owners = {owner for facts in (worktree, branch) if facts for owner in facts.owners}
    subject = Subject(assignment or agents.assignment_owned_by(scan, owners), worktree, branch)
    for facts in subject.items:
        if facts.protections:
            raise BadInput(f"{facts.name} cannot be closed: {facts.protections[0].reason.message}")
    return subject


def require_recorded_branch(subject: Subject) -> None:
    """Refuse a worktree that has left the branch it was started on, since a merge cannot be undone."""
    worktree = subject.worktree
    recorded = (
        [claim.branch for claim in worktree.claims if claim.branch and claim.anchor] if worktree else []
    )
    if worktree and recorded and worktree.branch not in recorded:
        raise BadInput(
            f"{worktree.name} is on {worktree.branch or 'no branch'}, but was started on {recorded[-1]}; "
            "bring the work there, or close it without merging",
            ShellHint.from_words("git", "-C", worktree.path, "switch", recorded[-1]),
            CloseUnmergedHint(subject.argument),
        )
