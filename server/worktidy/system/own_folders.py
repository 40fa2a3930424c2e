"""worktidy's own folders in the user's home."""

from pathlib import Path
from typing import Literal

import platformdirs


def in_home(kind: Literal["config", "cache", "data", "state", "log"]) -> Path:
    found: Path = getattr(platformdirs, f"user_{kind}_path")("worktidy", appauthor=False)
    return found
