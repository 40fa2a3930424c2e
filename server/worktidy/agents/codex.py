"""The Codex app: detached worktrees at `$CODEX_HOME/worktrees/<4 hex digits>/<repository>`."""

import os
import re
from pathlib import Path

from worktidy.agents.paths import home, real
from worktidy.agents.records import RecordsBuilder, session
from worktidy.agents.tool import AgentTool
from worktidy.core.model import Layout, Owner, Records, Unit
from worktidy.system import fs

_NAME = "codex"


def _folder() -> Path:
    return real(Path(os.path.expanduser(os.environ.get("CODEX_HOME") or home() / ".codex"), "worktrees"))


def _read(layout: Layout) -> Records:
    found = RecordsBuilder()
    folder = _folder()
    for checkout in layout.checkouts:
        if not fs.inside(checkout.path.parent, folder):
            continue
        bucket = checkout.path.relative_to(folder).parts[0]
        is_named = checkout.path.parent.parent == folder and re.fullmatch("[0-9a-f]{4}", bucket)
        marks = [checkout.entry / "codex-thread.json"] if checkout.entry else []
        found.sources += marks
        if is_named or any(map(os.path.exists, marks)):
            is_own = any(_left_branch(bucket, branch) for branch in checkout.branch_names)
            found.claim(_session(bucket), checkout.path, checkout.branch if is_own else None)
    return found.records()


def _session(bucket: str) -> Unit:
    return session(Owner(_NAME, bucket), f"Codex thread {bucket}")


def _left_branch(bucket: str, branch: str) -> Unit | None:
    return _session(bucket) if branch.startswith("codex/") else None


def _worktree_folders(root: Path) -> list[Path]:
    buckets = (Path(entry.path) for entry in fs.children(_folder()) if fs.is_folder(entry.path))
    return [bucket for bucket in buckets if fs.is_folder(bucket / root.name)]


TOOL = AgentTool(_NAME, _read, worktree_folders=_worktree_folders, left_branch=_left_branch)
