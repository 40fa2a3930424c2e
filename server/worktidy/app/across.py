"""What a request means for every repository within a reach."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import field, replace
from functools import partial
from pathlib import Path

from worktidy.app import machine, several, sweep_undo
from worktidy.app.cleanup import CleanUp, UnitName
from worktidy.app.emptying import EmptyTrash
from worktidy.app.flow import Request, Stage
from worktidy.app.freeing import Slim, foresee
from worktidy.app.history import GetTrashed, ListTrash, ShowTrashed
from worktidy.app.machine import Opener, Reach, Tour
from worktidy.app.named_strays import trashed_as
from worktidy.app.online import Online
from worktidy.app.project import Project
from worktidy.app.status import ShowStatus
from worktidy.app.strays import Strays
from worktidy.app.undo import Undo
from worktidy.core import wording
from worktidy.core.errors import BadInput, BadRequest, WorktidyError
from worktidy.core.model import Control, Problem
from worktidy.core.results import Inventory, TrashListing
from worktidy.core.selection import AllOwned, Selection, StateOnRequest
from worktidy.core.value import Value
from worktidy.trash.journal import Record, State

Found = dict[Path, Stage | Problem]


class Across(Value):
    """Like a request, it refuses what makes no sense when it is made."""

    request: Request
    reach: Reach
    open: Opener = machine.project_at
    online: Online = field(default_factory=Online)

    def __post_init__(self) -> None:
        flag = "under" if self.reach.under else "everywhere"
        if clash := _of_one_repository(self.request):
            raise BadRequest(
                f"{clash[0]} means something else in each repository, so it cannot go with {{}}",
                *clash[1:],
                flag,
            )
        match self.request:
            case CleanUp(AllOwned(unowned_too=True), force=True):
                said = "{} and {} take unmerged work of your own, so they cannot go with {}"
                raise BadRequest(said, "unowned", "force", flag)

    def begin(self, control: Control, on_status: Callable[[Inventory], None] = lambda _: None) -> Stage:
        """`on_status` hears of each repository's status as soon as it is ready."""
        request, tour = self.request, Tour(self.reach, self.open)
        if isinstance(request, Undo):
            return sweep_undo.begin(request, self.reach, self.open)
        self.online.control = control
        found: Found = {}
        notes: list[str] = []
        for root, stage in tour.each(partial(self._begin_in, several.Sweep(), notes), control):
            if stage is not None:
                found[root] = stage
            if isinstance(stage, Inventory):
                on_status(stage)
        if control.cancelled():
            raise WorktidyError("stopped during the search; nothing was changed")
        if isinstance(request, ShowTrashed | GetTrashed):
            holders = _holders(request.name, found)
            if isinstance(request, GetTrashed):
                return _only(request.name, holders)
        if tour.outside:
            names = wording.listing(sorted(map(str, tour.outside)))
            notes.append(f"some worktrees there were left out, since their repository is elsewhere: {names}")
        return several.joined(found, notes)

    def _begin_in(self, sweep: several.Sweep, notes: list[str], project: Project) -> Stage | None:
        request, is_shared = self.request, isinstance(project, Strays) and self.reach.under is not None
        match request:
            case ShowStatus(sizes=True):
                return _with_freeable(project, request.begin(self.online.join(project)))
            case ShowTrashed() | GetTrashed():
                records = trashed_as(project, request.name, request.cwd)
                if not records or (is_shared and not self._covers(records)):
                    return None
            case ListTrash() if is_shared:
                listing = request.begin(project)
                within = (o for o in listing.operations if self._covers_paths(i.item.path for i in o.items))
                return TrashListing(tuple(within), listing.problems)
            case EmptyTrash() | Slim() if is_shared:
                records = [record for each in project.store.operations()[0] for record in each.records]
                held = [r for r in records if r.state is State.TRASHED or r.packs]
                if not self._covers(held):
                    if any(self._covers([record]) for record in held):
                        notes.append("the trash of strays was left alone, since it holds some from elsewhere")
                    return None
        return request.begin(sweep.join(self.online.join(project)))

    def _covers(self, records: Iterable[Record]) -> bool:
        return self._covers_paths(record.item.path for record in records)

    def _covers_paths(self, paths: Iterable[Path | None]) -> bool:
        return all(path and self.reach.covers(path) for path in paths)


def _of_one_repository(request: Request) -> tuple[str, ...] | None:
    """A template for what the request names, and the options that go into it."""
    match request:
        case CleanUp(UnitName(noun)):
            return "{}", noun
        case CleanUp(StateOnRequest()):
            return "{}", "state"
        case CleanUp(wanted) if not isinstance(wanted, AllOwned):
            return "{}", "owner"
        case Slim(names) if names:
            return ("an item's name",)
        case Undo() | EmptyTrash() | ShowTrashed() | GetTrashed() if request.operation is not None:
            return ("an operation's number",)
    return None


def _with_freeable(project: Project, inventory: Inventory) -> Inventory:
    with contextlib.suppress(WorktidyError):  # the status has said why
        plan = project.plan(Selection(AllOwned()), reuse=True)
        return replace(inventory, freeable=foresee(project, plan, plan.preview).freed)
    return inventory


def _holders(name: str, found: Found) -> dict[Path, Stage]:
    holders = {root: each for root, each in found.items() if not isinstance(each, Problem)}
    if not holders:
        causes = [f"{each.path}: {each.message}" for each in found.values() if isinstance(each, Problem)]
        raise BadInput("; ".join([f"{name} is in no trash within reach", *causes]))
    return holders


def _only(name: str, holders: dict[Path, Stage]) -> Stage:
    if len(holders) > 1:
        roots = wording.listing(sorted(map(str, holders)))
        raise BadInput(f"{name} could mean an item of more than one repository ({roots}): give its old path")
    return next(iter(holders.values()))
