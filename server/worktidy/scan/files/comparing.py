"""Compares two files, and remembers the answer for large ones in the user's cache folder."""

import contextlib
import hashlib
import os
import time
from pathlib import Path

from worktidy.system import fs, own_folders

_VERSION = 1
_WORTH_REMEMBERING = 4 * 1024 * 1024
_SETTLED = 2 * 10**9  # within one tick of a coarse clock, a second write would not show
_PIECE = 256 * 1024


def are_equal(first: str, second: str, *, from_memory: bool = False) -> bool:
    """An answer `from_memory` holds while neither file has a new inode, size, mtime or ctime."""
    statuses = os.stat(first), os.stat(second)
    if statuses[0].st_size != statuses[1].st_size:
        return False
    is_settled = all(time.time_ns() - max(s.st_mtime_ns, s.st_ctime_ns) > _SETTLED for s in statuses)
    if not (from_memory and is_settled and statuses[0].st_size >= _WORTH_REMEMBERING):
        return _read_both(first, second)
    stamps = [(s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in statuses]
    note, question = _note_on(first, second), repr((_VERSION, stamps)).encode()
    with contextlib.suppress(OSError):
        if (known := note.read_bytes()) in (question + b" True", question + b" False"):
            return known.endswith(b"True")
    answer = _read_both(first, second)
    with contextlib.suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        fs.write_atomically(note, b"%s %r" % (question, answer), durable=False)
    return answer


def _note_on(first: str, second: str) -> Path:
    name = hashlib.sha256(fs.encode(f"{first}\0{second}")).hexdigest()[:32]
    return own_folders.of("cache") / "copies" / name


def _read_both(first: str, second: str) -> bool:
    with open(first, "rb") as ours, open(second, "rb") as theirs:
        while piece := ours.read(_PIECE):
            if piece != theirs.read(_PIECE):
                return False
        return not theirs.read(1)
