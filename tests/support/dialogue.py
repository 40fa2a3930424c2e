"""The command line with someone at the terminal."""

import pytest

from support.repo import WORKTIDY, Running
from support.trash import wait_until


def converse(repo, *args, answers, meanwhile=None):
    """`meanwhile` is called while the first question waits."""
    ours, theirs = pytest.importorskip("pty").openpty()
    with open(ours, "wb", 0) as keyboard, open(theirs) as terminal:
        running = Running([*WORKTIDY, *args], repo.path, stdin=terminal)
        if meanwhile:
            wait_until(lambda: b"[y/N" in running.errors_so_far() or running.process.poll() is not None)
            assert running.process.poll() is None, running.finish()
            meanwhile()
        keyboard.write("".join(f"{answer}\n" for answer in answers).encode() + b"\x04")
        return running.finish()
