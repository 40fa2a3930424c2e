"""Turns a request with `--everywhere` or `--under` into a batch."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from worktidy.app import strays
from worktidy.app.batch import undo
from worktidy.app.batch.discovery import RepositorySearch, SearchScope, open_project
from worktidy.app.batch.running import Batch, BatchState, OnStatus, in_each, raise_if_cancelled
from worktidy.app.commands.browse_trash import GetTrashed, ListTrash, ShowTrashed
from worktidy.app.commands.cleanup import CleanUp, narrowing_option
from worktidy.app.commands.empty_trash import EmptyTrash
from worktidy.app.commands.free_space import Slim
from worktidy.app.commands.status import ShowStatus
from worktidy.app.commands.undo import Undo, trashed_as
from worktidy.app.flow import Request
from worktidy.app.project import Context, Project
from worktidy.core.errors import BadInput, BadRequest
from worktidy.core.hints import Note
from worktidy.core.model import Control, Problem
from worktidy.core.results import TrashedItem, TrashListing
from worktidy.core.selection import AllOwned
from worktidy.core.value import Value
from worktidy.trash.store.journal import Record, State

_STRAYS_LEFT_ALONE = Note("the trash of strays was left alone, since it holds some from elsewhere")


class InScope(Value):
    """A request for every repository in a scope. One that makes no sense there is refused when it is made."""

    request: Request
    scope: SearchScope

    def __post_init__(self) -> None:
        flag = "under" if self.scope.under else "everywhere"
        if clash := _what_needs_one_repository(self.request):
            said = f"{clash[0]} means something else in each repository, so it cannot go with {{}}"
            raise BadRequest(said, *clash[1:], flag)
        match self.request:
            case CleanUp(AllOwned(unowned_too=True), force=True):
                said = "{} and {} take unmerged work of your own, so they cannot go with {}"
                raise BadRequest(said, "unowned", "force", flag)

    def begin(self, context: Context, control: Control, on_status: OnStatus = lambda _: None) -> BatchState:
        """Find the repositories, and begin the request in them as `Batch.begin` does."""
        return self._batch(context, control).begin(context, control, on_status)

    def _batch(self, context: Context, control: Control) -> Batch:
        request = self.request
        if isinstance(request, Undo):
            return undo.of_last_batch(request, self.scope, context)
        if isinstance(request, ShowStatus):
            request = replace(request, estimate_freeable=request.sizes)
        found = RepositorySearch.run(self.scope, control)
        raise_if_cancelled(control)
        batch = Batch(
            dict.fromkeys(found.roots, request),
            notes=found.notes,
            shared_undo=True,
            stray_folders=found.stray_folders,
        )
        if isinstance(request, ShowTrashed | GetTrashed):
            return self._narrowed_to_holders(batch, request, context, control)
        return self._adapted_to_strays(batch, context) if strays.root() in batch.requests else batch

    def _adapted_to_strays(self, batch: Batch, context: Context) -> Batch:
        """All strays share one trash, wherever they lay, so `--under` may reach only a part of it."""
        root = strays.root()
        match request := batch.requests[root]:
            case CleanUp(deep=False):  # a stray is a leftover, whoever made it
                request = replace(request, wanted=AllOwned(unowned_too=True))
            case ListTrash(sizes) if self.scope.under:
                request = _ListTrashInScope(self.scope, sizes)
            case EmptyTrash() | Slim() if self.scope.under:
                operations = open_project(root, context).store.operations()
                held = [r for each in operations for r in each.records if r.state is State.TRASHED or r.packs]
                if not _all_within(self.scope, held):
                    is_partly_within = any(_all_within(self.scope, [record]) for record in held)
                    return replace(
                        batch,
                        requests={each: asked for each, asked in batch.requests.items() if each != root},
                        notes=(_STRAYS_LEFT_ALONE, *batch.notes) if is_partly_within else batch.notes,
                    )
        return replace(batch, requests={**batch.requests, root: request})

    def _narrowed_to_holders(
        self, batch: Batch, request: ShowTrashed | GetTrashed, context: Context, control: Control
    ) -> Batch:
        """Keep only the repositories whose trash has the named item. A file must come from exactly one."""
        name = request.name

        def holds_it(root: Path) -> bool:
            records = trashed_as(open_project(root, context), name, request.cwd)
            is_shared = root == strays.root() and self.scope.under
            return bool(records) and (not is_shared or _all_within(self.scope, records))

        answers = dict(in_each(batch.requests, holds_it, control))
        raise_if_cancelled(control)
        holders = [root for root, answer in answers.items() if answer is True]
        problems = tuple(answer for answer in answers.values() if isinstance(answer, Problem))
        if not holders:
            causes = (f"{problem.path}: {problem.message}" for problem in problems)
            raise BadInput("; ".join([f"{name} is in no trash within reach", *causes]))
        if isinstance(request, ShowTrashed):
            return replace(batch, requests=dict.fromkeys(holders, request), problems=problems)
        undo.require_one_repository(name, holders)
        return Batch.of_one(open_project(holders[0], context), request)


class _ListTrashInScope(Request):
    """Lists only the operations whose items all lay within the scope."""

    scope: SearchScope
    sizes: bool

    def begin(self, project: Project) -> TrashListing:
        listing = ListTrash(self.sizes).begin(project)
        within = tuple(each for each in listing.operations if _all_within(self.scope, each.items))
        return replace(listing, operations=within)


def _all_within(scope: SearchScope, trashed: Iterable[Record | TrashedItem]) -> bool:
    return all(each.item.path and scope.covers(each.item.path) for each in trashed)


def _what_needs_one_repository(request: Request) -> tuple[str, ...] | None:
    """Return a template for the part of the request that needs one repository, and the options to fill in."""
    match request:
        case CleanUp(wanted) if option := narrowing_option(wanted):
            return "{}", option
        case Slim(names) if names:
            return ("an item's name",)
        case Undo() | EmptyTrash() | ShowTrashed() | GetTrashed() if request.operation is not None:
            return ("an operation's number",)
    return None
