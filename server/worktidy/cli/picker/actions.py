"""Turns ticked rows into the commands' own requests, and remembers what was done. Its calls are slow."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from worktidy.app.batch.discovery import RepositorySearch, SearchScope, open_project
from worktidy.app.batch.running import Batch, BatchJob, BatchProposal, BatchState, in_each, or_problem
from worktidy.app.commands.free_space import Slim
from worktidy.app.commands.rows import ArchiveRows, RemoveRows
from worktidy.app.commands.status import ShowStatus
from worktidy.app.commands.undo import Undo
from worktidy.app.flow import Answer
from worktidy.app.project import Project
from worktidy.cli.options import Invocation
from worktidy.cli.picker.row_state import Candidate, RowKey, candidates
from worktidy.core.model import Control, Kind, Problem
from worktidy.core.results import BatchResult, Inventory, Outcome
from worktidy.core.rows import Consent, RowChoice
from worktidy.present import batch_results, phrases


class Verb(Enum):
    REMOVE = "Remove"
    ARCHIVE = "Archive"
    FREE = "Free"


@dataclass
class Offer:
    """What an action would do, for the user to approve."""

    verb: Verb
    scans: list[Inventory | Problem] = field(default_factory=list)  # made just before
    chosen: dict[RowKey, Candidate] = field(default_factory=dict)
    left_out: list[tuple[Candidate, str]] = field(default_factory=list)
    preview: BatchResult = field(default_factory=lambda: BatchResult({}))
    proposal: BatchProposal | None = None  # None if nothing can go

    def take(self, state: BatchState) -> None:
        assert not isinstance(state, BatchJob)
        self.proposal = state if isinstance(state, BatchProposal) else None
        self.preview = state.preview if isinstance(state, BatchProposal) else state

    def leave_out(self, each: Candidate, why: str) -> None:
        self.chosen.pop(each.key, None)
        self.left_out.append((each, why))


@dataclass
class Deed:
    """One approved action, in all of its repositories."""

    result: BatchResult
    undoable: dict[Path, str]  # the operations that have yet to be undone
    undos: list[BatchResult] = field(default_factory=list)


def outcomes(result: BatchResult) -> dict[Path, Outcome]:
    return {root: each for root, each in result.by_repository.items() if isinstance(each, Outcome)}


class Actions:
    """Each call opens its repositories anew, so that threads share nothing."""

    def __init__(self, call: Invocation) -> None:
        self.online = call.online
        self.deeds: list[Deed] = []
        self._context = call.context
        self._shared_undo = call.scope is not None
        self._stray_folders: Sequence[Path] = ()

    def open(self, root: Path) -> Project:
        return open_project(root, self._context, self._stray_folders)

    def search(self, scope: SearchScope, control: Control) -> Iterator[Inventory | Problem]:
        """Yield the status of each repository in the scope when it is ready. The strays come last."""
        found = RepositorySearch.run(scope, control)
        self._stray_folders = found.stray_folders
        for _, each in in_each(found.roots, self.scan, control):
            if isinstance(each, Problem) or not each.of_strays or each.items or each.problems:
                yield each

    def scan(self, root: Path) -> Inventory | Problem:
        return or_problem(root, lambda: ShowStatus().begin(self.open(root)))

    def offer(self, verb: Verb, ticked: Sequence[Candidate], by_hand: Collection[RowKey]) -> Offer:
        """Scan again, so that the preview warns of what each row holds now, and then plan the ticked rows."""
        offer = Offer(verb, [self.scan(root) for root in dict.fromkeys(each.root for each in ticked)])
        scans = (scan for scan in offer.scans if isinstance(scan, Inventory))
        current = {key: each for scan in scans for key, each in candidates(scan).items()}
        for each in ticked:
            now = current.get(each.key)
            if now is None:
                offer.leave_out(each, "it is gone, or can no longer be read")
            elif refusal := _refusal(verb, now, is_by_hand=each.key in by_hand):
                offer.leave_out(now, refusal)
            else:
                offer.chosen[each.key] = now
        while True:
            offer.take(self._begin(offer, by_hand))
            if not (late := list(_with_new_work(offer))):
                return offer
            for each, why in late:
                offer.leave_out(each, why)

    def offer_to_free(self, roots: Sequence[Path]) -> Offer:
        offer = Offer(Verb.FREE)
        batch = Batch({root: Slim(None, root) for root in roots}, stray_folders=self._stray_folders)
        offer.take(batch.begin(self._context, Control()))
        return offer

    def accept(self, offer: Offer, control: Control) -> Deed:
        assert offer.proposal
        result = _finish(offer.proposal.accept(Answer()), control)
        made = {root: o.operation for root, o in outcomes(result).items() if o.operation and o.removed}
        self.deeds.append(Deed(result, made))
        return self.deeds[-1]

    @property
    def last_undoable(self) -> Deed | None:
        return next((deed for deed in reversed(self.deeds) if deed.undoable), None)

    def undo(self, deed: Deed, control: Control) -> BatchResult:
        """By number, so that it never takes back what another command has done since."""
        batch = Batch({root: Undo(each) for root, each in deed.undoable.items()})
        result = _finish(batch.begin(self._context, Control()), control)
        for root, report in batch_results.reports(result).items():
            if not (report.kept or report.failed or report.cancelled):
                del deed.undoable[root]
        deed.undos.append(result)
        return result

    def _begin(self, offer: Offer, by_hand: Collection[RowKey]) -> BatchState:
        choices: dict[Path, list[RowChoice]] = {}
        for key, each in offer.chosen.items():
            choice = each.row.choice(each.root)
            choice = choice if key in by_hand else replace(choice, consent=Consent.IF_SAFE)
            choices.setdefault(each.root, []).append(choice)
        request = ArchiveRows if offer.verb is Verb.ARCHIVE else RemoveRows
        requests = {root: request(members) for root, members in choices.items()}
        batch = Batch(requests, shared_undo=self._shared_undo, stray_folders=self._stray_folders)
        return batch.begin(self._context, Control())


def _finish(state: BatchState, control: Control) -> BatchResult:
    while isinstance(state, BatchJob):
        state = state.run(control)
    assert isinstance(state, BatchResult)
    return state


def _refusal(verb: Verb, now: Candidate, *, is_by_hand: bool) -> str | None:
    if not now.row.may_go or not (is_by_hand or now.row.is_ready):
        return f"it is no longer safe to remove: {phrases.clauses(now.row.reasons)}"
    if verb is Verb.ARCHIVE and now.row.lead.kind not in (Kind.WORKTREE, Kind.FOLDER):
        return "only a worktree or a folder can be archived"
    return None


def _with_new_work(offer: Offer) -> Iterator[tuple[Candidate, str]]:
    """Yield the rows that the plan keeps, because they have gained work since the scan a moment ago."""
    for root, outcome in outcomes(offer.preview).items():
        for item in outcome.kept:
            each = offer.chosen.get(RowKey(root, item.id))
            if each and item.work and not each.row.work:
                yield each, f"it now holds work: {phrases.clauses(item.work)}"
