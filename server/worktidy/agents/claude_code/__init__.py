"""Claude Code: `.claude/worktrees/<name>` on the branch `worktree-<name>`, locked while an agent runs."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from worktidy.agents import sessions
from worktidy.agents.claude_code import desktop, transcripts
from worktidy.agents.paths import has_no_symlink, home, recorded_path
from worktidy.agents.records import RecordsBuilder, session_unit
from worktidy.agents.sessions import AppNaming
from worktidy.agents.tool import AgentTool, Holder
from worktidy.core.model import (
    Anchor,
    Checkout,
    Litter,
    Owner,
    RepositoryLayout,
    StateFiles,
    StateRole,
    Unit,
    UnitStatus,
)
from worktidy.system.files import fs, path_identity
from worktidy.system.processes.lifetimes import Lifetimes

_NAME = "claude-code"
_FOLDER = ".claude/worktrees"
_LOCK = re.compile(r"claude (?:agent|session) .+? \(pid ([0-9]{1,9})\b(?: start ([^)]*))?[^)]*\)")
_SUBAGENT = r"agent-[0-9a-f]{6,}"
_SUBAGENT_BRANCH = re.compile(rf"worktree-({_SUBAGENT})")

_LOOP_FILE = ".claude/ralph-loop.local.md"


def _lock_holder(reason: str) -> Holder | None:
    match = _LOCK.match(reason.strip())
    return Holder(int(match[1]), (match[2] or "").strip()) if match else None


def _read(found: RecordsBuilder, layout: RepositoryLayout) -> None:
    usual = path_identity.real(layout.root / _FOLDER)  # it may be a link to another disk
    desktop_folders = [
        path_identity.real(folder / layout.root.name) for folder in desktop.folders() if layout.checkouts
    ]
    for checkout in layout.checkouts:
        desktop_name = checkout.path.name if checkout.path.parent in desktop_folders else None
        if name := _name_of(checkout.path, layout.root, usual) or desktop_name:
            _claim_worktree(found, layout, checkout, name)
    claimed = {layout.renamed.get(claim.branch or "", claim.branch) for claim in found.claims}
    for match in filter(None, map(_SUBAGENT_BRANCH.fullmatch, sorted(layout.branches))):
        if layout.renamed.get(match[0], match[0]) not in claimed:
            found.claim(_session(match[1]), None, match[0])
    if layout.has_worktrees_or_branches:
        _add_sessions(found, layout)
    _add_ralph_loop(found, layout)


def _add_sessions(found: RecordsBuilder, layout: RepositoryLayout) -> None:
    sessions.add_sessions(
        found, layout, _NAMING._replace(product="Claude Desktop"), desktop.read, may_keep=True
    )
    subagents = [owner.unit for owner in found.units if re.fullmatch(_SUBAGENT, owner.unit)]
    for name, title in transcripts.subagent_titles(layout.root, subagents).items():
        found.units[Owner(_NAME, name)] = replace(found.units[Owner(_NAME, name)], title=title)
    sessions.add_sessions(found, layout, _NAMING, transcripts.read, may_keep=False)


def _name_of(worktree: Path, root: Path, usual: Path) -> str | None:
    """Return a worktree's path below a `.claude/worktrees`, which may lie in a subfolder or a worktree."""
    above, marker, name = worktree.as_posix().rpartition(f"/{_FOLDER}/")
    if marker and not fs.is_inside(root, Path(above + marker)):
        return name
    return worktree.relative_to(usual).as_posix() if fs.is_inside(worktree.parent, usual) else None


def _claim_worktree(found: RecordsBuilder, layout: RepositoryLayout, checkout: Checkout, name: str) -> None:
    """Claim a worktree and its branches, if a name, a lock or its history shows that Claude Code made it.

    It may have several: an agent can rename or switch its branch, and the desktop app reuses folders.
    """
    generated = [each for each in (*checkout.visited, *_usual_branches(name)) if _makes_branch(name, each)]
    branches = [each for each in generated if each in layout.branches]
    if checkout.branch and any(_makes_branch(name, each) for each in checkout.branch_names):
        branches.insert(0, checkout.branch)
    is_marked = re.fullmatch(_SUBAGENT, name) or _lock_holder(checkout.lock_reason or "")
    if is_marked or branches or any(each in generated for each in checkout.visited):
        found.claim(_session(name), checkout.path, None)
        for branch in dict.fromkeys((*branches, *checkout.created)):
            found.claim(_session(name), None, branch)


def _usual_branches(name: str) -> tuple[str, ...]:
    return f"worktree-{name}", f"worktree-{name.replace('/', '+')}", f"claude/{name}"


def _makes_branch(name: str, branch: str) -> bool:
    return branch in _usual_branches(name) or branch.startswith("claude/")


def _session(name: str) -> Unit:
    return session_unit(Owner(_NAME, name), f"Claude Code session {name}", has_liveness_signs=True)


def _add_ralph_loop(found: RecordsBuilder, layout: RepositoryLayout) -> None:
    """Add the file of Claude Code's Ralph loop, which is unrelated to the tool Ralph.

    The file names no process, and not every session can be seen, so the loop never counts as finished.
    """
    file = layout.root / _LOOP_FILE
    found.sources.append(file)
    if not os.path.isfile(file) or not has_no_symlink(file.parent):
        return
    owner = Owner(_NAME, "ralph-loop")
    pid = next(_live_pids_in_main_checkout(found, layout), None)
    found.units[owner] = Unit(
        owner,
        "Claude Code's Ralph loop",
        UnitStatus.UNFINISHED,
        "its loop may still be running, so it goes only when named",
        Anchor(file),
        executor_pid=pid,
        by_location=True,
        noun="loop",
    )
    found.state.append(StateFiles(owner, "loop", _LOOP_FILE, StateRole.FOLLOWS_UNIT, (file,), Anchor(file)))


def _live_pids_in_main_checkout(found: RecordsBuilder, layout: RepositoryLayout) -> Iterator[int]:
    lifetimes, checkouts = Lifetimes(), {layout.root, *(each.path for each in layout.checkouts)}
    for session in transcripts.running(found.sources):
        cwd = recorded_path(session.folder, home())
        around = cwd and path_identity.innermost(path_identity.real(cwd), checkouts)
        if around == layout.root and session.pid and (pid := lifetimes.find(session.pid, session.started)):
            yield pid


def _worktree_folders(root: Path) -> list[Path]:
    return [root / _FOLDER] if has_no_symlink(root / _FOLDER) else []


_NAMING = AppNaming("Claude Code", _session, _makes_branch)
TOOL = AgentTool(
    _NAME,
    _read,
    worktree_folders=_worktree_folders,
    home_folders=desktop.folders,
    watched=(_LOOP_FILE,),
    conversation=transcripts.conversation,
    lock_holder=_lock_holder,
    unit_for_branch=_NAMING.unit_for_branch,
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
