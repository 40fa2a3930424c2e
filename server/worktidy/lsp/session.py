"""A running server: its parts, its record of this window for every other worktidy, and its end."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from worktidy.app.editor_windows import Window, own_window
from worktidy.lsp.editor import Editor
from worktidy.lsp.features.publisher import Publisher
from worktidy.lsp.tasks import Tasks, wait_at_most
from worktidy.lsp.workspace.folders import Workspace
from worktidy.lsp.workspace.live_repository import LiveRepository

_THREADS = 64  # they start only when needed. With too few, a hover could queue behind slow work.
_POLL_SECONDS = 1.0
_SECONDS_TO_RESTORE = 10  # for an editor to bring back its unsaved files, and report them


class Session:
    def __init__(self, on_open: "Callable[[Session, LiveRepository], object]") -> None:
        """`on_open` is called for each repository that joins the workspace."""
        self.editor = Editor()
        self.workspace = Workspace(self.editor, partial(on_open, self))
        self.publisher = Publisher(self.workspace)
        self.tasks = Tasks()
        self.commands = Tasks()  # these run to their end when the server closes
        self.on_close: set[Callable[[], None]] = set()
        self.is_closed = False
        self.window_name: str | None = None  # set while the window is on record
        self.window_changed = asyncio.Event()  # for changes that come with every key press

    def start(self) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        self.tasks.spawn(self.workspace.follow())
        self.tasks.spawn(self.publisher.follow())
        self.tasks.spawn(self._replace_earlier_windows())
        self.tasks.spawn(self._follow_window())

    async def close(self) -> None:
        """Withdraw the open questions, and let what was approved run to its end."""
        self.is_closed = True
        for withdraw in self.on_close:
            withdraw()
        while self.commands:
            await asyncio.wait(self.commands)
        self.tasks.cancel()
        self._release_window()
        await asyncio.gather(*(live.close() for live in self.workspace.lives))

    def end(self, code: int) -> None:
        """Close, and then exit. The thread that reads stdin would block a normal exit."""
        asyncio.create_task(self.close()).add_done_callback(lambda _: os._exit(code))

    def record_window(self) -> None:
        """Write down what this window has open and unsaved."""
        folders, unsaved = self.workspace.folders.values(), self.editor.buffers.unsaved()
        try:
            if self.window_name:
                own_window.record(Window(self.window_name, tuple(folders), unsaved))
        except OSError as error:
            self.editor.warn_once(
                "Other windows and the terminal cannot see what this window has open or unsaved: "
                f"worktidy cannot write to its state folder ({error.strerror})."
            )

    def _release_window(self) -> None:
        self.record_window()  # the last key press may not be in it yet
        self.window_name = None
        own_window.release()

    async def _follow_window(self) -> None:
        """Keep the record current, and end with the editor, whose children may keep our input open."""
        try:
            while not (own_window.process and own_window.process.has_ended()):
                await wait_at_most(_POLL_SECONDS, self.window_changed)
                self.window_changed.clear()
                self.record_window()  # a file may have come to match its buffer, too
        finally:
            self._release_window()  # also when the input ends, and every task is cancelled
        self.end(1)

    async def _replace_earlier_windows(self) -> None:
        """Once this window has reported its unsaved files, forget those of its earlier servers."""
        while self.editor.custom_messages and self.editor.buffers.reported is None:
            await asyncio.sleep(_POLL_SECONDS)
        await asyncio.sleep(_SECONDS_TO_RESTORE)
        self.record_window()
        own_window.replace_earlier_windows()
