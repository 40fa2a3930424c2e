"""Cursor: worktrees at `~/.cursor/worktrees/<repository>/<id>`."""

from pathlib import Path

from worktidy.agents.paths import home, real
from worktidy.agents.records import RecordsBuilder, session
from worktidy.agents.tool import AgentTool
from worktidy.core.model import Layout, Owner, Records, Unit

_NAME = "cursor"


def _folder() -> Path:
    return real(home() / ".cursor" / "worktrees")


def _read(layout: Layout) -> Records:
    found = RecordsBuilder()
    folder = _folder()
    for checkout in layout.checkouts:
        if checkout.path.parent.parent == folder:
            name = checkout.path.name
            is_own = any(_left_branch(name, branch) for branch in checkout.branch_names)
            found.claim(_session(name), checkout.path, checkout.branch if is_own else None)
    return found.records()


def _session(name: str) -> Unit:
    return session(Owner(_NAME, name), f"Cursor agent {name}")


def _left_branch(name: str, branch: str) -> Unit | None:
    return _session(name) if branch.startswith("cursor/") or branch.endswith(f"-{name}") else None


TOOL = AgentTool(
    _NAME, _read, worktree_folders=lambda root: [_folder() / root.name], left_branch=_left_branch
)
