"""The Codex app: detached worktrees at `$CODEX_HOME/worktrees/<4 hex digits>/<repository>`."""

import os
import re
from pathlib import Path

from worktidy.agents.paths import home, real
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.tool import AgentTool
from worktidy.core.model import Layout, Owner, Records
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
            branch = checkout.branch if (checkout.branch or "").startswith("codex/") else None
            found.add_session(Owner(_NAME, bucket), f"Codex thread {bucket}", checkout.path, branch)
    return found.records()


def _worktree_folders(root: Path) -> list[Path]:
    buckets = (Path(entry.path) for entry in fs.children(_folder()) if fs.is_folder(entry.path))
    return [bucket for bucket in buckets if fs.is_folder(bucket / root.name)]


TOOL = AgentTool(_NAME, _read, worktree_folders=_worktree_folders)
