"""Copilot in VS Code: worktrees in `../<repository>.worktrees/`, where VS Code also puts the user's own."""

import re
from pathlib import Path

from worktidy.agents.paths import is_direct, real
from worktidy.agents.records import RecordsBuilder, session
from worktidy.agents.tool import AgentTool
from worktidy.core.model import Layout, Owner, Records, Unit

_NAME = "copilot"
_STAMP = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}-[0-9]{2}-[0-9]{2}"
_DATED_BRANCH = re.compile(rf"copilot[-/]worktree-{_STAMP}")
_DATED_FOLDER = re.compile(rf"(copilot-)?worktree-{_STAMP}")
_BRANCH = re.compile(r"\b(?:agents|copilot)/(?P<topic>[^/]+)$")  # the user's `git.branchPrefix` may lead


def _folder(root: Path) -> Path:
    return root.parent / f"{root.name}.worktrees"


def _read(layout: Layout) -> Records:
    found = RecordsBuilder()
    folder = real(_folder(layout.root))
    for checkout in layout.checkouts:
        if checkout.path.parent != folder:
            continue
        name = checkout.path.name
        is_own = any(_left_branch(name, branch) for branch in checkout.branch_names)
        if is_own or _DATED_FOLDER.fullmatch(name):
            found.claim(_session(name), checkout.path, checkout.branch if is_own else None)
    claimed = {claim.branch for claim in found.claims}
    for branch in sorted(filter(_DATED_BRANCH.fullmatch, layout.branches - claimed)):
        if layout.renamed.get(branch, branch) not in claimed:
            found.claim(_session(branch.replace("/", "-")), None, branch)
    return found.records()


def _session(name: str) -> Unit:
    return session(Owner(_NAME, name), f"Copilot session {name}")


def _left_branch(name: str, branch: str) -> Unit | None:
    generated = _BRANCH.search(branch)
    is_topic = generated and name in (generated["topic"], generated[0].replace("/", "-"))
    is_dated = _DATED_FOLDER.fullmatch(name) and branch.replace("/", "-").endswith(name)
    return _session(name) if is_topic or is_dated else None


TOOL = AgentTool(
    _NAME,
    _read,
    worktree_folders=lambda root: [_folder(root)] if is_direct(_folder(root)) else [],
    left_branch=_left_branch,
)
