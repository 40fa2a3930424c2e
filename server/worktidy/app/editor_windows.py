"""What a language server needs to know of editor windows, its own among them."""

from pathlib import Path

from worktidy import agents
from worktidy.scan.usage.editor_windows import Window, other_windows, own_window, unsaved_in

__all__ = ["Window", "other_windows", "own_window", "registry_file", "unsaved_in"]


def registry_file(root: Path) -> Path:
    """The one file that a cleanup edits in place."""
    return agents.registry(root).path
