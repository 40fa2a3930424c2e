"""The command line. It parses, asks and prints; the service does the rest."""

from worktidy.cli.app import main

__all__ = ["main"]
