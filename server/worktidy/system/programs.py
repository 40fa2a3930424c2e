"""Finds programs."""

import os
import sys

ENV = "env" if sys.platform == "win32" else "/usr/bin/env"


def on_path(name: str) -> str | None:
    """Not `shutil.which`: it also looks in the current folder, which may be a stranger's repository."""
    file = f"{name}.exe" if sys.platform == "win32" else name
    return next(filter(is_program, (os.path.join(folder, file) for folder in os.get_exec_path())), None)


def is_program(path: str) -> bool:
    return os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.X_OK)
