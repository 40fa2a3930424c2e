"""The command line with someone at the terminal."""

import os
import subprocess

import pytest

from support.repo import WORKTIDY, Run


def converse(repo, *args, answers, meanwhile=None):
    """`meanwhile` is called while the first question waits."""
    keyboard, terminal = pytest.importorskip("pty").openpty()
    with subprocess.Popen(
        [*WORKTIDY, *map(str, args)],
        cwd=repo.path,
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            asked = b""
            while meanwhile and b"[y/N" not in asked:
                asked += (more := os.read(process.stderr.fileno(), 4096))
                assert more, asked
            if meanwhile:
                meanwhile()
            os.write(keyboard, "".join(f"{answer}\n" for answer in answers).encode() + b"\x04")
            out, err = process.communicate(timeout=120)
        finally:
            os.close(keyboard)
            os.close(terminal)
    assert b"Traceback" not in err, err
    return Run(process.returncode, out.decode(), (asked + err).decode())
