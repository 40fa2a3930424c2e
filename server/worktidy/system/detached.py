"""Starts a process that outlives this one."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path


def run_module(name: str, arguments: Sequence[str | Path], folder: Path) -> None:
    subprocess.Popen(
        [sys.executable, "-P", "-m", name, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
