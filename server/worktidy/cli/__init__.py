"""The command line. It parses, asks and prints; `app/` does the rest."""

import gc


def main() -> None:
    # A command is short-lived. Collecting, above all at exit, would take a tenth of a small scan's time.
    gc.disable()
    from worktidy.cli.app import run

    try:
        run()
    finally:
        gc.freeze()
