"""Copilot in VS Code: worktrees in `../<repository>.worktrees/`, where VS Code also puts the user's own."""

import re
from pathlib import Path

from worktidy.harnesses.harness import Findings, Harness
from worktidy.harnesses.paths import is_direct, real
from worktidy.model import Owner, Records, Scene

_NAME = "copilot"
_DATED = re.compile(r"copilot-worktree-[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}-[0-9]{2}-[0-9]{2}")


def _folder(root: Path) -> Path:
    return root.parent / f"{root.name}.worktrees"


def _read(scene: Scene) -> Records:
    found = Findings()
    folder = real(_folder(scene.root))
    for checkout in scene.checkouts:
        if checkout.path.parent != folder:
            continue
        name, branch = checkout.path.name, checkout.branch
        # The user's `git.branchPrefix` may come first.
        is_generated = (branch or "").endswith((f"agents/{name.removeprefix('agents-')}", f"agents/{name}"))
        if is_generated or _DATED.fullmatch(name):
            _add(found, name, checkout.path, branch if is_generated else None)
    for branch in sorted(filter(_DATED.fullmatch, scene.branches)):
        _add(found, branch, None, branch)
    return found.records()


def _add(found: Findings, name: str, worktree: Path | None, branch: str | None) -> None:
    found.add_session(Owner(_NAME, name), f"Copilot session {name}", worktree, branch)


HARNESS = Harness(_NAME, _read, lambda root: [_folder(root)] if is_direct(_folder(root)) else [])
