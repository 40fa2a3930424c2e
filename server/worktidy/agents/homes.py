"""Where agent apps keep their data and their worktrees outside any repository, after their settings."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from worktidy.agents.paths import home


def moved_by(variable: str, usual: Path) -> Path:
    """A relative value depends on where the app was started, so it says nothing here."""
    value = Path(os.path.expanduser(os.environ.get(variable, "")))
    return value if value.is_absolute() else usual


def data_home() -> Path:
    return moved_by("XDG_DATA_HOME", home() / ".local/share")


def _vibe_kanban() -> Path:
    return Path("/var/tmp" if sys.platform == "linux" else os.environ.get("TMPDIR", "/tmp"), "vibe-kanban")


WORKTREE_FOLDERS: dict[str, Callable[[], Path]] = {
    "codex": lambda: moved_by("CODEX_HOME", home() / ".codex") / "worktrees",
    "cursor": lambda: home() / ".cursor/worktrees",
    "opencode": lambda: data_home() / "opencode/worktree",
    "conductor": lambda: home() / "conductor/workspaces",
    "claude-squad": lambda: home() / ".claude-squad/worktrees",
    "vibe-kanban": lambda: _vibe_kanban() / "worktrees",
    "t3-code": lambda: moved_by("T3CODE_HOME", home() / ".t3") / "worktrees",
    "windsurf": lambda: home() / ".windsurf/worktrees",
}
