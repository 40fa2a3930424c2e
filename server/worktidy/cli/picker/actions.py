"""Turns ticked rows into the commands' own requests, and remembers what was done. Its calls are slow."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from pathlib import Path

from worktidy.app import machine, several
from worktidy.app.cleanup import Archive, Remove
from worktidy.app.flow import Answer, Job, Proposal, Request, Stage
from worktidy.app.online import Online
from worktidy.app.project import Project
from worktidy.app.status import ShowStatus
from worktidy.app.undo import Undo
from worktidy.cli.picker.board import Candidate, RowKey, candidates
from worktidy.core.model import Control, Kind, Problem, Verdict
from worktidy.core.results import Inventory, Outcome, Report, Several
from worktidy.present import phrases


class Verb(Enum):
    REMOVE = "Remove"
    ARCHIVE = "Archive"


@dataclass
class Offer:
    """What would happen to the ticked rows."""

    verb: Verb
    scans: list[Inventory | Problem] = field(default_factory=list)  # made just before
    chosen: dict[RowKey, Candidate] = field(default_factory=dict)
    left_out: list[tuple[Candidate, str]] = field(default_factory=list)
    preview: Several = field(default_factory=lambda: Several({}))
    proposal: Proposal | None = None  # None if nothing can go

    def leave_out(self, each: Candidate, why: str) -> None:
        self.chosen.pop(each.key, None)
        self.left_out.append((each, why))


@dataclass
class Deed:
    """One approved action, in all of its repositories."""

    verb: Verb
    result: Several
    undoable: dict[Path, str]  # the operations that have yet to be undone
    undos: list[Several] = field(default_factory=list)


def reports(result: Several) -> dict[Path, Report]:
    return {root: each for root, each in result.by_repository.items() if isinstance(each, Report)}


def outcomes(result: Several) -> dict[Path, Outcome]:
    return {root: each for root, each in result.by_repository.items() if isinstance(each, Outcome)}


class Actions:
    """Each call opens its repositories anew, so that threads share nothing."""

    def __init__(self, online: Online | None = None, *, is_sweep: bool = False) -> None:
        self.online = online or Online()
        self._is_sweep = is_sweep
        self.deeds: list[Deed] = []

    def open(self, root: Path) -> Project:
        return self.online.join(machine.project_at(root))

    def scan(self, root: Path) -> Inventory | Problem:
        return several.guarded(root, lambda: ShowStatus().begin(self.open(root)))

    def offer(self, verb: Verb, ticked: Sequence[Candidate], by_hand: Collection[RowKey]) -> Offer:
        """A request names its items, which waives "not finished". So each tick is first checked afresh."""
        offer = Offer(verb, [self.scan(root) for root in dict.fromkeys(each.root for each in ticked)])
        scans = (scan for scan in offer.scans if isinstance(scan, Inventory))
        current = {key: each for scan in scans for key, each in candidates(scan).items()}
        for each in ticked:
            now = current.get(each.key)
            if now is None:
                offer.leave_out(each, "it is gone, or can no longer be read")
            elif refusal := _refusal(verb, now, each.key in by_hand):
                offer.leave_out(now, refusal)
            else:
                offer.chosen[each.key] = now
        while True:
            stage = self._begin(dict(_requests(verb, offer.chosen.values(), by_hand)))
            offer.proposal = stage if isinstance(stage, Proposal) else None
            preview = stage.preview if isinstance(stage, Proposal) else stage
            assert isinstance(preview, Several)
            offer.preview = preview
            if not (unapproved := dict(_unapproved(offer, by_hand))):
                return offer
            for key, why in unapproved.items():
                offer.leave_out(offer.chosen[key], why)

    def accept(self, offer: Offer, control: Control) -> Deed:
        assert offer.proposal
        result = _finish(offer.proposal.accept(Answer()), control)
        made = {root: o.operation for root, o in outcomes(result).items() if o.operation and o.removed}
        self.deeds.append(Deed(offer.verb, result, made))
        return self.deeds[-1]

    @property
    def last_undoable(self) -> Deed | None:
        return next((deed for deed in reversed(self.deeds) if deed.undoable), None)

    def undo(self, deed: Deed, control: Control) -> Several:
        """By number, so that it never takes back what another command has done since."""
        stage = self._begin({root: Undo(each) for root, each in deed.undoable.items()})
        result = _finish(stage, control)
        for root, report in reports(result).items():
            if not (report.kept or report.failed or report.cancelled):
                del deed.undoable[root]
        deed.undos.append(result)
        return result

    def _begin(self, requests: Mapping[Path, Request]) -> Stage:
        sweep = several.Sweep()

        def begin(root: Path) -> Stage:
            project = self.open(root)
            return requests[root].begin(sweep.join(project) if self._is_sweep else project)

        return several.joined({root: several.guarded(root, partial(begin, root)) for root in requests})


def _finish(stage: Stage, control: Control) -> Several:
    while isinstance(stage, Job):
        stage = stage.run(control)
    assert isinstance(stage, Several)
    return stage


def _refusal(verb: Verb, now: Candidate, is_by_hand: bool) -> str | None:
    if not now.may_go or not (is_by_hand or now.comes_ticked):
        return f"it is no longer safe to remove: {phrases.clauses(now.row.reasons)}"
    if verb is Verb.ARCHIVE and now.row.lead.kind not in (Kind.WORKTREE, Kind.FOLDER):
        return "only a worktree or a folder can be archived"
    return None


def _requests(
    verb: Verb, chosen: Iterable[Candidate], by_hand: Collection[RowKey]
) -> Iterator[tuple[Path, Request]]:
    by_root: dict[Path, list[Candidate]] = {}
    for each in chosen:
        by_root.setdefault(each.root, []).append(each)
    for root, members in by_root.items():
        ids = [each.key.id for each in members]
        force = any(item.work for each in members if each.key in by_hand for item in each.row.items)
        yield root, Archive(ids, root) if verb is Verb.ARCHIVE else Remove(ids, root, force)


def _unapproved(offer: Offer, by_hand: Collection[RowKey]) -> Iterator[tuple[RowKey, str]]:
    """Force holds for a whole request, and a worktree brings its branch. Neither may go beyond the ticks."""
    chosen = offer.chosen.values()
    row_of = {RowKey(each.root, item.id): each for each in chosen for item in each.row.items}
    for root, outcome in outcomes(offer.preview).items():
        for item in outcome.removed:
            each = row_of.get(RowKey(root, item.id))
            if each is None:
                why = f"it would take {phrases.named(item)} along, which is not ticked"
                bringers = (c for c in chosen if c.root == root and c.row.lead.branch == item.branch)
                yield from ((bringer.key, why) for bringer in bringers)
            elif item.verdict is Verdict.HAS_WORK and each.key not in by_hand:
                yield each.key, f"it now holds work: {phrases.clauses(item.work)}"
