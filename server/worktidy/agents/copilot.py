"""Copilot in VS Code: worktrees in `../<repository>.worktrees/`, where VS Code also puts the user's own."""

import re
from pathlib import Path

from worktidy.agents.paths import is_direct, real
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.tool import AgentTool
from worktidy.core.model import Layout, Owner, Records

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
        name, branch = checkout.path.name, checkout.branch or ""
        generated = _BRANCH.search(branch)
        if generated and name in (generated["topic"], generated[0].replace("/", "-")):
            _add(found, name, checkout.path, branch)
        elif _DATED_FOLDER.fullmatch(name):
            _add(found, name, checkout.path, branch if branch.replace("/", "-").endswith(name) else None)
    claimed = {claim.branch for claim in found.claims}
    for branch in sorted(filter(_DATED_BRANCH.fullmatch, layout.branches - claimed)):
        _add(found, branch.replace("/", "-"), None, branch)
    return found.records()


def _add(found: RecordsBuilder, name: str, worktree: Path | None, branch: str | None) -> None:
    found.add_session(Owner(_NAME, name), f"Copilot session {name}", worktree, branch)


TOOL = AgentTool(
    _NAME, _read, worktree_folders=lambda root: [_folder(root)] if is_direct(_folder(root)) else []
)
