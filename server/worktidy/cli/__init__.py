"""The command line. It parses, asks and prints; `app/` does the rest."""

import atexit
import contextlib
import gc
import os
import sys


def main() -> None:
    # A command is short-lived. Collecting, and taking every module apart at exit, would take a tenth of it.
    gc.disable()
    codes: list[int] = []
    atexit.register(_leave, codes)  # the first to be registered is the last to run
    from worktidy.cli.app import run

    codes.append(run())
    sys.exit(codes[0])


def _leave(codes: list[int]) -> None:
    if codes:
        with contextlib.suppress(OSError, ValueError, AttributeError):  # then Python's own exit reports it
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(codes[0])
    gc.freeze()
