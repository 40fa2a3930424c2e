"""One run of a command: its arguments, its repository, and its ways to reach the user."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ParamSpec, TypeVar

from lsprotocol import types

from worktidy.core.model import Control, Json
from worktidy.lsp import progress
from worktidy.lsp.editor import Answer, Editor, Question
from worktidy.lsp.live import Live
from worktidy.lsp.tasks import first_of
from worktidy.service.project import Project

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Result:
    json: Json | None
    message: str | None = None
    warning: bool = False
    undoable: Sequence[str] = ()  # operations


@dataclass(eq=False)
class Call:
    editor: Editor
    live: Live
    values: Json = field(default_factory=dict)
    token: types.ProgressToken | None = None
    folder: Path | None = None  # where in the repository the user is
    was_asked_for: bool = True
    outdates_the_scan: bool = False  # it changed something, or read what the poll cannot see
    # For the client, which should not be kept waiting on a question that it could not show.
    early_reply: asyncio.Future[Json] = field(default_factory=asyncio.Future)
    _stop: threading.Event = field(default_factory=threading.Event)
    _withdrawn: asyncio.Future[None] = field(default_factory=asyncio.Future)

    @property
    def project(self) -> Project:
        return self.live.project

    def flag(self, name: str) -> bool:
        return bool(self.values.get(name))

    def withdraw(self) -> None:
        """Take any open question, and every later one, as answered with no."""
        if not self._withdrawn.done():
            self._withdrawn.set_result(None)

    def cancel(self) -> None:
        self.withdraw()
        self._stop.set()

    async def look(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        self.outdates_the_scan = True
        async with progress.shown(self.editor, f"Checking {self.project.root.name}", None):
            return await self.live.call(work, *args, **kwargs)

    async def ask(self, question: Question, if_declined: Json) -> Answer | None:
        def reply_early() -> None:
            if not self.early_reply.done():
                self.early_reply.set_result(declined(if_declined).json or {})

        if self._withdrawn.done():
            return None
        asking = asyncio.create_task(self.editor.ask(question, reply_early if self.was_asked_for else None))
        try:
            await first_of(asking, self._withdrawn)
            return None if self._withdrawn.done() else asking.result()
        finally:
            asking.cancel()

    async def change(self, title: str, work: Callable[[Control], T], *, cancellable: bool = True) -> T:
        self.outdates_the_scan = True
        # A client's token serves once, and only while its request is open.
        token, self.token = None if self.early_reply.done() else self.token, None
        async with progress.shown(self.editor, title, self._stop if cancellable else None, token) as control:
            return await self.live.call(work, control)


def declined(json: Json) -> Result:
    return Result(json | {"declined": True})
