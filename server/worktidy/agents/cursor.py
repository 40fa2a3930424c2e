"""Cursor: worktrees at `~/.cursor/worktrees/<repository>/<id>`."""

from pathlib import Path

from worktidy.agents.paths import home, real
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.tool import AgentTool
from worktidy.core.model import Layout, Owner, Records

_NAME = "cursor"


def _folder() -> Path:
    return real(home() / ".cursor" / "worktrees")


def _read(layout: Layout) -> Records:
    found = RecordsBuilder()
    folder = _folder()
    for checkout in layout.checkouts:
        if checkout.path.parent.parent == folder:
            name, branch = checkout.path.name, checkout.branch or ""
            is_generated = branch.startswith("cursor/") or branch.endswith(f"-{name}")
            label = f"Cursor agent {name}"
            found.add_session(Owner(_NAME, name), label, checkout.path, branch if is_generated else None)
    return found.records()


TOOL = AgentTool(_NAME, _read, worktree_folders=lambda root: [_folder() / root.name])
