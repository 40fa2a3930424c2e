"""The command line. It parses, asks and prints; `app/` does the rest."""

import gc
import sys

from worktidy.cli.root_command import run


def main() -> None:
    """Run the command that the arguments name, and exit with its code."""
    gc.set_threshold(100_000)  # at the default of 700, collecting takes a tenth of a command's time
    sys.exit(run())
