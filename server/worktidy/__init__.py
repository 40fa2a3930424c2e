"""Finds what coding agents leave behind in a git repository, and clears it with undo.

The command line and the language server are the interface. Every submodule is private.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
