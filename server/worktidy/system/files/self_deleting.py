"""A temporary folder that is deleted even if this process ends abruptly."""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from worktidy.system.processes import programs

# Its input ends when we do. It deletes twice, since a child of ours may write until it is stopped in turn.
_WATCHDOG = 'trap "" HUP INT TERM; read -r _ || { rm -rf -- "$0"; sleep 2; rm -rf -- "$0"; }'


@contextlib.contextmanager
def folder(parent: Path, prefix: str) -> Iterator[Path]:
    """Make a new folder in `parent`, and delete it afterwards. On Windows, a kill leaves it behind."""
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as path, contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, path],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                **programs.detached_options(),
            )
            stack.callback(watchdog.communicate, b"\n")
        yield Path(path)
