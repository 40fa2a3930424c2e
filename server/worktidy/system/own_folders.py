"""worktidy's own folders in the user's home."""

import os
import sys
from pathlib import Path
from typing import Literal

_ON_LINUX = {"config": ".config", "cache": ".cache", "data": ".local/share", "state": ".local/state"}


def of(kind: Literal["config", "cache", "data", "state", "log"]) -> Path:
    if sys.platform == "linux" and kind in _ON_LINUX:
        # The plain case needs no platformdirs, whose import takes a twentieth of a short command.
        chosen, home = os.environ.get(f"XDG_{kind.upper()}_HOME"), os.environ.get("HOME", "")
        folder = chosen or (home and f"{home}/{_ON_LINUX[kind]}")
        if folder.startswith("/") and folder == folder.strip() and "ANDROID_DATA" not in os.environ:
            return Path(folder, "worktidy")
    import platformdirs

    found: Path = getattr(platformdirs, f"user_{kind}_path")("worktidy", appauthor=False)
    return found
