"""Claude Code: `.claude/worktrees/<name>` on the branch `worktree-<name>`, locked while an agent runs."""

import re
from pathlib import Path

from worktidy.agents.paths import is_direct, real
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.tool import AgentTool
from worktidy.core.model import Checkout, Layout, Litter, Owner, Records
from worktidy.system import fs

_NAME = "claude-code"
_FOLDER = ".claude/worktrees"
_LOCK = re.compile(r"claude (?:agent|session) .+? \(pid ([0-9]{1,9})\b[^)]*\)")
_SUBAGENT = r"agent-[0-9a-f]{6,}"
_SUBAGENT_BRANCH = re.compile(rf"worktree-({_SUBAGENT})")


def _lock_holder(reason: str) -> int | None:
    match = _LOCK.match(reason.strip())
    return int(match[1]) if match else None


def _read(layout: Layout) -> Records:
    found = RecordsBuilder()
    folder = real(layout.root / _FOLDER)
    for checkout in layout.checkouts:
        if checkout.path != folder and fs.inside(checkout.path, folder):
            # An agent that runs in a worktree makes its own worktrees inside that one.
            name = checkout.path.relative_to(folder).as_posix().rpartition(f"/{_FOLDER}/")[2]
            _claim_worktree(found, layout, checkout, name)
    claimed = {claim.branch for claim in found.claims}
    for match in filter(None, map(_SUBAGENT_BRANCH.fullmatch, sorted(layout.branches - claimed))):
        _add(found, match[1], None, match[0])
    return found.records()


def _claim_worktree(found: RecordsBuilder, layout: Layout, checkout: Checkout, name: str) -> None:
    generated = (f"worktree-{name}", f"worktree-{name.replace('/', '+')}", f"claude/{name}")
    branch = next(
        (each for each in (checkout.branch, *generated) if each in generated and each in layout.branches),
        None,
    )
    is_marked = re.fullmatch(_SUBAGENT, name) or _lock_holder(checkout.lock_reason or "")
    if is_marked or branch:  # an agent often goes on in a branch that it names itself
        _add(found, name, checkout.path, branch)


def _add(found: RecordsBuilder, name: str, worktree: Path | None, branch: str | None) -> None:
    found.add_session(Owner(_NAME, name), f"Claude Code session {name}", worktree, branch, shows_life=True)


def _worktree_folders(root: Path) -> list[Path]:
    return [root / _FOLDER] if is_direct(root / _FOLDER) else []


TOOL = AgentTool(
    _NAME,
    _read,
    worktree_folders=_worktree_folders,
    lock_holder=_lock_holder,
    litter=Litter(
        untracked=(
            ".claude/settings.local.json",
            ".claude/scheduled_tasks.lock",
            ".DS_Store",
            "*/.DS_Store",
            "Thumbs.db",
            "*/Thumbs.db",
        )
    ),
)
