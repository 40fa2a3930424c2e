"""Finds programs on the PATH, and builds the environment for them."""

import os
import re
import sys
from collections.abc import Mapping

ENV = "env" if sys.platform == "win32" else "/usr/bin/env"


def on_path(name: str) -> str | None:
    """Find a program on the PATH. Unlike `shutil.which`, it never looks in the current folder."""
    file = f"{name}.exe" if sys.platform == "win32" else name
    return next(filter(is_program, (os.path.join(folder, file) for folder in os.get_exec_path())), None)


def is_program(path: str) -> bool:
    return os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.X_OK)


def environment(without: re.Pattern[str], more: Mapping[str, str]) -> dict[str, str]:
    """Return this process's environment, minus the names that match `without`, plus `more`."""
    return {name: value for name, value in os.environ.items() if not without.fullmatch(name)} | dict(more)
