"""Cursor: worktrees at `~/.cursor/worktrees/<repository>/<id>`."""

from pathlib import Path

from worktidy.harnesses.harness import Findings, Harness
from worktidy.harnesses.paths import home, real
from worktidy.model import Owner, Records, Scene

_NAME = "cursor"


def _folder() -> Path:
    return real(home() / ".cursor" / "worktrees")


def _read(scene: Scene) -> Records:
    found = Findings()
    folder = _folder()
    for checkout in scene.checkouts:
        if checkout.path.parent.parent == folder:
            name, branch = checkout.path.name, checkout.branch or ""
            is_generated = branch.startswith("cursor/") or branch.endswith(f"-{name}")
            label = f"Cursor agent {name}"
            found.add_session(Owner(_NAME, name), label, checkout.path, branch if is_generated else None)
    return found.records()


HARNESS = Harness(_NAME, _read, lambda root: [_folder() / root.name])
