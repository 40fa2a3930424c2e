"""Claude Code: `.claude/worktrees/<name>` on the branch `worktree-<name>`, locked while an agent runs."""

import re
from dataclasses import replace
from pathlib import Path

from worktidy.agents import claude_desktop, claude_sessions, ralph_loop, sessions
from worktidy.agents.paths import is_direct
from worktidy.agents.records import RecordsBuilder, session
from worktidy.agents.sessions import Naming
from worktidy.agents.tool import AgentTool, Holder
from worktidy.core.model import Checkout, Layout, Litter, Owner, Records, Unit
from worktidy.system import fs, spelling

_NAME = "claude-code"
_FOLDER = ".claude/worktrees"
_LOCK = re.compile(r"claude (?:agent|session) .+? \(pid ([0-9]{1,9})\b(?: start ([^)]*))?[^)]*\)")
_SUBAGENT = r"agent-[0-9a-f]{6,}"
_SUBAGENT_BRANCH = re.compile(rf"worktree-({_SUBAGENT})")


def _lock_holder(reason: str) -> Holder | None:
    match = _LOCK.match(reason.strip())
    return Holder(int(match[1]), (match[2] or "").strip()) if match else None


def _read(layout: Layout) -> Records:
    found = RecordsBuilder()
    usual = spelling.real(layout.root / _FOLDER)  # it may be a link to another disk
    chosen = [
        spelling.real(folder / layout.root.name) for folder in claude_desktop.folders() if layout.checkouts
    ]
    for checkout in layout.checkouts:
        moved = checkout.path.name if checkout.path.parent in chosen else None
        if name := _name_of(checkout.path, layout.root, usual) or moved:
            _claim_worktree(found, layout, checkout, name)
    claimed = {layout.renamed.get(claim.branch or "", claim.branch) for claim in found.claims}
    for match in filter(None, map(_SUBAGENT_BRANCH.fullmatch, sorted(layout.branches))):
        if layout.renamed.get(match[0], match[0]) not in claimed:
            found.claim(_session(match[1]), None, match[0])
    if layout.has_side_work:
        _add_sessions(found, layout)
    ralph_loop.add(found, layout, _NAME)
    return found.records()


def _add_sessions(found: RecordsBuilder, layout: Layout) -> None:
    naming = Naming("Claude Desktop", _session, lambda name, branch: bool(_left_branch(name, branch)))
    sessions.add(found, layout, naming, claude_desktop.read, may_keep=True)
    subagents = [owner.unit for owner in found.units if re.fullmatch(_SUBAGENT, owner.unit)]
    for name, title in claude_sessions.subagent_titles(layout.root, subagents).items():
        found.units[Owner(_NAME, name)] = replace(found.units[Owner(_NAME, name)], title=title)
    sessions.add(found, layout, naming._replace(product="Claude Code"), claude_sessions.read, may_keep=False)


def _name_of(worktree: Path, root: Path, usual: Path) -> str | None:
    """A session that runs in a subfolder or in another worktree makes its worktrees there."""
    above, marker, name = worktree.as_posix().rpartition(f"/{_FOLDER}/")
    if marker and not fs.inside(root, Path(above + marker)):
        return name
    return worktree.relative_to(usual).as_posix() if fs.inside(worktree.parent, usual) else None


def _claim_worktree(found: RecordsBuilder, layout: Layout, checkout: Checkout, name: str) -> None:
    """An agent may rename its branch or go on in another, and the desktop app reuses folders."""
    generated = [each for each in (*checkout.visited, *_named_after(name)) if _left_branch(name, each)]
    branches = [each for each in generated if each in layout.branches]
    if checkout.branch and any(_left_branch(name, each) for each in checkout.branch_names):
        branches.insert(0, checkout.branch)
    is_marked = re.fullmatch(_SUBAGENT, name) or _lock_holder(checkout.lock_reason or "")
    if is_marked or branches or any(each in generated for each in checkout.visited):
        found.claim(_session(name), checkout.path, None)
        for branch in dict.fromkeys(branches):
            found.claim(_session(name), None, branch)


def _named_after(name: str) -> tuple[str, ...]:
    return f"worktree-{name}", f"worktree-{name.replace('/', '+')}", f"claude/{name}"


def _left_branch(name: str, branch: str) -> Unit | None:
    return _session(name) if branch in _named_after(name) or branch.startswith("claude/") else None


def _session(name: str) -> Unit:
    return session(Owner(_NAME, name), f"Claude Code session {name}", shows_life=True)


def _worktree_folders(root: Path) -> list[Path]:
    return [root / _FOLDER] if is_direct(root / _FOLDER) else []


TOOL = AgentTool(
    _NAME,
    _read,
    worktree_folders=_worktree_folders,
    home_folders=claude_desktop.folders,
    watched=(ralph_loop.FILE,),
    lock_holder=_lock_holder,
    left_branch=_left_branch,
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
