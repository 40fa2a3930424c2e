"""Finds programs, and their environment."""

import functools
import os
import re
import sys
from collections.abc import Mapping

ENV = "env" if sys.platform == "win32" else "/usr/bin/env"


def on_path(name: str) -> str | None:
    """Not `shutil.which`: it also looks in the current folder, which may be a stranger's repository."""
    file = f"{name}.exe" if sys.platform == "win32" else name
    return next(filter(is_program, (os.path.join(folder, file) for folder in os.get_exec_path())), None)


def is_program(path: str) -> bool:
    return os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.X_OK)


def environment(without: re.Pattern[str], more: Mapping[str, str]) -> dict[str, str]:
    """This process's, for a child. Decoding all of it anew would take a tenth of a quick child's time."""
    encoded = getattr(os.environ, "_data", os.environ)  # CPython's own copy
    return {**_inherited(without, tuple(encoded.items())), **more}


@functools.lru_cache(maxsize=1)
def _inherited(without: re.Pattern[str], variables: tuple[tuple[str, str], ...]) -> dict[str, str]:
    decoded = ((os.fsdecode(name), os.fsdecode(value)) for name, value in variables)
    return {name: value for name, value in decoded if not without.fullmatch(name)}
