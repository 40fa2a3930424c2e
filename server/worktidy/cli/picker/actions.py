"""Turns ticked rows into the commands' own requests, and remembers what was done. Its calls are slow."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum, auto
from pathlib import Path

from worktidy.app import expiry
from worktidy.app.commands.free_space import Slim
from worktidy.app.commands.rows import ArchiveRows, RemoveRows
from worktidy.app.commands.show import ShowItem
from worktidy.app.commands.status import ShowStatus
from worktidy.app.commands.undo import Undo
from worktidy.app.discovery import RepositorySearch, in_each, open_project, or_problem
from worktidy.app.flow import Answer, Batch, BatchJob, BatchProposal, BatchState
from worktidy.app.project import Project
from worktidy.cli.options import Invocation
from worktidy.cli.picker.row_state import Candidate, RowKey, candidates
from worktidy.core.model import Control, Problem
from worktidy.core.results import BatchResult, Details, Inventory, Outcome, Report
from worktidy.core.rows import Consent
from worktidy.core.value import Value
from worktidy.present import phrases


class Verb(StrEnum):
    REMOVE = auto()
    ARCHIVE = auto()
    FREE = auto()


class Offer(Value):
    """What an action would do, for the user to approve."""

    verb: Verb
    state: BatchState  # a proposal, or a result if nothing can go
    scans: Sequence[Inventory | Problem] = ()  # made just before
    chosen: Collection[RowKey] = ()
    left_out: Sequence[tuple[Candidate, str]] = ()

    @property
    def preview(self) -> BatchResult:
        assert not isinstance(self.state, BatchJob)
        return self.state.preview if isinstance(self.state, BatchProposal) else self.state


class Done(Value):
    """One approved action, in all of its repositories."""

    result: BatchResult
    undoable: dict[Path, str]  # the operations that have yet to be undone
    undos: list[BatchResult]

    @property
    def has_failed(self) -> bool:
        every = (self.result, *self.undos)
        reports = (report for result in every for report in result.all_of(Report).values())
        return any(result.problems for result in every) or any(report.failed for report in reports)


class Actions:
    """Each call opens its repositories anew, so that threads share nothing."""

    def __init__(self, call: Invocation) -> None:
        self.online, self.scope = call.online, call.scope
        self.root = None if self.scope else call.project().root
        self.history: list[Done] = []
        self._context = replace(call.context, start_expiry=expiry.expire_in_background)
        self._stray_folders: Sequence[Path] = ()
        self.place = self.root.name if self.root else "everywhere"  # what to call all that it lists
        if self.scope:
            self.scope.check()
            if self.scope.under:
                self.place = f"under {self.scope.under.resolve().name}"

    def _open(self, root: Path) -> Project:
        return open_project(root, self._context, self._stray_folders)

    def scan(self, root: Path) -> Inventory | Problem:
        return or_problem(root, lambda: ShowStatus().begin(self._open(root)))

    def scan_all(self, control: Control) -> Iterator[Inventory | Problem]:
        """Yield the status of each repository when it is ready. The strays come last."""
        if not (scope := self.scope):
            assert self.root
            yield self.scan(self.root)
            return
        self.online.control = control
        found = or_problem(scope.under or Path.home(), lambda: RepositorySearch.run(scope, control))
        if isinstance(found, Problem):
            yield found
            return
        self._stray_folders = found.stray_folders
        for _, each in in_each(found.roots, self.scan, control):
            if isinstance(each, Problem) or not each.of_strays or each.items or each.problems:
                yield each

    def details(self, each: Candidate, *, diff: bool) -> Details | Problem:
        request = ShowItem(each.row.lead.id, each.root, diff=diff)
        return or_problem(each.root, lambda: request.begin(self._open(each.root)))

    def offer(self, verb: Verb, ticked: Sequence[Candidate], by_hand: Collection[RowKey]) -> Offer:
        """Scan again, so that the preview warns of what each row holds now, and then plan the ticked rows."""
        scans = [self.scan(root) for root in dict.fromkeys(each.root for each in ticked)]
        current = {key: e for s in scans if isinstance(s, Inventory) for key, e in candidates(s).items()}
        left_out = [
            (current.get(each.key, each), why)
            for each in ticked
            if (why := _refusal(verb, current.get(each.key), is_by_hand=each.key in by_hand))
        ]
        while True:
            refused = {each.key for each, _ in left_out}
            chosen = {each.key: current[each.key] for each in ticked if each.key not in refused}
            offer = Offer(verb, self._begin(verb, chosen.values(), by_hand), scans, chosen, left_out)
            if not (late := list(_with_new_work(offer.preview, chosen))):
                return offer
            left_out += late

    def _begin(self, verb: Verb, chosen: Iterable[Candidate], by_hand: Collection[RowKey]) -> BatchState:
        choices = defaultdict(list)
        for each in chosen:
            choice = each.row.choice(each.root)
            choice = choice if each.key in by_hand else replace(choice, consent=Consent.IF_SAFE)
            choices[each.root].append(choice)
        request = ArchiveRows if verb is Verb.ARCHIVE else RemoveRows
        requests = {root: request(members) for root, members in choices.items()}
        batch = Batch(requests, shared_undo=bool(self.scope), stray_folders=self._stray_folders)
        return batch.begin(self._context, Control())

    def offer_to_free(self, roots: Iterable[Path]) -> Offer:
        batch = Batch({root: Slim(None, root) for root in roots}, stray_folders=self._stray_folders)
        return Offer(Verb.FREE, batch.begin(self._context, Control()))

    def accept(self, proposal: BatchProposal, control: Control) -> Done:
        result = _finish(proposal.accept(Answer()), control)
        made = {root: o.operation for root, o in result.all_of(Outcome).items() if o.operation and o.removed}
        self.history.append(Done(result, made, undos=[]))
        return self.history[-1]

    def undo(self, done: Done, control: Control) -> BatchResult:
        """Undo by number, so that it never takes back what another command has done since."""
        batch = Batch({root: Undo(each) for root, each in done.undoable.items()})
        result = _finish(batch.begin(self._context, Control()), control)
        for root, report in result.all_of(Report).items():
            if not (report.kept or report.failed or report.cancelled):
                del done.undoable[root]
        done.undos.append(result)
        return result


def _finish(state: BatchState, control: Control) -> BatchResult:
    while isinstance(state, BatchJob):
        state = state.run(control)
    assert isinstance(state, BatchResult)
    return state


def _refusal(verb: Verb, now: Candidate | None, *, is_by_hand: bool) -> str | None:
    if now is None:
        return "it is gone, or can no longer be read"
    if not now.row.may_go or not (is_by_hand or now.row.is_ready):
        return f"it is no longer safe to remove: {phrases.clauses(now.row.reasons)}"
    if verb is Verb.ARCHIVE and not now.row.lead.kind.is_checkout:
        return "only a worktree or a folder can be archived"
    return None


def _with_new_work(preview: BatchResult, chosen: dict[RowKey, Candidate]) -> Iterator[tuple[Candidate, str]]:
    """Yield the rows that the plan keeps, because they have gained work since the scan a moment ago."""
    for root, outcome in preview.all_of(Outcome).items():
        for item in outcome.kept:
            each = chosen.get((root, item.id))
            if each and item.work and not each.row.work:
                yield each, f"it now holds work: {phrases.clauses(item.work)}"
