"""The steps of a cleanup. `trash/` does and undoes each kind."""

from collections.abc import Sequence
from dataclasses import field, replace
from pathlib import Path

from worktidy.core.facts import Facts
from worktidy.core.judge import retry_hint
from worktidy.core.model import EntryDrop, FileMove, FileRewrite, Item, Kind, RegistryEntry, Verdict
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value

_NO_SIGN_OF_USE = (Why.CANCELLED, Why.FAILED, Why.WAITING, Why.UNREADABLE)


class Step(Value):
    facts: Facts
    item: Item
    needs: frozenset[str]  # the items that must have gone before it
    is_archive: bool = field(default=False, kw_only=True)

    @property
    def id(self) -> str:
        return self.facts.id

    def stopped_by(self, reason: Reason) -> Item:
        """Return the step's item as kept for this reason, with a hint for retrying."""
        verdict = self.item.verdict if reason.code in _NO_SIGN_OF_USE else Verdict.IN_USE
        verdict = Verdict.ACTIVE if reason.code is Why.CHANGED else verdict
        hint = retry_hint(self.facts, reason, was_forced=bool(self.item.work) and not self.is_archive)
        return replace(self.item, verdict=verdict, reasons=(reason,), hint=hint)

    def waiting(self) -> Item:
        """Return the step's item as kept because an item that it needs was kept."""
        messages = {Kind.BRANCH: "its worktree was kept", Kind.STATE: "it stays with what was kept"}
        return self.stopped_by(
            Reason(Why.WAITING, messages.get(self.facts.kind, "a worktree inside it was kept"))
        )


class TrashWorktree(Step):
    path: Path
    entry: Path
    sharers: tuple[Path, ...]  # other checkouts that have its branch


class TrashFiles(Step):
    """Moves a folder that git has forgotten, or an agent tool's state files, to the trash."""

    paths: tuple[Path, ...]


class DeleteBranch(Step):
    branch: str
    tip: str


class MoveFile(Step):
    source: Path
    destination: Path


class RewriteFile(Step):
    path: Path
    content: bytes


class DropEntry(Step):
    entry: RegistryEntry


def step_for(facts: Facts, item: Item, needs: frozenset[str], checkouts: Sequence[Facts]) -> Step:
    match facts.state:
        case FileMove() as move:
            return MoveFile(facts, item, needs, move.paths[0], move.destination)
        case FileRewrite() as rewrite:
            return RewriteFile(facts, item, needs, rewrite.paths[0], rewrite.content)
        case EntryDrop() as drop:
            return DropEntry(facts, item, needs, drop.entry)
    if facts.state:
        return TrashFiles(facts, item, needs, facts.state.paths)
    if facts.path is None:
        assert facts.branch and facts.tip
        return DeleteBranch(facts, item, needs, facts.branch, facts.tip)
    if facts.entry:
        sharers = (c.path for c in checkouts if facts.branch in c.holds_branches and c is not facts)
        return TrashWorktree(facts, item, needs, facts.path, facts.entry, tuple(filter(None, sharers)))
    return TrashFiles(facts, item, needs, (facts.path,))
