"""Takes one request through its stages, asking in the editor."""

import asyncio
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from lsprotocol import types

from worktidy.app.across import Across
from worktidy.app.chosen import InEach
from worktidy.app.flow import Answer, Job, Proposal, Request, Stage, Way
from worktidy.app.named_strays import OnStrays
from worktidy.app.online import Online
from worktidy.core.model import Json
from worktidy.core.results import Result
from worktidy.lsp import dialogs, online, progress
from worktidy.lsp.asking_window import AskingWindow
from worktidy.lsp.editor import Editor
from worktidy.lsp.live import Live
from worktidy.lsp.tasks import first_of
from worktidy.present import json_output

_WAYS = {"resolve": Way.RESOLVE, "keep": Way.KEEP_BRANCH}


@dataclass(eq=False)
class Call:
    editor: Editor
    live: Live | None  # None for a request that finds its own repositories
    request: Request | Across | OnStrays | InEach
    token: types.ProgressToken | None = None
    was_asked_for: bool = True
    preface: str | None = None  # news to put before the question
    bystanders: Sequence[Live] = ()  # other repositories of the workspace that it may change
    window: AskingWindow | None = None
    online: Online = field(default_factory=Online)
    was_declined: bool = False
    # For the client, which should not be kept waiting on a question that it could not show.
    early_reply: asyncio.Future[Json] = field(default_factory=asyncio.Future)
    _stop: threading.Event = field(default_factory=threading.Event)
    _withdrawn: asyncio.Future[None] = field(default_factory=asyncio.Future)

    @property
    def lives(self) -> Sequence[Live]:
        return [self.live] if self.live else self.bystanders

    @property
    def place(self) -> str | None:
        """What to call its repository, if the user could take it for another."""
        return self.editor.places.get(self.live.project.root) if self.live else None

    def withdraw(self) -> None:
        """Take any open question, and every later one, as answered with no."""
        self.online.stop()
        if not self._withdrawn.done():
            self._withdrawn.set_result(None)

    def cancel(self) -> None:
        self.withdraw()
        self._stop.set()

    async def run(self) -> Result:
        if self.window:
            self.window.check(self.request, self.live)
        try:
            stage = await self._begin()
        finally:
            self.online.stop()  # the project outlives the command
        online.warn(self.editor, self.online)
        while not isinstance(stage, Result):
            if isinstance(stage, Job):
                stage = await self._work(stage)
            elif answer := await self._ask(stage):
                stage = stage.accept(answer)
            else:
                stage, self.was_declined = stage.unchanged, True
        if self.window:
            self.window.move_on(stage)
        return stage

    async def _begin(self) -> Stage:
        request = self.request
        if isinstance(request, Across | InEach):
            request = replace(request, online=self.online)
        if not isinstance(request, Request):
            async with progress.shown(self.editor, "Looking for repositories", self._stop) as control:
                return await asyncio.to_thread(request.begin, control)
        assert self.live
        project = self.live.project
        stop = self._stop if any(await asyncio.to_thread(self.online.wishes, project)) else None
        async with progress.shown(self.editor, f"Checking {project.root.name}", stop) as self.online.control:
            return await self.live.call(lambda: request.begin(self.online.join(project)))

    async def _ask(self, proposal: Proposal) -> Answer | None:
        def reply_early() -> None:
            if not self.early_reply.done():
                self.early_reply.set_result(json_output.of(proposal.unchanged, declined=True))

        if self._withdrawn.done():
            return None
        shown = [live.snapshot.inventory for live in self.lives if live.snapshot]
        root = self.live.project.root if self.live else None
        question = dialogs.question_of(proposal, self.preface, root, shown)
        if self.place:
            question = replace(question, title=f"{self.place}: {question.title}")
        question = self.window.amended(question, proposal) if self.window else question
        asking = asyncio.create_task(self.editor.ask(question, reply_early if self.was_asked_for else None))
        try:
            await first_of(asking, self._withdrawn)
            pressed = None if self._withdrawn.done() else asking.result()
        finally:
            asking.cancel()
        if pressed is None or (question.choices and not pressed.choices):
            return None
        return Answer(_WAYS.get(pressed.action, Way.GO_AHEAD), pressed.choices if question.choices else None)

    async def _work(self, job: Job) -> Stage:
        # A client's token serves once, and only while its request is open.
        token, self.token = None if self.early_reply.done() else self.token, None
        async with progress.shown(
            self.editor, job.title, self._stop if job.stoppable else None, token
        ) as control:
            return await (
                self.live.call(job.run, control) if self.live else asyncio.to_thread(job.run, control)
            )
