"""Claude Code's Ralph loop, which is unrelated to Ralph. Its file holds a prompt to repeat, and no pid."""

import os
from collections.abc import Iterator
from pathlib import Path

from worktidy.agents import claude_sessions
from worktidy.agents.paths import home, is_direct, recorded_path
from worktidy.agents.records import RecordsBuilder
from worktidy.core.model import Anchor, Layout, Owner, Stage, StateFiles, StateRole, Unit
from worktidy.system import fs, spelling
from worktidy.system.lifetimes import Lifetimes

FILE = ".claude/ralph-loop.local.md"


def add(found: RecordsBuilder, layout: Layout, tool: str) -> None:
    """Not every session can be seen, so the loop never counts as finished."""
    file = layout.root / FILE
    found.sources.append(file)
    if not os.path.isfile(file) or not is_direct(file.parent):
        return
    owner = Owner(tool, "ralph-loop")
    pid = next(_sessions_in_main_checkout(found, layout), None)
    found.units[owner] = Unit(
        owner,
        "Claude Code's Ralph loop",
        Stage.UNFINISHED,
        "its loop may still be running, so it goes only when named",
        Anchor(file),
        executor_pid=pid,
        by_location=True,
        noun="loop",
    )
    found.state.append(StateFiles(owner, "loop", FILE, StateRole.FOLLOWS_UNIT, (file,), Anchor(file)))


def _sessions_in_main_checkout(found: RecordsBuilder, layout: Layout) -> Iterator[int]:
    lifetimes = Lifetimes()
    for session in claude_sessions.running(found.sources):
        cwd = recorded_path(session.folder, home())
        pid = session.pid if cwd and _is_in_main_checkout(spelling.real(cwd), layout) else None
        if running := pid and lifetimes.find(pid, session.started):
            yield running


def _is_in_main_checkout(folder: Path, layout: Layout) -> bool:
    return fs.inside(folder, layout.root) and not any(
        fs.inside(folder, each.path) for each in layout.checkouts
    )
