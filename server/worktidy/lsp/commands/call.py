"""Takes one request through its flow, asking in the editor."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from lsprotocol import types

from worktidy.app.batch.in_scope import InScope
from worktidy.app.batch.running import Batch, BatchJob, BatchProposal, BatchState
from worktidy.app.commands.show import ShowItem
from worktidy.app.flow import Answer, AnswerOption, Request
from worktidy.app.online import Online
from worktidy.app.project import Context, Project
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Json
from worktidy.core.results import BatchResult, Outcome
from worktidy.lsp.client.editor import show_progress
from worktidy.lsp.commands import asking_window, dialogs, online
from worktidy.lsp.tasks import first_of
from worktidy.lsp.workspace.folders import Workspace
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.present import json_output

_WORKTREES_READ = 8
_WAYS = {"resolve": AnswerOption.RESOLVE, "keep": AnswerOption.KEEP_BRANCH}


@dataclass(eq=False)
class Call:
    workspace: Workspace
    batch: Batch | InScope
    live: LiveRepository | None = None  # the repository that it is for, unless it opens its own
    token: types.ProgressToken | None = None
    was_asked_for: bool = True
    preface: str | None = None  # news to put before the question
    online: Online = field(default_factory=Online)
    was_declined: bool = False
    # For the client, which should not be kept waiting on a question that it could not show.
    early_reply: asyncio.Future[Json] = field(default_factory=asyncio.Future)
    _stop: threading.Event = field(default_factory=threading.Event)
    _withdrawn: asyncio.Future[None] = field(default_factory=asyncio.Future)

    @property
    def lives(self) -> list[LiveRepository]:
        """The workspace's repositories that it may change."""
        return [self.live] if self.live else self.workspace.lives

    @property
    def single(self) -> tuple[Path, Request] | tuple[None, None]:
        """The root and the request, if the call is for just one repository."""
        if isinstance(self.batch, Batch) and self.batch.project:
            return next(iter(self.batch.requests.items()))
        return None, None

    @property
    def place(self) -> str | None:
        """What to call its repository, if the user could take it for another."""
        return self.workspace.editor.places.get(self.live.project.root) if self.live else None

    def withdraw(self) -> None:
        """Take any open question, and every later one, as answered with no."""
        self.online.stop()
        if not self._withdrawn.done():
            self._withdrawn.set_result(None)

    def cancel(self) -> None:
        self.withdraw()
        self._stop.set()

    async def run(self) -> BatchResult:
        asking_window.require_saved_registry(self.workspace, self.single[1], self.live)
        try:
            state = await self._begin()
        finally:
            self.online.stop()  # it goes to the network only before it asks
        online.warn(self.workspace.editor, self.online)
        while not isinstance(state, BatchResult):
            if isinstance(state, BatchJob):
                state = await self._work(state)
            elif answer := await self._ask(state):
                state = state.accept(answer)
            else:
                state, self.was_declined = state.unchanged, True
        asking_window.leave_if_removed(self.workspace, state)
        await asking_window.show_conflict(self.workspace, state)
        return state

    async def _begin(self) -> BatchState:
        title, is_stoppable = "Looking for repositories", True
        context = self.live.project.context if self.live else self.workspace.context()
        if self.live:
            title = f"Checking {self.live.project.root.name}"
            is_stoppable = any(await asyncio.to_thread(self.online.enabled_lookups, self.live.project))
        async with show_progress(
            self.workspace.editor, title, self._stop if is_stoppable else None
        ) as control:
            self.online.control = control
            return await self._in_thread(self.batch.begin, replace(context, online=self.online), control)

    async def _ask(self, proposal: BatchProposal) -> Answer | None:
        def reply_early() -> None:
            if not self.early_reply.done():
                self.early_reply.set_result(json_output.result_to_json(proposal.unchanged, declined=True))

        if self._withdrawn.done():
            return None
        shown = [live.snapshot.inventory for live in self.lives if live.snapshot]
        files = await asyncio.to_thread(_files_at_risk, proposal.preview, self.workspace.context())
        proposal_with_sizes = replace(proposal, preview=self._with_known_sizes(proposal.preview))
        question = dialogs.question_of(proposal_with_sizes, self.preface, shown, files)
        if self.place:
            question = replace(question, title=f"{self.place}: {question.title}")
        question = asking_window.with_warning(self.workspace, question, proposal)
        asking = asyncio.create_task(
            self.workspace.editor.ask(question, reply_early if self.was_asked_for else None)
        )
        try:
            await first_of(asking, self._withdrawn)
            pressed = None if self._withdrawn.done() else asking.result()
        finally:
            asking.cancel()
        if pressed is None or (question.choices and not pressed.choices):
            return None
        return Answer(
            _WAYS.get(pressed.action, AnswerOption.GO_AHEAD), pressed.choices if question.choices else None
        )

    def _with_known_sizes(self, preview: BatchResult) -> BatchResult:
        """Add the sizes that the view has measured already."""
        members = dict(preview.by_repository)
        for live in self.lives:
            if isinstance(outcome := members.get(live.project.root), Outcome):
                sized = (replace(item, size=item.size or live.sizes.of(item)) for item in outcome.removed)
                members[live.project.root] = replace(outcome, removed=tuple(sized))
        return replace(preview, by_repository=members)

    async def _work(self, job: BatchJob) -> BatchState:
        # A client's token serves once, and only while its request is open.
        token, self.token = None if self.early_reply.done() else self.token, None
        stop = self._stop if job.stoppable else None
        async with show_progress(self.workspace.editor, job.title, stop, token) as control:
            return await self._in_thread(job.run, control)

    async def _in_thread(self, work: Callable[..., BatchState], *args: object) -> BatchState:
        return await (self.live.call(work, *args) if self.live else asyncio.to_thread(work, *args))


def _files_at_risk(preview: BatchResult, context: Context) -> dialogs.FilesAtRisk:
    """Read the files of the first few worktrees that go by force. Without them, a row has its reasons."""
    found = {}
    at_risk = [(root, row.lead.id) for root, row in dialogs.rows_at_risk(preview) if row.lead.path]
    for root, identity in at_risk[:_WORKTREES_READ]:
        with contextlib.suppress(WorktidyError, OSError):
            found[root, identity] = ShowItem(identity, root).begin(Project.open(root, context)).files
    return found
