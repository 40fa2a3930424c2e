"""Turns output of git that cannot be parsed into an error, since an empty answer often means "merged"."""

import contextlib
import re
from collections.abc import Iterator

from worktidy.git.runner import GitError

_OBJECT_IDS = re.compile(r"(?:[0-9a-f]{40}(?:[0-9a-f]{24})?(?: |$))+")


def require_output(is_as_expected: bool, command: str) -> None:
    """Raise GitError unless a check of the output of `git <command>` holds."""
    if not is_as_expected:
        raise _unreadable(command)


@contextlib.contextmanager
def parsing(command: str) -> Iterator[None]:
    """Turn the errors of parsing the output of `git <command>` into GitError."""
    try:
        yield
    except (ValueError, LookupError, StopIteration):
        raise _unreadable(command) from None


def object_ids(row: str, command: str) -> list[str]:
    """Return the one or more full object ids that make up a row."""
    require_output(_OBJECT_IDS.fullmatch(row) is not None, command)
    return row.split()


def _unreadable(command: str) -> GitError:
    return GitError(f"git {command} gave an answer that cannot be read")
