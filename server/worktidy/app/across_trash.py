"""What a request that fills, empties or reads the trash means for every repository within a reach."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from worktidy.app import several, sweep_undo
from worktidy.app.cleanup import CleanUp, UnitName
from worktidy.app.emptying import EmptyTrash
from worktidy.app.flow import Request, Stage
from worktidy.app.freeing import Slim
from worktidy.app.history import GetTrashed, ListTrash, ShowTrashed
from worktidy.app.machine import Opener, Reach
from worktidy.app.named_strays import trashed_as
from worktidy.app.online import Online
from worktidy.app.project import Project
from worktidy.app.strays import Strays
from worktidy.app.undo import Undo
from worktidy.core import wording
from worktidy.core.errors import BadInput, BadRequest
from worktidy.core.model import Problem
from worktidy.core.results import TrashedItem, TrashListing
from worktidy.core.selection import AllOwned, StateOnRequest
from worktidy.trash.journal import Record, State

Found = Mapping[Path, Stage | Problem]
# Does some work in each repository, and gives what came of it, with notes on the search.
Visit = Callable[[Callable[[Project], Stage | None]], tuple[Found, list[str]]]


def check(request: Request, reach: Reach) -> None:
    """Refuse what makes no sense."""
    flag = "under" if reach.under else "everywhere"
    if clash := _of_one_repository(request):
        said = f"{clash[0]} means something else in each repository, so it cannot go with {{}}"
        raise BadRequest(said, *clash[1:], flag)
    match request:
        case CleanUp(AllOwned(unowned_too=True), force=True):
            said = "{} and {} take unmerged work of your own, so they cannot go with {}"
            raise BadRequest(said, "unowned", "force", flag)


def begin(request: Request, reach: Reach, open: Opener, online: Online, in_each: Visit) -> Stage:
    if isinstance(request, Undo):
        return sweep_undo.begin(request, reach, open)
    sweep = several.Sweep()
    notes: list[str] = []
    found, remarks = in_each(
        lambda project: _begin_in(sweep.join(online.join(project)), request, reach, notes)
    )
    if isinstance(request, ShowTrashed | GetTrashed):
        holders = _holders(request.name, found)
        if isinstance(request, GetTrashed):
            return _only(request.name, holders)
    return several.joined(found, [*notes, *remarks])


def _begin_in(project: Project, request: Request, reach: Reach, notes: list[str]) -> Stage | None:
    def covers(items: Iterable[Record | TrashedItem]) -> bool:
        return all(each.item.path and reach.covers(each.item.path) for each in items)

    is_shared = isinstance(project, Strays) and reach.under is not None
    match request:
        case ShowTrashed() | GetTrashed():
            records = trashed_as(project, request.name, request.cwd)
            if not records or (is_shared and not covers(records)):
                return None
        case ListTrash() if is_shared:
            listing = request.begin(project)
            return TrashListing(tuple(o for o in listing.operations if covers(o.items)), listing.problems)
        case EmptyTrash() | Slim() if is_shared:
            records = [record for each in project.store.operations()[0] for record in each.records]
            held = [r for r in records if r.state is State.TRASHED or r.packs]
            if not covers(held):
                if any(covers([record]) for record in held):
                    notes.append("the trash of strays was left alone, since it holds some from elsewhere")
                return None
    return request.begin(project)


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
