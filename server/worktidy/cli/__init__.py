"""The command line. It parses, asks and prints; `app/` does the rest."""

import gc
import sys


def main() -> None:
    """Run the command that the arguments name, and exit with its code."""
    # Collecting garbage during the imports and at the exit would take a fifth of a short command's time.
    gc.set_threshold(100_000)
    from worktidy.cli.root_command import run

    code = run()
    gc.freeze()
    sys.exit(code)
