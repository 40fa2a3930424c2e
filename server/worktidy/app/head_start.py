"""For a front end to begin with, before it imports a use case. `Project.after` takes it up."""

from worktidy.scan.head_start import HeadStart

__all__ = ["HeadStart"]
