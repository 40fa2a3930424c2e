"""A pack: one tar.gz with all of a worktree that cannot be made again, and a list of the rest."""

from worktidy.trash.packs.estimate import estimate_size
from worktidy.trash.packs.reading import listing, stream
from worktidy.trash.packs.unpacking import unpack
from worktidy.trash.packs.writing import ChangedMeanwhile, unchanged, write

__all__ = [
    "ChangedMeanwhile",
    "estimate_size",
    "listing",
    "stream",
    "unchanged",
    "unpack",
    "write",
]
